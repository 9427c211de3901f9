#include "fit/derivation.hpp"

#include <algorithm>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "expr/derivative.hpp"

namespace odesmith {

std::vector<Id> Derivation::in_unknowns(const Equations& model, const Condition& condition) {
  const auto& [overrides, unknowns] = condition.setup;
  std::vector<Id> values;
  for (std::size_t i = 0; i < overrides.size(); ++i) {
    const Parameter& parameter = model.parameters[i];
    if (parameter.role == Parameter::Role::iterate) {
      values.push_back(graph_.constant(std::numeric_limits<double>::quiet_NaN()));
    } else if (unknowns.contains(i)) {
      values.push_back(graph_.symbol(Argument::parameter, unknowns.at(i)));
    } else {
      values.push_back(overrides[i] ? graph_.constant(*overrides[i])
                                    : substitute(graph_, parameter.value,
                                                 [&](Slot slot) { return values[slot.index]; }));
    }
  }
  return values;
}

Derivation::Derivation(const Problem& problem, std::span<const std::string> names) {
  if (names.empty()) return;
  const Equations& model = *problem.model;
  graph_ = model.graph;
  std::vector<std::vector<Id>> all;
  all.reserve(problem.conditions.size());
  for (const Condition& condition : problem.conditions)
    all.push_back(in_unknowns(model, condition));
  for (const std::string& name : names) {
    const auto known = variables(model);
    if (!find_parameter(model, name) && find_variable(known, name) < known.size())
      refuse(option("derive") + ": " + quote(name) + " changes with time",
             "name a value that the model defines from parameters alone");
    const std::size_t i = require_parameter(model, name, option("derive"));
    const Parameter& parameter = model.parameters[i];
    if (std::ranges::count(problem.unknowns, parameter.name, &Unknown::name) +
            std::ranges::count(blanks_, parameter.name, &Estimate::name) >
        0)
      refuse(option("derive") + ": " + quote(name) + " is estimated, or is named twice");
    const bool differs = std::ranges::any_of(all, [&](auto& own) { return own[i] != all[0][i]; });
    for (std::size_t c = 0; c < (differs ? all.size() : 1); ++c) {
      formulas_.push_back(all[c][i]);
      blanks_.push_back(
          {parameter.name + (differs ? "@" + problem.conditions[c].experiment.label : ""),
           parameter.unit});
    }
  }
}

Derivation::Derivation(const Problem& problem, std::span<const RandomEffect> effects) {
  if (effects.empty()) return;
  graph_ = problem.model->graph;
  for (const Condition& condition : problem.conditions) {
    const std::vector<Id> values = in_unknowns(*problem.model, condition);
    for (const RandomEffect& one : effects) formulas_.push_back(values[one.effect]);
  }
}

std::vector<double> Derivation::values(std::span<const double> x) const {
  if (formulas_.empty()) return {};
  return evaluate(graph_, formulas_, [&](Slot slot) { return x[slot.index]; });
}

std::vector<Estimate> Derivation::estimates(std::span<const double> x,
                                            const Uncertainty& uncertainty, bool in_factors) const {
  constexpr double unseen_part = 1e-2;  // Of the terms that cancel along an unseen direction.
  std::vector<Estimate> result = blanks_;
  const std::vector<double> found = values(x);
  Graph graph = graph_;
  for (std::size_t k = 0; k < result.size(); ++k) {
    const double value = result[k].value = found[k];
    if (uncertainty.errors.empty() || !std::isfinite(value)) continue;
    std::vector<double> moves(uncertainty.rank()), drifts(uncertainty.unseen.columns()),
        sizes = drifts;
    bool is_known = uncertainty.has_errors || in_factors;
    for (const std::size_t j : symbols_in(graph, formulas_[k], Argument::parameter)) {
      const auto slope = tangents(graph, std::array{formulas_[k]}, [&](Slot slot) {
        return slot.index == j ? Graph::one : Graph::zero;
      });
      const double by = evaluate(graph, slope, [&](Slot slot) { return x[slot.index]; })[0];
      is_known &= by == 0 || uncertainty.status[j] != Uncertainty::Status::no_effect;
      for (std::size_t d = 0; d < moves.size(); ++d) moves[d] += by * uncertainty.factor(d, j);
      for (std::size_t d = 0; d < drifts.size(); ++d) {
        drifts[d] += by * uncertainty.unseen(j, d);
        sizes[d] += std::abs(by * uncertainty.unseen(j, d));
      }
    }
    if (!is_known || norm(drifts) > unseen_part * norm(sizes)) continue;
    const double reach = uncertainty.quantile * result[k].standard_error.emplace(norm(moves));
    const bool scales = in_factors && value > 0 && reach < value;
    result[k].lower = scales ? value * std::exp(-reach / value) : value - reach;
    result[k].upper = scales ? value * std::exp(reach / value) : value + reach;
  }
  return result;
}

}  // namespace odesmith
