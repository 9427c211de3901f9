#pragma once

#include <vector>

#include "expr/derivative.hpp"

namespace odesmith {

/// Solves linear equations whose coefficients change during a run, so that no pivot can be chosen
/// beforehand. The result is empty if the formulas would be too long. `is_stepwise` tells whether a
/// value changes only at events.
std::vector<Id> solve_varying_loop(Graph& graph, const SparseRows& rows, std::vector<Id> right,
                                   const std::function<bool(Id)>& is_stepwise);

}  // namespace odesmith
