#include "numeric/least_squares.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <optional>

#include "numeric/normal_equations.hpp"

namespace odesmith {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();
constexpr double negligible_singular_value = 1e-11;  // It is a share of the largest.

// This takes the place of `OptimiserOptions::converged_share` where noise blocks further steps.
constexpr double stalled_share = 1e-3;

constexpr std::size_t steps_for_a_gain = 8;
constexpr double min_radius = 1e-14;
constexpr double max_unit_radius = 5;
constexpr double across_kink = 1e-3;  // A share of the best step.
constexpr int max_halvings = 10;

// Many models degenerate on a bound (a rate of 0), so it is only reached after repeated pushes.
constexpr double share_to_bound = 0.9;
constexpr int pushes_to_reach_bound = 3;
// Each limit that a step meets costs a factorisation. After so many, the others are met at once.
constexpr int max_single_limits = 32;

// These judge the actual fall of the cost, as a share of the predicted one.
constexpr double acceptable_ratio = 1e-4, poor_ratio = 0.25, good_ratio = 0.75;

// The z that minimises |A z + r| with |z| <= radius, given `downhill` = -A'r. More and Sorensen,
// SIAM J. Sci. Stat. Comput. 4 (1983) 553-572.
std::vector<double> ball_step(NormalEquations& equations, std::span<const double> downhill,
                              double radius) {
  constexpr int max_iterations = 50;
  constexpr double allowed_excess = 1.01;
  std::vector<double> z;
  double damping = 0;
  for (int iteration = 0; iteration < max_iterations; ++iteration) {
    equations.damp(damping);
    z = equations.solve(downhill);
    const double length = norm(z);
    if (length <= allowed_excess * radius) break;
    damping += (length / radius - 1) * length * length / dot(z, equations.solve(z));
  }
  return z;
}

// The same where each part of the unknowns has a ball of its own. Within one ball, n experiments
// would each move by radius / sqrt(n), and so need sqrt(n) times the steps.
std::vector<double> step_by_parts(NormalEquations& equations, std::span<const double> downhill,
                                  double radius) {
  constexpr int max_iterations = 30;
  equations.damp(0);
  std::vector<double> z = equations.solve(downhill);
  for (int iteration = 0; iteration < max_iterations && equations.damp_parts(z, radius);
       ++iteration)
    z = equations.solve(downhill);
  return z;
}

// Numbers the parts from 0. The list is empty where they are few.
std::vector<std::size_t> trusted_parts(const Linearisation& point) {
  std::vector<std::size_t> parts = find_owners(point.blocks, point.x.size());
  std::map<std::size_t, std::size_t> numbers;
  for (std::size_t& part : parts) part = numbers.try_emplace(part, numbers.size()).first->second;
  if (numbers.size() <= few_experiments + 1) parts.clear();
  return parts;
}

class TrustRegion {
 public:
  TrustRegion(const ResidualFunction& evaluate, std::span<const Interval> bounds,
              const OptimiserOptions& options, Linearisation& point)
      : evaluate_(evaluate),
        options_(options),
        bounds_(bounds),
        point_(point),
        p_(point.x.size()),
        scales_(p_, options.unit_scales ? 1 : 0),
        pushes_(p_) {
    if (options.unit_scales && p_ > few_experiments) parts_ = trusted_parts(point);
  }

  bool run() {
    enter_point();
    double size = 0;
    for (std::size_t j = 0; j < p_; ++j) size = std::hypot(size, scales_[j] * point_.x[j]);
    radius_ = options_.unit_scales ? 1 : size > 0 ? size : length_;

    double last_reach = unlimited;
    Step ideal = propose(unlimited, true);
    for (int evaluations = 0; evaluations < options_.max_evaluations; ++evaluations) {
      if (ideal.reach <= options_.converged_share * length_) return true;
      if (options_.go_on && !options_.go_on()) return false;
      if (has_levelled_off()) {
        if (ideal.fall <= negligible_fall() || follow_kink(ideal) != Kink::left) return true;
        ideal = propose(unlimited, true);
      }
      // Very near the minimum the cost is too noisy to judge a step, but its gradient is not.
      const bool close = ideal.reach <= stalled_share * length_ + point_.noise;
      const bool trusted = close && ideal.reach * ideal.reach <= point_.slack();
      if (trusted && ideal.reach > last_reach / 2) return true;
      last_reach = trusted ? ideal.reach : unlimited;

      const Step step = trusted ? ideal : propose(radius_, false);
      if (step.x == point_.x || radius_ < min_radius * (options_.unit_scales ? 1 : length_)) {
        if (close || (options_.unit_scales && propose(1, true).fall <= negligible_fall()))
          return true;
        const Kink kink = follow_kink(ideal);
        if (kink != Kink::left) return kink == Kink::minimum;
        ideal = propose(unlimited, true);
      } else if (attempt(step, trusted))
        ideal = propose(unlimited, true);
    }
    return false;
  }

 private:
  enum class Kink : std::uint8_t { none, minimum, left };

  struct Step {
    std::vector<double> x;
    std::vector<bool> clipped;
    double length = 0;  // The length in scaled unknowns, of its longest part.
    double reach = 0;   // How far the step moves the residuals.
    double fall = 0;    // The predicted fall of the cost.
  };

  double variance() const {
    return length_ * length_ / static_cast<double>(point_.residual_count());
  }

  double negligible_fall() const { return point_.slack() + stalled_share * variance(); }

  // On a kink, each side's gradient leads to the other side. The shortest mix of the two leads
  // along it, and vanishes at a minimum (Wolfe, Math. Programming Study 3 (1975) 145-173).
  Kink follow_kink(const Step& ideal) {
    const std::vector<double> scales = free_scales();
    trial_.x = point_.x;
    for (std::size_t j = 0; j < p_; ++j) trial_.x[j] += across_kink * (ideal.x[j] - point_.x[j]);
    if (!evaluate_(trial_)) return Kink::none;
    const std::vector<double> beyond = trial_.gradient();
    const std::vector<double> ours = target(scales, gradient_, unlimited);
    const std::vector<double> theirs = target(scales, beyond, unlimited);
    double along = 0, apart = 0;
    for (std::size_t j = 0; j < p_; ++j) {
      along += gradient_[j] * (theirs[j] - ours[j]);
      apart += (gradient_[j] - beyond[j]) * (theirs[j] - ours[j]);
    }
    if (!(along > 0 && along < apart)) return Kink::none;
    std::vector<double> move(p_);
    double fall = 0;
    for (std::size_t j = 0; j < p_; ++j) {
      move[j] = std::lerp(ours[j], theirs[j], along / apart) - point_.x[j];
      fall -= std::lerp(gradient_[j], beyond[j], along / apart) * move[j];
    }
    const double least_gain = std::max(point_.slack(), options_.min_gain * variance());
    for (int halvings = 0; std::ldexp(fall, -halvings) > least_gain && halvings < max_halvings;
         ++halvings) {
      for (std::size_t j = 0; j < p_; ++j)
        trial_.x[j] = std::clamp(point_.x[j] + std::ldexp(move[j], -halvings), bounds_[j].low,
                                 bounds_[j].high);
      if (!evaluate_(trial_) || !(trial_.cost < point_.cost - least_gain / 2)) continue;
      std::swap(point_, trial_);
      costs_.clear();
      enter_point();
      radius_ = across_kink * ideal.length;
      return Kink::left;
    }
    return fall <= negligible_fall() ? Kink::minimum : Kink::none;
  }

  // An unknown that presses against its bound gets a zero.
  std::vector<double> free_scales() const {
    std::vector<double> scales = scales_;
    for (std::size_t j = 0; j < p_; ++j) {
      if ((point_.x[j] <= bounds_[j].low && gradient_[j] >= 0) ||
          (point_.x[j] >= bounds_[j].high && gradient_[j] <= 0))
        scales[j] = 0;
    }
    return scales;
  }

  // A valley that falls ever more slowly towards infinity has no point where the step vanishes.
  bool has_levelled_off() const {
    return costs_.size() > steps_for_a_gain &&
           costs_[costs_.size() - 1 - steps_for_a_gain] - point_.cost <
               options_.min_gain * variance();
  }

  void enter_point() {
    length_ = point_.residual_norm();
    gradient_ = point_.gradient();
    factored_.clear();
    if (options_.unit_scales) return;
    const std::vector<double> norms = point_.column_norms();
    for (std::size_t j = 0; j < p_; ++j) scales_[j] = std::max(scales_[j], norms[j]);
  }

  double clipped(std::size_t j, double target, bool up_to_bounds) const {
    const auto [low, high] = bounds_[j];
    if (up_to_bounds || pushes_[j] >= pushes_to_reach_bound) return std::clamp(target, low, high);
    const double x = point_.x[j];
    return std::clamp(target, x + share_to_bound * (low - x), x + share_to_bound * (high - x));
  }

  // Where the best step within `radius` leads, if the unknowns with a zero in `scales` stay put.
  std::vector<double> target(const std::vector<double>& scales, std::vector<double> gradient,
                             double radius) {
    for (std::size_t j = 0; j < p_; ++j) gradient[j] = scales[j] > 0 ? -gradient[j] / scales[j] : 0;
    // The steps of every radius tend to hold the same unknowns, so the factors are kept.
    NormalEquations& equations =
        factored_.try_emplace(scales, point_.blocks, scales, negligible_singular_value)
            .first->second;
    std::vector<double> z = parts_.empty() || radius == unlimited
                                ? ball_step(equations, gradient, radius)
                                : step_by_parts(equations, gradient, radius);
    for (std::size_t j = 0; j < p_; ++j)
      z[j] = point_.x[j] + (scales[j] > 0 ? z[j] / scales[j] : 0);
    return z;
  }

  double length_of(std::span<const double> move) const {
    std::vector<double> lengths(parts_.empty() ? 1 : p_);
    for (std::size_t j = 0; j < p_; ++j) {
      double& length = lengths[parts_.empty() ? 0 : parts_[j]];
      length = std::hypot(length, scales_[j] * move[j]);
    }
    return std::ranges::max(lengths);
  }

  // Walks towards the best step. An unknown that meets its limit stays there, and the rest go on.
  Step propose(double radius, bool up_to_bounds) {
    const std::vector<double>& x = point_.x;
    Step step{x, std::vector<bool>(p_)};
    std::vector<double> scales = free_scales();
    std::vector<double> move(p_);
    for (int limits = 0; std::ranges::any_of(scales, [](double s) { return s > 0; }); ++limits) {
      const auto goal = target(scales, limits == 0 ? gradient_ : point_.gradient(move), radius);
      double share = 1;
      std::optional<std::size_t> first;
      for (std::size_t j = 0; j < p_; ++j) {
        const double limit = clipped(j, goal[j], up_to_bounds);
        const double own = (limit - step.x[j]) / (goal[j] - step.x[j]);
        if (scales[j] == 0 || limit == goal[j] || !(own <= share)) continue;
        share = own;
        first = j;
      }
      for (std::size_t j = 0; j < p_; ++j) {
        if (scales[j] == 0) continue;
        const double limit = clipped(j, goal[j], up_to_bounds);
        step.clipped[j] = j == first || (limits >= max_single_limits && limit != goal[j]);
        step.x[j] = !first || step.clipped[j] ? limit : step.x[j] + share * (goal[j] - step.x[j]);
        if (!step.clipped[j]) continue;
        scales[j] = 0;
        move[j] = step.x[j] - x[j];
      }
      if (!first) break;
    }
    for (std::size_t j = 0; j < p_; ++j) move[j] = step.x[j] - x[j];
    step.length = length_of(move);
    step.reach = point_.reach(move);
    step.fall = -2 * dot(move, gradient_) - step.reach * step.reach;
    return step;
  }

  // A point that cannot be evaluated is one more rejected step.
  bool attempt(const Step& step, bool trusted) {
    trial_.x = step.x;
    const bool solved = (trusted || step.fall > 0) && evaluate_(trial_);
    const double fall = point_.cost - trial_.cost;
    const double ratio = solved ? fall / step.fall : -1;
    const bool accepted =
        solved && (trusted ? fall >= -2 * point_.slack() : ratio > acceptable_ratio);
    if (!trusted && !(ratio >= poor_ratio))
      radius_ = (accepted ? 0.5 : 0.25) * std::min(radius_, step.length);
    if (!trusted && ratio > good_ratio) radius_ = std::max(radius_, 2 * step.length);
    if (options_.unit_scales) radius_ = std::min(radius_, max_unit_radius);
    for (std::size_t j = 0; j < p_; ++j)
      pushes_[j] = accepted && step.clipped[j] ? pushes_[j] + 1 : 0;
    if (!accepted) return false;
    std::swap(point_, trial_);
    costs_.push_back(point_.cost);
    enter_point();
    return true;
  }

  const ResidualFunction& evaluate_;
  const OptimiserOptions& options_;
  std::span<const Interval> bounds_;
  Linearisation& point_;
  Linearisation trial_;
  std::size_t p_;
  std::vector<double> scales_;      // The longest that each column of the Jacobian has been.
  std::vector<int> pushes_;         // The steps in a row that this unknown's bound has cut short.
  std::vector<double> costs_;       // The cost after each accepted step.
  std::vector<std::size_t> parts_;  // Of each unknown, where the radius holds for each part.
  double radius_ = 0;

  // These belong to `point_`.
  double length_ = 0;
  std::vector<double> gradient_;
  std::map<std::vector<double>, NormalEquations> factored_;
};

}  // namespace

bool minimise(const ResidualFunction& evaluate, std::span<const Interval> bounds,
              const OptimiserOptions& options, Linearisation& point) {
  return TrustRegion(evaluate, bounds, options, point).run();
}

}  // namespace odesmith
