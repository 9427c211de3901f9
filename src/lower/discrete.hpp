#pragma once

#include "lower/initial.hpp"

namespace odesmith {

/// Puts its definition in place of each discrete variable that does not depend on itself. So only
/// when-equations and mixed systems are left for the event iteration to solve.
void inline_discrete_variables(Equations& model, Dae& dae, Sorted& sorted);

}  // namespace odesmith
