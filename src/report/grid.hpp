#pragma once

#include "report/figure.hpp"

namespace odesmith {

/// Small panels in rows. They have no legends.
struct PanelGrid {
  struct Cell {
    std::string title;
    Panel panel;  // Without series, its place stays empty. Its label is drawn in the first column.
    double x_low, x_high;
    std::string x_label{};
  };

  std::string title, note;
  std::size_t columns = 4;
  std::vector<Cell> cells{};
  bool note_warns = false;
};

Picture picture_of(const PanelGrid& grid);
std::string to_svg(const PanelGrid& grid);

/// Where many experiments have measurements, a picture with a panel for each. Otherwise nothing.
std::optional<std::string> svg_by_experiment(const Curves& curves, std::string_view note,
                                             bool warns);

/// Makes a panel's axis logarithmic, over a range that shows its measurements.
void make_logarithmic(Panel& panel);

}  // namespace odesmith
