#pragma once

#include <span>
#include <vector>

#include "odesmith/curves.hpp"
#include "report/axis.hpp"

namespace odesmith {

/// A value for each pixel, row by row from the top. It is NaN where there is none to show. A pixel
/// that covers several values has the one that stands out most, so narrow peaks remain.
struct Raster {
  std::size_t width, height;
  std::vector<double> values{};
};

/// An array with one index, which runs upwards, over the times of `x`.
Raster history_raster(const ArrayHistory::Run& run, std::size_t cells, const Axis& x,
                      std::size_t width, std::size_t height);

/// An array with two indices at one time. The first runs to the right, and the second upwards.
Raster sheet_raster(std::span<const double> cells, std::size_t second_count, std::size_t width,
                    std::size_t height);

}  // namespace odesmith
