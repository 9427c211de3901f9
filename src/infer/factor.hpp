#pragma once

#include <cmath>
#include <span>
#include <vector>

namespace odesmith {

/// The Cholesky factor L of a small matrix. Unlike `Cholesky`, it gives L and L' apart, by which
/// coordinates are whitened, and it allocates nothing when it is used again.
class LowerFactor {
 public:
  /// Returns false if the matrix, which has `n` rows, is not positive definite.
  [[nodiscard]] bool factor(std::span<const double> matrix, std::size_t n);

  double operator()(std::size_t i, std::size_t j) const { return entries_[i * n_ + j]; }
  /// Each of these works in place: x becomes L^-1 x, L'^-1 x, or the matrix's inverse times x.
  void solve_lower(std::span<double> x) const;
  void solve_upper(std::span<double> x) const;
  void solve(std::span<double> x) const {
    solve_lower(x);
    solve_upper(x);
  }
  double log_determinant() const;

 private:
  std::vector<double> entries_;
  std::size_t n_ = 0;
};

/// `result` becomes the square `matrix`, which is stored by rows, times `x`.
void multiply(std::span<const double> matrix, std::span<const double> x, std::span<double> result);

}  // namespace odesmith
