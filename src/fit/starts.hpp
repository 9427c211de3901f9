#pragma once

#include <cstdint>
#include <vector>

#include "model/problem.hpp"

namespace odesmith {

/// Random values of the unknowns, which depend on `seed` and `index` alone.
std::vector<double> random_start(const Problem& problem, std::uint64_t seed, std::size_t index,
                                 std::span<const double> centre);

}  // namespace odesmith
