#pragma once

#include <optional>
#include <vector>

#include "fit/objective.hpp"

namespace odesmith {

/// A far better guess, where the given one has a value that is many decades off or a start value of
/// the wrong sign. Random starts around the given guess would hardly reach it.
std::optional<std::vector<double>> distant_guess(const Problem& problem, Objective& objective,
                                                 EvaluationOptions evaluation);

}  // namespace odesmith
