#pragma once

#include <array>

#include "base/interval.hpp"
#include "integrate/delays/history.hpp"
#include "integrate/workspace.hpp"
#include "numeric/vec4.hpp"

namespace odesmith {

/// The part of the history that one lag reads within a step. It keeps the polynomials that stand
/// for that part in the workspace's slots.
///
/// A range must hold no break. Errors are in units of the tolerance that the history was solved to.
class Window {
 public:
  Window(Workspace& workspace, const History& history, const Lag& lag);

  /// Interpolates at Chebyshev points, and returns the error.
  double fit(Interval range);
  struct Refit {
    double change, error;
  };
  /// The same, with the change of the polynomials within `read`.
  Refit refit(Interval range, Interval read);
  /// Takes the tangents at `stored`, for the lag's time `time`, which differs by rounding at most.
  /// Unless `kept` is null, the model's own readings take its values instead.
  void touch(double time, double stored, bool is_from_below, const double* kept);

  /// The error of the polynomials as they stand.
  double error_over(Interval range);

  /// The length of the stored piece at `t`, or 0 for one that has none.
  double piece_length(double t);

 private:
  using Samples = std::array<Vec4, reading_terms / 4>;

  void place_nodes(Interval range);
  Samples stored_values(std::size_t signal) const;
  double allowed(std::size_t signal, double size) const;
  double error_at_joints(const Lag::Reading& reading) const;
  double polynomial(const Lag::Reading& reading, double time) const;
  double* slots() const { return workspace_.parameters.data(); }

  Workspace& workspace_;
  const History& history_;
  const Lag& lag_;
  Samples times_{};
  std::vector<double> earlier_;
  std::size_t first_ = 0, last_ = 0;  // The pieces in which those times lie.
};

}  // namespace odesmith
