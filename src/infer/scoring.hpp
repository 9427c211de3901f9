#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/interval.hpp"

namespace odesmith {

struct SubjectFit;

/// A cost on the scale of a chi-square, at coordinates in which a change of 1 is large.
struct CurvedPoint {
  std::vector<double> x;
  double cost = HUGE_VAL;
  std::vector<double> gradient{};
  std::vector<double> curvature{};  // A positive stand-in for the Hessian.
  std::shared_ptr<const std::vector<SubjectFit>> subjects{};
};

/// Fills in a point, whose `subjects` are at first those of a point nearby. It gives the expected
/// curvature if that is asked for. Returns false where there is no cost.
using CurvedFunction = std::function<bool(CurvedPoint&, bool wants_curvature)>;

struct ScoringOptions {
  double min_gain;  // The descent ends where no step promises more.
  int max_evaluations;
  std::function<bool()> go_on;
};

/// Goes downhill within `box` from a point that is filled in, and returns whether it converged.
/// Far from the optimum the method is Fisher's scoring, and near it BFGS with Powell's damping
/// (Nocedal and Wright, Numerical Optimization, 2006, procedure 18.2), both in a trust region.
bool descend_by_scoring(const CurvedFunction& evaluate, std::span<const Interval> box,
                        const ScoringOptions& options, CurvedPoint& point);

/// Whether a coordinate lies on its bound, and is pressed against it.
bool is_held(const CurvedPoint& point, std::span<const Interval> box, std::size_t j);

}  // namespace odesmith
