#pragma once

#include "analyse/path.hpp"

namespace odesmith {

/// Adds the state that the run comes to, and the one that it starts in if that is at rest, each
/// with its stability.
void diagnose_steady_states(const Subject& subject, const Path& path, Diagnosis& result);

}  // namespace odesmith
