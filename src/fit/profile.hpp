#pragma once

#include <optional>
#include <vector>

#include "fit/search.hpp"
#include "fit/uncertainty.hpp"

namespace odesmith {

/// The least cost with one unknown held at each of some values.
struct Profile {
  struct Sample {
    double value, rise;  // The rise is a chi-square.
  };
  std::vector<Sample> samples;         // They are sorted by value.
  std::optional<double> lower, upper;  // Where the rise passes the 95 % limit.
};

/// Finds the profile of each of `unknowns` (Bates and Watts, Nonlinear Regression Analysis, 1988,
/// section 6.1).
std::vector<Profile> find_profiles(WorkerPool& pool, const MultistartResult& findings,
                                   const Uncertainty& uncertainty,
                                   std::span<const std::size_t> unknowns);

}  // namespace odesmith
