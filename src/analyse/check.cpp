#include <fmt/core.h>

#include <algorithm>

#include "analyse/analyses.hpp"
#include "analyse/conservation.hpp"
#include "expr/traverse.hpp"
#include "integrate/diagnosis.hpp"
#include "model/network.hpp"
#include "simulate/boundary.hpp"
#include "simulate/nominals.hpp"
#include "simulate/simulation.hpp"

namespace odesmith {
namespace {

// Each variable's largest size in any experiment.
std::vector<double> sizes_in_run(const std::shared_ptr<const Equations>& model, Study study,
                                 const AnalysisOptions& options,
                                 std::vector<std::string>& warnings) {
  const Equations& equations = *model;
  const SimulateOptions run{
      .set = options.set, .from = options.from, .to = options.to, .solver = options.solver};
  Simulation simulation(model, std::move(study), run, variables(equations));
  add_warnings(warnings, simulation.study().warnings);
  std::vector<double> sizes(simulation.names().size());
  for (const Experiment& experiment : simulation.study().experiments) {
    Job job = simulation.job(experiment);
    job.survey = true;
    CheckedSolve result;
    simulation.solve(job, simulation.solver(experiment), result);
    add_warnings(warnings, result.warnings);
    const Trajectory& trajectory = result.trajectory;
    if (trajectory.breakdown) warnings.push_back(describe(*trajectory.breakdown, equations));
    for (std::size_t k = 0; k < std::min(sizes.size(), trajectory.sizes.size()); ++k)
      sizes[k] = std::max(sizes[k], trajectory.sizes[k]);
  }
  return sizes;
}

std::vector<double> sizes_at_start(const Equations& model, std::span<const double> parameters) {
  std::vector<Id> roots;
  roots.reserve(model.derived.size());
  for (const Derived& derived : model.derived) roots.push_back(derived.value);
  std::vector<double> sizes;
  sizes.reserve(model.states.size() + roots.size());
  for (const State& state : model.states) sizes.push_back(parameters[state.initial_value]);
  std::ranges::copy(evaluate(model.graph, roots,
                             [&](Slot slot) {
                               if (slot.argument == Argument::time) return model.start;
                               if (slot.argument == Argument::state) return sizes[slot.index];
                               const bool is_data =
                                   model.parameters[slot.index].role == Parameter::Role::from_data;
                               return is_data ? std::nan("") : parameters[slot.index];
                             }),
                    std::back_inserter(sizes));
  return sizes;
}

Check::Loop summary_of(const Equations& model, const Loop& loop) {
  std::string ranges;
  for (const auto& [name, first, last] : loop.indices)
    ranges += fmt::format("{}{} in {}..{}", ranges.empty() ? "" : ", ", name, first, last);
  const auto [states, derived] = members_of(model, loop);
  return {loop.span.line(), ranges, loop.count, states.size(), derived.size()};
}

}  // namespace

Check check(std::shared_ptr<const Equations> model, std::optional<Study> study,
            AnalysisOptions options) {
  // A network that is not trained yet counts as zero.
  for (const Network& network : model->networks) {
    const NetworkLayout layout(network);
    options.set.try_emplace(model->parameters[layout.marker()].name, layout.weight_count());
  }
  if (study) model = with_boundaries_met(model, *study, options.set);
  const Equations& equations = *model;
  const std::vector<double> values =
      parameter_values(equations, read_overrides(equations, options.set));
  require_finite(equations, values);
  Check result{.warnings = equations.warnings};
  add_warnings(result.warnings, start_warnings(equations, values));

  const bool runs = study.has_value();
  const std::vector<double> sizes =
      study ? sizes_in_run(model, std::move(*study), options, result.warnings)
            : sizes_at_start(equations, values);
  const double share = options.solver.rtol.value_or(model_rtol(equations)) * atol_per_scale;

  const std::vector<Output> all = variables(equations);
  for (std::size_t k = 0; k < all.size(); ++k) {
    const Quantity& quantity = *all[k].quantity;
    const bool is_state = k < equations.states.size();
    const double nominal = nominal_value(equations, quantity, values);
    const double size = std::abs(sizes[k]);
    const bool overruled = runs && is_state && overestimate_warning(quantity, nominal, size);
    Check::Variable row{quantity.name, quantity.unit};
    if (nominal > 0 && !overruled) {
      row.scale = nominal;
      row.scale_from = quantity.nominal ? Check::ScaleFrom::nominal : Check::ScaleFrom::propagated;
      if (!quantity.nominal) row.propagated_from = *quantity.scale_from;
    } else if (size > 0 && std::isfinite(size)) {
      row.scale = size;
      row.scale_from = runs ? Check::ScaleFrom::run : Check::ScaleFrom::initial_value;
    }
    if (row.scale) row.atol = share * *row.scale;
    if (is_state && options.solver.atol) row.atol = options.solver.atol;
    (is_state && !equations.states[k].algebraic ? result.states : result.derived).push_back(row);
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Parameter& parameter = equations.parameters[i];
    if (parameter.is_public())
      result.parameters.push_back({parameter.name, parameter.unit, values[i]});
  }
  for (const Loop& loop : equations.loops) result.loops.push_back(summary_of(equations, loop));
  add_conserved(equations, values, result);
  return result;
}

}  // namespace odesmith
