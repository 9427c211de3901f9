#pragma once

#include <string>

#include "model/equations.hpp"

namespace odesmith {

/// A model's equations for people: its own text, or formulas in place of XML.
std::string equations_text(const Equations& model);

/// Each species, with the rate that its reactions give it.
std::vector<std::pair<std::string, std::string>> balance_formulas(const Equations& model);

}  // namespace odesmith
