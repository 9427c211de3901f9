#pragma once

#include "formats/ode/scope.hpp"

namespace odesmith::ode {

/// Adds the event to the model, all of whose names must be defined.
void read_event(Equations& model, Scope& scope, const EventStatement& statement);

}  // namespace odesmith::ode
