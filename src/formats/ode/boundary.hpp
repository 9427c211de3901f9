#pragma once

#include <span>

#include "formats/ode/scope.hpp"
#include "formats/ode/statements.hpp"

namespace odesmith::ode {

/// Finds the model's start among the lines `x(T) = ...`. With two times, it gets a `boundary`.
/// Conditions that read values at those times become `coupled`. Returns whether it found a line.
bool read_condition_times(Equations& model, Scope& scope, Statements& statements);

void read_coupled_condition(Equations& model, Boundary& boundary, Scope& scope,
                            const Equation& equation);

/// Gives the `open` states, which have no initial value, a parameter for it. Refuses too many or
/// too few conditions, and events.
void complete_boundary(Equations& model, Boundary& boundary, Scope& scope,
                       std::span<const std::size_t> open);

}  // namespace odesmith::ode
