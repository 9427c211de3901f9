#pragma once

#include <complex>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "numeric/matrix.hpp"

namespace odesmith {

// A matrix is stored by columns. Only dense.cpp includes Eigen, which is slow to compile. Eigen
// works on aligned copies and in one thread, so its results depend on neither.

/// The list is empty if an entry is not finite.
std::vector<std::complex<double>> eigenvalues(std::span<const double> matrix, std::size_t n);

/// A = U diag(values) V' with a square V. The values fall, and are 0 beyond the number of rows.
struct Svd {
  Svd() = default;
  /// A `companion` has the rows of A, which is then not wide. It is multiplied by the square U'.
  explicit Svd(const Matrix& a, Matrix* companion = nullptr);

  std::vector<double> values;
  Matrix v;
};

/// Solves (J'J + shift I) x = b for several shifts. With more columns than rows it works on J J'
/// (Woodbury's identity), so a large network on few data stays cheap.
class Ridge {
 public:
  Ridge();
  ~Ridge();

  void reset(const Matrix& jacobian);
  /// `shift` must be above zero.
  void factor(double shift);
  std::vector<double> solve(std::span<const double> b) const;
  /// The trace of J'J (J'J + shift I)^-1, which counts the directions that the data determine.
  double determined() const;

 private:
  struct Factors;
  std::unique_ptr<Factors> factors_;
};

/// A'A.
Matrix gram(const Matrix& a);

/// Solves equations whose matrix is symmetric and positive definite.
class Cholesky {
 public:
  Cholesky();
  ~Cholesky();

  /// Returns false if the matrix is not definite.
  [[nodiscard]] bool factor(const Matrix& a);
  std::vector<double> solve(std::span<const double> b) const;

 private:
  struct Factors;
  std::unique_ptr<Factors> factors_;
};

/// Solves linear equations. For singular ones it gives the shortest solution of least squares.
class LeastNorm {
 public:
  /// A pivot below `threshold` times the largest counts as zero.
  LeastNorm(std::span<const double> matrix, std::size_t n, double threshold);
  LeastNorm(LeastNorm&&) noexcept;
  ~LeastNorm();

  std::vector<double> solve(std::span<const double> right) const;
  /// The smallest pivot as a share of the largest. It is 0 where the matrix is singular.
  double pivot_ratio() const;

 private:
  struct Factors;
  std::unique_ptr<Factors> factors_;
};

}  // namespace odesmith
