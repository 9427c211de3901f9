#pragma once

#include "model/equations.hpp"
#include "model/experiment.hpp"
#include "odesmith/results.hpp"

namespace odesmith {

/// Solves each experiment of the study, and joins their rows.
Solution simulate(const std::shared_ptr<const Equations>& model, Study given,
                  const SimulateOptions& options);
StreamedSolution simulate_streamed(const std::shared_ptr<const Equations>& model, Study given,
                                   const SimulateOptions& options);

}  // namespace odesmith
