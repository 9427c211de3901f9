#include "formats/ode/declared_units.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace odesmith::ode {
namespace {

Term per_time(const Equations& model, const Term& state) {
  Term rate = product(state, Term::of_name(model.time), -1);
  rate.celsius = 0;
  rate.is_compound = false;
  return rate;
}

}  // namespace

bool has_units(const Syntax& syntax) {
  const auto has_one = [](const auto& statement) { return !statement.annotations.unit.empty(); };
  return std::ranges::any_of(syntax.equations, has_one) ||
         std::ranges::any_of(syntax.inputs, has_one) || std::ranges::any_of(syntax.trial, has_one);
}

void declare_state_units(Equations& model, Scope& scope, Converter& converter,
                         Structure& structure) {
  using Kind = Definition::Kind;
  std::vector<SharedTerm> terms(model.states.size(), SharedTerm(Term::of_name({})));
  std::map<std::string_view, SharedTerm> by_unit;
  for (const Definition& one : scope.definitions()) {
    if ((one.kind != Kind::initial_value && one.kind != Kind::end_value) || !one.equation ||
        !terms[one.state]->is_open)
      continue;
    const auto [place, added] = by_unit.try_emplace(one.equation.annotations().unit);
    if (added) place->second = SharedTerm(Term::of_name({.unit = std::string(place->first)}));
    terms[one.state] = place->second;
  }
  std::map<const Term*, SharedTerm> rates;
  const auto rate_of = [&](std::size_t state) {
    const auto [place, added] = rates.try_emplace(&*terms[state]);
    if (added) place->second = SharedTerm(per_time(model, *terms[state]));
    return place->second;
  };
  for (const auto& [lower, higher] : std::map(structure.derivative)) {
    const SharedTerm rate = rate_of(lower);
    if (terms[higher]->is_open) {
      terms[higher] = rate;
      continue;
    }
    Translation link{model.states[lower].equation, true, {*terms[higher]}};
    link.terms[0].value = link.value;
    converter.note_time_units(link, *terms[lower], 1);
    converter.convert(link, *rate, model.states[higher].span);
    if (std::exchange(model.states[lower].equation, link.value) == link.value) continue;
    structure.derivative.erase(lower);
    structure.rates.emplace_back(lower, model.states[lower].span);
  }
  std::ranges::sort(structure.rates, {}, [](const auto& rate) { return rate.first; });
  for (Definition& one : scope.definitions()) {
    if (one.kind == Kind::state || one.kind == Kind::initial_value || one.kind == Kind::end_value)
      one.term = terms[one.state];
    if (one.kind == Kind::rate || one.kind == Kind::start_rate) one.term = rate_of(one.state);
  }
}

std::string implied_time_unit(const Equations& model, const Converter& trial) {
  const std::vector<std::string>& units = trial.time_units();
  if (units.size() > 1) {
    refuse(model.states[0].span,
           fmt::format("the rates are per {}, and {} has no unit to convert them to",
                       in_words(units), quote(model.time.name)),
           fmt::format("give it one with a line such as: time from 0 to 10 [{}]", units[0]));
  }
  return units.empty() ? "" : units[0];
}

}  // namespace odesmith::ode
