#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "simulate/solver.hpp"

namespace odesmith {

/// A sensitivity is at rest if it changes by less than so many tolerances.
inline constexpr double resting_sensitivity_change = 1000;

/// Runs `job` until its outputs, and their sensitivities to the `varied` parameters, are at rest;
/// they are then the last row of `trajectory`. Otherwise gives the reason. `span` is a time in
/// which the model is known to change. `solve` makes the trajectory of the job as it then is.
///
/// Following the trajectory keeps every conservation law, and finds the state that the system
/// would really reach; Newton's method on the rates does neither by itself.
std::optional<std::string> run_to_rest(const Equations& model, const std::function<void()>& solve,
                                       Job& job, std::span<const std::size_t> varied, double span,
                                       Trajectory& trajectory);

}  // namespace odesmith
