#pragma once

#include <deque>
#include <optional>

#include "base/aligned.hpp"
#include "integrate/linear/krylov.hpp"

namespace odesmith {

/// The factors of shift * M / h - J for a method that iterates. They are unrolled for the sparsity
/// pattern where that is short enough and its fixed pivots hold, and else left to KLU.
///
/// With one shift, a vector is plain numbers. With up to `Lanes::block`, of which only the first is
/// real, it is a block of real parts for each state, one lane a shift, and then the imaginary
/// parts. Only the first kind may be solved by iteration, which it is where the LU would fill in.
class StepMatrix {
 public:
  StepMatrix(Workspace& workspace, std::vector<std::complex<double>> shifts,
             bool may_iterate = false);

  void restart();

  /// Takes the Jacobian at `t` and `y`. A singular matrix gives false, or else solutions that are
  /// not finite.
  [[nodiscard]] bool factor(double t, double* y, double h);

  /// The two may not overlap.
  void solve(double* source, double* target) {
    if (is_unrolled_) {
      solve_(nullptr, source, target, 0, factors_.data());
    } else {
      solve_with_pivoting(source, target);
    }
  }

  /// Whether the last `factor` has left the work to `iterate`, in place of `solve`.
  bool iterates() const { return iterates_; }
  /// For this `h`, to an `allowed` error in tolerances. If it fails, the next `factor` may be
  /// exact.
  [[nodiscard]] bool iterate(double h, const double* source, double* target, double allowed);

 private:
  void unroll();
  bool factor_with_pivoting(double t, double* y, double h);
  void solve_with_pivoting(const double* source, double* target);

  Workspace& workspace_;
  bool may_iterate_;
  std::vector<std::complex<double>> shifts_;
  std::size_t width_;

  Kernel factor_, solve_;
  AlignedVector factors_;  // After the shifts and the pivot excess; empty if not unrolled.
  bool is_unrolled_ = false, iterates_ = false;
  int failed_iterations_ = 0;

  struct Pivoting {
    Pivoting(Workspace& workspace) : jacobian(workspace), real(workspace, jacobian) {}
    Jacobian jacobian;
    IterationMatrix<double> real;
    std::deque<IterationMatrix<std::complex<double>>> complex;
    std::optional<KrylovSolver> krylov;
    std::vector<double> real_vector;
    std::vector<std::complex<double>> complex_vector;
  };
  std::unique_ptr<Pivoting> pivoting_;
};

}  // namespace odesmith
