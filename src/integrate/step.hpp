#pragma once

namespace odesmith {

/// One step on its way through the driver's loop. Sizes have no sign.
struct Step {
  double t;     // Where it starts.
  double size;  // First the size asked for, and then the one that the method took.
  /// It is far from any row, stop and crossing, so the search for those is left out. In a small
  /// model that search would cost as much as the step.
  bool is_plain;
  bool lands = false;         // It ends on the stop that it was heading for.
  bool has_solution = false;  // Its polynomial has been made.
  bool crosses = false;       // It ends early, at a zero crossing.
  double theta = 1;           // The share of it that is kept.
  double end = 0;             // The time at that share; not set for a plain step.

  /// How well its end is known.
  double blur() const { return crosses ? 1e-12 * size : 0; }
};

}  // namespace odesmith
