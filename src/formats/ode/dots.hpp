#pragma once

#include <map>
#include <string>

#include "formats/ode/syntax.hpp"

namespace odesmith::ode {

/// Makes derivatives of the names with Newton's dots, where the model has the name without them
/// and does not define both. Returns what each stands for: y' for ẏ.
std::map<std::string, std::string> read_dots(Syntax& syntax);

}  // namespace odesmith::ode
