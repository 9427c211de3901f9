#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/interval.hpp"

namespace odesmith {

/// A cost and its gradient at `x`.
struct SlopedPoint {
  std::vector<double> x, gradient{};
  double cost = 0;
  double least_gain = 0;  // A fall of the cost below this is of no interest, or may be noise.
};

/// Fills in a point at its `x`. Returns false where that cannot be done.
using GradientFunction = std::function<bool(SlopedPoint&)>;

/// Minimises the cost within `bounds`, with no Jacobian. A change of 1 should be large in every
/// unknown. `point` must be filled in, and is left at the best point found. Returns whether the
/// cost has levelled off there. `go_on` is asked before each step, if it is given.
///
/// The method is limited-memory BFGS (Liu and Nocedal, Math. Programming 45 (1989) 503-528), with
/// steps that are projected onto the bounds (Bertsekas, SIAM J. Control Optim. 20 (1982) 221-246).
bool minimise_by_gradient(const GradientFunction& evaluate, std::span<const Interval> bounds,
                          int max_evaluations, const std::function<bool()>& go_on,
                          SlopedPoint& point);

}  // namespace odesmith
