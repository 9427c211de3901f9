#pragma once

// Changes to a system's equations that only a few runs need. A run that meets the need begins
// again on the changed system, so no other run pays for them.

#include <optional>
#include <vector>

#include "expr/graph.hpp"

namespace odesmith {

struct System;

/// A zero crossing whose surface the solution may stay on.
struct Contact {
  std::size_t crossing;
  /// With an event, the solution rests where that event's bounces have piled up. Without one, it
  /// slides, since the equations on both sides lead onto the surface.
  std::optional<std::size_t> event{};

  auto operator<=>(const Contact&) const = default;
};

struct Remedies {
  std::vector<Contact> contacts{};
  bool floors_roots = false;      // A root is zero where an error makes its argument negative.
  bool compensates_sums = false;  // Sums are exact, so that rounding keeps conserved totals.

  auto operator<=>(const Remedies&) const = default;
};

/// A contact as it stands in a system.
struct LoweredContact : Contact {
  std::size_t active = 0;  // The parameter slot that is 1 while the solution stays on the surface.
  /// The zero crossings at which it may leave. For a slide, these are the rates of the event
  /// function below and above the surface. For a rest, it is the acceleration without the support.
  std::vector<std::size_t> exits{};
  std::vector<Assignment> halt{};  // These take away what is left of the approach.
};

/// The derivative by time of `function` along solutions. It must read no algebraic state.
Id rate_along(Graph& graph, std::span<const Id> rhs, Id function);
bool reads_algebraic(const System& system, Id function);

/// Adds those of `contacts` that the equations allow. `held_outputs` are the outputs in terms of
/// held values.
void add_contacts(System& system, std::span<const Contact> contacts, std::vector<Id> held_outputs);

/// Whether the right-hand side has a term that `floor_roots` would change.
bool has_roots(const System& system);
void floor_roots(System& system);

void compensate_sums(System& system);

}  // namespace odesmith
