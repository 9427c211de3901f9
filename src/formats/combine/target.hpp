#pragma once

#include "formats/sbml/markup.hpp"

namespace odesmith::combine {

/// What the `target` of an element of SED-ML points to.
struct Target {
  sbml::Element element;
  std::string attribute;  // It is empty where the element is meant.
};

/// Follows a path such as /sbml:sbml/sbml:model/sbml:listOfSpecies/sbml:species[@id='S']/@name.
/// Refuses the rest of XPath, and a path that does not lead to just one element of `model`.
Target find_target(const sbml::Markup& sedml, sbml::Element user, const sbml::Markup& model);

/// The name in our model of the symbol that `target` is.
std::string symbol_of(const sbml::Markup& sedml, sbml::Element user, const Target& target);

}  // namespace odesmith::combine
