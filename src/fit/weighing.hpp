#pragma once

// What a problem's data call for before it is fitted.

#include "model/problem.hpp"
#include "odesmith/options.hpp"

namespace odesmith {

/// On a logarithmic scale, a zero says nothing where the model is zero too, as before a dose.
/// Refuses any other zero.
void drop_known_zeros(Problem& problem, const SolverOptions& options);

/// Sets each `Observable::size`.
void note_sizes(Problem& problem);

/// The default noise, with a level for each variable. One with few data could be fitted exactly. So
/// it shares that of the best measured variable, in proportion to their sizes.
void choose_levels(Problem& problem);

}  // namespace odesmith
