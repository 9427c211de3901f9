#pragma once

#include "odesmith/curves.hpp"
#include "odesmith/data.hpp"
#include "odesmith/results.hpp"

namespace odesmith {

// Bad input throws `InputError`. A solve that fails returns what it computed, and its `failure`.

Solution simulate(const Model& model, const SimulateOptions& options = {});
Solution simulate(const Model& model, const Data& data, const SimulateOptions& options);

/// The same, but the rows of a long result wait in a temporary file.
StreamedSolution simulate_streamed(const Model& model, const Data& data,
                                   const SimulateOptions& options);

/// Solves the model finely enough to draw it, and adds the measurements in `data`. Throws
/// `NoSolution` as `solve_boundaries` does.
Curves curves(const Model& model, const Data& data, const CurveOptions& options);

/// Turns a boundary value problem into the initial value problem that has the same solution, or
/// throws `NoSolution`. Any other model is returned as it is.
Model solve_boundaries(const Model& model, const Data& data, const Values& set);

/// The parameters that neither the data nor the model itself fix, in the order of the file.
std::vector<ParameterInfo> adjustable_parameters(const Model& model, const Data& data);

}  // namespace odesmith
