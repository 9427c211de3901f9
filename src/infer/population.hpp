#pragma once

#include "fit/details.hpp"

namespace odesmith {

/// Fits a problem with random effects. Its details hold the problem `with_deviates`.
Fit fit_population(Problem problem, const FitOptions& options,
                   std::span<const Optimum> known_starts);

/// Where the starts of such a fit end.
std::vector<Optimum> population_starts(Problem problem, const FitOptions& options);

}  // namespace odesmith
