#pragma once

#include "formats/sbml/document.hpp"
#include "model/dae.hpp"

namespace odesmith::sbml {

/// Reads a file without submodels; see formats/sbml/flatten.hpp.
ParsedModel read(const Source& source);
ParsedModel read(const Source& source, const Document& document);

/// The id of the symbol that a state of such a model stands for: "S" for "amount(S)".
std::string id_of(const std::string& state);

/// Whether a model's file is read as SBML, by its name or its first character.
bool is_sbml(const Source& source);

}  // namespace odesmith::sbml
