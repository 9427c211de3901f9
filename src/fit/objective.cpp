#include "fit/objective.hpp"

#include <algorithm>

namespace odesmith {
namespace {

// How one unknown x follows from the number u that a descent moves: size * u, or size * exp(u).
struct Coordinate {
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
};

}  // namespace

Objective::Objective(const Problem& problem, const SolverOptions& options)
    : problem_(problem),
      predictor_(problem, options),
      likelihood_(problem),
      levels_(problem.observables.size(), {.absolute = 1}) {}

bool Objective::evaluate(const EvaluationOptions& evaluation, Linearisation& point,
                         Derivatives derivatives) {
  const bool solved = predictor_.predict(point.x, evaluation, predictions_);
  if (solved && !noise().is_plain()) levels_ = noise().most_likely(predictions_);
  if (solved && likelihood_.linearise(predictions_, levels_, derivatives, point)) return true;
  failure_ = solved ? likelihood_.failure() : predictor_.failure();
  return false;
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

Optimum Objective::descend(std::vector<double> x, std::span<const Interval> bounds,
                           const EvaluationOptions& evaluation, OptimiserOptions optimiser) {
  const std::size_t p = x.size();
  optimiser.unit_scales |= p > 0 && problem_.unknowns[0].logarithmic.has_value();
  std::vector<Coordinate> coordinates(p);
  std::vector<Interval> box(p);
  Linearisation point{x};
  for (std::size_t j = 0; j < p; ++j) {
    const Unknown& unknown = problem_.unknowns[j];
    Coordinate& c = coordinates[j];
    c.bounds = bounds[j];
    c.logarithmic = optimiser.unit_scales && unknown.logarithmic.value_or(true) && x[j] != 0;
    if (optimiser.unit_scales) c.size = c.logarithmic ? x[j] : typical_size(unknown);
    box[j] = Interval::between(c.from_value(bounds[j].low), c.from_value(bounds[j].high));
    point.x[j] = c.from_value(x[j]);
  }
  std::vector<double> u;
  const ResidualFunction in_coordinates = [&](Linearisation& at) {
    u = at.x;
    for (std::size_t j = 0; j < p; ++j) at.x[j] = coordinates[j].to_value(u[j]);
    const bool solved = evaluate(evaluation, at, Derivatives::gradient);
    for (std::size_t b = 0; b < at.blocks.size() && solved && optimiser.unit_scales; ++b) {
      auto& [unknowns, residuals, jacobian] = at.blocks[b];
      for (std::size_t k = 0; k < unknowns.size(); ++k) {
        const std::size_t j = unknowns[k];
        const double x_by_u = coordinates[j].logarithmic ? at.x[j] : coordinates[j].size;
        for (std::size_t i = 0; i < residuals.size(); ++i) jacobian(i, k) *= x_by_u;
      }
    }
    at.x = u;
    return solved;
  };
  if (!in_coordinates(point)) return {std::move(x)};
  const bool converged = minimise(in_coordinates, box, optimiser, point);
  for (std::size_t j = 0; j < p; ++j) x[j] = coordinates[j].to_value(point.x[j]);
  return {std::move(x), point.cost, point.slack(), converged};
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
