#include "formats/sbml/fast.hpp"

#include <fmt/core.h>

#include <map>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "expr/derivative.hpp"
#include "formats/sbml/schema.hpp"
#include "model/notes.hpp"

namespace odesmith::sbml {
namespace {

constexpr double cancelled_share = 1e-9;
constexpr double unstable_share = 1e-3;  // Of the first slope. A double root has none but rounding.

using Changes = std::map<std::size_t, double>;  // By species.

// Adds `changes` to an echelon form, unless they follow from it.
bool add_if_independent(std::map<std::size_t, Changes>& basis, Changes changes) {
  while (!changes.empty()) {
    const auto [first, size] = *changes.begin();
    const auto [row, is_new] = basis.try_emplace(first, changes);
    if (is_new) return true;
    for (const auto& [species, other] : row->second) {
      const double part = other * size / row->second.at(first);
      changes[species] -= part;
      if (std::abs(changes[species]) <= cancelled_share * std::abs(part)) changes.erase(species);
    }
    changes.erase(first);
  }
  return false;
}

// One fast reaction. Its rate is zero at several extents where it feeds itself, and at all while it
// is switched off. The run fails where it could take a wrong one.
class Equilibrium {
 public:
  Equilibrium(const Reaction& reaction, const Roles& roles, Scope& scope, Equations& model)
      : reaction_(reaction),
        roles_(roles),
        scope_(scope),
        model_(model),
        extent_(scope.extent(reaction)),
        rate_(scope.value(roles.find(reaction.id, reaction.rate.span))),
        slope_(by_extent(rate_)) {}

  void require_own(std::map<std::size_t, Changes>& basis) const {
    Changes changes;
    for (const std::size_t species : participants()) {
      // A formula counts as a number that cancels nothing.
      const Id change = by_extent(scope_.fast_share(species)).id;
      changes[species] = model_.graph.constant_value(change).value_or(std::sqrt(change + 0.5));
    }
    const bool can_rest = slope_.id != Graph::zero;
    if (rate_.id == Graph::zero || (can_rest && add_if_independent(basis, std::move(changes))))
      return;
    refuse(
        state().span,
        fmt::format("{} is marked fast, but has no equilibrium of its own: {}", quote(reaction_.id),
                    can_rest ? "other fast reactions make or undo the same change"
                             : "its rate reads no species that it changes"),
        "such marks are mostly a mistake; " + option("ignore_fast") +
            " reads these reactions as ordinary ones");
  }

  void add_guess() {
    const Expr zero = extent_.number(0), far = extent_.number(std::numeric_limits<double>::max());
    const Expr rate = scope_.at_start(rate_);
    const Expr sign = select(call(Op::less, rate, zero), extent_.number(-1), extent_.number(1));
    Expr room = far;
    for (const std::size_t species : participants()) {
      const Expr loss = -sign * scope_.at_start(by_extent(scope_.fast_share(species)));
      room = call(Op::min, room,
                  select(call(Op::less, zero, loss), scope_.initial_value(species) / loss, far));
    }
    // Where the rate rises as the reaction goes, the search starts where a reactant runs out.
    const Expr runs_away = call(Op::less_equal, zero, scope_.at_start(slope_)) *
                           call(Op::less, zero, call(Op::abs, rate)) * call(Op::less, room, far);
    const Id guess = select(runs_away, sign * room, zero).id;
    state().initial_value = model_.parameters.size();
    add_parameter(model_, {.name = state().name + "(0)", .span = state().span},
                  Parameter::Role::internal, guess);
  }

  Id residual() {
    const Expr zero = extent_.number(0), lost = extent_.number(std::nan(""));
    // A slope that the reaction itself moves is zero only in passing.
    const Expr is_off =
        call(Op::equal, call(Op::abs, slope_) + call(Op::abs, by_extent(slope_)), zero);
    const Expr least = unstable_share * call(Op::abs, scope_.at_start(slope_));
    return select(is_off, select(has_run(is_off), lost, extent_),
                  select(call(Op::less, least, slope_), lost, rate_))
        .id;
  }

 private:
  State& state() const { return model_.states[model_.graph[extent_.id].slot().index]; }

  Expr by_extent(Expr value) const {
    const Slot own = model_.graph[extent_.id].slot();
    return {model_.graph, tangents(model_.graph, std::array{value.id}, [&](Slot slot) {
              return slot == own ? Graph::one : Graph::zero;
            })[0]};
  }

  // Those that it changes.
  std::vector<std::size_t> participants() const {
    std::vector<std::size_t> list;
    for (const Reaction::Participant& one : reaction_.participants) {
      const std::size_t species = roles_.find(one.species, one.stoichiometry.span);
      if (by_extent(scope_.fast_share(species)).id != Graph::zero) list.push_back(species);
    }
    return list;
  }

  // An event notes in a state that the reaction has been on.
  Expr has_run(Expr is_off) {
    const Expr zero = extent_.number(0);
    if (model_.graph[is_off.id].is_parameter_only()) return zero;
    const Quantity named{
        .name = "has_run(" + reaction_.id + ")", .span = state().span, .listed = false};
    const Slot slot{Argument::state, model_.states.size()};
    model_.states.push_back({named, Graph::zero, model_.parameters.size()});
    add_parameter(model_, {.name = named.name + "(0)"}, Parameter::Role::internal, Graph::zero);
    Event event{.trigger = Event::When{call(Op::equal, is_off, zero).id},
                .span = named.span,
                .queued = Event::Queued{.fires_at_start = true}};
    add_note(model_, event, Graph::zero);
    event.assignments.push_back({slot, Graph::one});
    model_.events.push_back(std::move(event));
    return call(Op::less, zero.number(0.5),
                {model_.graph, model_.graph.symbol(slot.argument, slot.index)});
  }

  const Reaction& reaction_;
  const Roles& roles_;
  Scope& scope_;
  Equations& model_;
  Expr extent_, rate_, slope_;
};

}  // namespace

void add_equilibria(const Document& document, const Roles& roles, Scope& scope,
                    ParsedModel& parsed) {
  std::map<std::size_t, Changes> basis;
  for (const Reaction& reaction : document.reactions) {
    if (!reaction.fast) continue;
    Equilibrium equilibrium(reaction, roles, scope, parsed.model);
    equilibrium.require_own(basis);
    equilibrium.add_guess();
    parsed.constraints->push_back({equilibrium.residual(), reaction.rate.span});
  }
}

Source without_fast_marks(const Source& source) {
  const Markup markup(source, "sbml", "SBML");
  std::string text(source.text());
  for (const Element reaction : items_of(child(markup.root(), "model"), "listOfReactions")) {
    if (!markup.flag(reaction, "fast", false)) continue;
    // The parser leaves names and values in place, in its copy of the text.
    const char* value = reaction.attribute("fast").value();
    const std::size_t begin = markup.span(reaction).begin + (value - reaction.name());
    const std::size_t length = text.find_first_of("\"'", begin) - begin;
    text.replace(begin, length, "0" + std::string(length - 1, ' '));
  }
  return {source.name(), text};
}

}  // namespace odesmith::sbml
