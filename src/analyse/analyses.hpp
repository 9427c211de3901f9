#pragma once

#include <memory>
#include <optional>
#include <span>

#include "model/equations.hpp"
#include "model/experiment.hpp"
#include "odesmith/analysis_results.hpp"
#include "odesmith/options.hpp"

namespace odesmith {

// These do the work of their namesakes in odesmith/analyse.hpp and odesmith/simulate.hpp.

Curves curves(const std::shared_ptr<const Equations>& model, Study study, CurveOptions options);

/// Without a study the model is not solved, and its sizes are those at the start.
Check check(std::shared_ptr<const Equations> model, std::optional<Study> study,
            AnalysisOptions options);

Diagnosis diagnose(const std::shared_ptr<const Equations>& model, Study study,
                   const AnalysisOptions& options);

/// `formulas` are those of `options.exact`, as nodes of `graph`.
Convergence converge(const std::shared_ptr<const Equations>& model, const Study& study,
                     const ConvergeOptions& options, const Graph& graph,
                     std::span<const Id> formulas);

PhasePlane phase_plane(const std::shared_ptr<const Equations>& model, Study study,
                       const SimulateOptions& options, const PhaseOptions& phase);

ClosedForm exact(const std::shared_ptr<const Equations>& model, const Gaps& gaps,
                 const ExactOptions& options);

std::vector<Label> labels_of(std::span<const Output> columns);

/// The name of the model's file, without its folder and ending.
std::string title_of(const Equations& model);

}  // namespace odesmith
