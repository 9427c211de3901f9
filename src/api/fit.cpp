#include "odesmith/fit.hpp"

#include "api/problems.hpp"
#include "fit/curves.hpp"
#include "formats/petab/reader.hpp"
#include "formats/sbml/reader.hpp"
#include "lower/sort.hpp"
#include "report/formulas.hpp"

namespace odesmith {
namespace {

const FitDetails& details_of(const Fit& fit) {
  if (!fit.details) refuse("only a result of fit() can be drawn");
  return *fit.details;
}

}  // namespace

Problem petab_problem(const std::filesystem::path& file, const FitOptions& options, bool evaluate,
                      const std::string& encoding) {
  if (!options.estimate.empty() || !options.each.empty() ||
      (options.noise != Noise::automatic && options.noise != Noise::shared) ||
      !options.sigma.empty() || !options.bounds.empty() || !options.prior.empty()) {
    refuse("a PEtab problem names its own unknowns, noise, bounds and priors",
           "change its tables instead of giving these as options");
  }
  const petab::Files files(file, encoding);
  return petab::read(files, sort_equations(sbml::read(files.model)), options.set, evaluate);
}

std::vector<std::string> petab_files(const std::filesystem::path& file,
                                     const std::string& encoding) {
  const petab::Files files(file, encoding);
  std::vector<std::string> names{files.model.name()};
  for (const Table& table : files.tables) names.push_back(table.name());
  return names;
}

Fit fit(const Model& model, const Data& data, const FitOptions& options) {
  return fit_problem(table_problem(model, data, options), options);
}

Fit fit_petab(const std::filesystem::path& file, const FitOptions& options, bool evaluate,
              const std::string& encoding) {
  return fit_problem(petab_problem(file, options, evaluate, encoding), options);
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
  return fit_problem(*problem_, options_, known);
}

FitCurves curves(const Fit& fit, std::optional<double> from, std::optional<double> to) {
  return fitted_curves(fit, details_of(fit), from, to);
}

FitDiagnostics diagnostics(const Fit& fit) {
  const FitDetails& details = details_of(fit);
  FitDiagnostics result = diagnostics_of(details);
  result.equations = equations_text(*details.problem.model);
  return result;
}

}  // namespace odesmith
