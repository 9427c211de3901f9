#include "formats/sbml/reader.hpp"

#include <algorithm>
#include <map>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "expr/traverse.hpp"
#include "formats/sbml/fast.hpp"
#include "formats/sbml/mathml.hpp"
#include "model/notes.hpp"

namespace odesmith::sbml {
namespace {

class Reader {
 public:
  Reader(const Document& document, ParsedModel& parsed)
      : document_(document), parsed_(parsed), roles_(document), scope_(document, roles_, parsed) {}

  void read() {
    parsed_.constraints.emplace();
    for (std::size_t k = 0; k < roles_.size(); ++k) add_symbol(k);
    for (odesmith::Reaction& reaction : parsed_.reactions)
      reaction.rate = scope_.value(roles_.find(reaction.name, reaction.span)).id;
    for (const Trigger& event : document_.events) add_event(event);
    add_equilibria(document_, roles_, scope_, parsed_);
    const auto is_taken = [&](const Symbol& symbol) { return symbol.id == model_.time.name; };
    if (std::ranges::any_of(document_.symbols, is_taken)) model_.time.name = "time";
    while (std::ranges::any_of(document_.symbols, is_taken)) model_.time.name += '_';
    add_course();
    if (scope_.delay() && contains(graph_, formulas(), Op::past)) add_histories();
    pass_over_unset_values();
  }

 private:
  using Changes = std::map<std::size_t, Id>;  // The new values of states.

  Expr at(Id id) { return {graph_, id}; }

  void add_derived(std::string name, Span span, Expr value, bool listed) {
    model_.derived.push_back({{.name = std::move(name), .span = span, .listed = listed}, value.id});
  }

  void add_state(std::size_t k, std::size_t state) {
    const Role& role = roles_[k];
    model_.states[state].initial_value = graph_[scope_.initial_value(k).id].slot().index;
    if (role.algebraic != nullptr) {
      parsed_.constraints->push_back({scope_.translate(*role.algebraic).id, role.algebraic->span});
    } else if (role.reactions.empty() || role.is_fast()) {
      model_.states[state].equation = scope_.rate(k).id;
    } else {
      parsed_.balances.push_back(scope_.balance(k));
    }
  }

  void add_symbol(std::size_t k) {
    const Role& role = roles_[k];
    const Symbol& symbol = *role.symbol;
    const Expr value = scope_.value(k);
    const bool as_amount = scope_.is_held_as_amount(k);
    if (const auto state = scope_.state(k); state && symbol.kind != Symbol::Kind::reaction)
      add_state(k, *state);
    if (role.assignment != nullptr || as_amount || graph_.constant_value(value.id))
      add_derived(symbol.id, symbol.span, value,
                  symbol.kind != Symbol::Kind::reaction && !symbol.constant);
    if (symbol.kind != Symbol::Kind::species) return;
    const Expr size = scope_.value(scope_.compartment(k));
    if (!as_amount || role.is_fast())
      add_derived("amount(" + symbol.id + ")", symbol.span,
                  symbol.means_amount ? value : value * size, false);
    add_derived("concentration(" + symbol.id + ")", symbol.span,
                symbol.means_amount ? value / size : value, false);
  }

  void add_event(const Trigger& from) {
    Event event{.trigger = Event::When{truth(scope_.translate(from.condition)).id},
                .span = from.condition.span};
    Event::Queued queued{.persistent = from.persistent,
                         .fires_at_start = !from.true_before_start,
                         .leads = from.is_intervention};
    if (!from.priority.empty()) queued.priority = scope_.translate(from.priority).id;
    event.queued = queued;
    add_note(model_, event, from.delay.empty() ? Graph::zero : scope_.translate(from.delay).id);

    std::map<std::size_t, Id> given;  // The key is the symbol.
    for (const Rule& rule : from.assignments) {
      Id value = scope_.translate(rule.math).id;
      if (from.values_from_trigger) value = add_note(model_, event, value);
      if (!given.emplace(roles_.find(rule.variable, rule.math.span), value).second)
        refuse(rule.math.span, "this event sets " + quote(rule.variable) + " twice");
    }
    for (const auto& [state, value] : changes_of(given, from.is_intervention))
      event.assignments.push_back({{Argument::state, state}, value});
    model_.events.push_back(std::move(event));
  }

  Expr after(const Changes& changes, Expr value) {
    if (graph_[value.id].is_parameter_only()) return value;
    return at(substitute(graph_, value.id, [&](Slot slot) -> std::optional<Id> {
      if (slot.argument != Argument::state || !changes.contains(slot.index)) return std::nullopt;
      return changes.at(slot.index);
    }));
  }

  // What the states become where symbols are `given` values. A compartment that jumps keeps the
  // amounts in it, or else the concentrations.
  Changes changes_of(const std::map<std::size_t, Id>& given, bool keeps_concentrations) {
    Changes direct;
    for (const auto& [k, value] : given)
      direct[scope_.state(k).value_or(0)] = (at(value) * scope_.size(k) - scope_.fast_share(k)).id;
    Changes all = direct;
    for (std::size_t k = 0; k < roles_.size(); ++k) {
      const auto state = scope_.state(k);
      if (!state || roles_[k].symbol->kind != Symbol::Kind::species) continue;
      const Expr held = at(graph_.symbol(Argument::state, *state));
      Expr result = direct.contains(*state) ? at(direct.at(*state)) : held;
      const Expr size = scope_.value(scope_.compartment(k)), share = scope_.fast_share(k);
      const Expr new_size = after(direct, size), new_share = after(direct, share);
      if (new_size.id != size.id && roles_[k].is_concentration()) {
        if (keeps_concentrations && scope_.is_held_as_amount(k))
          result = (result + share) / size * new_size - share;
        if (!keeps_concentrations && roles_[k].rate != nullptr) result = result * size / new_size;
      }
      if (new_share.id != share.id) result = result + share - new_share;
      if (result.id != held.id) all[*state] = result.id;
    }
    return all;
  }

  void add_course() {
    const TimeCourse& course = document_.course;
    model_.start = course.start;
    if (course.from) model_.from = graph_.constant(*course.from);
    if (course.to) model_.to = graph_.constant(*course.to);
    model_.every = course.every;
    if (course.columns.empty()) return;
    std::map<std::string, Quantity*> variables;
    model_.derived.reserve(model_.derived.size() + course.columns.size());
    for (State& state : model_.states) variables[state.name] = &state;
    for (Derived& derived : model_.derived) variables[derived.name] = &derived;
    for (const auto& [name, variable] : variables) variable->listed = false;
    for (const auto& [name, math] : course.columns) {
      if (const auto known = variables.find(name); known != variables.end() && math.empty()) {
        known->second->listed = true;
      } else {
        const Span span = math.span;
        if (variables.contains(name))
          refuse(span, "the output " + quote(name) + " hides a variable");
        add_derived(name, span, scope_.translate(math.empty() ? Math::name(name, span) : math),
                    true);
      }
    }
  }

  // All that a run computes, but for the definitions of parameters.
  std::vector<Id> formulas() {
    std::vector<Id> roots;
    roots.reserve(model_.states.size());
    for (const State& state : model_.states) roots.push_back(state.equation);
    for (const MassBalance& balance : parsed_.balances)
      roots.push_back(balance.rate(graph_, parsed_.reactions));
    for (const Constraint& constraint : *parsed_.constraints) roots.push_back(constraint.residual);
    for (const Derived& derived : model_.derived) {
      if (!derived.name.ends_with(')')) roots.push_back(derived.value);
    }
    for (Event& event : model_.events) {
      for (const Id* id : event.expressions()) roots.push_back(*id);
    }
    return roots;
  }

  void add_histories() {
    model_.delay = scope_.delay();
    for (std::size_t k = 0; k < roles_.size(); ++k) {
      if (const auto state = scope_.state(k)) model_.states[*state].history = scope_.history(k);
    }
  }

  // A parameter must have a value. One without, that nothing reads, becomes a column of NaN.
  void pass_over_unset_values() {
    std::vector<bool> is_unset(model_.parameters.size());
    std::vector<Id> roots;
    for (std::size_t i = 0; i < is_unset.size(); ++i) {
      const Parameter& parameter = model_.parameters[i];
      roots.push_back(parameter.value);
      is_unset[i] = parameter.role == Parameter::Role::ordinary &&
                    std::isnan(graph_.constant_value(parameter.value).value_or(0)) &&
                    !roles_[roles_.find(parameter.name, parameter.span)].symbol->is_given;
    }
    if (std::ranges::count(is_unset, true) == 0) return;
    const std::vector<bool> lacks_value = is_unset;
    std::ranges::copy(formulas(), std::back_inserter(roots));
    for (const Id id : Subgraph(graph_, roots)) {
      if (graph_[id].is_symbol(Argument::parameter)) is_unset[graph_[id].slot().index] = false;
    }
    const Id nothing = graph_.constant(std::numeric_limits<double>::quiet_NaN());
    for (Derived& derived : model_.derived) {
      derived.value = substitute(graph_, derived.value, [&](Slot slot) {
        const bool is_it = slot.argument == Argument::parameter && is_unset[slot.index];
        return is_it ? std::optional(nothing) : std::nullopt;
      });
    }
    for (std::size_t i = 0; i < is_unset.size(); ++i) {
      Parameter& parameter = model_.parameters[i];
      if (lacks_value[i] && !is_unset[i]) {
        const Id own = graph_.symbol(Argument::parameter, i);
        model_.requirements.push_back({graph_.make(Op::less_equal, own, own), parameter.span,
                                       "the file gives " + quote(parameter.name) + " no value",
                                       "give " + option("set", parameter.name + "=VALUE")});
      }
      if (!is_unset[i]) continue;
      add_derived(parameter.name, parameter.span, at(nothing), false);
      parameter = {{}, Parameter::Role::internal, Graph::zero};
    }
  }

  const Document& document_;
  ParsedModel& parsed_;
  Equations& model_ = parsed_.model;
  Graph& graph_ = model_.graph;
  Roles roles_;
  Scope scope_;
};

}  // namespace

ParsedModel read(const Source& source) { return read(source, parse(source)); }

ParsedModel read(const Source& source, const Document& document) {
  ParsedModel parsed{{.source = source, .warnings = document.warnings}};
  parsed.model.time.unit = document.time_unit;
  Reader(document, parsed).read();
  return parsed;
}

std::string id_of(const std::string& state) {
  const std::size_t open = state.find('(');
  return open == std::string::npos ? state : state.substr(open + 1, state.size() - open - 2);
}

bool is_sbml(const Source& source) {
  const std::string name = lower_case(source.name());
  return name.ends_with(".xml") || name.ends_with(".sbml") || trim(source.text()).starts_with('<');
}

}  // namespace odesmith::sbml
