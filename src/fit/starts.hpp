#pragma once

#include <cstdint>
#include <vector>

#include "model/problem.hpp"

namespace odesmith {

/// Random values of the unknowns, which depend on `seed` and `index` alone.
std::vector<double> random_start(const Problem& problem, std::uint64_t seed, std::size_t index,
                                 std::span<const double> centre);

/// How many unknowns are drawn apart. The copies of a parameter in many experiments are drawn
/// alike, since no start would be good for all of them by chance.
std::size_t independent_draws(const Problem& problem);

}  // namespace odesmith
