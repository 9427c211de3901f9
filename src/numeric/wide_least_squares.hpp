#pragma once

#include "numeric/least_squares.hpp"

namespace odesmith {

/// Does what `minimise` does, for hundreds of unknowns that all residuals share. `residuals` fills
/// in a point without its Jacobian, which only the points that are kept get from `linearise`.
///
/// The method is that of Levenberg and Marquardt on the normal equations. A step that falls short
/// is bent along the valley (Transtrum and Sethna, arXiv:1201.5885).
bool minimise_wide(const ResidualFunction& linearise, const ResidualFunction& residuals,
                   std::span<const Interval> bounds, const OptimiserOptions& options,
                   Linearisation& point);

}  // namespace odesmith
