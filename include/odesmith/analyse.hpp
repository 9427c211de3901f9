#pragma once

#include "odesmith/output.hpp"
#include "odesmith/simulate.hpp"

namespace odesmith {

// Bad input throws `InputError`.

/// Solves the model once, where it has an interval and its inputs, to find the sizes that no
/// nominal value gives.
Check check(const Model& model, const Data& data = {}, const AnalysisOptions& options = {});

Diagnosis diagnose(const Model& model, const Data& data = {}, const AnalysisOptions& options = {});

Convergence converge(const Model& model, const Data& data, const ConvergeOptions& options);

/// Runs `converge` with each of `methods` in place of `options.method`.
MethodComparison compare_methods(const Model& model, const Data& data, ConvergeOptions options,
                                 const std::vector<std::string>& methods);

PhasePlane phase_plane(const Model& model, const Data& data, const SimulateOptions& options,
                       const PhaseOptions& phase);

/// Runs SymPy in a child process.
ClosedForm exact(const Model& model, const ExactOptions& options = {});

}  // namespace odesmith
