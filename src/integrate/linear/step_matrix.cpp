#include "integrate/linear/step_matrix.hpp"

#include <algorithm>

#include "integrate/linear/symbolic_lu.hpp"

namespace odesmith {
namespace {

// Iteration wins where the factors have so many times the matrix's entries. It gets about as long
// as a few exact solves would take, and up to the second fill, the exact ones take over where it
// fails.
constexpr double iterated_fill = 3.5, affordable_fill = 100, iterations_per_fill = 4;
constexpr int max_krylov_iterations = 200, max_failed_iterations = 2;

enum WorkSlot : std::uint8_t { real_shift, imaginary_shift, pivot_excess, first_factor };

}  // namespace

StepMatrix::StepMatrix(Workspace& workspace, std::vector<std::complex<double>> shifts,
                       bool may_iterate)
    : workspace_(workspace),
      may_iterate_(may_iterate),
      shifts_(std::move(shifts)),
      width_(shifts_.size() > 1 ? Lanes::block : 1) {
  if (workspace.compiled.elimination() != nullptr) unroll();
}

void StepMatrix::unroll() {
  Graph& graph = workspace_.compiled.graph();
  const std::size_t n = workspace_.n;
  const bool is_wide = width_ > 1;
  const auto symbol = [&](Argument argument, std::size_t index) {
    return Expr(graph, graph.symbol(argument, index));
  };
  const auto complex = [&](Argument argument, std::size_t re, std::size_t im) {
    return ComplexExpr{symbol(argument, re),
                       is_wide ? symbol(argument, im) : Expr(graph, Graph::zero)};
  };
  const Expr per_h = 1 / symbol(Argument::step, 0);
  const ComplexExpr shift = complex(Argument::work, real_shift, imaginary_shift);
  SymbolicLu lu(workspace_, {shift.re * per_h, shift.im * per_h});
  std::vector<Assignment> stores = lu.keep_in({Argument::work, first_factor});
  factors_.resize((first_factor + stores.size()) * width_);
  stores.push_back({{Argument::work, pivot_excess}, lu.pivot_excess()});
  factor_ = workspace_.compiled.kernel(stores, Graph::zero,
                                       is_wide ? Lanes(width_, {Argument::work}) : Lanes());

  std::vector<ComplexExpr> x;
  x.reserve(n);
  for (std::size_t i = 0; i < n; ++i) x.push_back(complex(Argument::state, i, n + i));
  x = lu.solve(std::move(x));
  stores.clear();
  for (std::size_t i = 0; i < n; ++i) {
    stores.push_back({{Argument::result, i}, x[i].re.id});
    if (is_wide) stores.push_back({{Argument::result, n + i}, x[i].im.id});
  }
  solve_ = workspace_.compiled.kernel(
      stores, Graph::zero,
      is_wide ? Lanes(width_, {Argument::state, Argument::result, Argument::work}) : Lanes());

  for (std::size_t lane = 0; lane < width_; ++lane) {
    const std::complex<double> value = shifts_[std::min(lane, shifts_.size() - 1)];
    factors_[real_shift * width_ + lane] = value.real();
    factors_[imaginary_shift * width_ + lane] = value.imag();
  }
}

void StepMatrix::restart() {
  failed_iterations_ = 0;
  if (!pivoting_) return;
  pivoting_->real.restart();
  for (auto& matrix : pivoting_->complex) matrix.restart();
}

bool StepMatrix::factor(double t, double* y, double h) {
  is_unrolled_ = !factors_.empty();
  if (is_unrolled_) {
    factor_(workspace_.parameters.data(), y, nullptr, t, factors_.data(), h);
    ++workspace_.counts.jacobians;
    workspace_.counts.factorizations += static_cast<std::int64_t>(shifts_.size());
    for (std::size_t lane = 0; lane < width_; ++lane)
      is_unrolled_ &= factors_[pivot_excess * width_ + lane] <= 0;
  }
  return is_unrolled_ || factor_with_pivoting(t, y, h);
}

bool StepMatrix::factor_with_pivoting(double t, double* y, double h) {
  if (!pivoting_) {
    pivoting_ = std::make_unique<Pivoting>(workspace_);
    for (std::size_t k = 1; k < shifts_.size(); ++k)
      pivoting_->complex.emplace_back(workspace_, pivoting_->jacobian);
    if (width_ > 1) {
      pivoting_->real_vector.resize(workspace_.n);
      pivoting_->complex_vector.resize(workspace_.n);
    }
    const double fill = pivoting_->real.predicted_fill();
    if (may_iterate_ && factors_.empty() && fill > iterated_fill) {
      pivoting_->krylov.emplace(
          workspace_, pivoting_->jacobian,
          std::min(max_krylov_iterations, static_cast<int>(iterations_per_fill * fill)));
    }
  }
  pivoting_->jacobian.update(t, y);
  iterates_ = pivoting_->krylov &&
              (failed_iterations_ < max_failed_iterations ||
               pivoting_->real.predicted_fill() > affordable_fill) &&
              pivoting_->krylov->factor(shifts_[0].real() / h);
  if (iterates_) return true;
  bool regular = pivoting_->real.factor(shifts_[0].real() / h);
  for (std::size_t k = 1; k < shifts_.size(); ++k)
    regular &= pivoting_->complex[k - 1].factor(shifts_[k] / h);
  return regular;
}

bool StepMatrix::iterate(double h, const double* source, double* target, double allowed) {
  const bool converges = pivoting_->krylov->solve(shifts_[0].real() / h, source, target, allowed);
  failed_iterations_ = converges ? 0 : failed_iterations_ + 1;
  return converges;
}

void StepMatrix::solve_with_pivoting(const double* source, double* target) {
  const std::size_t n = workspace_.n;
  if (width_ == 1) return pivoting_->real.solve(std::copy_n(source, n, target) - n);
  std::vector<double>& real = pivoting_->real_vector;
  for (std::size_t i = 0; i < n; ++i) real[i] = source[i * width_];
  pivoting_->real.solve(real.data());
  for (std::size_t i = 0; i < n; ++i) target[i * width_] = real[i];

  std::vector<std::complex<double>>& complex = pivoting_->complex_vector;
  for (std::size_t k = 1; k < shifts_.size(); ++k) {
    for (std::size_t i = 0; i < n; ++i)
      complex[i] = {source[i * width_ + k], source[(n + i) * width_ + k]};
    pivoting_->complex[k - 1].solve(complex.data());
    for (std::size_t i = 0; i < n; ++i) {
      target[i * width_ + k] = complex[i].real();
      target[(n + i) * width_ + k] = complex[i].imag();
    }
  }
}

}  // namespace odesmith
