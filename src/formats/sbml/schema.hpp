#pragma once

#include "formats/sbml/markup.hpp"

namespace odesmith::sbml {

/// Refuses elements and attributes that SBML core does not have, since a misspelt one would be
/// passed over, and the use of a package that changes the mathematics. Drawings are not looked at.
void check_schema(const Markup& markup);

/// The package of a namespace, such as "comp". It is empty for core and for what is not SBML.
std::string_view package_of(std::string_view uri);

/// The items of a core list within `parent`, such as "listOfSpecies".
std::vector<Element> items_of(Element parent, std::string_view list);

}  // namespace odesmith::sbml
