#pragma once

#include "formats/petab/files.hpp"
#include "formats/sbml/math.hpp"

namespace odesmith::petab {

/// A formula of a table in that version of PEtab. Its names, `time` too, have no meaning yet.
sbml::Math read_formula(const Field& cell, int version);

/// Whether the formula of some observable, or of its noise, reads `name`.
bool is_in_observables(const Files& files, const std::string& name);

}  // namespace odesmith::petab
