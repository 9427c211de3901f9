#pragma once

#include <cstddef>

#include "integrate/archive.hpp"
#include "integrate/polynomial.hpp"

namespace odesmith {

class LateRows;
struct Plan;

/// The outcome of one attempt at a step. Sizes have no sign.
struct Attempt {
  double size;   // The size that was tried; at most the one asked for.
  double error;  // Mean square in units of the tolerance; NaN if the step could not be computed.
  double next_size;  // The size to try next, whether or not this one passed.
};

/// A method, as the driver sees it. It reads `Workspace::now` and writes `Workspace::next`.
class Stepper {
 public:
  Stepper() = default;
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  virtual ~Stepper() = default;

  /// Forgets all earlier steps. The right-hand side in `now` is valid.
  virtual void restart() = 0;

  /// Tries a step of `h`, negative for backwards. Only `accept` may make it part of the history.
  virtual Attempt attempt(double t, double h) = 0;

  /// For the step just attempted.
  virtual Polynomial interpolate(double t, double h) = 0;
  /// A cheaper polynomial that shows only the shape of that step. It has no error estimate.
  virtual Polynomial outline(double t, double h) { return interpolate(t, h); }

  /// Whether rows are cheaper to leave to `late_rows`, which is built at its first call.
  virtual bool has_late_rows() const { return false; }
  virtual LateRows* late_rows() { return nullptr; }

  /// The driver keeps the step; it may have corrected `next` within the tolerance.
  virtual void accept() {}

  /// Shows `archive` what it remembers of earlier steps, and drops any factors that it keeps.
  virtual void keep(Archive& archive) = 0;

  /// The order of the error estimate at a restart: the local error goes as h^(order + 1).
  virtual int order() const = 0;

  /// Whether its steps are so much better than its interpolant that they should land on outputs.
  virtual bool interpolates_poorly() const { return false; }

  /// Whether it evaluates the equations within a step, and not only at its end.
  virtual bool has_stages() const { return true; }

  /// Whether its steps are free of iterations, and so damp nothing that should grow.
  virtual bool is_explicit() const { return false; }

  /// For an explicit method, how far its stability region reaches along the negative axis.
  virtual double stability_limit() const { return 0; }

  /// For a method whose whole step can run in SIMD lanes.
  virtual const Plan* plan() const { return nullptr; }
};

}  // namespace odesmith
