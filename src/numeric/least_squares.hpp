#pragma once

#include <functional>

#include "base/interval.hpp"
#include "numeric/linearisation.hpp"

namespace odesmith {

/// Beyond so many experiments with unknowns of their own, a search treats each as a problem apart.
inline constexpr std::size_t few_experiments = 20;

struct OptimiserOptions {
  /// A point is a minimum if the best step would move the residuals by only this share of their
  /// length. Each unknown would then move by about this many standard errors.
  double converged_share = 1e-8;
  /// A point is a minimum too if several steps gained less than this, in variances of the noise.
  double min_gain = 1e-7;
  int max_evaluations = 1000;
  bool unit_scales = false;       // A change of 1 is large in every unknown, as in a logarithm.
  std::function<bool()> go_on{};  // It is asked before each step.
};

/// Fills in a linearisation at its `x`. Returns false where that cannot be done.
using ResidualFunction = std::function<bool(Linearisation&)>;

/// Minimises the cost within `bounds`. `point` must be filled in, and is left at the best point
/// found. Returns whether that is a minimum.
///
/// The method is a trust region with the scaling of More, Lecture Notes in Math. 630 (1978)
/// 105-116.
bool minimise(const ResidualFunction& evaluate, std::span<const Interval> bounds,
              const OptimiserOptions& options, Linearisation& point);

}  // namespace odesmith
