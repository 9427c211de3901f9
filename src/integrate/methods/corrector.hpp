#pragma once

#include <optional>

#include "integrate/linear/step_matrix.hpp"

namespace odesmith {

/// Solves a multistep formula for the correction d of the predicted y:
///   M (slope + l1 d) = h f(t, y + d).
/// By Newton's method with a matrix that lasts for many steps, or else by plain iteration.
class Corrector {
 public:
  Corrector(Workspace& workspace, bool by_newton);

  void restart();

  struct Equation {
    double t, h, l1;
    const double* y;
    const double* slope;
    double allowed;                  // The error that may be left in d, in units of the tolerance.
    const double* likely = nullptr;  // A guess at d, if there is one.
  };

  /// Leaves y + d in `Workspace::next`. Returns 0, infinity if it does not converge, or NaN.
  double solve(const Equation& equation, double* d);

 private:
  double iterate(const Equation& equation, double* d);
  bool refresh(const Equation& equation);

  Workspace& workspace_;
  std::optional<StepMatrix> matrix_;
  std::vector<double> residual_, change_;
  double shift_ = 0;  // Of the factored matrix; 0 if there is none.
  int age_ = 0;       // In attempts.
  double rate_ = 1;   // Of convergence, as last seen.
};

}  // namespace odesmith
