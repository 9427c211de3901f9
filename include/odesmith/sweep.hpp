#pragma once

#include <functional>
#include <string>
#include <vector>

#include "odesmith/simulate.hpp"

namespace odesmith {

/// A sweep calls this with its parts in order, in the calling thread.
using SweepReceiver = std::function<void(const Sweep&)>;

/// `data` gives inputs and doses. Bad input throws `InputError`.
Sweep sweep(const Model& model, const Data& data, const SweepOptions& options);

/// Sweeps in constant memory, and returns the warnings.
std::vector<std::string> sweep(const Model& model, const Data& data, const SweepOptions& options,
                               const SweepReceiver& receive);

/// Sweeps in constant memory, and returns the quantiles at `levels`, which lie between 0 and 1.
Bands sweep_bands(const Model& model, const Data& data, const SweepOptions& options,
                  std::vector<double> levels, const SweepReceiver& receive = {});

/// Sweeps, and returns what a picture of the runs shows. With `levels`, it has their bands too, and
/// shows those for any number of runs.
SweepCurves sweep_curves(const Model& model, const Data& data, const SweepOptions& options,
                         const std::vector<double>& levels = {}, const SweepReceiver& receive = {});

}  // namespace odesmith
