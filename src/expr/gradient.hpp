#pragma once

#include <functional>
#include <vector>

#include "expr/graph.hpp"

namespace odesmith {

/// The derivatives of `root` by the symbols that are `wanted`, in reverse mode: one sweep gives
/// them all. Those that are identically zero are left out.
std::vector<Assignment> reverse_gradient(Graph& graph, Id root,
                                         const std::function<bool(Slot)>& wanted);

}  // namespace odesmith
