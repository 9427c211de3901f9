#include "fit/bands.hpp"

#include <algorithm>

#include "fit/density.hpp"

namespace odesmith {
namespace {

constexpr std::size_t noise_draws = 3;  // For each draw of a posterior.

// The standard deviation of a new measurement, where that is known.
std::optional<double> noise_at(const Fit& fit, const Observable& observable,
                               const Prediction& prediction, std::size_t row) {
  const Datum& datum = *prediction.data[row];
  const DensityArguments given = prediction.arguments(row);
  if (observable.shape == Shape::laplace) return std::nullopt;
  if (observable.shape == Shape::student) return given[1] * t_quantile(given[2]) / normal_quantile;
  if (observable.shape == Shape::poisson || datum.sd_output)
    return scatter(observable.shape, given);
  if (datum.sd)
    return *datum.sd *
           (observable.spread == Observable::Spread::proportional ? std::abs(given[0]) : 1);
  if (!fit.noise.contains(observable.name)) return std::nullopt;
  double sd = 0;
  for (const auto& [kind, level] : fit.noise.at(observable.name))
    sd = std::hypot(sd, kind == "cv" ? level * given[0] : level);
  const Uncertainty& uncertainty = fit.details->uncertainty;
  return uncertainty.has_errors
             ? sd * std::sqrt(static_cast<double>(fit.measurements) / uncertainty.freedom)
             : sd;
}

PredictedRow linear_row(const Fit& fit, const Observable& observable, const Prediction& prediction,
                        std::size_t row) {
  const FitDetails& details = *fit.details;
  const double y = expected_value(observable.shape, prediction.arguments(row));
  PredictedRow result{y};
  const Uncertainty& uncertainty = details.uncertainty;
  // What the data leave open cannot move a measured curve, but it may move any other.
  const bool is_hidden = prediction.data[row]->observable >= details.problem.observables.size();
  if (is_hidden && uncertainty.rank() < details.problem.unknowns.size()) return result;
  double error = 0;
  const double quantile = uncertainty.has_errors ? uncertainty.quantile : normal_quantile;
  if (uncertainty.has_errors) {
    error = uncertainty.error_of(prediction, row) *
            (observable.shape == Shape::binomial ? prediction.sds[row] : 1);
    result.confidence = {y - quantile * error, y + quantile * error};
  }
  const auto sd = is_hidden ? std::nullopt : noise_at(fit, observable, prediction, row);
  if (sd && observable.log_of_base > 0 && y > 0) {
    const double factor = std::exp(quantile * std::hypot(error / y, *sd * observable.log_of_base));
    result.prediction = {y / factor, y * factor};
  } else if (sd && observable.log_of_base == 0) {
    const double reach = quantile * std::hypot(error, *sd);
    result.prediction = {is_count(observable.shape) ? std::max(y - reach, 0.0) : y - reach,
                         y + reach};
  }
  return result;
}

std::optional<Interval> middle_of(std::vector<double> values) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty()) return std::nullopt;
  const auto tail = std::ssize(values) / 40;
  std::ranges::nth_element(values, values.begin() + tail);
  const double low = values[static_cast<std::size_t>(tail)];
  std::ranges::nth_element(values, values.end() - 1 - tail);
  return Interval{low, *(values.end() - 1 - tail)};
}

// Each row has the same random numbers, which keeps a band smooth.
void draw_bands(const FitDetails& details, const Problem& problem, std::size_t c,
                std::vector<PredictedRow>& rows) {
  Problem single{.model = problem.model,
                 .unknowns = problem.unknowns,
                 .observables = problem.observables,
                 .outputs = problem.outputs,
                 .conditions = {problem.conditions[c]}};
  Predictor predictor(single, details.solver);
  std::vector<std::vector<DensityArguments>> arguments(rows.size());
  std::vector<Prediction> drawn;
  for (const std::vector<double>& draw : details.draws) {
    if (!predictor.predict(draw, {.rough = true, .values_only = true}, drawn)) continue;
    for (std::size_t row = 0; row < rows.size(); ++row)
      arguments[row].push_back(drawn[0].arguments(row));
  }
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::size_t index = problem.conditions[c].data[row].observable;
    const Observable& observable = problem.observables[index];
    std::vector<double> curves, measurements;
    for (const DensityArguments& given : arguments[row]) {
      RandomStream random(0, curves.size());
      curves.push_back(expected_value(observable.shape, given));
      for (std::size_t k = 0; k < noise_draws && index < details.problem.observables.size(); ++k)
        measurements.push_back(
            draw_measurement(observable.shape, observable.log_of_base > 0, given, random));
    }
    rows[row].confidence = middle_of(std::move(curves));
    rows[row].prediction = middle_of(std::move(measurements));
  }
}

}  // namespace

std::vector<std::vector<PredictedRow>> predicted_rows(const Fit& fit, const Problem& problem,
                                                      std::span<const Prediction> predictions) {
  std::vector<std::vector<PredictedRow>> all(predictions.size());
  for (std::size_t c = 0; c < all.size(); ++c) {
    for (const Datum* datum : predictions[c].data)
      all[c].push_back(
          linear_row(fit, problem.observables[datum->observable], predictions[c], all[c].size()));
    if (!fit.details->draws.empty()) draw_bands(*fit.details, problem, c, all[c]);
  }
  return all;
}

std::vector<double> typical_values(const FitDetails& details) {
  std::vector<double> x = details.findings.best.x;
  for (const Condition& condition : details.problem.conditions) {
    for (const RandomEffect& one : details.problem.effects)
      x[condition.setup.unknowns.at(one.deviate)] = 0;
  }
  return x;
}

}  // namespace odesmith
