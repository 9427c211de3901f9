#pragma once

#include <map>
#include <span>
#include <string>

#include "odesmith/curves.hpp"
#include "odesmith/results.hpp"

namespace odesmith {

/// So many curves in one panel can still be told apart.
inline constexpr std::size_t max_labelled_curves = 12;

/// Each run as a curve over time; or, if each has one row, the response to a varied parameter.
/// `units` are by name, and the columns in `picked` were asked for by name.
SweepCurves curves_of_runs(const Sweep& runs, const std::map<std::string, std::string>& units,
                           std::span<const std::string> picked);

}  // namespace odesmith
