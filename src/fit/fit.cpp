#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "fit/details.hpp"
#include "fit/identifiability.hpp"
#include "fit/network_scales.hpp"
#include "fit/residuals.hpp"
#include "fit/training.hpp"

namespace odesmith {
namespace {

constexpr int max_checks = 3;
constexpr std::size_t max_mended = 12;   // Each takes a profile.
constexpr double settled_change = 1e-3;  // A refit that gains less chi-square is the last.
constexpr double notable_fall = 0.01;    // A profile that gains more has found a better fit.
// Derivatives must be this much better than the states to show which directions the data miss.
constexpr double final_slack = 0.1;

// The steps of a fit, in the order in which `run` takes them.
class Fitting {
 public:
  Fitting(FitDetails& details, const FitOptions& options)
      : details_(details),
        problem_(details.problem),
        options_(options),
        pool_(problem_, options),
        objective_(pool_.objective()),
        findings_(details.findings),
        best_(findings_.best),
        descent_(descent_for(problem_)) {}

  Fit run(std::span<const Optimum> known_starts) {
    fit_ = blank_fit(problem_);
    best_.converged = true;
    if (!problem_.unknowns.empty()) findings_ = search(pool_, options_, known_starts);
    Linearisation point{best_.x};
    if (objective_.evaluate(final_options(descent_ != Descent::trust_region), point) &&
        options_.solver.verify && !pool_.interrupted())
      verify();
    for (std::size_t j = 0; j < best_.x.size(); ++j)
      fit_.parameters.push_back({problem_.unknowns[j].name, problem_.unknowns[j].unit, best_.x[j]});
    point.x = best_.x;
    if (objective_.evaluate(final_options(descent_ == Descent::by_gradient), point,
                            Derivatives::information)) {
      describe(point);
    } else {
      warn("the model cannot be solved at the given values: " + objective_.failure());
      fit_.rss = fit_.nllh = fit_.aic = std::numeric_limits<double>::quiet_NaN();
    }
    fit_.rhs_evaluations = pool_.rhs_evaluations();
    return std::move(fit_);
  }

 private:
  void warn(const std::string& text) { add_warnings(fit_.warnings, {text}); }

  EvaluationOptions final_options(bool values_only) const {
    EvaluationOptions evaluation = findings_.evaluation;
    evaluation.values_only = values_only;
    evaluation.derivative_slack = final_slack;
    return evaluation;
  }

  // Checks the solver's accuracy at the minimum, and goes on from there at that accuracy.
  void verify() {
    std::vector<std::string> doubts;
    for (int check = 0; check < max_checks; ++check) {
      EvaluationOptions evaluation = findings_.evaluation;
      doubts = objective_.predictor().verify(best_.x, evaluation);
      const Optimum refined =
          objective_.descend(best_.x, bounds_of(problem_), evaluation, pool_.watched({}));
      if (refined.cost == infinity) {
        doubts.push_back("at a tighter tolerance the model cannot be solved: " +
                         objective_.failure());
        best_.converged = false;
        break;
      }
      const bool settled =
          best_.x.empty() || std::abs(refined.cost - best_.cost) <=
                                 settled_change * cost_unit(pool_, best_) + 100 * best_.slack;
      best_ = refined;
      findings_.evaluation = evaluation;
      if (settled || !best_.converged) break;
    }
    add_warnings(fit_.warnings, doubts);
  }

  void describe(const Linearisation& point) {
    const Assessment assessment = objective_.assess();
    add_scores(problem_, objective_, assessment, fit_);
    details_.standardised = assessment.standardised;
    fit_.converged = best_.converged && !pool_.interrupted();
    fit_.starts = findings_.starts.size();
    fit_.starts_agreed = findings_.agreed;
    if (fit_.converged && descent_ == Descent::by_gradient) {
      warn("with so many unknowns the fit forms no Jacobian, so it gives no standard errors");
    } else if (fit_.converged && !best_.x.empty()) {
      const std::vector<std::string> notes = residual_notes(problem_, objective_, assessment);
      details_.uncertainty = find_uncertainty(problem_, objective_.noise(), point);
      add_intervals();
      add_warnings(fit_.warnings, identifiability_notes(pool_, findings_, details_.uncertainty));
      add_alternatives();
      add_warnings(fit_.warnings, notes);
      if (options_.profile && details_.uncertainty.has_errors) add_profiles();
      if (!options_.profile && !options_.posterior && descent_ == Descent::trust_region)
        mend_intervals_through_zero();
    }
    if (pool_.interrupted()) {
      warn(fit_.converged ? "the profiles were interrupted, so the intervals are the linear ones"
                          : "the fit was interrupted, so these are only the best values so far");
    } else if (!fit_.converged) {
      warn("the fit did not converge, so these are only the best values found; try other guesses");
    }
    add_warnings(fit_.warnings, objective_.predictor().event_notes(best_.x, findings_.evaluation));
    if (!problem_.model->networks.empty())
      add_warnings(fit_.warnings,
                   ranges_in(frozen_at(problem_, best_.x), options_.solver).warnings());
  }

  void add_intervals() {
    const Uncertainty& uncertainty = details_.uncertainty;
    fit_.correlation = uncertainty.correlations();
    for (std::size_t j = 0; j < best_.x.size(); ++j) {
      Estimate& estimate = fit_.parameters[j];
      estimate.standard_error = uncertainty.errors[j];
      if (!estimate.standard_error) continue;
      const double reach = uncertainty.quantiles[j] * *estimate.standard_error;
      const Unknown& unknown = problem_.unknowns[j];
      if (unknown.logarithmic == true || (unknown.prior && unknown.prior->logarithmic)) {
        const double factor = std::exp(reach / estimate.value);
        if (estimate.value / factor > unknown.bounds.low) estimate.lower = estimate.value / factor;
        if (estimate.value * factor < unknown.bounds.high) estimate.upper = estimate.value * factor;
      } else {
        estimate.lower = std::max(estimate.value - reach, unknown.bounds.low);
        estimate.upper = std::min(estimate.value + reach, unknown.bounds.high);
      }
    }
  }

  // A symmetric interval may reach zero where the model cannot. The profile tells whether it does.
  void mend_intervals_through_zero() {
    std::vector<std::size_t> doubtful;
    for (std::size_t j = 0; j < best_.x.size() && doubtful.size() < max_mended; ++j) {
      const Estimate& estimate = fit_.parameters[j];
      if (estimate.value > 0 && problem_.unknowns[j].guess > 0 && estimate.lower.value_or(1) <= 0)
        doubtful.push_back(j);
    }
    if (doubtful.empty()) return;
    const std::vector<Profile> profiles =
        find_profiles(pool_, findings_, details_.uncertainty, doubtful);
    for (std::size_t k = 0; k < doubtful.size() && !pool_.interrupted(); ++k) {
      if (profiles[k].lower.value_or(0) <= 0) continue;
      fit_.parameters[doubtful[k]].lower = profiles[k].lower;
      fit_.parameters[doubtful[k]].upper = profiles[k].upper;
    }
  }

  void add_alternatives() {
    for (const Optimum& rival : findings_.rivals) {
      Linearisation point{rival.x};
      if (!objective_.evaluate(findings_.evaluation, point)) continue;
      if (fit_.alternatives.empty()) warn(rival_note(pool_, best_, rival));
      Fit::Alternative alternative{.nllh = objective_.assess().nllh};
      for (std::size_t j = 0; j < rival.x.size(); ++j)
        alternative.values[problem_.unknowns[j].name] = rival.x[j];
      fit_.alternatives.push_back(std::move(alternative));
    }
    if (fit_.starts > 2 && fit_.starts_agreed <= 1) {
      warn(fmt::format(
          "no two of {} starts agree on the best fit, so a better one may exist; give more {}",
          fit_.starts, option("starts")));
    }
  }

  void add_profiles() {
    std::vector<std::size_t> all(best_.x.size());
    std::iota(all.begin(), all.end(), 0);
    std::vector<Profile> profiles = find_profiles(pool_, findings_, details_.uncertainty, all);
    if (pool_.interrupted()) return;
    std::vector<std::string> open;
    for (std::size_t j = 0; j < profiles.size(); ++j) {
      const Profile& profile = profiles[j];
      Estimate& estimate = fit_.parameters[j];
      estimate.lower = profile.lower;
      estimate.upper = profile.upper;
      if (!profile.lower || !profile.upper)
        open.push_back(quote(estimate.name) + (profile.lower   ? " from above"
                                               : profile.upper ? " from below"
                                                               : " on either side"));
      const auto lowest = std::ranges::min(profile.samples, {}, &Profile::Sample::rise);
      if (lowest.rise < -notable_fall) {
        warn(fmt::format("the profile found a better fit at {} = {:.6g}; start from there",
                         printable(estimate.name), lowest.value));
      }
    }
    if (!open.empty()) warn("the data do not bound " + in_words(open));
    details_.profiles = std::move(profiles);
  }

  FitDetails& details_;
  const Problem& problem_;
  const FitOptions& options_;
  WorkerPool pool_;
  Objective& objective_;
  MultistartResult& findings_;
  Optimum& best_;
  Descent descent_;
  Fit fit_;
};

}  // namespace

Fit blank_fit(const Problem& problem) {
  Fit fit;
  fit.fixed = problem.fixed;
  fit.time_unit = problem.model->time.unit;
  for (const Parameter& parameter : problem.model->parameters) {
    if (parameter.is_public()) fit.units[parameter.name] = parameter.unit;
    if (parameter.role == Parameter::Role::weight)
      fit.weights.insert(fit.fixed.extract(parameter.name));
  }
  fit.warnings = problem.warnings;
  return fit;
}

std::vector<double> values_in(const Problem& problem, const Condition& condition,
                              std::span<const double> x) {
  Overrides overrides = condition.setup.overrides;
  for (const auto& [parameter, unknown] : condition.setup.unknowns)
    overrides[parameter] = x[unknown];
  return parameter_values(*problem.model, overrides);
}

void set_levels_apart(const Problem& problem, Fit& fit) {
  for (std::size_t j = fit.parameters.size(); j-- > 0;) {
    if (problem.unknowns[j].levels.empty()) continue;
    for (const auto& [variable, kind] : problem.unknowns[j].levels)
      fit.noise[variable][kind] = fit.parameters[j].value;
    const auto place = static_cast<std::ptrdiff_t>(j);
    fit.parameters.erase(fit.parameters.begin() + place);
    if (fit.correlation.empty()) continue;
    fit.correlation.erase(fit.correlation.begin() + place);
    for (std::vector<double>& row : fit.correlation) row.erase(row.begin() + place);
  }
}

Fit fit_problem(Problem problem, const FitOptions& options, std::span<const Optimum> known_starts) {
  check_training_options(problem, options);
  Fit result;
  if (problem.networks.empty()) {
    const auto details =
        std::make_shared<FitDetails>(FitDetails{std::move(problem), options.solver});
    result = Fitting(*details, options).run(known_starts);
    result.details = details;
  } else {
    result = train(std::move(problem), options);
  }
  result.backend = default_backend();
  return result;
}

}  // namespace odesmith
