#include "integrate/methods/corrector.hpp"

#include <algorithm>

namespace odesmith {
namespace {

// These follow CVODE (Hindmarsh and others, ACM Trans. Math. Softw. 31 (2005) 363-396).
constexpr int max_corrections = 3;
constexpr int oldest_matrix = 20;
constexpr double widest_shift_change = 0.3;
constexpr double rate_memory = 0.3;
constexpr double diverging = 2;
constexpr double linear_share = 0.2;  // Of the error that may be left, for a Krylov solver's own.

}  // namespace

Corrector::Corrector(Workspace& workspace, bool by_newton)
    : workspace_(workspace), residual_(workspace.n), change_(workspace.n) {
  if (by_newton && workspace.n > 0)
    matrix_.emplace(workspace, std::vector<std::complex<double>>{1.0}, true);
}

void Corrector::restart() {
  shift_ = 0;
  rate_ = 1;
  if (matrix_) matrix_->restart();
}

// A compiled Jacobian costs less than factoring it, so every new matrix gets a new one.
bool Corrector::refresh(const Equation& equation) {
  std::copy_n(equation.y, workspace_.n, workspace_.next);
  const bool regular = matrix_->factor(equation.t, workspace_.next, equation.h / equation.l1);
  shift_ = regular ? equation.l1 / equation.h : 0;
  age_ = 0;
  rate_ = 1;
  return regular;
}

double Corrector::iterate(const Equation& equation, double* __restrict d) {
  const auto [t, h, l1, predicted, slope, allowed, likely] = equation;
  const bool is_inexact = matrix_ && matrix_->iterates();
  const std::size_t n = workspace_.n;
  const double* mass = workspace_.mass;
  double* __restrict y = workspace_.next;
  double* residual = residual_.data();
  double* change = matrix_ ? change_.data() : residual;
  // With an outdated shift, stiff components need no scaling and others the full ratio; this is
  // between.
  const double scale = is_inexact ? 1 : matrix_ ? 2 / (1 + l1 / (h * shift_)) : h / l1;
  const double per_h = 1 / h;
  std::copy_n(predicted, n, y);
  std::fill_n(d, n, 0);
  // It leaves less to iterate for.
  for (std::size_t i = 0; is_inexact && likely != nullptr && i < n; ++i) y[i] += d[i] = likely[i];
  double last = 0;
  for (int iteration = 0; iteration < max_corrections; ++iteration) {
    workspace_.rhs(t, y, residual);
    for (std::size_t i = 0; i < n; ++i)
      residual[i] = scale * (residual[i] - mass[i] * per_h * (slope[i] + l1 * d[i]));
    if (matrix_ && !is_inexact) matrix_->solve(residual, change);
    if (is_inexact && !matrix_->iterate(h / l1, residual, change, linear_share * allowed)) break;
    for (std::size_t i = 0; i < n; ++i) {
      d[i] += change[i];
      y[i] = predicted[i] + d[i];
    }
    const double size = std::sqrt(workspace_.mean_square(change));
    if (std::isnan(size)) return size;
    if (last > 0) rate_ = std::max(rate_memory * rate_, size / last);
    // Without a second evaluation, Adams's formulas of high order are barely stable.
    if (size * std::min(rate_, 1.0) <= allowed && (matrix_ || iteration > 0)) return 0;
    if (iteration > 0 && size > diverging * last) break;
    last = size;
  }
  return infinity;
}

double Corrector::solve(const Equation& equation, double* d) {
  if (!matrix_) {
    rate_ = 1;
    return iterate(equation, d);
  }
  const double shift_change = std::abs(shift_ * equation.h / equation.l1 - 1);
  if (++age_ < oldest_matrix && shift_change < widest_shift_change && iterate(equation, d) == 0)
    return 0;
  return refresh(equation) ? iterate(equation, d) : infinity;
}

}  // namespace odesmith
