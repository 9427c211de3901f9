#pragma once

#include <map>
#include <string>

#include "formats/ode/syntax.hpp"
#include "model/equations.hpp"

namespace odesmith::ode {

/// Writes out each `for`, list and reduction, so that an element is a name like any other: `u[3]`.
/// `given` may have other values for the parameters that fix sizes and indices. The model gets its
/// `loops` and `sizes`.
void expand_arrays(Syntax& syntax, const std::map<std::string, double>& given, Equations& model);

}  // namespace odesmith::ode
