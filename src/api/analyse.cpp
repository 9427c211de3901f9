#include "odesmith/analyse.hpp"

#include <algorithm>

#include "analyse/analyses.hpp"
#include "analyse/stability.hpp"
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

MethodComparison compare_methods(const Model& model, const Data& data, ConvergeOptions options,
                                 const std::vector<std::string>& methods) {
  if (methods.empty()) refuse(option("method") + ": name at least one method");
  for (const std::string& method : methods) {
    if (std::ranges::count(methods, textbook_method(method).name) > 1)
      refuse(option("method") + ": " + quote(method) + " is there twice");
  }
  MethodComparison result;
  for (const std::string& method : methods) {
    options.method = method;
    const Convergence& one = result.methods.emplace_back(converge(model, data, options));
    add_warnings(result.warnings, one.warnings);
    result.failure = one.failure;
  }
  return result;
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

}  // namespace odesmith
