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

/// A model that may lack initial values, and may use names that it does not define. Only the `.ode`
/// notation allows that.
struct OpenModel {
  /// These read as their namesakes in `Model` do.
  static OpenModel load(const std::filesystem::path& file, const std::string& name = {},
                        const std::string& encoding = {});
  static OpenModel parse(std::string_view text, const std::string& name = "model");

  Model model;  ///< It has trial values for what is lacking.
  Gaps gaps{};
};

/// Runs SymPy in a child process.
ClosedForm exact(const Model& model, const ExactOptions& options = {});
/// Each missing initial value gives a free constant, and each undefined name stays a symbol.
ClosedForm exact(const OpenModel& model, const ExactOptions& options = {});

}  // namespace odesmith
