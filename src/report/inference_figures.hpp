#pragma once

#include "odesmith/results.hpp"
#include "report/grid.hpp"

namespace odesmith {

/// Observed against predicted, and the weighted residuals against the time and the prediction.
PanelGrid goodness_grid(std::span<const FitRow> rows, const Label& time);

Figure check_figure(const PredictiveCheck& check, const Label& time, bool logarithmic);

/// These show the first parameters of a fit with a posterior.
PanelGrid trace_grid(const Fit& fit);
PanelGrid pair_grid(const Fit& fit);

}  // namespace odesmith
