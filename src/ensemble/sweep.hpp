#pragma once

#include <functional>

#include "model/equations.hpp"
#include "model/experiment.hpp"
#include "odesmith/results.hpp"

namespace odesmith {

/// Solves the runs for the one experiment of `study`.
Sweep sweep(const std::shared_ptr<const Equations>& model, const Study& study,
            const SweepOptions& options);

/// Passes the parts to `receive` in order, in the calling thread, and returns the warnings.
/// If it `thins`, only the quantiles of the runs are wanted.
std::vector<std::string> sweep(const std::shared_ptr<const Equations>& model, const Study& study,
                               const SweepOptions& options,
                               const std::function<void(const Sweep&)>& receive,
                               bool thins = false);

}  // namespace odesmith
