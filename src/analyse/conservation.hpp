#pragma once

#include <span>

#include "model/equations.hpp"
#include "odesmith/analysis_results.hpp"

namespace odesmith {

/// Fills in the sums of species that no reaction changes, at these values of the parameters.
void add_conserved(const Equations& model, std::span<const double> values, Check& check);

}  // namespace odesmith
