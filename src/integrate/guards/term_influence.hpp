#pragma once

#include <map>

#include "expr/interval.hpp"
#include "integrate/guards/narrow_terms.hpp"
#include "integrate/polynomial.hpp"
#include "integrate/workspace.hpp"

namespace odesmith {

/// Bounds how far each narrow term could move the states in a step, by interval arithmetic.
class TermInfluence {
 public:
  explicit TermInfluence(Workspace& workspace);

  void bound(const Polynomial& outline, double t, double h);
  /// In tolerances, for the step that was bounded last.
  double of(const NarrowTerm& term) const;

 private:
  Workspace& workspace_;
  IntervalFunction function_;        // For each function its value, and then its adjoint.
  std::map<Id, std::size_t> place_;  // Where those two are.
  std::vector<Interval> box_;  // The states, then the tolerances that a unit of rate is worth.
  std::span<const Interval> bounds_;
};

}  // namespace odesmith
