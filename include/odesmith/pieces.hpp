#pragma once

#include <cstddef>
#include <vector>

namespace odesmith {

/// A solution at any time, as the polynomial of each of its steps. Piece k holds from `breaks[k]`
/// to the next break, in powers of (t - breaks[k]) / sizes[k]. In a run backwards the breaks fall,
/// and the sizes are negative.
struct Pieces {
  std::size_t states = 0;
  std::vector<double> breaks;  ///< One more than there are pieces.
  std::vector<double> sizes;
  std::vector<std::size_t> ends;     ///< Where each piece's coefficients end.
  std::vector<double> coefficients;  ///< For each piece and power from 0, one for each state.

  /// Keeps the memory.
  void clear();
  /// `powers` are the coefficients from the first power on.
  void add(double from, double to, double size, const double* start, const double* powers,
           std::size_t degree);
  /// Adds the first `count` states of a solution that begins where this one ends.
  void append(const Pieces& later, std::size_t count);

  std::size_t degree() const;
  /// Beyond the ends, the outer pieces go on.
  void evaluate(double t, double* y) const;
  /// The breaks, and so many times between them that straight lines draw the solution well.
  std::vector<double> plot_times(bool divides_first) const;
};

}  // namespace odesmith
