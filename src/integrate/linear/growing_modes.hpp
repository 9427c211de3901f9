#pragma once

#include <algorithm>
#include <complex>
#include <memory>
#include <vector>

#include "integrate/linear/iteration_matrix.hpp"
#include "numeric/digraph.hpp"

namespace odesmith {

/// For each state, 1 if it is in the set.
using StateSet = std::vector<int>;

/// Finds the eigenvalues of a system's Jacobian along which a small deviation grows.
class GrowingModes {
 public:
  /// Both are 0 if nothing grows.
  struct Fastest {
    double rate = 0;     // The largest real part.
    double modulus = 0;  // The largest modulus of a mode that grows.
  };

  explicit GrowingModes(Workspace& workspace);

  /// Forgets earlier calls, on which the rounding of the next would depend.
  void restart() { std::ranges::fill(scales_, 1); }

  /// Whether `find` may cost as much as many steps.
  static bool is_costly(const System& system);

  /// Only the differential states marked in `states` deviate. Growth slower than `least` is left
  /// out; that is negative for a run that goes backwards. In a large system it finds only modes
  /// that are not far faster than a step of this `size`.
  Fastest find(double t, double* y, const StateSet& states, double least, double size);

  /// The largest sum of the terms of one rate, as the Jacobian of the last `find` gives them.
  double largest_flow(const double* y);

 private:
  void find_blocks();
  bool cannot_grow();
  void add_block(const std::vector<std::size_t>& block, const StateSet& states);
  void add_nearest(const StateSet& states, double shift);
  void add(std::complex<double> eigenvalue, double least);

  Workspace& workspace_;
  Jacobian jacobian_;
  Adjacency blocks_;                                 // States that depend on each other.
  std::unique_ptr<IterationMatrix<double>> matrix_;  // Only if a block is large.
  std::vector<std::size_t> members_, place_;
  std::vector<double> scales_, dense_, work_;
  double least_ = 0, direction_ = 1;
  Fastest found_;
};

}  // namespace odesmith
