#pragma once

// A model holds a delay as `past(value, time)`, where the value is any expression of the present.

#include <span>
#include <vector>

#include "model/equations.hpp"

namespace odesmith {

Id at_time(Graph& graph, Id formula, Id time);

/// The values where the states have stood still for ever, or have followed their given histories.
std::vector<Id> without_delays(Equations& model, std::span<const Id> roots);

}  // namespace odesmith
