#include "odesmith/fit.hpp"

#include <algorithm>
#include <set>

#include "analyse/analyses.hpp"
#include "api/access.hpp"
#include "api/problems.hpp"
#include "fit/curves.hpp"

namespace odesmith {
namespace {

const FitDetails& details_of(const Fit& fit) {
  if (!fit.details) refuse("only a result of fit() can be drawn");
  return *fit.details;
}

// The experiments of a fit, each with the values that were found for it.
Study fitted_study(const FitDetails& details) {
  Study study{details.problem.conditions.size() == 1 ? "" : details.problem.group};
  for (const Condition& condition : details.problem.conditions) {
    Experiment& experiment = study.experiments.emplace_back(condition.experiment);
    experiment.measurements.clear();
    const auto& [overrides, unknowns] = condition.setup;
    for (std::size_t i = 0; i < overrides.size(); ++i) {
      if (const auto value = overrides[i]) experiment.settings[i] = *value;
    }
    for (const auto& [i, unknown] : unknowns)
      experiment.settings[i] = details.findings.best.x[unknown];
  }
  return study;
}

// Whole arrays take the place of the few elements that were not measured and yet have curves.
void add_arrays(const FitDetails& details, Curves& fitted) {
  const auto& model = details.problem.model;
  std::vector<std::string> names;
  for (const Output& one : variables(*model)) names.push_back(one.quantity->name);
  std::set<std::string> elements;
  for (const ArrayColumns& array : find_arrays(names)) {
    for (const std::size_t column : array.replaced) elements.insert(names[column]);
  }
  if (elements.empty()) return;
  for (const Condition& condition : details.problem.conditions) {
    if (condition.equilibration) return;
  }
  fitted.arrays = curves(model, fitted_study(details),
                         {{.from = fitted.from, .to = fitted.to, .solver = details.solver}})
                      .arrays;
  std::erase_if(fitted.variables, [&](const Curves::Variable& variable) {
    return elements.contains(variable.label.name) &&
           std::ranges::all_of(variable.curves, [](auto& one) { return one.measurements.empty(); });
  });
}

}  // namespace

Fit fit(const Model& model, const Data& data, const FitOptions& options) {
  return fit_problem(table_problem(model, data, options), options);
}

Fit fit_petab(const std::filesystem::path& file, const FitOptions& options, bool evaluate,
              const std::string& encoding) {
  return with_petab_scores(fit_problem(petab_problem(file, options, evaluate, encoding), options));
}

FitProblem::FitProblem(const Model& model, const Data& data, FitOptions options)
    : options_(std::move(options)),
      problem_(std::make_shared<Problem>(table_problem(model, data, options_))) {}

FitProblem::FitProblem(const std::filesystem::path& petab_file, FitOptions options, bool evaluate,
                       const std::string& encoding)
    : options_(std::move(options)),
      problem_(std::make_shared<Problem>(petab_problem(petab_file, options_, evaluate, encoding))) {
}

std::vector<FitProblem::End> FitProblem::run_starts() const {
  std::vector<End> ends;
  if (problem_->unknowns.empty() || !problem_->networks.empty()) return ends;
  WorkerPool pool(*problem_, options_);
  for (const Optimum& end : odesmith::run_starts(pool, options_))
    ends.push_back({end.x, end.cost, end.slack, end.converged});
  return ends;
}

Fit FitProblem::finish(std::span<const End> ends) const {
  std::vector<Optimum> known;
  known.reserve(ends.size());
  for (const auto& [values, cost, slack, converged] : ends) {
    if (values.size() != problem_->unknowns.size()) refuse("these starts belong to another fit");
    known.push_back({values, cost, slack, converged});
  }
  return with_petab_scores(fit_problem(*problem_, options_, known));
}

FitCurves curves(const Fit& fit, std::optional<double> from, std::optional<double> to) {
  FitCurves result = fitted_curves(fit, details_of(fit), from, to);
  if (!result.failure) add_arrays(details_of(fit), result.curves);
  return result;
}

FitDiagnostics diagnostics(const Fit& fit) {
  const FitDetails& details = details_of(fit);
  FitDiagnostics result = diagnostics_of(details);
  result.equations = Access::model(details.problem.model).equations();
  return result;
}

}  // namespace odesmith
