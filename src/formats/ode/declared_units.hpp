#pragma once

#include "formats/ode/implicit.hpp"
#include "formats/ode/scope.hpp"

namespace odesmith::ode {

/// Whether anything but the time has a unit.
bool has_units(const Syntax& syntax);

/// Gives the states, their rates and their initial values their units, before any is defined.
void declare_state_units(Equations& model, Scope& scope, Converter& converter,
                         Structure& structure);

/// The unit of a model's time, where only its rates tell it. It is empty if they do not.
std::string implied_time_unit(const Equations& model, const Converter& trial);

}  // namespace odesmith::ode
