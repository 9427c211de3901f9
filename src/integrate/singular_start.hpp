#pragma once

#include <optional>

#include "integrate/workspace.hpp"

namespace odesmith {

/// For equations that are not finite at the instant `t`, as x log x and 1/sqrt(x) are at 0. If a
/// finite solution leaves from there, this moves the states a moment along it and returns how far.
/// `span` is the signed time that is left.
std::optional<double> leave_singular_point(Workspace& workspace, double t, double span);

}  // namespace odesmith
