#include "infer/scoring.hpp"

#include <algorithm>

#include "infer/factor.hpp"
#include "numeric/matrix.hpp"

namespace odesmith {
namespace {

constexpr double least_damping = 1e-7, widest_radius = 1.5, least_radius = 1e-7;
constexpr double distant_gain = 2;     // After a larger one, the last curvature says little.
constexpr double stalled_gain = 1e-3;  // Noise in the cost can keep a descent from gaining this.

struct ScoringStep {
  std::vector<double> move;
  double length = 0;
  double promise = 0;  // The gain of the undamped step.
};

ScoringStep step_within(const CurvedPoint& point, std::span<const Interval> box, double radius) {
  const std::size_t p = point.x.size();
  ScoringStep step;
  LowerFactor factor;
  bool is_first = true;
  for (double damping = least_damping; std::isfinite(damping); damping *= 4) {
    std::vector<double> matrix = point.curvature;
    step.move.assign(p, 0);
    for (std::size_t j = 0; j < p; ++j) {
      const bool stays = is_held(point, box, j);
      for (std::size_t k = 0; k < p && stays; ++k) matrix[j * p + k] = matrix[k * p + j] = 0;
      matrix[j * p + j] += damping;
      step.move[j] = stays ? 0 : -point.gradient[j];
    }
    if (!factor.factor(matrix, p)) continue;
    factor.solve(step.move);
    if (std::exchange(is_first, false)) step.promise = -dot(step.move, point.gradient) / 2;
    step.length = 0;
    for (const double part : step.move) step.length = std::max(step.length, std::abs(part));
    if (step.length <= radius) break;
  }
  return step;
}

std::vector<double> updated_curvature(const CurvedPoint& from, const CurvedPoint& to) {
  const std::size_t p = from.x.size();
  std::vector<double> s(p), y(p), expected(p), matrix = from.curvature;
  std::ranges::transform(to.x, from.x, s.begin(), std::minus());
  std::ranges::transform(to.gradient, from.gradient, y.begin(), std::minus());
  multiply(matrix, s, expected);
  const double bend = dot(s, expected);
  if (!(bend > 0)) return matrix;
  const double share = dot(s, y) >= 0.2 * bend ? 1 : 0.8 * bend / (bend - dot(s, y));
  for (std::size_t j = 0; j < p; ++j) y[j] = std::lerp(expected[j], y[j], share);
  const double found = dot(s, y);
  for (std::size_t i = 0; i < p; ++i) {
    for (std::size_t j = 0; j < p; ++j)
      matrix[i * p + j] += y[i] * y[j] / found - expected[i] * expected[j] / bend;
  }
  return matrix;
}

}  // namespace

bool is_held(const CurvedPoint& point, std::span<const Interval> box, std::size_t j) {
  return (point.x[j] <= box[j].low && point.gradient[j] >= 0) ||
         (point.x[j] >= box[j].high && point.gradient[j] <= 0);
}

bool descend_by_scoring(const CurvedFunction& evaluate, std::span<const Interval> box,
                        const ScoringOptions& options, CurvedPoint& point) {
  double radius = 1;
  for (int count = 0; count < options.max_evaluations && options.go_on(); ++count) {
    const ScoringStep step = step_within(point, box, radius);
    if (step.promise <= options.min_gain) return true;
    if (radius < least_radius) return step.promise <= std::max(stalled_gain, 10 * options.min_gain);
    CurvedPoint trial{.x = point.x, .subjects = point.subjects};
    double slope = 0;
    for (std::size_t j = 0; j < trial.x.size(); ++j) {
      trial.x[j] = std::clamp(point.x[j] + step.move[j], box[j].low, box[j].high);
      slope += point.gradient[j] * (trial.x[j] - point.x[j]);
    }
    const bool is_distant = -slope > 2 * distant_gain;
    if (!(slope < 0) || !evaluate(trial, is_distant)) {
      radius = step.length / 4;
      continue;
    }
    const double gain = point.cost - trial.cost;
    if (gain <= 0 && step.promise <= 10 * options.min_gain) return true;
    if (gain <= 0) {
      if (!is_distant && gain > -distant_gain) point.curvature = updated_curvature(point, trial);
      radius = step.length * (is_distant ? 0.25 : 0.5);
      continue;
    }
    if (!is_distant || gain < distant_gain) trial.curvature = updated_curvature(point, trial);
    radius = gain > -0.1 * slope ? std::min(std::max(radius, 3 * step.length), widest_radius)
                                 : step.length / 2;
    point = std::move(trial);
  }
  return false;
}

}  // namespace odesmith
