#include "infer/population.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "expr/traverse.hpp"
#include "fit/identifiability.hpp"
#include "infer/population_errors.hpp"
#include "infer/population_search.hpp"
#include "infer/rows.hpp"

namespace odesmith {
namespace {

constexpr int max_refinements = 6;
constexpr double settled_promise = 2e-5, acceptable_promise = 5e-3, real_gain = 1e-3;
constexpr std::size_t max_population_unknowns = 300;

double sample_sd(std::span<const double> values) {
  const auto n = static_cast<double>(values.size());
  double mean = 0, squares = 0;
  for (const double value : values) mean += value / n;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / (n - 1));
}

// The steps of a population's fit, in the order in which `run` takes them.
class PopulationFitting {
 public:
  PopulationFitting(FitDetails& details, const FitOptions& options)
      : details_(details),
        problem_(details.problem),
        options_(options),
        pool_(problem_, options),
        cost_(pool_) {}

  Fit run(std::span<const Optimum> known_starts) {
    fit_ = blank_fit(problem_);
    PopulationOptima optima{.best = {cost_.coordinates_of(guesses_of(problem_))}};
    if (cost_.size() > 0) optima = search_population(cost_, pool_, options_, known_starts);
    best_ = std::move(optima.best);
    const bool is_solved = cost_.evaluate(best_, MarginalCost::Task::fine, true, std::nullopt);
    if (is_solved) refine();
    details_.findings = {.best = {cost_.joint_values(best_), best_.cost},
                         .starts = optima.starts,
                         .evaluation = {.values_only = true}};
    for (std::size_t j = 0; j < cost_.size(); ++j)
      fit_.parameters.push_back(
          {problem_.unknowns[j].name, problem_.unknowns[j].unit, details_.findings.best.x[j]});
    if (best_.cost < infinity) {
      describe(optima);
    } else {
      const auto failed =
          std::ranges::find_if(*best_.subjects, [](auto& one) { return !one.failure.empty(); });
      warn("the model cannot be solved at the given values: " +
           (failed != best_.subjects->end() ? failed->failure
                                            : "the objective is not a finite number"));
      fit_.rss = fit_.nllh = fit_.aic = std::numeric_limits<double>::quiet_NaN();
      fit_.converged = false;
    }
    fit_.rhs_evaluations = cost_.rhs_evaluations();
    return std::move(fit_);
  }

 private:
  void warn(const std::string& text) { add_warnings(fit_.warnings, {text}); }

  // It keeps the best point if the descent cannot even begin.
  bool descend_from(CurvedPoint point, bool keeps_curvature) {
    const bool converged =
        cost_.descend(point, MarginalCost::Task::fine, std::nullopt, keeps_curvature);
    if (point.cost < infinity) best_ = std::move(point);
    return converged && best_.cost < infinity;
  }

  // A saddle, or a value that has vanished too early, stops a descent short of the optimum.
  std::optional<CurvedPoint> way_out(const MarginalHessian& hessian) {
    std::vector<std::vector<double>> tries;
    const std::vector<double>& down = hessian.way_down();
    for (const double reach : {0.5, -0.5, 0.1, -0.1}) {
      if (down.empty()) break;
      std::vector<double>& x = tries.emplace_back(best_.x);
      for (std::size_t j = 0; j < x.size(); ++j)
        x[j] = std::clamp(x[j] + reach * down[j] / std::max(1.0, norm(down)), cost_.box()[j].low,
                          cost_.box()[j].high);
    }
    for (std::size_t j = 0; j < best_.x.size(); ++j) {
      for (int k = 0; k < 3 && hessian.has_vanished(j); ++k) {
        const double x = std::log(problem_.unknowns[j].guess) - 1.5 * k;
        if (x > best_.x[j] + 1) tries.emplace_back(best_.x)[j] = x;
      }
    }
    for (std::vector<double>& x : tries) {
      CurvedPoint point{.x = std::move(x), .subjects = best_.subjects};
      if (cost_.evaluate(point, MarginalCost::Task::fine, true, std::nullopt) &&
          point.cost < best_.cost - real_gain)
        return point;
    }
    return std::nullopt;
  }

  void refine() {
    if (pool_.interrupted()) return;
    if (options_.solver.verify) add_warnings(fit_.warnings, cost_.verify(best_));
    fit_.converged = descend_from(best_, false);
    for (int round = 0; round < max_refinements && cost_.find_better_modes(best_); ++round)
      fit_.converged = descend_from(best_, false);
    for (int round = 0; round < max_refinements && !pool_.interrupted(); ++round) {
      const MarginalHessian& hessian = hessian_.emplace(cost_, pool_, best_);
      if (!hessian.is_known()) break;
      const std::optional<CurvedPoint> lower = way_out(hessian);
      fit_.converged = !lower && hessian.promise() <= acceptable_promise;
      if ((!lower && hessian.promise() <= settled_promise) || round + 1 == max_refinements) break;
      const double before = best_.cost;
      best_.curvature = hessian.positive();
      descend_from(lower.value_or(best_), !lower);
      if (!lower && before - best_.cost < real_gain) break;
    }
  }

  // Twice the negative log-likelihood, without priors.
  static double deviance(const CurvedPoint& point) {
    double sum = 0;
    for (const SubjectFit& one : *point.subjects) sum += one.cost;
    return sum;
  }

  double constant_of(const Condition& condition) const {
    const auto count = std::ranges::count_if(condition.data, [&](const Datum& one) {
      return is_normal(problem_.observables[one.observable], one);
    });
    return static_cast<double>(count) * std::log(2 * std::numbers::pi);
  }

  void describe(PopulationOptima& optima) {
    fit_.converged &= !pool_.interrupted();
    fit_.starts = optima.starts.size();
    fit_.starts_agreed = optima.agreed;
    fit_.measurements = data_count(problem_);
    fit_.nllh = deviance(best_) / 2;
    fit_.aic = 2 * (fit_.nllh + static_cast<double>(cost_.size()));
    fit_.population = {.method = cost_.solver(0).is_foce() ? "FOCE with interaction" : "Laplace"};
    add_subjects();
    add_residuals();
    if (fit_.converged && hessian_ && hessian_->is_known()) {
      add_errors();
      add_rivals(optima.rivals);
    } else if (pool_.interrupted()) {
      warn("the fit was interrupted, so these are only the best values so far");
    } else if (!fit_.converged) {
      warn("the fit did not converge, so these are only the best values found; try other guesses");
    } else {
      warn("the model cannot be solved all round these values, so they have no standard errors");
    }
    if (fit_.converged && fit_.starts > 2 && fit_.starts_agreed <= 1) {
      warn(fmt::format(
          "no two of {} starts agree on the best fit, so a better one may exist; give more {}",
          fit_.starts, option("starts")));
    }
  }

  void add_subjects() {
    const Equations& model = *problem_.model;
    std::vector<bool> varies(model.parameters.size());
    for (const RandomEffect& one : problem_.effects) varies[one.effect] = true;
    for (std::size_t i = 0; i < varies.size(); ++i) {
      for (const std::size_t used :
           symbols_in(model.graph, model.parameters[i].value, Argument::parameter))
        varies[i] = varies[i] || (varies[used] && !problem_.conditions[0].setup.overrides[i]);
    }
    Fit::Population& population = *fit_.population;
    std::vector<std::vector<double>> scaled(problem_.effects.size());
    for (const Condition& condition : problem_.conditions) {
      const std::vector<double> values = values_in(problem_, condition, details_.findings.best.x);
      Fit::Subject subject{condition.experiment.label};
      subject.ofv = (*best_.subjects)[population.subjects.size()].cost - constant_of(condition);
      for (std::size_t i = 0; i < varies.size(); ++i) {
        if (varies[i] && model.parameters[i].is_public())
          (model.trial.is_effect(i) ? subject.effects : subject.values)[model.parameters[i].name] =
              values[i];
      }
      for (std::size_t k = 0; k < scaled.size(); ++k)
        scaled[k].push_back(values[problem_.effects[k].effect] / values[problem_.effects[k].sd]);
      population.ofv += subject.ofv;
      population.subjects.push_back(std::move(subject));
    }
    for (std::size_t k = 0; k < scaled.size(); ++k)
      population.shrinkage[model.parameters[problem_.effects[k].effect].name] =
          100 * (1 - sample_sd(scaled[k]));
  }

  void add_residuals() {
    details_.standardised = add_cohort_scores(problem_, cost_.solver(0).cohort(),
                                              details_.findings.best.x, cost_.precision(), fit_);
    double count = 0;
    for (const Condition& condition : problem_.conditions)
      count += static_cast<double>(
          std::ranges::count(condition.data, Censoring::none, &Datum::censoring));
    fit_.population->shrinkage["residual"] =
        100 * (1 - norm(details_.standardised) / std::sqrt(count));
  }

  void add_errors() {
    const Uncertainty& uncertainty = details_.uncertainty = hessian_->uncertainty();
    const std::vector<double> sandwich = hessian_->sandwich_errors();
    fit_.correlation = uncertainty.correlations();
    std::vector<std::string> entangled, vague;
    for (std::size_t j = 0; j < cost_.size(); ++j) {
      Estimate& estimate = fit_.parameters[j];
      const std::string name = quote(estimate.name);
      const Uncertainty::Status status = uncertainty.status[j];
      if (status == Uncertainty::Status::entangled) entangled.push_back(name);
      if (const auto note =
              status_note(name, status, hessian_->has_vanished(j) ? 0 : estimate.value))
        warn(*note);
      estimate.standard_error = uncertainty.errors[j];
      if (!estimate.standard_error) continue;
      estimate.sandwich_error = sandwich[j];
      const double value = estimate.value;
      const double reach = uncertainty.quantile * *estimate.standard_error;
      Interval interval{value - reach, value + reach};
      if (cost_.is_logarithmic(j)) {
        interval = {value * std::exp(-reach / value), value * std::exp(reach / value)};
        if (*estimate.standard_error > value) vague.push_back(name);
      } else if (estimate.name.ends_with(".correlation")) {
        const double stretched = reach / (1 - value * value);
        interval = {std::tanh(std::atanh(value) - stretched),
                    std::tanh(std::atanh(value) + stretched)};
      }
      estimate.lower = std::max(interval.low, problem_.unknowns[j].bounds.low);
      estimate.upper = std::min(interval.high, problem_.unknowns[j].bounds.high);
    }
    if (!vague.empty())
      warn("the data hardly determine " + in_words(vague) +
           ": the standard error exceeds the value");
    if (entangled.empty()) return;
    warn(
        fmt::format("{} are not identifiable: only a combination of them is determined; fix {} of "
                    "them, or measure more",
                    in_words(entangled), uncertainty.unseen.columns()));
  }

  // Values that the data do not determine tell no optima apart.
  void add_rivals(std::vector<PopulationOptima::Rival>& rivals) {
    for (auto& [point, is_mirror] : rivals) {
      if (!cost_.descend(point, MarginalCost::Task::fine, std::nullopt)) continue;
      Fit::Alternative alternative{.nllh = deviance(point) / 2};
      std::vector<std::string> others;
      const std::vector<double> values = cost_.values_at(point.x);
      for (std::size_t j = 0; j < values.size(); ++j) {
        const Estimate& own = fit_.parameters[j];
        alternative.values[own.name] = values[j];
        if (std::abs(values[j] - own.value) >
            std::max(0.2 * own.standard_error.value_or(infinity), 0.01 * std::abs(own.value)))
          others.push_back(fmt::format("{} = {:.4g}", printable(own.name), values[j]));
      }
      const double rise = point.cost - best_.cost;
      if (others.empty() && rise > -0.1) continue;
      const double ofv = fit_.population->ofv + 2 * (alternative.nllh - fit_.nllh);
      std::string text =
          fmt::format("a second optimum fits {} (objective {:.2f} against {:.2f}), with {}",
                      rise < -0.01  ? "better"
                      : rise > 0.01 ? "less well"
                                    : "equally well",
                      ofv, fit_.population->ofv, in_words(others));
      if (is_mirror) text += "; it has the same typical curves, with rates exchanged";
      if (is_mirror && rise <= 0.01) text += ", so the one nearest the guess is reported";
      warn(text);
      fit_.alternatives.push_back(std::move(alternative));
    }
  }

  FitDetails& details_;
  const Problem& problem_;
  const FitOptions& options_;
  WorkerPool pool_;
  MarginalCost cost_;
  CurvedPoint best_;
  std::optional<MarginalHessian> hessian_;
  Fit fit_;
};

void check_population(const Problem& problem, const FitOptions& options) {
  if (options.profile) refuse(option("profile") + " is not supported with random effects");
  if (options.decay || options.validation)
    refuse(option("decay") + " and " + option("validation") + " are for training a network");
  if (problem.unknowns.size() > max_population_unknowns)
    refuse("beside random effects, at most 300 values can be estimated");
  if (problem.conditions.size() < 2 && !problem.unknowns.empty())
    refuse("random effects cannot be estimated from a single subject",
           "fix each with " +
               option("set", problem.model->parameters[problem.effects[0].effect].name + "=0"));
}

}  // namespace

Fit fit_population(Problem problem, const FitOptions& options,
                   std::span<const Optimum> known_starts) {
  check_population(problem, options);
  const auto details =
      std::make_shared<FitDetails>(FitDetails{with_deviates(std::move(problem)), options.solver});
  Fit result = PopulationFitting(*details, options).run(known_starts);
  result.details = details;
  return result;
}

std::vector<Optimum> population_starts(Problem problem, const FitOptions& options) {
  check_population(problem, options);
  const Problem joint = with_deviates(std::move(problem));
  WorkerPool pool(joint, options);
  MarginalCost cost(pool);
  return run_population_starts(cost, pool, options);
}

}  // namespace odesmith
