#include "integrate/methods/runge_kutta.hpp"

#include <algorithm>

namespace odesmith {

Plan runge_kutta_plan(const ExplicitTableau& tableau) {
  Plan plan{.order = tableau.order - 1, .stability_limit = tableau.stability_limit};
  PlanWriter step(plan, Plan::step);
  PlanWriter dense(plan, Plan::dense);
  const std::size_t stages = std::max(tableau.b.size(), tableau.error.size());
  // Where the last stage is taken at the end of the step, it is the next step's first.
  const bool reuses_slope = tableau.a[stages - 1] == tableau.b;

  std::vector<Plan::Vector> k{reuses_slope ? Plan::start_rhs : step.rhs(0, Plan::start)};
  const auto advance = [&](const std::vector<double>& weights) {
    return Plan::Sum{{Plan::start}, weighted(weights, k), 1};
  };
  const auto add_stage = [&](PlanWriter& writer) {
    k.push_back(writer.rhs(tableau.c[k.size()], writer.combine(advance(tableau.a[k.size()]))));
  };
  while (k.size() < tableau.b.size()) add_stage(step);
  step.combine(advance(tableau.b), Plan::end);
  if (reuses_slope) k.push_back(step.rhs(1, Plan::end, Plan::end_rhs));
  while (k.size() < stages) add_stage(step);
  if (!tableau.error.empty()) step.measure(step.combine({{}, weighted(tableau.error, k), 1}));

  if (tableau.dense.empty()) {
    dense.polynomial({{{}, weighted(tableau.b, k), 1}});
    return plan;
  }
  const auto at_end = std::ranges::find(tableau.c, 1.0) - tableau.c.begin();
  PlanWriter(plan, Plan::outline)
      .cubic(k[0], reuses_slope ? Plan::end_rhs : k.at(static_cast<std::size_t>(at_end)));
  while (k.size() < tableau.c.size()) add_stage(dense);
  std::vector<Plan::Sum> coefficients(tableau.dense[0].size(), {.power = 1});
  for (std::size_t j = 0; j < k.size(); ++j) {
    for (std::size_t power = 0; power < tableau.dense[j].size(); ++power) {
      coefficients[power].terms.push_back({tableau.dense[j][power], k[j]});
    }
  }
  dense.polynomial(std::move(coefficients));
  return plan;
}

}  // namespace odesmith
