#pragma once

#include "fit/details.hpp"

namespace odesmith {

/// What a fit predicts for one datum, with its bands of 95 %.
struct PredictedRow {
  double value;
  std::optional<Interval> confidence{}, prediction{};
};

/// For each of the `predictions` of `problem`, which is the fit's own or that with other data.
std::vector<std::vector<PredictedRow>> predicted_rows(const Fit& fit, const Problem& problem,
                                                      std::span<const Prediction> predictions);

/// The fit's unknowns with all random effects at zero.
std::vector<double> typical_values(const FitDetails& details);

}  // namespace odesmith
