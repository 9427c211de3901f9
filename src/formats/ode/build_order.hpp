#pragma once

#include <functional>

#include "formats/ode/scope.hpp"

namespace odesmith::ode {

/// Calls `build` for each definition that has an equation, after all that it needs. Refuses
/// definitions that need themselves.
void build_in_order(Scope& scope, const std::function<void(Definition&, const Equation&)>& build);

}  // namespace odesmith::ode
