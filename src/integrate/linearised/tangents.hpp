#pragma once

#include "integrate/linearised/logged_run.hpp"
#include "numeric/matrix.hpp"

namespace odesmith {

/// The derivatives of the `probes`, whose rows do not fall, in several directions. `seeds` has a
/// row for each varied parameter and a column for each direction, and `result` a row for each
/// probe. Returns false if they cannot be found so, as in a run with delays.
///
/// The directions are the lanes of vectors, and share each step's matrix and its factors.
bool tangents_along(LoggedRun& run, const Matrix& seeds, std::span<const Probe> probes,
                    const DerivativeTolerance& tolerance, Matrix& result);

}  // namespace odesmith
