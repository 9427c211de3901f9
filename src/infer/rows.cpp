#include "infer/rows.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "fit/bands.hpp"
#include "infer/chain_checks.hpp"
#include "infer/subjects.hpp"
#include "numeric/dense.hpp"

namespace odesmith {
namespace {

constexpr double no_value = std::numeric_limits<double>::quiet_NaN();
constexpr std::size_t replicates = 200, most_bins = 10, fewest_in_bin = 10, most_decorrelated = 400;
constexpr std::array checked_levels{0.05, 0.5, 0.95};

// The residuals from the model linearised about the subject's deviates, less their covariance
// (Hooker, Staatz and Karlsson, Pharm. Res. 24 (2007) 2187-2197). As in NONMEM, its root is the
// symmetric one.
void add_conditional(const FitDetails& details, const Prediction& own, std::span<FitRow> rows) {
  const Problem& problem = details.problem;
  std::vector<std::size_t> used;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (is_normal(problem.observables[own.data[i]->observable], *own.data[i])) used.push_back(i);
  }
  const std::size_t n = used.size();
  if (n == 0 || n > most_decorrelated) return;
  Matrix root(problem.effects.size() + n, n);
  std::vector<double> residuals;
  for (std::size_t a = 0; a < n; ++a) {
    const std::size_t i = used[a];
    const bool is_log = problem.observables[own.data[i]->observable].log_of_base > 0;
    residuals.push_back(rows[i].weighted * own.arguments(i)[1]);
    root(problem.effects.size() + a, a) = own.arguments(i)[1];
    for (std::size_t k = 0; k < problem.effects.size(); ++k) {
      const std::size_t column = own.unknowns.size() - problem.effects.size() + k;
      root(k, a) = own.jacobian(i, column) / (is_log ? own.values[i] : 1);
      residuals[a] += root(k, a) * details.findings.best.x[own.unknowns[column]];
    }
    rows[i].conditional = 0;
  }
  const Svd svd(root);
  for (std::size_t d = 0; d < n; ++d) {
    const double along = dot(svd.v.column(d), residuals) / svd.values[d];
    for (std::size_t a = 0; a < n; ++a) rows[used[a]].conditional += along * svd.v(a, d);
  }
}

// One measurement, and what each replicate gives in its place.
struct Replicated {
  double time, observed;
  std::vector<double> simulated{};
};

// Bins hold about equally many, and never part the measurements of one time.
PredictiveCheck check_in_bins(Label variable, std::vector<Replicated> all) {
  PredictiveCheck check{std::move(variable)};
  std::ranges::stable_sort(all, {}, &Replicated::time);
  for (const Replicated& one : all) check.measurements.push_back({one.time, one.observed});
  for (const double level : checked_levels)
    check.quantiles.push_back({fmt::format("{:.0f} %", 100 * level)});
  const std::size_t size = std::max(all.size() / most_bins, fewest_in_bin);
  for (std::size_t first = 0, end = 0; first < all.size(); first = end) {
    end = std::min(first + size, all.size());
    while (end < all.size() && (all[end].time == all[end - 1].time || all.size() - end < size / 2))
      ++end;
    const auto bin = std::span(all).subspan(first, end - first);
    const double time = bin[bin.size() / 2].time;
    const auto quantile = [&](double level, const auto& value_of) {
      std::vector<double> values;
      for (const Replicated& one : bin) {
        if (std::isfinite(value_of(one))) values.push_back(value_of(one));
      }
      std::ranges::sort(values);
      return values.empty() ? no_value : quantile_of(values, level);
    };
    for (std::size_t k = 0; k < checked_levels.size(); ++k) {
      Curve& curve = check.quantiles[k];
      curve.line.push_back(
          {time, quantile(checked_levels.at(k), [](auto& one) { return one.observed; })});
      std::vector<double> found;
      found.reserve(replicates);
      for (std::size_t r = 0; r < replicates; ++r)
        found.push_back(
            quantile(checked_levels.at(k), [&](auto& one) { return one.simulated[r]; }));
      std::erase_if(found, [](double value) { return std::isnan(value); });
      if (found.empty()) continue;
      std::ranges::sort(found);
      curve.confidence.low.push_back({time, quantile_of(found, 0.025)});
      curve.confidence.high.push_back({time, quantile_of(found, 0.975)});
    }
  }
  return check;
}

// Simulated values are held to the limits at which the data are censored.
std::vector<Interval> censoring_limits(const Problem& problem) {
  std::vector<Interval> limits(problem.observables.size(), {-infinity, infinity});
  for (const Condition& condition : problem.conditions) {
    for (const Datum& datum : condition.data) {
      auto& [low, high] = limits[datum.observable];
      if (datum.censoring == Censoring::below) low = std::max(low, datum.value);
      if (datum.censoring == Censoring::above) high = std::min(high, datum.value);
    }
  }
  return limits;
}

}  // namespace

std::vector<double> add_cohort_scores(const Problem& problem, Cohort& cohort,
                                      std::span<const double> x, const Precision& precision,
                                      Fit& fit) {
  std::vector<double> standardised, squares(problem.observables.size()), counts = squares;
  Query query;
  for (std::size_t c = 0; c < problem.conditions.size(); ++c) {
    cohort.aim(query, c, x);
    cohort.solve(std::array{&query}, precision);
    for (std::size_t j = 0; const Datum& datum : problem.conditions[c].data) {
      const Observable& observable = problem.observables[datum.observable];
      const DensityArguments given = query.given(j++);
      const bool counts_in = query.is_solved && datum.censoring == Censoring::none;
      standardised.push_back(counts_in ? standardised_residual(observable, datum.value, given) : 0);
      if (!counts_in) continue;
      squares[datum.observable] +=
          std::pow(datum.value - expected_value(observable.shape, given), 2);
      ++counts[datum.observable];
    }
  }
  for (std::size_t k = 0; k < counts.size(); ++k) {
    fit.rss += squares[k];
    if (counts[k] > 0) fit.rmse[problem.observables[k].name] = std::sqrt(squares[k] / counts[k]);
  }
  return standardised;
}

std::vector<FitRow> rows_of(const Fit& fit) {
  const FitDetails& details = *fit.details;
  const Problem& problem = details.problem;
  const bool has_effects = !problem.effects.empty();
  Predictor predictor(problem, details.solver);
  EvaluationOptions evaluation = details.findings.evaluation;
  evaluation.values_only &= !has_effects;
  std::vector<Prediction> own, typical;
  if (details.standardised.size() != data_count(problem) ||
      !predictor.predict(details.findings.best.x, evaluation, own))
    return {};
  const bool has_typical =
      has_effects && predictor.predict(typical_values(details), evaluation, typical);
  const auto predicted = predicted_rows(fit, problem, own);
  std::vector<FitRow> rows;
  for (std::size_t c = 0; c < own.size(); ++c) {
    for (std::size_t i = 0; i < own[c].data.size(); ++i) {
      const Datum& datum = *own[c].data[i];
      const Observable& observable = problem.observables[datum.observable];
      const int censored = datum.censoring == Censoring::none    ? 0
                           : datum.censoring == Censoring::below ? 1
                                                                 : -1;
      const Interval band = predicted[c][i].prediction.value_or(Interval{no_value, no_value});
      rows.push_back(
          {problem.conditions[c].experiment.label, observable.name, datum.time, datum.value,
           censored, predicted[c][i].value, band.low, band.high,
           censored != 0 ? no_value : details.standardised[rows.size()],
           has_typical ? expected_value(observable.shape, typical[c].arguments(i)) : no_value,
           no_value});
    }
    if (has_typical && fit.population)
      add_conditional(details, own[c], std::span(rows).last(own[c].data.size()));
  }
  return rows;
}

std::vector<PredictiveCheck> predictive_checks(const FitDetails& details) {
  const Problem& problem = details.problem;
  if (problem.effects.empty() || details.standardised.empty()) return {};
  Cohort cohort(problem, details.solver, 2 * Lanes::block);
  const Precision precision = cohort.calibrate(details.findings.best.x, default_rtol);
  const std::vector<Interval> limits = censoring_limits(problem);
  std::vector<std::vector<Replicated>> all(problem.observables.size());
  std::vector<Query> queries(replicates);
  std::vector<Query*> asked;
  asked.reserve(replicates);
  for (Query& query : queries) asked.push_back(&query);
  for (std::size_t c = 0; c < problem.conditions.size(); ++c) {
    RandomStream random(0, c);
    const Condition& condition = problem.conditions[c];
    for (std::size_t r = 0; r < replicates; ++r) {
      cohort.aim(queries[r], c,
                 details.draws.empty() ? details.findings.best.x
                                       : details.draws[r * details.draws.size() / replicates]);
      for (std::size_t k = 0; const auto& [parameter, unknown] : condition.setup.unknowns) {
        if (unknown >= fixed_count(problem)) queries[r].values[k] = random.normal();
        ++k;
      }
    }
    cohort.solve(asked, precision);
    for (std::size_t j = 0; j < condition.data.size(); ++j) {
      const Datum& datum = condition.data[j];
      if (std::isinf(datum.time)) continue;
      const Observable& observable = problem.observables[datum.observable];
      const auto [low, high] = limits[datum.observable];
      const auto held = [&, low = low, high = high](double value) {
        return std::min(std::max(value, low), high);
      };
      Replicated& one =
          all[datum.observable].emplace_back(Replicated{datum.time, held(datum.value)});
      for (const Query& query : queries)
        one.simulated.push_back(
            query.is_solved ? held(draw_measurement(observable.shape, observable.log_of_base > 0,
                                                    query.given(j), random))
                            : no_value);
    }
  }
  std::vector<PredictiveCheck> checks;
  for (std::size_t k = 0; k < all.size(); ++k) {
    if (!all[k].empty())
      checks.push_back(check_in_bins({problem.observables[k].name, problem.observables[k].unit},
                                     std::move(all[k])));
  }
  return checks;
}

}  // namespace odesmith
