#pragma once

#include <string>
#include <vector>

#include "formats/sbml/markup.hpp"

namespace odesmith::combine {

/// Makes the changes that a `model` element of SED-ML lists. Adds to `warnings`.
void apply_changes(const sbml::Markup& sedml, sbml::Element description, const sbml::Markup& model,
                   std::vector<std::string>& warnings);

}  // namespace odesmith::combine
