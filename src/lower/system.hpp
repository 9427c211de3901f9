#pragma once

#include <cmath>
#include <memory>
#include <vector>

#include "lower/delays.hpp"
#include "lower/remedies.hpp"
#include "model/equations.hpp"

namespace odesmith {

/// A discontinuity. The right-hand side reads its held value, which changes only at located
/// instants, so every step sees smooth equations.
struct ZeroCrossing {
  Id event_function;   // The held value is its sign, or its floor.
  Id rate;             // The event function's. It reads the states' rates after the states.
  std::size_t held;    // The parameter slot of the held value.
  std::size_t offset;  // The next slot, for the rounding error with which it last crossed.
  bool is_floor;
  bool is_timed;           // It is linear in time alone, so its instant is known beforehand.
  std::vector<Id> shifts;  // How that instant moves with each varied parameter.
};

/// Compares held values, which are NaN where an event function is undefined.
inline bool identical(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

/// A variable's `min` or `max`.
struct Bound {
  const Quantity* quantity;
  Id value, limit;
  bool is_min;
};

struct SystemRequest {
  std::vector<bool> given;          // Whether the caller sets each parameter, not its definition.
  std::vector<std::size_t> varied;  // The given parameters to carry sensitivities for.
  std::vector<Output> outputs;
  bool locate_kinks = false;  // Whether abs, min and max get zero crossings too.
  Remedies remedies{};
};

/// A model lowered for the solver: M y' = f(t, y, p) with a diagonal M of ones and zeros.
///
/// The states are the model's, followed by one block of sensitivities for each varied parameter;
/// so are the outputs. The parameter slots are the model's, followed by the solver's own.
/// The first of those hold the derivatives of the model's steady start by each varied parameter.
struct System {
  System(std::shared_ptr<const Equations> equations, SystemRequest asked);

  std::size_t size() const { return rhs.size(); }
  std::size_t block_size() const { return model->states.size(); }
  const State& state(std::size_t i) const { return model->states[i % block_size()]; }

  std::shared_ptr<const Equations> model;
  SystemRequest request;
  Graph graph;
  std::size_t slots = 0;
  std::size_t directions = 0;
  std::size_t shift_slot = 0;  // The first of those that hold the current event's shifts.
  bool has_algebraic = false;

  std::vector<Id> rhs;
  std::vector<ImplicitBlock> implicit_blocks;  // They are solved before `setup` is run.
  std::vector<Assignment> setup;    // Parameters that are not given, and the states (as results).
  std::vector<Assignment> hoisted;  // Parts of `rhs` that read only parameter slots.
  std::vector<ZeroCrossing> zero_crossings;
  Delays delays;
  std::vector<LoweredContact> contacts;  // Their exits are the last of the zero crossings.
  std::optional<std::size_t>
      root_floor;             // Up to this slot's value, the argument of a root counts as 0.
  std::vector<Event> events;  // A schedule's sensitivities are in `schedule_shifts`.
  std::vector<std::vector<Id>> schedule_shifts;  // How each event's period and start move.
  // In these, `before` reads the earlier states and then the slots from the work argument.
  std::vector<Id> outputs;
  std::vector<Bound> bounds;  // Only those of a Modelica model are watched.
};

}  // namespace odesmith
