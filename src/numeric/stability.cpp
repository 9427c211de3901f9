#include "numeric/stability.hpp"

#include <algorithm>
#include <cmath>

#include "base/random.hpp"
#include "numeric/dense.hpp"

namespace odesmith {
namespace {

constexpr double exhausted_space = 1e-14;  // So little of a product is new.
constexpr double imbalance = 64;
constexpr int max_balancing_sweeps = 100;

// By similar eliminations with pivoting (Wilkinson, The Algebraic Eigenvalue Problem, chapter 6).
void reduce_to_hessenberg(double* a, std::size_t n, double* factors) {
  for (std::size_t k = 1; k + 1 < n; ++k) {
    double* column = a + (k - 1) * n;
    std::size_t pivot = k;
    for (std::size_t i = k; i < n; ++i)
      pivot = std::abs(column[i]) > std::abs(column[pivot]) ? i : pivot;
    if (column[pivot] == 0) continue;
    if (pivot != k) {
      for (std::size_t j = k - 1; j < n; ++j) std::swap(a[j * n + k], a[j * n + pivot]);
      std::swap_ranges(a + k * n, a + (k + 1) * n, a + pivot * n);
    }
    const double inverse = 1 / column[k];
    for (std::size_t i = k + 1; i < n; ++i) factors[i] = column[i] * inverse;
    for (std::size_t j = k; j < n; ++j) {
      const double above = a[j * n + k];
      for (std::size_t i = k + 1; above != 0 && i < n; ++i) a[j * n + i] -= factors[i] * above;
    }
    for (std::size_t j = k + 1; j < n; ++j) {
      for (std::size_t i = 0; factors[j] != 0 && i < n; ++i)
        a[k * n + i] += factors[j] * a[j * n + i];
    }
  }
}

// Row k of `rows` becomes the characteristic polynomial of the leading k rows, by rising powers.
const double* characteristic_polynomial(const double* hessenberg, std::size_t n, double* rows) {
  rows[0] = 1;
  for (std::size_t k = 1; k <= n; ++k) {
    double* own = rows + k * (n + 1);
    std::copy_n(own - (n + 1), k, own + 1);
    double chain = 1;
    for (std::size_t j = k; j-- > 0;) {
      const double factor = chain * hessenberg[(k - 1) * n + j];
      for (std::size_t power = 0; power <= j; ++power)
        own[power] -= factor * rows[j * (n + 1) + power];
      if (j > 0) chain *= hessenberg[(j - 1) * n + j];
    }
  }
  return rows + n * (n + 1);
}

// Routh's criterion (Hairer, Norsett and Wanner, Solving ODEs I, section I.13), in place.
bool has_stable_roots(double* c, std::size_t degree) {
  for (std::size_t k = degree; k > 0; --k) {
    if (!(c[k - 1] > 0 && c[k - 1] < HUGE_VAL)) return false;
    const double ratio = c[k] / c[k - 1];
    for (std::size_t j = k; j >= 3; j -= 2) c[j - 2] -= ratio * c[j - 3];
  }
  return true;
}

}  // namespace

void balance(std::span<double> matrix, std::span<double> scales) {
  const std::size_t n = scales.size();
  const auto scale = [&](std::size_t k, double factor) {
    const double inverse = 1 / factor;
    for (std::size_t i = 0; i < n; ++i) {
      matrix[k * n + i] *= factor;
      matrix[i * n + k] *= inverse;
    }
  };
  for (std::size_t k = 0; k < n; ++k) {
    if (scales[k] != 1) scale(k, scales[k]);
  }
  for (int sweep = 0, changes = 1; changes > 0 && sweep < max_balancing_sweeps; ++sweep) {
    changes = 0;
    for (std::size_t k = 0; k < n; ++k) {
      double column = 0, row = 0;
      for (std::size_t i = 0; i < n; ++i) {
        column += i == k ? 0 : std::abs(matrix[k * n + i]);
        row += i == k ? 0 : std::abs(matrix[i * n + k]);
      }
      // Where a side is empty, the other does not touch the eigenvalues.
      if (row == 0 || column == 0) {
        for (std::size_t i = 0; i < n; ++i) {
          if (i != k) matrix[k * n + i] = matrix[i * n + k] = 0;
        }
        changes += row + column > 0 ? 1 : 0;
      } else if ((row > imbalance * column || column > imbalance * row) &&
                 row + column < HUGE_VAL) {
        const double factor = std::ldexp(1.0, (std::ilogb(row) - std::ilogb(column)) / 2);
        scale(k, factor);
        scales[k] *= factor;
        ++changes;
      }
    }
  }
}

bool has_eigenvalues_left_of(double bound, std::span<const double> matrix, std::size_t n,
                             std::vector<double>& work) {
  work.assign(n * n + (n + 2) * (n + 1), 0);
  double* a = work.data();
  double* spare = a + n * n;
  // Rates near 1 keep the coefficients from overflowing.
  double fastest = bound;
  for (std::size_t k = 0; k < n; ++k) fastest = std::max(fastest, std::abs(matrix[k * n + k]));
  const double scale = 1 / std::sqrt(bound * fastest);
  for (std::size_t k = 0; k < n * n; ++k) a[k] = scale * matrix[k];
  for (std::size_t k = 0; k < n; ++k) a[k * n + k] -= scale * bound;
  reduce_to_hessenberg(a, n, spare);
  std::copy_n(characteristic_polynomial(a, n, spare + n + 1), n + 1, spare);
  return has_stable_roots(spare, n);
}

bool reduce_to_schur_complement(std::vector<double>& matrix, std::size_t n, std::size_t kept) {
  for (std::size_t k = n; k-- > kept;) {
    double* column = &matrix[k * n];
    const auto by_size = [](double a, double b) { return std::abs(a) < std::abs(b); };
    const auto pivot =
        static_cast<std::size_t>(std::max_element(column + kept, column + k + 1, by_size) - column);
    if (column[pivot] == 0) return false;
    for (std::size_t j = 0; j <= k; ++j) std::swap(matrix[j * n + k], matrix[j * n + pivot]);
    for (std::size_t j = 0; j < k; ++j) {
      const double factor = matrix[j * n + k] / column[k];
      for (std::size_t i = 0; i < k; ++i) matrix[j * n + i] -= factor * column[i];
    }
  }
  for (std::size_t k = 0; k < kept * kept; ++k) matrix[k] = matrix[k / kept * n + k % kept];
  matrix.resize(kept * kept);
  return true;
}

KrylovProjection::KrylovProjection(const Map& map, std::size_t n, std::size_t dimension)
    : dimension_(dimension), projected_(dimension * dimension) {
  RandomStream random;
  std::vector<double> v(n);
  for (double& x : v) x = random.normal();
  std::vector<std::vector<double>> basis;
  for (std::size_t j = 0; j < dimension; ++j) {
    const double length = norm(v);
    if (j > 0) projected_[(j - 1) * dimension + j] = length;
    for (double& x : v) x /= length;
    v = map(basis.emplace_back(v));
    const double before = norm(v);
    for (std::size_t k = 0; k < 2 * basis.size(); ++k) {  // A second pass undoes cancellation.
      const std::size_t i = k % basis.size();
      const double share = dot(v, basis[i]);
      projected_[j * dimension + i] += share;
      for (std::size_t r = 0; r < n; ++r) v[r] -= share * basis[i][r];
    }
    if (norm(v) <= exhausted_space * before) break;
  }
}

std::vector<std::complex<double>> KrylovProjection::ritz_values(std::size_t dimension) const {
  std::vector<double> leading;
  for (std::size_t j = 0; j < dimension; ++j)
    std::copy_n(&projected_[j * dimension_], dimension, std::back_inserter(leading));
  return eigenvalues(leading, dimension);
}

}  // namespace odesmith
