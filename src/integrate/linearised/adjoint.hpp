#pragma once

#include "integrate/linearised/logged_run.hpp"

namespace odesmith {

/// The gradient, by the varied parameters, of the sum of the `probes` times their `weights`. The
/// probes' rows do not fall. Returns false if it cannot be found so.
///
/// It takes one solve backwards, however many the parameters are (Cao, Li, Petzold and Serban,
/// SIAM J. Sci. Comput. 24 (2003) 1076-1089).
bool adjoint_along(LoggedRun& run, std::span<const Probe> probes, std::span<const double> weights,
                   const DerivativeTolerance& tolerance, std::vector<double>& gradient);

}  // namespace odesmith
