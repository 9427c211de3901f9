#pragma once

#include <vector>

#include "integrate/linear/iteration_matrix.hpp"

namespace odesmith {

/// The equation that each implicit method with a fixed step solves.
class FixedStepNewton {
 public:
  explicit FixedStepNewton(Workspace& workspace);

  void restart() { matrix_.restart(); }

  /// Solves M (y - base) / h = f(t, y) from the guess in `Workspace::next`, and leaves y and f
  /// there. Returns whether Newton's method converged.
  bool solve(double t, double h, const double* base);

 private:
  Workspace& workspace_;
  Jacobian jacobian_;
  IterationMatrix<double> matrix_;
  std::vector<double> change_;
};

}  // namespace odesmith
