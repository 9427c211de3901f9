#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "odesmith/curves.hpp"
#include "report/picture.hpp"

namespace odesmith {

// These are places in the palette. Adding `second_style` gives dashed lines and filled markers.
inline constexpr std::size_t green = 2, orange = 4, black = 6, second_style = 7;

/// A curve and its measurements, in one colour.
struct Series {
  std::string label;
  std::size_t colour = 0;
  std::vector<Point> curve, points;
  Curve::Band confidence, prediction;
  bool in_legend = true;
  bool faint = false;
  std::vector<Arrow> arrows;  // On a curve, only their heads are drawn.
  bool dotted = false;        // Each point of the curve is marked.
};

struct Panel {
  std::string label;
  bool logarithmic = false;
  std::vector<Series> series;
  std::optional<std::pair<double, double>> range;  // By default, all series have room.
  bool holds_bands = false;                        // The range takes in the confidence bands too.
};

/// Panels above each other, on one horizontal axis.
struct Figure {
  std::string title, note, x_label;
  double x_low = 0, x_high = 1;
  bool x_logarithmic = false;
  bool note_warns = true, compact = false;
  std::vector<Panel> panels;
  bool x_counts = false;  // Only whole numbers are marked.
};

Axis horizontal_axis(const Figure& figure);

/// Gives "name [unit]".
std::string axis_label(const Label& label);

Series series_of(Curve curve, std::size_t colour);

/// The figure has the title and the time axis of `curves`, and no panels.
Figure empty_figure(const Curves& curves);

/// Sorts the variables into panels, and chooses linear or logarithmic axes. Variables share a panel
/// if they have one unit and like sizes.
Figure lay_out(const Curves& curves);

/// The same on a horizontal axis that is already chosen.
void add_panels(std::vector<Curves::Variable> variables, Figure& figure);

// These are empty where there is nothing to explain.
std::string omission_note(const Curves& curves);
std::string level_note(const Figure& figure);

Picture picture_of(const Figure& figure);

std::string to_svg(const Figure& figure);

}  // namespace odesmith
