#pragma once

#include <string>
#include <vector>

#include "report/picture.hpp"
#include "report/raster.hpp"

namespace odesmith {

/// Heat maps of one size, with the same axes and one colour bar.
struct HeatMaps {
  struct Map {
    std::string caption;
    Raster raster;
  };

  std::string title, x_label, y_label, value_label;
  Axis x, y;
  std::vector<Map> maps{};
};

/// The width of each among so many maps, in pixels.
std::size_t heat_map_width(std::size_t count);

Picture picture_of(HeatMaps maps);

}  // namespace odesmith
