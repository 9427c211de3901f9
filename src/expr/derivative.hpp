#pragma once

#include <span>
#include <vector>

#include "expr/traverse.hpp"

namespace odesmith {

// Derivatives stay finite where their limit is (x^n by n at x = 0, the branch that an `if` does not
// take). Where it is not (sqrt at 0) they are 0, so that a solver still gets a usable matrix.

/// The directional derivative of each root. `seed` gives each symbol's; nothing means zero.
std::vector<Id> tangents(Graph& graph, std::span<const Id> roots, const Binding& seed);

std::vector<Id> time_derivatives(Graph& graph, std::span<const Id> roots);

/// The derivative of one node by one of its own arguments.
Id partial(Graph& graph, Id node, unsigned argument);

struct SparseEntry {
  std::size_t column;
  Id value;
};
using SparseRows = std::vector<std::vector<SparseEntry>>;

/// The derivatives of the roots by the states that are not identically zero, sorted by column.
SparseRows jacobian(Graph& graph, std::span<const Id> roots);

/// The same for one root for each state. A value that reads many states and has many users, such as
/// their mean, would fill that matrix. So it becomes one more unknown z, with the row of its
/// equation 0 = value - z. These come after the states.
SparseRows bordered_jacobian(Graph& graph, std::span<const Id> roots);

}  // namespace odesmith
