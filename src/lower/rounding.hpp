#pragma once

#include <span>
#include <vector>

#include "lower/system.hpp"

namespace odesmith {

/// A bound on the size of the terms that make up each root, which sets its rounding error.
std::vector<Id> term_sizes(Graph& graph, std::span<const Id> roots);

/// A system's event functions, as they are to be evaluated.
struct EventFunctions {
  /// `graph` holds the nodes of the system's.
  EventFunctions(Graph& graph, const System& system);

  /// One whose terms can cancel, as those of `abs(h - 1) + h - 1` do, is put on its boundary
  /// wherever rounding alone keeps it off.
  std::vector<Id> values;
  /// Whether each may stay on its boundary while the states move, as `max(h - 1, 0)` does.
  std::vector<bool> may_be_flat;
};

}  // namespace odesmith
