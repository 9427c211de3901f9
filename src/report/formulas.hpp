#pragma once

#include <string>

#include "model/equations.hpp"

namespace odesmith {

/// A model's equations for people, where its own text is not.
std::string equations_as_formulas(const Equations& model);

/// Each species, with the rate that its reactions give it.
std::vector<std::pair<std::string, std::string>> balance_formulas(const Equations& model);

}  // namespace odesmith
