#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "expr/min_max.hpp"
#include "integrate/workspace.hpp"

namespace odesmith {

// These rules serve numbers, and expressions for the kernel of an ensemble's lanes.

/// The size that a state's absolute tolerance follows: its peak so far. A state that spikes far
/// above its `base` tends to come back, and its quiet phase matters as much.
template <class Number>
Number state_scale(Number peak, Number base) {
  using std::max, std::min;
  constexpr double deepest_base = 1e-4;  // As a share of the peak.
  return min(peak, max(base, deepest_base * peak));
}

/// The absolute tolerance of a state that is held to the relative error `sunken_share`.
template <class Number>
Number sunken_atol(Number size, Number sunken_share, Number usual_atol) {
  using std::min;
  return min(sunken_share * size, usual_atol);
}

/// Keeps the workspace's absolute tolerances. Where none is given, one follows its state's
/// largest size so far; a state that starts at zero gets a first estimate from its equation.
class ErrorWeights {
 public:
  explicit ErrorWeights(Workspace& workspace);

  /// `span` is the signed time that is left. A `repeat` keeps what `lower_estimates` has learnt.
  void begin(const Tolerance& tolerance, double t, double span, bool repeat);
  void after_event(double t, double span);
  /// The last attempt is `undefined` if it gave NaN.
  void after_rejection(double t, double next_h, bool undefined);
  /// A tiny state can hold the steps at `h` without a rejection.
  void after_many_steps(double t, double h);
  /// Returns whether a tolerance has grown since the last stall, so that steps may succeed now.
  bool after_stall(double t, double h);

  void after_step() {
    const double* y = workspace_.now;
    double* atol = workspace_.atol();
    for (std::size_t i = 0; i < workspace_.n; ++i) {
      peak_[i] = std::max(peak_[i], std::abs(y[i]));
      atol[i] = std::max(atol[i], follow_[i] * scale(i));
    }
    for (const std::size_t i : tolerance_->relative) {
      const double own = sunken_atol(std::abs(y[i]), sunken_share_, share_ * scale(i));
      // At its peak, a state may be climbing from zero towards its estimate.
      if (y[i] != 0 && (std::abs(y[i]) < peak_[i] || follow_[i] == 0))
        atol[i] = std::max(own, min_tolerance);
    }
  }

  /// After a run: true if an estimate proved far too large, so that the run must be repeated.
  bool lower_estimates();

  /// What `after_step` works with, for lanes that do the same.
  const std::vector<double>& follow() const { return follow_; }
  double relative_share(std::size_t i) const {
    return std::ranges::count(tolerance_->relative, i) > 0 ? sunken_share_ : 0;
  }
  const std::vector<double>& bases() const { return base_; }
  std::vector<double>& peaks() { return peak_; }

  const std::vector<double>& peaks() const { return peak_; }
  /// The rounding error in each state's equation, where it was found to limit the accuracy.
  const std::vector<double>& noise() const { return noise_; }

  void keep(Archive& archive) {
    archive(peak_, estimate_, ceiling_, noise_, provisional_, is_foreseen_, has_foreseen_,
            allowances_, allowed_at_);
  }

 private:
  static constexpr double base_per_start = 10;

  double scale(std::size_t i) const { return state_scale(peak_[i], base_[i]); }
  bool is_unscaled(std::size_t i) const {
    return follow_[i] > 0 && peak_[i] == 0 && estimate_[i] == 0;
  }
  bool any_unscaled() const;
  void keep_those_fed(double t);
  void look_ahead(double t, double h);
  void allow_for_noise(double t, double h, double excess);
  void revoke_allowances();
  bool has_exploded() const;
  void list_unscaled(std::vector<std::size_t>& list) const;
  void estimate(double t, double span);
  void apply_estimate(std::size_t i);
  bool probe(double t, double reach);
  void spread_along_couplings(double t, double reach);
  void evaluate_term_effects(double t, double h);

  Workspace& workspace_;
  const Tolerance* tolerance_ = nullptr;
  double share_ = 0;            // This share of a scale is the absolute tolerance.
  double sunken_share_ = 0;     // The same, of its value, for a state held to a relative error.
  std::vector<double> follow_;  // `share_` where the atol follows the run, and else 0.
  std::vector<double> peak_, base_, estimate_, ceiling_, noise_;
  std::vector<double> point_, rhs_, rhs_at_point_;
  std::vector<std::size_t> fresh_, provisional_, unscaled_;
  std::vector<bool> is_foreseen_;  // Its estimate comes from `look_ahead`.
  double start_ = 0;
  bool is_repeat_ = false;
  bool has_foreseen_ = false;  // Since the last stall.
  struct Allowance {
    std::size_t state;
    double atol, noise;  // As they were before.
  };
  std::vector<Allowance> allowances_;  // The last that were made for noise.
  struct {
    std::int64_t steps = 0;
    double size = 0;
  } allowed_at_;
  std::optional<Kernel> term_effects_;
};

}  // namespace odesmith
