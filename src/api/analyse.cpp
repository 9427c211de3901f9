#include "odesmith/analyse.hpp"

#include "analyse/analyses.hpp"
#include "api/access.hpp"
#include "api/checks.hpp"
#include "base/option_names.hpp"
#include "formats/data/table.hpp"
#include "formats/ode/formula.hpp"
#include "odesmith/text.hpp"
#include "report/formulas.hpp"
#include "simulate/boundary.hpp"

namespace odesmith {

Check check(const Model& model, const Data& data, const AnalysisOptions& options) {
  const Model sized = model.sized_for(options.set);
  check_span(options.from, options.to);
  const auto& equations = Access::equations(sized);
  const bool can_run = !Access::tables(data).files.empty() || equations->has_open_start() ||
                       (equations->inputs.empty() && (equations->to || options.to));
  Check result =
      check(equations, can_run ? std::optional(study_of(sized, data)) : std::nullopt, options);
  result.equations = balance_formulas(*equations);
  return result;
}

Diagnosis diagnose(const Model& model, const Data& data, const AnalysisOptions& options) {
  check_span(options.from, options.to);
  const Model sized = model.sized_for(options.set);
  return diagnose(Access::equations(sized), study_of(sized, data), options);
}

Convergence converge(const Model& model, const Data& data, const ConvergeOptions& options) {
  check_span(options.from, options.to);
  const Model sized = model.sized_for(options.set);
  Equations with_formulas = *Access::equations(sized);
  std::vector<Id> formulas;
  formulas.reserve(options.exact.size());
  for (const auto& [name, text] : options.exact)
    formulas.push_back(ode::read_formula(with_formulas, option("exact"), name, text));
  return converge(Access::equations(sized), study_of(sized, data), options, with_formulas.graph,
                  formulas);
}

PhasePlane phase_plane(const Model& model, const Data& data, const SimulateOptions& options,
                       const PhaseOptions& phase) {
  check_options(options);
  for (const auto& [name, ends] : phase.range) {
    if (name != phase.x && name != phase.y)
      refuse(option("range") + ": " + quote(name) + " is not an axis of " + option("phase"));
    if (!(ends.first < ends.second && std::isfinite(ends.second - ends.first)))
      refuse(option("range") + ": the lower end for " + quote(name) +
             " must lie below the upper one");
  }
  const Model sized = model.sized_for(options.set);
  Study study = study_of(sized, data);
  const auto solvable = with_boundaries_met(Access::equations(sized), study, options.set);
  return phase_plane(solvable, std::move(study), options, phase);
}

ClosedForm exact(const Model& model, const ExactOptions& options) {
  check_span(options.from, options.to);
  if (!(options.time_limit > 0 && options.time_limit <= 1e6))
    refuse(option("time_limit") + " must lie between 0 and a million seconds");
  return exact(Access::equations(model.sized_for(options.set)), options);
}

}  // namespace odesmith
