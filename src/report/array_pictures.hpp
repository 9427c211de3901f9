#pragma once

#include <string>

#include "report/figure.hpp"

namespace odesmith {

/// Draws `figure` if it has panels, and below it the arrays of `curves`, on the figure's horizontal
/// axis. The figure's note stands under the first of those pictures.
std::string svg_with_arrays(const Figure& figure, const Curves& curves);

}  // namespace odesmith
