#pragma once

#include "fit/profile.hpp"

namespace odesmith {

/// What a fit keeps for its plot and its report.
struct FitDetails {
  Problem problem;
  SolverOptions solver;
  MultistartResult findings{};
  Uncertainty uncertainty{};
  std::vector<Profile> profiles{};
  std::vector<double> standardised{};        // See `Assessment`.
  std::vector<std::vector<double>> draws{};  // Some of a posterior's, of all unknowns.
};

/// A fit that holds only what the problem itself says.
Fit blank_fit(const Problem& problem);

/// The value of each parameter in one condition.
std::vector<double> values_in(const Problem& problem, const Condition& condition,
                              std::span<const double> x);

/// Moves the estimates that are noise levels from the parameters to `Fit::noise`.
void set_levels_apart(const Problem& problem, Fit& fit);

/// Fits a problem of any origin.
Fit fit_problem(Problem problem, const FitOptions& options,
                std::span<const Optimum> known_starts = {});

}  // namespace odesmith
