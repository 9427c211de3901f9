#include "numeric/dense.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <Eigen/SVD>

// Eigen's blocked products take most of the time to compile, so nothing here forms or applies a
// whole Q, and one kind of QR factorisation serves all.
namespace odesmith {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Qr = Eigen::ColPivHouseholderQR<MatrixXd>;

MatrixXd copied(std::span<const double> values, std::size_t rows, std::size_t columns) {
  MatrixXd matrix(static_cast<Index>(rows), static_cast<Index>(columns));
  std::ranges::copy(values, matrix.data());
  return matrix;
}

MatrixXd copied(const Matrix& a) {
  return copied({a.data(), a.rows() * a.columns()}, a.rows(), a.columns());
}

// The first rows of R, with its columns in their original order.
MatrixXd triangle(const Qr& qr, Index rows) {
  MatrixXd r = MatrixXd::Zero(rows, qr.cols());
  for (Index j = 0; j < qr.cols(); ++j) {
    for (Index i = 0; i < std::min({j + 1, rows, qr.rows()}); ++i)
      r(i, qr.colsPermutation().indices()[j]) = qr.matrixQR()(i, j);
  }
  return r;
}

// Applies the k-th of the reflections that make up Q.
void reflect(const Qr& qr, Index k, double* x) {
  const MatrixXd& v = qr.matrixQR();
  double sum = x[k];
  for (Index i = k + 1; i < v.rows(); ++i) sum += v(i, k) * x[i];
  sum *= qr.hCoeffs()[k];
  x[k] -= sum;
  for (Index i = k + 1; i < v.rows(); ++i) x[i] -= sum * v(i, k);
}

}  // namespace

std::vector<std::complex<double>> eigenvalues(std::span<const double> matrix, std::size_t n) {
  MatrixXd a = copied(matrix, n, n);
  if (n == 0 || !a.allFinite()) return {};
  const double size = std::max(a.cwiseAbs().maxCoeff(), std::numeric_limits<double>::min());
  a /= size;
  const bool is_hessenberg =
      MatrixXd(a.bottomRows(a.rows() - 1).triangularView<Eigen::StrictlyLower>()).isZero(0);
  const MatrixXd hessenberg =
      is_hessenberg ? a : MatrixXd(Eigen::HessenbergDecomposition<MatrixXd>(a).matrixH());
  Eigen::RealSchur<MatrixXd> schur(a.rows());
  if (schur.computeFromHessenberg(hessenberg, a, false).info() != Eigen::Success) return {};
  // Its diagonal holds the real eigenvalues, and a block of two for each complex pair.
  const MatrixXd& t = schur.matrixT();
  std::vector<std::complex<double>> values;
  for (Index i = 0; i < t.rows(); ++i) {
    if (i + 1 == t.rows() || t(i + 1, i) == 0) {
      values.emplace_back(size * t(i, i));
      continue;
    }
    const double half_gap = (t(i, i) - t(i + 1, i + 1)) / 2;
    const auto root = std::sqrt(std::complex(half_gap * half_gap + t(i, i + 1) * t(i + 1, i)));
    for (const double sign : {1, -1}) values.push_back(size * (t(i, i) - half_gap + sign * root));
    ++i;
  }
  return values;
}

// The triangle of a QR factorisation has the same singular values and, but for the order of its
// rows, the same V. With its columns left as pivoted, it needs far fewer of Jacobi's rotations.
Svd::Svd(const Matrix& a, Matrix* companion) : values(a.columns()), v(a.columns(), a.columns()) {
  if (values.empty()) return;
  const auto n = static_cast<Index>(a.columns());
  const Qr qr(a.rows() == 0 ? MatrixXd::Zero(n, n) : copied(a));
  MatrixXd r = MatrixXd::Zero(n, n);
  for (Index j = 0; j < n; ++j)
    std::copy_n(&qr.matrixQR()(0, j), std::min(j + 1, qr.rows()), &r(0, j));
  const std::size_t companions = companion == nullptr ? 0 : companion->columns();
  const Eigen::JacobiSVD<MatrixXd, Eigen::NoQRPreconditioner> svd(
      r, Eigen::ComputeFullV | (companions > 0 ? Eigen::ComputeFullU : 0));
  std::copy_n(svd.singularValues().data(), n, values.begin());
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < n; ++i)
      v.data()[j * n + qr.colsPermutation().indices()[i]] = svd.matrixV()(i, j);
  }
  std::vector<double> head;
  for (std::size_t c = 0; c < companions; ++c) {
    double* const x = &(*companion)(0, c);
    for (Index k = 0; k < n; ++k) reflect(qr, k, x);
    head.assign(x, x + n);
    for (Index k = 0; k < n; ++k) x[k] = dot({&svd.matrixU()(0, k), head.size()}, head);
  }
}

struct Ridge::Factors {
  bool is_wide = false;
  double shift = 0;
  MatrixXd lines;  // It is J if that is wide, and else J'.
  MatrixXd gram;   // The lower triangle holds `lines` times its transpose.
  Eigen::LLT<MatrixXd> cholesky;
};

Ridge::Ridge() : factors_(std::make_unique<Factors>()) {}
Ridge::~Ridge() = default;

void Ridge::reset(const Matrix& jacobian) {
  auto& [is_wide, shift, lines, gram, cholesky] = *factors_;
  is_wide = jacobian.columns() > jacobian.rows();
  lines = is_wide ? copied(jacobian) : MatrixXd(copied(jacobian).transpose());
  gram.setZero(lines.rows(), lines.rows());
  gram.selfadjointView<Eigen::Lower>().rankUpdate(lines);
}

// Rounding can outweigh a small shift. The diagonal then grows until the matrix is definite.
void Ridge::factor(double shift) {
  factors_->shift = shift;
  for (const double growth : {0.0, 1e-14, 1e-12, 1e-10, 1e-6, 1.0}) {
    MatrixXd shifted = factors_->gram;
    for (Index i = 0; i < shifted.rows(); ++i) shifted(i, i) += shift + growth * shifted(i, i);
    if (factors_->cholesky.compute(shifted).info() == Eigen::Success) return;
  }
}

std::vector<double> Ridge::solve(std::span<const double> b) const {
  const auto& [is_wide, shift, lines, gram, cholesky] = *factors_;
  Eigen::VectorXd x(static_cast<Index>(b.size()));
  std::ranges::copy(b, x.data());
  Eigen::VectorXd y = is_wide ? Eigen::VectorXd(lines * x) : x;
  cholesky.solveInPlace(y);
  if (!is_wide) return {y.begin(), y.end()};
  x.noalias() -= lines.transpose() * y;
  x /= shift;
  return {x.begin(), x.end()};
}

// The trace of the inverse is the squared norm of L^-T. That is found in strips of rows, each of
// which is zero to the left of the diagonal.
double Ridge::determined() const {
  constexpr Index strip_rows = 48;
  const MatrixXd& factor = factors_->cholesky.matrixLLT();
  double trace = 0;
  for (Index size = factor.rows(); size > 0; size -= strip_rows) {
    MatrixXd strip = MatrixXd::Identity(std::min(strip_rows, size), size);
    factor.bottomRightCorner(size, size)
        .transpose()
        .triangularView<Eigen::Upper>()
        .solveInPlace<Eigen::OnTheRight>(strip);
    trace += strip.squaredNorm();
  }
  return static_cast<double>(factor.rows()) - factors_->shift * trace;
}

Matrix gram(const Matrix& a) {
  Matrix result(a.columns(), a.columns());
  if (a.rows() == 0 || a.columns() == 0) return result;
  MatrixXd lines = copied(a).transpose();
  MatrixXd lower = MatrixXd::Zero(lines.rows(), lines.rows());
  lower.selfadjointView<Eigen::Lower>().rankUpdate(lines);
  for (Index j = 0, n = lower.rows(); j < n; ++j) {
    for (Index i = j; i < n; ++i) result.data()[j * n + i] = result.data()[i * n + j] = lower(i, j);
  }
  return result;
}

struct Cholesky::Factors : Eigen::LLT<MatrixXd> {};

Cholesky::Cholesky() : factors_(std::make_unique<Factors>()) {}
Cholesky::~Cholesky() = default;

bool Cholesky::factor(const Matrix& a) {
  return factors_->compute(copied(a)).info() == Eigen::Success;
}

std::vector<double> Cholesky::solve(std::span<const double> b) const {
  Eigen::VectorXd x(static_cast<Index>(b.size()));
  std::ranges::copy(b, x.data());
  factors_->solveInPlace(x);
  return {x.begin(), x.end()};
}

// A complete orthogonal decomposition: the second factorisation is of the transpose of those rows
// of R that count. Golub and Van Loan, Matrix Computations, chapter 5.
struct LeastNorm::Factors {
  Qr first, second;
  Index rank = 0;
};

LeastNorm::LeastNorm(std::span<const double> matrix, std::size_t n, double threshold)
    : factors_(std::make_unique<Factors>()) {
  auto& [first, second, rank] = *factors_;
  first.setThreshold(threshold).compute(copied(matrix, n, n));
  rank = first.rank();
  if (rank > 0) second.compute(MatrixXd(triangle(first, rank).transpose()));
}

LeastNorm::LeastNorm(LeastNorm&&) noexcept = default;
LeastNorm::~LeastNorm() = default;

std::vector<double> LeastNorm::solve(std::span<const double> right) const {
  const auto& [first, second, rank] = *factors_;
  std::vector<double> rotated(right.begin(), right.end());
  for (Index k = 0; k < rank; ++k) reflect(first, k, rotated.data());
  std::vector<double> solution(right.size());
  double* const x = solution.data();
  for (Index j = 0; j < rank; ++j) {
    x[j] = rotated[static_cast<std::size_t>(second.colsPermutation().indices()[j])];
    for (Index i = 0; i < j; ++i) x[j] -= second.matrixQR()(i, j) * x[i];
    x[j] /= second.matrixQR()(j, j);
  }
  for (Index k = rank - 1; k >= 0; --k) reflect(second, k, x);
  return solution;
}

double LeastNorm::pivot_ratio() const {
  const auto& [first, second, rank] = *factors_;
  return rank < first.rows() ? 0
                             : std::abs(first.matrixQR()(rank - 1, rank - 1)) / first.maxPivot();
}

}  // namespace odesmith
