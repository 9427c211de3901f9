#include "fit/objective.hpp"

#include <algorithm>
#include <utility>

#include "numeric/quasi_newton.hpp"
#include "numeric/wide_least_squares.hpp"

namespace odesmith {
namespace {

// From so many unknowns in one experiment, orthogonal factors cost more than the solves.
constexpr std::size_t min_wide_unknowns = 80;
constexpr std::size_t max_factored_unknowns = 2500, max_jacobian_entries = 50'000'000;
// A step needs far fewer digits of the Jacobian than a comparison of costs needs of the values.
constexpr double steering_slack = 1000;
constexpr int gradients_per_jacobian = 20;
constexpr double least_gain_by_gradient = 1e-2;  // In variances.

}  // namespace

// How one unknown x follows from the number u that a descent moves: size * u, or size * exp(u).
struct Objective::Coordinate {
  double size = 1;
  bool logarithmic = false;
  Interval bounds{};

  double from_value(double x) const {
    return logarithmic ? std::log(std::max(x / size, 0.0)) : x / size;
  }
  double to_value(double u) const {
    if (u == from_value(bounds.low)) return bounds.low;
    if (u == from_value(bounds.high)) return bounds.high;
    return std::clamp(size * (logarithmic ? std::exp(u) : u), bounds.low, bounds.high);
  }
  double slope(double x) const { return logarithmic ? x : size; }
};

struct Objective::Coordinates {
  std::vector<Coordinate> each;
  std::vector<Interval> box;

  std::vector<double> to_values(std::vector<double> u) const {
    for (std::size_t j = 0; j < u.size(); ++j) u[j] = each[j].to_value(u[j]);
    return u;
  }
};

// Unknowns of single experiments are eliminated by the trust region, which must then stay.
Descent descent_for(const Problem& problem) {
  std::size_t widest = 0, entries = 0;
  for (const Condition& condition : problem.conditions) {
    widest = std::max(widest, condition.setup.unknowns.size());
    entries += condition.data.size() * condition.setup.unknowns.size();
  }
  if (widest < min_wide_unknowns) return Descent::trust_region;
  if (widest > max_factored_unknowns || entries > max_jacobian_entries) return Descent::by_gradient;
  return problem.unknowns.size() <= 4 * widest ? Descent::wide : Descent::trust_region;
}

Objective::Objective(const Problem& problem, const SolverOptions& options)
    : problem_(problem),
      predictor_(problem, options),
      likelihood_(problem),
      levels_(problem.observables.size(), {.absolute = 1}),
      is_at_level_one_(noise().is_plain()),
      descent_(descent_for(problem)) {}

bool Objective::evaluate(const EvaluationOptions& evaluation, Linearisation& point,
                         Derivatives derivatives) {
  const bool solved = predictor_.predict(point.x, evaluation, predictions_);
  if (solved && !is_at_level_one_) levels_ = noise().most_likely(predictions_, levels_are_weights_);
  if (solved && likelihood_.linearise(predictions_, levels_, derivatives, point)) return true;
  failure_ = solved ? likelihood_.failure() : predictor_.failure();
  return false;
}

// A level that is most likely has no slope of its own, so the levels are held.
bool Objective::evaluate_by_adjoint(EvaluationOptions evaluation, Linearisation& point,
                                    std::vector<double>& gradient) {
  evaluation.values_only = true;
  const bool finds_levels = !is_at_level_one_ && noise().is_estimated();
  const bool is_single = problem_.conditions.size() == 1;
  if (finds_levels && !is_single && !evaluate(evaluation, point)) return false;
  const auto weigh = [&](const Prediction& prediction, std::span<double> by_value,
                         std::span<double> by_sd) {
    if (!is_at_level_one_ && is_single)
      levels_ = noise().most_likely({&prediction, 1}, levels_are_weights_);
    return likelihood_.weigh(prediction, levels_, by_value, by_sd);
  };
  gradient.assign(point.x.size(), 0);
  if (!predictor_.adjoint(point.x, evaluation, weigh, predictions_, gradient) ||
      !likelihood_.linearise(predictions_, levels_, Derivatives::gradient, point))
    return false;
  const std::vector<double> of_priors = point.gradient();
  for (std::size_t j = 0; j < gradient.size(); ++j) gradient[j] += of_priors[j];
  return std::isfinite(norm(gradient));
}

bool Objective::evaluate_with_gradient(const EvaluationOptions& evaluation, Linearisation& point,
                                       std::vector<double>& gradient,
                                       std::optional<bool> by_adjoint) {
  if (!by_adjoint.value_or(predictor_.prefers_adjoint()) ||
      !evaluate_by_adjoint(evaluation, point, gradient)) {
    if (!evaluate(evaluation, point, Derivatives::gradient)) return false;
    gradient = point.gradient();
  }
  for (double& half : gradient) half *= 2;
  return true;
}

Assessment Objective::assess() {
  Assessment result{noise().most_likely(predictions_, false)};
  Score score;
  for (const Prediction& prediction : predictions_) {
    likelihood_.score(prediction, result.levels, Derivatives::none, score);
    result.nllh -= score.log_density;
    std::ranges::copy(score.standardised, std::back_inserter(result.standardised));
  }
  return result;
}

Optimum Objective::descend_by_gradient(const Coordinates& coordinates, std::vector<double> u,
                                       const EvaluationOptions& evaluation,
                                       const OptimiserOptions& optimiser) {
  Linearisation scored;
  const GradientFunction in_coordinates = [&](SlopedPoint& at) {
    scored.x = coordinates.to_values(at.x);
    if (!evaluate_with_gradient(evaluation, scored, at.gradient, true)) return false;
    for (std::size_t j = 0; j < at.x.size(); ++j)
      at.gradient[j] *= coordinates.each[j].slope(scored.x[j]);
    at.cost = scored.cost;
    const double variance =
        std::pow(scored.residual_norm(), 2) / static_cast<double>(scored.residual_count());
    at.least_gain = scored.slack() + least_gain_by_gradient * variance;
    return true;
  };
  SlopedPoint point{std::move(u)};
  if (!in_coordinates(point)) return {coordinates.to_values(point.x)};
  const bool converged = minimise_by_gradient(in_coordinates, coordinates.box,
                                              gradients_per_jacobian * optimiser.max_evaluations,
                                              optimiser.go_on, point);
  return {coordinates.to_values(point.x), point.cost, scored.slack(), converged};
}

Optimum Objective::descend(std::vector<double> x, std::span<const Interval> bounds,
                           const EvaluationOptions& evaluation, OptimiserOptions optimiser) {
  const std::size_t p = x.size();
  optimiser.unit_scales |= p > 0 && problem_.unknowns[0].logarithmic.has_value();
  Coordinates coordinates;
  Linearisation point{x};
  for (std::size_t j = 0; j < p; ++j) {
    const Unknown& unknown = problem_.unknowns[j];
    Coordinate& c = coordinates.each.emplace_back(Coordinate{.bounds = bounds[j]});
    c.logarithmic = optimiser.unit_scales && unknown.logarithmic.value_or(true) && x[j] != 0;
    if (optimiser.unit_scales || descent_ == Descent::by_gradient)
      c.size = c.logarithmic ? x[j] : typical_size(unknown);
    coordinates.box.push_back(
        Interval::between(c.from_value(bounds[j].low), c.from_value(bounds[j].high)));
    point.x[j] = c.from_value(x[j]);
  }
  if (descent_ == Descent::by_gradient)
    return descend_by_gradient(coordinates, std::move(point.x), evaluation, optimiser);

  EvaluationOptions steering = evaluation;
  if (descent_ == Descent::wide) steering.derivative_slack = steering_slack;
  const auto in_coordinates = [&](Linearisation& at, bool values_only) {
    std::vector<double> u = std::exchange(at.x, coordinates.to_values(at.x));
    steering.values_only = values_only;
    const bool solved = evaluate(steering, at, Derivatives::gradient);
    for (std::size_t b = 0; b < at.blocks.size() && solved && optimiser.unit_scales; ++b) {
      auto& [unknowns, residuals, jacobian] = at.blocks[b];
      for (std::size_t k = 0; k < unknowns.size(); ++k) {
        const double x_by_u = coordinates.each[unknowns[k]].slope(at.x[unknowns[k]]);
        for (std::size_t i = 0; i < residuals.size(); ++i) jacobian(i, k) *= x_by_u;
      }
    }
    at.x = std::move(u);
    return solved;
  };
  const ResidualFunction linearise = [&](Linearisation& at) { return in_coordinates(at, false); };
  const ResidualFunction residuals = [&](Linearisation& at) { return in_coordinates(at, true); };
  if (!linearise(point)) return {std::move(x)};
  const bool converged =
      descent_ == Descent::wide
          ? minimise_wide(linearise, residuals, coordinates.box, optimiser, point)
          : minimise(linearise, coordinates.box, optimiser, point);
  return {coordinates.to_values(point.x), point.cost, point.slack(), converged};
}

std::vector<double> guesses_of(const Problem& problem) {
  std::vector<double> guesses(problem.unknowns.size());
  std::ranges::transform(problem.unknowns, guesses.begin(), &Unknown::guess);
  return guesses;
}

std::vector<Interval> bounds_of(const Problem& problem) {
  std::vector<Interval> bounds(problem.unknowns.size());
  std::ranges::transform(problem.unknowns, bounds.begin(), &Unknown::bounds);
  return bounds;
}

std::size_t data_count(const Problem& problem) {
  std::size_t count = 0;
  for (const Condition& condition : problem.conditions) count += condition.data.size();
  return count;
}

double typical_size(const Unknown& unknown) {
  if (unknown.nominal) return *unknown.nominal;
  if (unknown.guess != 0) return std::abs(unknown.guess);
  const double width = unknown.bounds.width();
  return width > 0 && width < infinity ? width / 10 : 1;
}

}  // namespace odesmith
