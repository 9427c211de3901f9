#pragma once

#include <vector>

#include "integrate/delays/history.hpp"
#include "integrate/polynomial.hpp"
#include "integrate/workspace.hpp"
#include "model/experiment.hpp"

namespace odesmith {

/// Writes what a system's delays read into a history. Each function leaves a provisional piece.
class SignalWriter {
 public:
  SignalWriter(Workspace& workspace, History& history);

  /// The time before the start `t`: an input follows its samples, and all else keeps the value that
  /// it has now. Returns the times of those samples.
  std::vector<double> write_prehistory(double t, const Forcing& forcing);
  /// The step from `t`, whose end is in the workspace.
  void write_step(const Polynomial& solution, double t, double size);
  /// The tangents at the present; the right-hand side must be valid.
  void write_tangents(double t);
  /// A guess at the next `size`, from the step that has just ended if that reaches so far.
  void write_guess(double t, double size);

  /// The present values of the model's own signals.
  void measure(double t, std::vector<double>& values);
  /// Whether one of those has since changed by more than its tolerance.
  bool has_jumped(double t, const std::vector<double>& before);

 private:
  double weight(std::size_t signal, double value);
  void evaluate_others(double t);

  Workspace& workspace_;
  History& history_;
  const Delays& delays_;
  std::vector<std::optional<std::size_t>> states_;  // For each signal that is one.
  Kernel others_;                                   // Each signal's value and rate.
  std::vector<double> values_;
};

}  // namespace odesmith
