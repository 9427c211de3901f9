#pragma once

#include <complex>
#include <memory>
#include <vector>

#include "integrate/workspace.hpp"

namespace odesmith {

/// The numbers of df/dy in compressed columns, every diagonal entry included, and those of df/dt.
class Jacobian {
 public:
  explicit Jacobian(Workspace& workspace);

  void update(double t, double* y);
  /// The states, and the shared sums that border them.
  std::size_t size() const { return diagonal.size(); }

  std::vector<int> column_start, row;
  std::vector<std::size_t> diagonal;  // Where each diagonal entry is.
  std::vector<double> values;         // The entries, then df/dt.
  const double* time_derivative() const { return values.data() + row.size(); }

 private:
  Workspace& workspace_;
  Kernel kernel_;
};

/// The sparse LU factors of shift * M - J, with partial pivoting (KLU). A tridiagonal matrix does
/// without, as long as that is stable.
template <class Scalar>
class IterationMatrix {
 public:
  IterationMatrix(Workspace& workspace, Jacobian& jacobian);
  IterationMatrix(const IterationMatrix&) = delete;
  IterationMatrix& operator=(const IterationMatrix&) = delete;
  ~IterationMatrix();

  /// How many times more entries the factors will have than the matrix.
  double predicted_fill() const;

  /// Makes the next factorisation choose its pivots afresh.
  void restart() { reuses_left_ = 0; }

  /// False if the matrix is singular.
  [[nodiscard]] bool factor(Scalar shift);

  /// In place. Gives NaN after a failed factorisation.
  void solve(Scalar* x);

 private:
  struct Factors;
  void analyse();
  bool factor_chain(Scalar shift);

  Workspace& workspace_;
  Jacobian& jacobian_;
  std::vector<Scalar> entries_, bordered_;
  std::unique_ptr<Factors> factors_;
  double pivoted_at_ = 0, first_quality_ = 0;  // The size of the shift when the pivots were chosen.
  int reuses_left_ = 0;
};

extern template class IterationMatrix<double>;
extern template class IterationMatrix<std::complex<double>>;

}  // namespace odesmith
