#pragma once

#include <span>
#include <string>

#include "formats/ode/syntax.hpp"

namespace odesmith::ode {

/// An expression without arrays in the notation, with no more brackets than it needs.
std::string text_of(std::span<const Item> items);

}  // namespace odesmith::ode
