#pragma once

#include <functional>

#include "base/source.hpp"

namespace odesmith::sbml {

/// Gives the file that another one, `from`, calls `name`. It refuses one that is not there.
using Neighbours = std::function<Source(const Source& from, const std::string& name, Span asker)>;

/// The model with its submodels written out, by libSBML. `a__b` is `b` of the submodel `a`. A file
/// without submodels is returned as it is.
Source flattened(const Source& source, const Neighbours& neighbours);

}  // namespace odesmith::sbml
