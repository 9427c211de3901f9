#pragma once

#include "model/dae.hpp"

namespace odesmith {

/// Sums the reactions, chooses the states, and gives each its equation. Refuses too many or too
/// few equations.
Equations sort_equations(ParsedModel parsed);

/// Fills the states of `model` from `dae`, and adds the other variables to its derived ones. Its
/// derived variables and events are in terms of the variables before, and of the states after.
void make_causal(Equations& model, Dae dae);

}  // namespace odesmith
