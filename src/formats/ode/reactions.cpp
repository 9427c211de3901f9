#include "formats/ode/reactions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/elements.hpp"
#include "base/text.hpp"
#include "formats/ode/statements.hpp"
#include "formats/ode/text.hpp"

namespace odesmith::ode {
namespace {

constexpr std::size_t max_balance_items = 10'000'000;

std::optional<double> plain_count(const Expression& expression) {
  const Item& item = expression.items.back();
  return item.kind == Item::Kind::number ? std::optional(item.number) : std::nullopt;
}

void append(Expression& to, const Expression& more) {
  to.items.insert(to.items.end(), more.items.begin(), more.items.end());
}

void append(Expression& to, std::string_view operation, Span span) {
  to.items.push_back({Item::Kind::operation, operation, span, operation == "negate" ? 1U : 2U});
}

void apply_mass_action(ReactionStatement& reaction) {
  for (const auto& [coefficient, species, is_product] : reaction.terms) {
    if (is_product) continue;
    reaction.law.items.push_back(species);
    if (plain_count(coefficient) != 1) {
      append(reaction.law, coefficient);
      append(reaction.law, "^", species.span);
    }
    append(reaction.law, "*", reaction.law.span);
  }
  reaction.is_mass_action = false;
}

// Numbers are netted, so that a catalyst does not change even by rounding.
void add_change(Species& species, std::size_t reaction, const ReactionStatement::Term& term) {
  Species::Change change{reaction, term.coefficient, term.is_product};
  auto& changes = species.changes;
  const auto own = plain_count(term.coefficient);
  if (const auto before = changes.empty() || changes.back().reaction != reaction
                              ? std::nullopt
                              : plain_count(changes.back().coefficient);
      own && before) {
    const double net =
        (term.is_product ? *own : -*own) + (changes.back().is_gain ? *before : -*before);
    change.coefficient.items = {count_item(std::abs(net), term.coefficient.span)};
    change.is_gain = net > 0;
    changes.pop_back();
  }
  if (plain_count(change.coefficient) != 0) changes.push_back(std::move(change));
}

Equation balance_of(const Species& species, std::span<const ReactionStatement> reactions) {
  const Span span = species.name.span;
  Equation equation{.left = {{species.name}, span}, .right = {{}, span}, .span = span};
  equation.left.items[0].primes = 1;
  Expression& sum = equation.right;
  for (const auto& [reaction, coefficient, is_gain] : species.changes) {
    const bool is_first = sum.items.empty();
    const bool is_single = plain_count(coefficient) == 1;
    if (!is_single) append(sum, coefficient);
    append(sum, reactions[reaction].law);
    if (!is_single) append(sum, "*", span);
    if (!is_first || !is_gain) append(sum, is_first ? "negate" : is_gain ? "+" : "-", span);
  }
  if (sum.items.empty()) sum.items.push_back(count_item(0, span));
  return equation;
}

// A species stands where it is first named, and an array of them in the order of its indices.
void merge_in_order(std::vector<Equation>& equations, std::vector<Equation> balances) {
  using Place = std::pair<std::size_t, std::vector<long>>;
  std::vector<std::pair<Place, Equation*>> order;
  order.reserve(equations.size() + balances.size());
  for (Equation& equation : equations) order.push_back({{equation.left.span.begin, {}}, &equation});
  std::unordered_map<std::string, std::size_t> first;
  for (Equation& balance : balances) {
    ArrayMember member = array_member(balance.left.items[0].text);
    const std::size_t begin = first.try_emplace(member.array, balance.span.begin).first->second;
    order.push_back({{begin, std::move(member.indices)}, &balance});
  }
  std::ranges::stable_sort(order, {}, [](const auto& one) -> const Place& { return one.first; });
  std::vector<Equation> merged;
  merged.reserve(order.size());
  for (const auto& [place, equation] : order) merged.push_back(std::move(*equation));
  equations = std::move(merged);
}

}  // namespace

void add_species(Syntax& syntax) {
  if (syntax.reactions.empty()) return;
  std::unordered_map<std::string_view, std::size_t> places;
  std::size_t items = 0;
  for (std::size_t r = 0; r < syntax.reactions.size(); ++r) {
    ReactionStatement& reaction = syntax.reactions[r];
    if (reaction.is_mass_action) apply_mass_action(reaction);
    items += reaction.terms.size() * reaction.law.items.size();
    if (items > max_balance_items)
      refuse(reaction.span, "the reactions give more than 10 million names, numbers and signs");
    for (const ReactionStatement::Term& term : reaction.terms) {
      const auto [place, added] = places.try_emplace(term.species.text, syntax.species.size());
      if (added) syntax.species.push_back({term.species});
      add_change(syntax.species[place->second], r, term);
    }
  }
  Statements(syntax).for_each(
      LeftSide::Shape::rate, LeftSide::Shape::rate, [&](const Statement& one) {
        const auto place = places.find(one.side.name);
        if (place == places.end()) return;
        refuse(one.equation.left.span,
               fmt::format(
                   "{} is a species of the reaction on line {}, so its reactions give its rate",
                   quote(one.side.name), syntax.species[place->second].name.span.line()),
               fmt::format("to add to that rate, write: -> {} rate ...", one.side.name));
      });
  std::vector<Equation> balances;
  balances.reserve(syntax.species.size());
  for (const Species& species : syntax.species)
    balances.push_back(balance_of(species, syntax.reactions));
  merge_in_order(syntax.equations, std::move(balances));
}

Reactions::Reactions(Equations& model, Scope& scope, const Syntax& syntax)
    : reactions(syntax.reactions.size()),
      graph_(model.graph),
      scope_(scope),
      syntax_(syntax),
      extents_(syntax.reactions.size()) {
  for (const Species& species : syntax.species)
    by_rate_[with_primes(species.name.text, 1)] = &species;
}

const Reactions::Extent& Reactions::extent_of(std::size_t reaction) {
  Extent& extent = extents_[reaction];
  if (extent.species != nullptr) return extent;
  const ReactionStatement& statement = syntax_.reactions[reaction];
  const auto state_of = [&](const ReactionStatement::Term& term) {
    return scope_.find(term.species.text);
  };
  extent.species = state_of(*std::ranges::min_element(statement.terms, {}, [&](const auto& term) {
    return std::pair(state_of(term)->term->is_bare(), !plain_count(term.coefficient));
  }));
  const Term& unit = *scope_.find(extent.species->key + "'")->term;
  if (scope_.converter() != nullptr) scope_.converter()->begin_statement();
  const Translation rate = scope_.translate_to(unit, statement.law);
  extent.lacks_unit = std::ranges::any_of(rate.terms, [&](const Term& term) {
    return term.is_open && term.value != Graph::zero && !term.unit.has_dimension_of(unit.unit);
  });
  reactions[reaction] = {std::string(statement.span.text()), statement.span,
                         scope_.continuous(rate.value, statement.law.span)};
  return extent;
}

// How many of the units of `species` one unit of the extent makes.
Id Reactions::conversion(const Extent& extent, const Translation& coefficient,
                         const Definition& species, Span span) {
  if (scope_.converter() == nullptr || species.term->is_bare()) return Graph::one;
  Term one{.value = Graph::one,
           .unit = extent.species->term->unit.times(coefficient.terms[0].unit)};
  if (!one.unit.has_dimension_of(species.term->unit)) return Graph::one;
  Translation factor{Graph::one, false, {std::move(one)}};
  scope_.converter()->convert(factor, {.unit = species.term->unit}, span);
  if (factor.value != Graph::one && extent.lacks_unit && !scope_.converter()->is_trial()) {
    refuse(span,
           fmt::format("{} and {} have different units, and this rate may be meant in either",
                       quote(extent.species->key), quote(species.key)),
           "give the rate's constants names and units");
  }
  return factor.value;
}

std::optional<Translation> Reactions::translate(const Definition& definition) {
  const auto place = by_rate_.find(definition.key);
  if (place == by_rate_.end()) return std::nullopt;
  const Definition& state = *scope_.find(std::string(place->second->name.text));
  MassBalance balance{.state = definition.state,
                      .text = text_of(definition.equation.write_out()->right.items)};
  for (const auto& [reaction, formula, is_gain] : place->second->changes) {
    const Extent& extent = extent_of(reaction);
    const Translation coefficient = scope_.translate_to(Term::of_name({}), formula);
    const Expr change =
        Expr(graph_, coefficient.value) *
        Expr(graph_, conversion(extent, coefficient, state, syntax_.reactions[reaction].law.span));
    balance.terms.push_back({reaction, (is_gain ? change : -change).id});
  }
  return Translation{balances.emplace_back(std::move(balance)).rate(graph_, reactions), true};
}

}  // namespace odesmith::ode
