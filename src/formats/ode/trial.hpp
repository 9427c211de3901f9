#pragma once

#include "formats/ode/scope.hpp"

namespace odesmith::ode {

/// Defines the names of the `column` and `random` statements.
void declare_trial(Equations& model, Scope& scope, const Syntax& syntax);

/// Reads the `dose` and `measure` statements and the priors, once all names are built.
void read_trial(Equations& model, Scope& scope, const Syntax& syntax);

}  // namespace odesmith::ode
