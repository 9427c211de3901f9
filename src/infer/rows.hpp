#pragma once

#include "fit/details.hpp"
#include "infer/cohort.hpp"
#include "odesmith/curves.hpp"

namespace odesmith {

/// Gives `fit` its sums of squares at `x`, and returns the standardised residuals.
std::vector<double> add_cohort_scores(const Problem& problem, Cohort& cohort,
                                      std::span<const double> x, const Precision& precision,
                                      Fit& fit);

/// Each measurement of a fit. The list is empty if the model cannot be solved.
std::vector<FitRow> rows_of(const Fit& fit);

/// For each measured variable of a population fit or a posterior, how the data compare with what
/// the fit would give for new subjects of the same design.
std::vector<PredictiveCheck> predictive_checks(const FitDetails& details);

}  // namespace odesmith
