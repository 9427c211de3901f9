#pragma once

#include <string>

#include "integrate/workspace.hpp"

namespace odesmith {

/// Says why no step can be taken from `Workspace::now`; `h` is the signed size last tried.
Breakdown diagnose_stall(Workspace& workspace, double t, double h);
/// The same for a run whose steps stay at this hopeless size.
Breakdown diagnose_crawl(Workspace& workspace, double t, double step);

/// The cause in the model's own terms, with a remedy where there is one.
std::string describe(const Breakdown& breakdown, const Equations& model);

Failure failure_of(const Breakdown& breakdown, const Equations& model);

}  // namespace odesmith
