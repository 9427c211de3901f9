#include "odesmith/petab.hpp"

#include <fmt/core.h>

#include "api/problems.hpp"
#include "fit/details.hpp"
#include "formats/petab/origin.hpp"
#include "formats/petab/priors.hpp"
#include "formats/petab/reader.hpp"
#include "lower/sort.hpp"

namespace odesmith {
namespace {

Values table_values(const PetabOrigin& origin, const Fit& fit) {
  Values values = origin.values;
  for (const Estimate& estimate : fit.parameters) values[estimate.name] = estimate.value;
  return values;
}

}  // namespace

Problem petab_problem(const std::filesystem::path& file, const FitOptions& options, bool evaluate,
                      const std::string& encoding) {
  if (!options.estimate.empty() || !options.each.empty() || !options.noise_of.empty() ||
      (options.noise != Noise::automatic && options.noise != Noise::shared) ||
      !options.sigma.empty() || !options.bounds.empty() || !options.prior.empty()) {
    refuse("a PEtab problem names its own unknowns, noise, bounds and priors",
           "change its tables instead of giving these as options");
  }
  return petab::read(std::make_shared<petab::Files>(file, encoding), sort_equations, options.set,
                     evaluate);
}

std::vector<std::string> petab_files(const std::filesystem::path& file,
                                     const std::string& encoding) {
  const petab::Files files(file, encoding);
  std::vector<std::string> names{files.model_file.string()};
  for (const Table& table : files.tables) names.push_back(table.name());
  return names;
}

Fit with_petab_scores(Fit fit) {
  if (!fit.details || !fit.details->problem.petab || std::isnan(fit.nllh)) return fit;
  const PetabOrigin& origin = *fit.details->problem.petab;
  double chi2 = 0, log_posterior = -fit.nllh;
  for (const double residual : fit.details->standardised) chi2 += residual * residual;
  fit.chi2 = chi2;
  fit.log_prior = petab::log_priors(*origin.files, table_values(origin, fit));
  for (const auto& [name, value] : fit.log_prior) log_posterior += value;
  if (!fit.log_prior.empty()) fit.log_posterior = log_posterior;
  return fit;
}

std::string petab_parameter_table(const Fit& fit) {
  if (!fit.details || !fit.details->problem.petab)
    refuse("only the fit of a PEtab problem has a parameter table");
  const PetabOrigin& origin = *fit.details->problem.petab;
  return petab::parameter_table(*origin.files, table_values(origin, fit));
}

PetabSimulation simulate_petab(const std::filesystem::path& file, const Values& set,
                               const SolverOptions& solver, const std::string& encoding) {
  const Problem problem = petab_problem(file, {.set = set}, true, encoding);
  PetabSimulation result{.warnings = problem.warnings};
  Predictor predictor(problem, solver);
  EvaluationOptions evaluation{.values_only = true};
  if (solver.verify) add_warnings(result.warnings, predictor.verify({}, evaluation));
  std::vector<Prediction> predictions;
  if (!predictor.predict({}, evaluation, predictions)) {
    result.failure = predictor.failure();
    return result;
  }
  for (const auto& [condition, datum] : problem.petab->measurements)
    result.values.push_back(predictions[condition].values[datum]);
  result.table = petab::simulation_table(*problem.petab->files, result.values);
  return result;
}

}  // namespace odesmith
