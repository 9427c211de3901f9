#pragma once

#include <vector>

#include "integrate/linear/iteration_matrix.hpp"
#include "integrate/linear/striped_rows.hpp"

namespace odesmith {

/// Solves (shift M - J) x = b by GMRES (Saad and Schultz, SIAM J. Sci. Stat. Comput. 7 (1986)
/// 856-869), for a matrix whose LU would fill in. It works in units of the error weights.
///
/// The preconditioner is an LU on the matrix's own pattern. Most of what that drops goes to the
/// diagonal (Gustafsson, BIT 18 (1978) 142-156), so that it is nearly exact for smooth vectors.
class KrylovSolver {
 public:
  KrylovSolver(Workspace& workspace, const Jacobian& jacobian, int max_iterations);

  /// Takes the Jacobian's present numbers. False if a pivot vanishes.
  [[nodiscard]] bool factor(double shift);

  /// The `shift` may differ from the one that was factored. Returns whether the root mean square of
  /// the error has come below `allowed`.
  [[nodiscard]] bool solve(double shift, const double* b, double* x, double allowed);

 private:
  void precondition(double* x) const;
  void multiply(const double* x, double* result) const;
  double cycle(double length, double allowed, int& iterations_left);
  double* basis(std::size_t k);

  Workspace& workspace_;
  const Jacobian& jacobian_;
  std::size_t n_;
  int max_iterations_;
  std::vector<std::uint32_t> order_;  // The Jacobian's unknown at each place here.
  // The pattern by rows, and where each entry is among the Jacobian's.
  std::vector<std::uint32_t> row_start_, diagonal_, column_, source_;
  std::vector<double> entries_;  // Of -J.
  std::vector<double> factors_;  // The diagonal is inverted, and U is divided by it.
  StripedRows matrix_, lower_, upper_;
  std::vector<double> shifted_mass_, ones_, per_pivot_;  // Their diagonals.
  std::vector<double> units_, per_unit_, mass_, right_, solution_;
  std::vector<std::vector<double>> basis_;
};

}  // namespace odesmith
