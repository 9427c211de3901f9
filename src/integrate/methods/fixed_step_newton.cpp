#include "integrate/methods/fixed_step_newton.hpp"

namespace odesmith {
namespace {

// Far from its root Newton's method only halves the distance, and a fixed step cannot be shortened.
constexpr int max_iterations = 100;

}  // namespace

FixedStepNewton::FixedStepNewton(Workspace& workspace)
    : workspace_(workspace),
      jacobian_(workspace),
      matrix_(workspace, jacobian_),
      change_(workspace.n) {}

bool FixedStepNewton::solve(double t, double h, const double* base) {
  const std::size_t n = workspace_.n;
  double* y = workspace_.next;
  workspace_.rhs(t, y, y + n);
  for (int iteration = 0; iteration < max_iterations; ++iteration) {
    jacobian_.update(t, y);
    if (!matrix_.factor(1 / h)) break;
    for (std::size_t i = 0; i < n; ++i)
      change_[i] = y[n + i] - workspace_.mass[i] * (y[i] - base[i]) / h;
    matrix_.solve(change_.data());
    for (std::size_t i = 0; i < n; ++i) y[i] += change_[i];
    workspace_.rhs(t, y, y + n);
    if (workspace_.mean_square(change_.data()) <= 1) return true;
  }
  return false;
}

}  // namespace odesmith
