#pragma once

#include <array>
#include <span>

#include "base/aligned.hpp"

namespace odesmith {

/// Linear equations M y' = A(x) y + b(x), for several vectors y side by side.
class LinearEquations {
 public:
  LinearEquations() = default;
  LinearEquations(const LinearEquations&) = delete;
  LinearEquations& operator=(const LinearEquations&) = delete;
  virtual ~LinearEquations() = default;

  /// Replaces `y` by the solution of (shift M - A(x)) z = M y + b(x). False if there is none.
  virtual bool solve(double x, double shift, double* y) = 0;
  /// The size of the error `y` - `other` in tolerances, at the x that was solved last.
  virtual double error(const double* y, const double* other) = 0;
};

/// The backward differentiation formulas of orders 1 to 5 with variable coefficients (Hairer,
/// Norsett and Wanner, Solving ODEs I, section III.5). The equations are linear, so a step is one
/// solve with the exact matrix, and needs no iteration.
class LinearBdf {
 public:
  static constexpr std::size_t max_order = 5;
  using Weights = std::array<double, max_order + 1>;

  /// Begins at x = 0. `reach` is a length over which the equations change little.
  void restart(std::span<const double> y, double reach);
  /// Takes one step of at most `longest` towards `end`. Returns false if none can be taken.
  [[nodiscard]] bool step(LinearEquations& equations, double end, double longest);

  double position() const { return nodes_[0]; }
  const double* solution() const { return values_[0].data(); }
  std::size_t order() const { return last_order_; }
  /// For an `x` within the last step.
  void interpolate(double x, double* y) const;

  /// The factor of each value in the polynomial through `nodes`, at `x`.
  static Weights lagrange(std::span<const double> nodes, double x);

 private:
  void combine(const Weights& weights, std::size_t count, double* result) const;
  double error_at_order(LinearEquations& equations, std::size_t order, double x);
  double attempt(LinearEquations& equations, double x);
  void choose_next(LinearEquations& equations, double x, double error);

  std::array<double, max_order + 1> nodes_{};  // The latest comes first.
  std::array<AlignedVector, max_order + 1> values_;
  AlignedVector next_, predicted_;
  std::size_t known_ = 0, order_ = 1, last_order_ = 1, steps_ = 0;
  double size_ = 0;
};

}  // namespace odesmith
