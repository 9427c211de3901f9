#pragma once

#include "formats/sbml/markup.hpp"
#include "model/equations.hpp"

namespace odesmith::exporting {

/// Rewrites, with the same meaning, what other simulators are known to miss in the SBML `file` of
/// `model`: COPASI's form of `rateOf`, and triggers such as `time == 2`.
void make_portable(const sbml::Markup& file, const Equations& model);

}  // namespace odesmith::exporting
