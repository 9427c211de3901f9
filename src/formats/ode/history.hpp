#pragma once

#include "formats/ode/left_side.hpp"
#include "formats/ode/scope.hpp"

namespace odesmith::ode {

/// Reads `x(t < 0) = ...`, once all names have their values.
void read_history(Equations& model, Scope& scope, const Equation& equation, const LeftSide& side);

/// Gives y' the derivative of the history of y, where it has none of its own. Refuses past values
/// that lie ahead of the start, and warns of those that look like products.
void complete_delays(Equations& model, const Scope& scope);

}  // namespace odesmith::ode
