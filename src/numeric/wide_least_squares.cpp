#include "numeric/wide_least_squares.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "numeric/dense.hpp"

namespace odesmith {
namespace {

// As shares of the largest curvature. Below the least, the normal equations have no digits left.
constexpr double first_wide_damping = 1e-4, least_wide_damping = 1e-14, hopeless_damping = 1e6;
constexpr double slight_damping = 1e-12;
constexpr double longest_unit_move = 3;
constexpr int max_bound_rounds = 4;
constexpr double well_predicted = 0.75;  // The actual fall, as a share of the predicted one.
constexpr double longest_bend = 0.5;     // Of the step.
// So many unknowns nearly always have a valley that falls for ever, ever more slowly. The descent
// ends once a few steps have together gained less than this for each unknown, in variances.
constexpr double least_gain_per_unknown = 1e-4;
constexpr std::size_t steps_to_level_off = 3;

class WideDescent {
 public:
  WideDescent(const ResidualFunction& linearise, const ResidualFunction& residuals,
              std::span<const Interval> bounds, const OptimiserOptions& options,
              Linearisation& point)
      : linearise_(linearise),
        residuals_(residuals),
        bounds_(bounds),
        options_(options),
        point_(point),
        p_(point.x.size()),
        scales_(p_, options.unit_scales ? 1 : 0) {}

  bool run() {
    enter_point();
    damping_ = first_wide_damping * largest_;
    double growth = 2;
    for (int trials = 0; trials < options_.max_evaluations; ++trials) {
      if (options_.go_on && !options_.go_on()) return false;
      if (is_minimum()) return true;
      const std::vector<double> move = propose();
      const double reach = point_.reach(move);
      const double predicted = -2 * dot(move, gradient_) - reach * reach;
      const double ratio = predicted > 0 ? try_step(move, predicted) : -1;
      if (ratio > 0 && linearise_(trial_)) {
        gains_.push_back(point_.cost - trial_.cost);
        std::swap(point_, trial_);
        enter_point();
        // Nielsen's rule (report IMM-REP-1999-05, Technical University of Denmark).
        damping_ *= std::max(0.1, 1 - std::pow(2 * std::min(ratio, 1.0) - 1, 3));
        if (ratio < well_predicted) limited_at_ = gains_.size();
        growth = 2;
        continue;
      }
      // No step can gain more than the noise of the cost hides. Where the model fails all around,
      // that is no minimum.
      if (predicted >= 0 && predicted <= point_.slack() + least_gain() / 100) {
        if (!is_solved_ || ratio > 0) return false;
        if (is_limited() || fall_at(damping_ / 1e3) <= point_.slack() + least_gain()) return true;
      }
      if (predicted > 0) limited_at_ = gains_.size();
      damping_ *= growth;
      growth *= 2;
      if (damping_ > hopeless_damping * largest_) return false;
    }
    return false;
  }

 private:
  double variance() const {
    return std::pow(point_.residual_norm(), 2) / static_cast<double>(point_.residual_count());
  }

  double least_gain() const {
    return std::max(options_.min_gain, least_gain_per_unknown * static_cast<double>(p_)) *
           variance();
  }

  // Whether a recent step has shown that less damping would not serve.
  bool is_limited() const {
    return limited_at_ && gains_.size() <= *limited_at_ + steps_to_level_off;
  }

  // Small gains say nothing while the damping is still needlessly large.
  bool is_minimum() {
    if (largest_ == 0) return true;
    // After a large gain there is no need to ask.
    if ((gains_.empty() || gains_.back() <= least_gain()) &&
        fall_at(slight_damping * largest_) <= least_gain() / 10)
      return true;
    if (gains_.size() < steps_to_level_off) return false;
    double gain = 0;
    for (const double one : std::span(gains_).last(steps_to_level_off)) gain += one;
    return gain <= least_gain() && (is_limited() || damping_ <= least_wide_damping * largest_);
  }

  void enter_point() {
    gradient_ = point_.gradient();
    curvature_.reset(p_, p_);
    for (const ResidualBlock& block : point_.blocks) {
      const Matrix part = gram(block.jacobian);
      for (std::size_t k = 0; k < block.unknowns.size(); ++k) {
        for (std::size_t i = 0; i < block.unknowns.size(); ++i)
          curvature_(block.unknowns[i], block.unknowns[k]) += part(i, k);
      }
    }
    largest_ = 0;
    for (std::size_t j = 0; j < p_; ++j) {
      if (!options_.unit_scales) scales_[j] = std::max(scales_[j], std::sqrt(curvature_(j, j)));
      if (scales_[j] > 0) largest_ = std::max(largest_, curvature_(j, j) / scales_[j] / scales_[j]);
    }
  }

  // An unknown that presses against its bound takes no part.
  void hold_at_bounds() {
    is_held_.assign(p_, false);
    for (std::size_t j = 0; j < p_; ++j) {
      is_held_[j] = scales_[j] == 0 || (point_.x[j] <= bounds_[j].low && gradient_[j] >= 0) ||
                    (point_.x[j] >= bounds_[j].high && gradient_[j] <= 0);
    }
  }

  bool factor(double damping) {
    Matrix matrix = curvature_;
    for (std::size_t j = 0; j < p_; ++j) {
      matrix(j, j) += damping * scales_[j] * scales_[j];
      if (!is_held_[j]) continue;
      for (std::size_t i = 0; i < p_; ++i) matrix(i, j) = matrix(j, i) = i == j ? 1 : 0;
    }
    return factors_.factor(matrix);
  }

  std::vector<double> downhill(std::vector<double> gradient) const {
    for (std::size_t j = 0; j < p_; ++j) gradient[j] = is_held_[j] ? 0 : -gradient[j];
    return factors_.solve(gradient);
  }

  double fall_at(double damping) {
    hold_at_bounds();
    return factor(damping) ? -dot(gradient_, downhill(gradient_)) : HUGE_VAL;
  }

  // An unknown that would pass its limit stays there, and the rest are found again.
  std::vector<double> propose() {
    damping_ = std::max(damping_, least_wide_damping * largest_);
    hold_at_bounds();
    std::vector<double> held(p_), move(p_);
    for (int round = 0; round < max_bound_rounds; ++round) {
      while (!factor(damping_) && damping_ < hopeless_damping * largest_) damping_ *= 10;
      move = downhill(round == 0 ? gradient_ : point_.gradient(held));
      bool is_within = true;
      for (std::size_t j = 0; j < p_; ++j) {
        const double wanted = move[j] + held[j];
        move[j] = limited(j, wanted);
        if (move[j] == wanted) continue;
        is_within = false;
        if (round + 1 == max_bound_rounds) continue;
        held[j] = move[j];
        is_held_[j] = true;
      }
      if (is_within) break;
    }
    return move;
  }

  double limited(std::size_t j, double move) const {
    if (options_.unit_scales) move = std::clamp(move, -longest_unit_move, longest_unit_move);
    return std::clamp(move, bounds_[j].low - point_.x[j], bounds_[j].high - point_.x[j]);
  }

  bool visit(std::span<const double> move, Linearisation& at) const {
    at.x = point_.x;
    for (std::size_t j = 0; j < p_; ++j) {
      const auto [low, high] = bounds_[j];
      const double x = point_.x[j];
      at.x[j] = move[j] <= low - x ? low : move[j] >= high - x ? high : x + move[j];
    }
    return residuals_(at);
  }

  // Leaves the end of the step in `trial_`, and returns the share of the `predicted` fall there.
  double try_step(const std::vector<double>& move, double predicted) {
    is_solved_ = visit(move, trial_);
    if (!is_solved_) return -1;
    const double ratio = (point_.cost - trial_.cost) / predicted;
    if (ratio >= well_predicted) return ratio;
    // The step is corrected for what the linear residuals have missed at its end.
    std::vector<double> missed(p_);
    for (std::size_t b = 0; b < point_.blocks.size(); ++b) {
      const ResidualBlock& block = point_.blocks[b];
      std::vector<double> rest = block.residuals;
      block.add_change(move, rest);
      for (std::size_t i = 0; i < rest.size(); ++i)
        rest[i] = trial_.blocks[b].residuals[i] - rest[i];
      for (std::size_t k = 0; k < block.unknowns.size(); ++k)
        missed[block.unknowns[k]] += dot(block.jacobian.column(k), rest);
    }
    std::vector<double> bent = downhill(missed);
    double bend = 0, length = 0;
    for (std::size_t j = 0; j < p_; ++j) {
      bend = std::hypot(bend, scales_[j] * bent[j]);
      length = std::hypot(length, scales_[j] * move[j]);
      bent[j] += move[j];
    }
    if (bend <= longest_bend * length && visit(bent, other_) && other_.cost < trial_.cost)
      std::swap(trial_, other_);
    return (point_.cost - trial_.cost) / predicted;
  }

  const ResidualFunction& linearise_;
  const ResidualFunction& residuals_;
  std::span<const Interval> bounds_;
  const OptimiserOptions& options_;
  Linearisation& point_;
  Linearisation trial_, other_;
  std::size_t p_;
  std::vector<double> scales_;  // The longest that each column of the Jacobian has been.
  std::vector<double> gradient_, gains_;
  std::vector<bool> is_held_;
  Matrix curvature_;  // J'J.
  Cholesky factors_;
  double damping_ = 0, largest_ = 0;
  std::optional<std::size_t> limited_at_;  // So many steps were kept when one last fell short.
  bool is_solved_ = true;                  // At the end of the last step that was tried.
};

}  // namespace

bool minimise_wide(const ResidualFunction& linearise, const ResidualFunction& residuals,
                   std::span<const Interval> bounds, const OptimiserOptions& options,
                   Linearisation& point) {
  return WideDescent(linearise, residuals, bounds, options, point).run();
}

}  // namespace odesmith
