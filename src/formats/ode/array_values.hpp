#pragma once

#include "formats/ode/scope.hpp"

namespace odesmith::ode {

/// Makes derived variables of all the elements of a statement, if it gives any. An `if` on indices
/// may have left some of them without anything that varies.
void unite_derived(Equations& model, Scope& scope);

/// Puts the derived variables in the order of the file, and of their indices.
void sort_derived(Equations& model);

/// Lets a run refuse other values for the parameters that fix sizes and indices.
void require_sizes(Equations& model);

}  // namespace odesmith::ode
