#pragma once

#include "model/equations.hpp"

namespace odesmith::exporting {

struct Text {
  std::string content;
  std::vector<std::string> warnings;
};

// `set` replaces values of the model. What the format cannot hold is refused by name.

Text as_notation(const Equations& model, const Overrides& set);
/// Level 3 Version 2.
Text as_sbml(const Equations& model, const Overrides& set);
/// For a model that was read from SBML: its own file with other values, so that its names, units
/// and annotations stay.
Text as_edited_sbml(const Equations& model, const Overrides& set);

}  // namespace odesmith::exporting
