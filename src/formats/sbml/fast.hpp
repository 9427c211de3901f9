#pragma once

#include "formats/sbml/scope.hpp"

namespace odesmith::sbml {

/// Gives the extent of each fast reaction its equation and its guess. Refuses reactions that cannot
/// each have an equilibrium of its own, since published files often carry the mark by mistake.
void add_equilibria(const Document& document, const Roles& roles, Scope& scope,
                    ParsedModel& parsed);

/// The text of an SBML file with all its reactions ordinary. Its lines stay where they are.
Source without_fast_marks(const Source& source);

}  // namespace odesmith::sbml
