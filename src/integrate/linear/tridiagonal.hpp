#pragma once

#include <complex>
#include <vector>

namespace odesmith {

/// Elimination without pivoting for a chain of states, such as a rod.
template <class Scalar>
class Tridiagonal {
 public:
  struct Row {
    Scalar lower{}, diagonal{}, upper{};
  };
  /// The matrix, which `factor` overwrites.
  std::vector<Row> rows;

  /// False where rounding errors could grow. The test is on |L| |U| against |A|, which differ only
  /// on the diagonal (Higham, Accuracy and Stability of Numerical Algorithms, 2002, section 9.6).
  [[nodiscard]] bool factor() {
    constexpr double max_growth = 100;
    const auto size = [](Scalar x) { return std::abs(std::real(x)) + std::abs(std::imag(x)); };
    Scalar above{};
    for (Row& row : rows) {
      const Scalar change = row.lower * above;
      if (!(size(change) <= max_growth * size(row.diagonal))) return false;
      row.diagonal = 1.0 / (row.diagonal - change);
      if (!std::isfinite(size(row.diagonal))) return false;
      row.lower *= row.diagonal;
      above = row.upper *= row.diagonal;
    }
    return true;
  }

  void solve(Scalar* x) const {
    Scalar last{};
    for (std::size_t i = 0; i < rows.size(); ++i)
      last = x[i] = x[i] * rows[i].diagonal - rows[i].lower * last;
    for (std::size_t i = rows.size(); i-- > 1;) last = x[i - 1] -= rows[i - 1].upper * last;
  }
};

}  // namespace odesmith
