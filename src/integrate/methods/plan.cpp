#include "integrate/methods/plan.hpp"

#include <cmath>

namespace odesmith {

Plan::Vector PlanWriter::add(Plan::Instruction instruction) {
  return plan_.programs[program_].emplace_back(std::move(instruction)).target;
}

Plan::Vector PlanWriter::combine(Plan::Sum sum, Vector target) {
  std::erase_if(sum.terms, [](const Plan::Term& term) { return term.weight == 0; });
  return add({.kind = Kind::combine, .target = target, .sum = std::move(sum)});
}

void PlanWriter::polynomial(std::vector<Plan::Sum> coefficients) {
  plan_.polynomials[program_] = {plan_.vectors, coefficients.size()};
  for (Plan::Sum& sum : coefficients) combine(std::move(sum));
}

void PlanWriter::cubic(Vector start_slope, Vector end_slope) {
  const Vector change = combine({{Plan::end}, {{-1, Plan::start}}});
  const Vector square = combine({{}, {{3, change}}});
  const Vector cube = combine({{}, {{-2, change}}});
  polynomial({{{}, {{1, start_slope}}, 1},
              {{square}, {{-2, start_slope}, {-1, end_slope}}, 1},
              {{cube}, {{1, start_slope}, {1, end_slope}}, 1}});
}

void PlanWriter::measure_residual(double theta) {
  Plan::Sum value{{Plan::start}};
  Plan::Sum residual{.power = -1, .with_mass = true};
  const auto [first, degree] = plan_.polynomials[program_];
  for (std::size_t r = 0; r < degree; ++r) {
    const auto power = static_cast<double>(r + 1);
    value.terms.push_back({std::pow(theta, power), first + r});
    residual.terms.push_back({-power * std::pow(theta, power - 1), first + r});
  }
  residual.base = {rhs(theta, combine(value))};
  measure(solve(combine(residual)));
}

std::vector<Plan::Term> weighted(const std::vector<double>& weights,
                                 const std::vector<Plan::Vector>& vectors) {
  std::vector<Plan::Term> terms;
  terms.reserve(weights.size());
  for (std::size_t j = 0; j < weights.size(); ++j) terms.push_back({weights[j], vectors[j]});
  return terms;
}

}  // namespace odesmith
