#include "infer/factor.hpp"

#include "numeric/matrix.hpp"

namespace odesmith {

bool LowerFactor::factor(std::span<const double> matrix, std::size_t n) {
  n_ = n;
  entries_.assign(n * n, 0);
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      double left = matrix[i * n + j];
      for (std::size_t k = 0; k < j; ++k) left -= entries_[i * n + k] * entries_[j * n + k];
      if (i == j && !(left > 0 && left < HUGE_VAL)) return false;
      entries_[i * n + j] = i == j ? std::sqrt(left) : left / entries_[j * n + j];
    }
  }
  return true;
}

void LowerFactor::solve_lower(std::span<double> x) const {
  for (std::size_t i = 0; i < n_; ++i) {
    for (std::size_t k = 0; k < i; ++k) x[i] -= entries_[i * n_ + k] * x[k];
    x[i] /= entries_[i * n_ + i];
  }
}

void LowerFactor::solve_upper(std::span<double> x) const {
  for (std::size_t i = n_; i-- > 0;) {
    x[i] /= entries_[i * n_ + i];
    for (std::size_t k = 0; k < i; ++k) x[k] -= entries_[i * n_ + k] * x[i];
  }
}

double LowerFactor::log_determinant() const {
  double sum = 0;
  for (std::size_t i = 0; i < n_; ++i) sum += 2 * std::log(entries_[i * n_ + i]);
  return sum;
}

void multiply(std::span<const double> matrix, std::span<const double> x, std::span<double> result) {
  for (std::size_t i = 0; i < result.size(); ++i)
    result[i] = dot(matrix.subspan(i * x.size(), x.size()), x);
}

}  // namespace odesmith
