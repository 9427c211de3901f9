#include "odesmith/fit.hpp"

#include <algorithm>
#include <set>

#include "analyse/analyses.hpp"
#include "api/access.hpp"
#include "api/problems.hpp"
#include "base/option_names.hpp"
#include "fit/curves.hpp"
#include "infer/population.hpp"
#include "infer/posterior.hpp"
#include "infer/rows.hpp"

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
  return FitProblem(model, data, options).finish();
}

Fit fit_petab(const std::filesystem::path& file, const FitOptions& options, bool evaluate,
              const std::string& encoding) {
  return FitProblem(file, options, evaluate, encoding).finish();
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
  for (const Optimum& end : problem_->effects.empty() ? odesmith::run_starts(pool, options_)
                                                      : population_starts(*problem_, options_))
    ends.push_back({end.x, end.cost, end.slack, end.converged});
  return ends;
}

Fit FitProblem::optimum(std::span<const End> ends) const {
  if (options_.posterior && problem_->petab)
    refuse(option("posterior") + " is not supported for a PEtab problem");
  check_posterior(*problem_, options_);
  std::vector<Optimum> known;
  known.reserve(ends.size());
  for (const auto& [values, cost, slack, converged] : ends) {
    if (problem_->effects.empty() && values.size() != problem_->unknowns.size())
      refuse("these starts belong to another fit");
    known.push_back({values, cost, slack, converged});
  }
  if (!problem_->effects.empty()) return fit_population(*problem_, options_, known);
  return with_petab_scores(fit_problem(*problem_, options_, known));
}

std::vector<double> FitProblem::run_chain(std::span<const End> ends, std::size_t chain) const {
  return odesmith::run_chain(optimum(ends), options_, chain);
}

Fit FitProblem::finish(std::span<const End> ends,
                       std::span<const std::vector<double>> chains) const {
  if (!options_.derive.empty() && !problem_->networks.empty())
    refuse(option("derive") + " is not supported while a network is trained");
  const Derivation derivation(*problem_, options_.derive);
  Fit result = optimum(ends);
  if (!problem_->networks.empty()) return result;
  if (options_.posterior) {
    result = sample_posterior(result, options_, derivation, chains);
  } else {
    result.derived =
        derivation.estimates(result.details->findings.best.x, result.details->uncertainty,
                             result.population.has_value());
  }
  set_levels_apart(*problem_, result);
  result.backend = default_backend();
  return result;
}

std::vector<FitRow> rows(const Fit& fit) {
  details_of(fit);
  return rows_of(fit);
}

FitCurves curves(const Fit& fit, std::optional<double> from, std::optional<double> to) {
  FitCurves result = fitted_curves(fit, details_of(fit), from, to);
  if (!result.failure) add_arrays(details_of(fit), result.curves);
  return result;
}

FitDiagnostics diagnostics(const Fit& fit) {
  const FitDetails& details = details_of(fit);
  FitDiagnostics result = diagnostics_of(details);
  result.rows = rows_of(fit);
  result.checks = predictive_checks(details);
  result.equations = Access::model(details.problem.model).equations();
  return result;
}

}  // namespace odesmith
