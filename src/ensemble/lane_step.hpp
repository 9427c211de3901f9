#pragma once

#include "integrate/methods/plan.hpp"
#include "integrate/workspace.hpp"

namespace odesmith {

/// Where a lane keeps its numbers, as slots of the arguments of a `lane_step`.
struct LaneLayout {
  explicit LaneLayout(const Workspace& workspace);

  /// Why a lane needs its integrator; 0 while it does not.
  static constexpr double segment_is_over = 1, step_is_special = 2;

  // The state argument and the result argument: the states and their right-hand sides, and then
  // what else changes.
  std::size_t peak, lowest;  // One for each state.
  std::size_t travelled, size, steps, rejected, last_ideal, max_growth, attention;
  std::size_t changing;  // The count of these slots.

  // The work argument: what holds for a whole segment.
  static constexpr std::size_t origin = 0, target = 1, max_steps = 2, longest = 3;
  static constexpr std::size_t follow = 4;
  std::size_t base, relative, floor;  // One for each state, as `follow` has.
  std::size_t region;                 // Two for each zero crossing.
  std::size_t steady;                 // The count of these slots.
};

/// Whether a system's steps are short enough to fuse, and its zero crossings simple enough to
/// bound.
bool suits_lanes(Workspace& workspace);

/// One attempt of `plan` with its step control, free of branches. It leaves every step that an
/// `Integrator`'s guards would act on to that integrator.
std::vector<Assignment> lane_step(Workspace& workspace, const Plan& plan);

}  // namespace odesmith
