#include "integrate/consistency.hpp"

#include <algorithm>
#include <cmath>

#include "lower/rounding.hpp"

namespace odesmith {
namespace {

// With this shift, the differential rows of shift * M - J hold their states in place.
constexpr double pinning_shift = 1e100;
constexpr double rounding_level = 16 * epsilon;  // A residual, as a share of its terms.
constexpr double guess_shift = 1e-3, distinct_share = 1e-6;

}  // namespace

Consistency::Consistency(Workspace& workspace) : workspace_(workspace), scratch_(workspace.n) {}

void Consistency::evaluate(std::span<double> y, std::span<double> residuals) {
  workspace_.rhs(time_, y.data(), residuals.data());
  for (std::size_t i = 0; i < y.size(); ++i) {
    if (workspace_.mass[i] > 0) residuals[i] = 0;
  }
}

bool Consistency::is_solved(std::span<double> y, std::span<const double> residuals) {
  if (!term_sizes_)
    term_sizes_ =
        workspace_.compiled.kernel(term_sizes(workspace_.compiled.graph(), workspace_.system.rhs));
  (*term_sizes_)(workspace_.parameters.data(), y.data(), scratch_.data(), time_);
  double sum = 0;
  double largest = 0;
  for (std::size_t i = 0; i < y.size(); ++i) {
    if (residuals[i] == 0) continue;
    const double share = std::abs(residuals[i]) / scratch_[i];
    sum += share;
    if (!(share <= largest)) {
      largest = share;
      worst_ = i;
    }
  }
  return sum <= rounding_level;
}

bool Consistency::factor(std::span<double> y) {
  for (std::size_t i = 0; i < peaks_.size(); ++i) peaks_[i] = std::max(peaks_[i], std::abs(y[i]));
  if (!jacobian_) {
    jacobian_ = std::make_unique<Jacobian>(workspace_);
    matrix_ = std::make_unique<IterationMatrix<double>>(workspace_, *jacobian_);
  }
  jacobian_->update(time_, y.data());
  matrix_->restart();
  return matrix_->factor(pinning_shift);
}

void Consistency::solve(std::span<double> right) {
  matrix_->solve(right.data());
  for (std::size_t i = 0; i < right.size(); ++i) right[i] = workspace_.mass[i] > 0 ? 0 : -right[i];
}

double Consistency::scale(std::size_t unknown, double value, double step) const {
  return std::abs(value) + std::abs(step) + (peaks_.empty() ? 0 : peaks_[unknown]);
}

bool Consistency::converges() {
  return solve_by_newton(*this, {workspace_.now, workspace_.n}) == NewtonOutcome::converged;
}

// Starts `shift` beside the guess. A root at zero has no size of its own, so changes are measured
// against the iterates on the way to it.
bool Consistency::converges_from(std::span<const double> guess, double shift) {
  const std::span<double> y(workspace_.now, workspace_.n);
  for (std::size_t i = 0; i < y.size(); ++i) {
    const double size = guess[i] == 0 ? 1 : std::abs(guess[i]);
    y[i] = guess[i] + (workspace_.mass[i] > 0 ? 0 : shift * size);
  }
  peaks_.assign(y.size(), 0);
  const bool is_found = converges();
  for (std::size_t i = 0; i < y.size(); ++i) {
    if (workspace_.mass[i] == 0 && std::abs(y[i]) < rounding_level * peaks_[i]) y[i] = 0;
  }
  peaks_.clear();
  // A small root that is not zero gets its last digits here.
  if (const std::vector<double> found(y.begin(), y.end()); is_found && !converges())
    std::ranges::copy(found, y.begin());
  return is_found;
}

std::optional<std::size_t> Consistency::solve(double t) {
  time_ = t;
  ambiguous_.reset();
  if (!workspace_.system.has_algebraic) return std::nullopt;
  const std::span<double> y(workspace_.now, workspace_.n);
  const std::vector<double> guess(y.begin(), y.end());
  if (converges()) return std::nullopt;
  const std::size_t blamed = worst_;
  if (converges_from(guess, 0)) return std::nullopt;

  // The equations may have no slope at the guess, and a root on each side of it.
  const bool has_lower = converges_from(guess, -guess_shift);
  const std::vector<double> lower(y.begin(), y.end());
  if (!converges_from(guess, guess_shift)) {
    std::ranges::copy(has_lower ? lower : guess, y.begin());
    return has_lower ? std::nullopt : std::optional(blamed);
  }
  for (std::size_t i = 0; has_lower && i < workspace_.system.block_size(); ++i) {
    if (y[i] - lower[i] > distinct_share * (std::abs(y[i]) + std::abs(lower[i]))) ambiguous_ = i;
  }
  return std::nullopt;
}

void Consistency::find_rates(double t) {
  time_ = t;
  const std::size_t n = workspace_.n;
  double* rates = workspace_.now + n;
  workspace_.rhs(t, workspace_.now, rates);
  if (!workspace_.system.has_algebraic || !factor({workspace_.now, n})) return;
  for (std::size_t i = 0; i < n; ++i) {
    scratch_[i] =
        workspace_.mass[i] > 0 ? pinning_shift * rates[i] : jacobian_->time_derivative()[i];
  }
  matrix_->solve(scratch_.data());
  for (std::size_t i = 0; i < n; ++i) {
    if (workspace_.mass[i] == 0) rates[i] = scratch_[i];
  }
}

}  // namespace odesmith
