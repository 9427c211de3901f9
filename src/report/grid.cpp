#include "report/grid.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace odesmith {
namespace {

constexpr std::size_t fewest_apart = 4, most_apart = 120, most_variables_apart = 6;
constexpr double shown_decades = 6;  // Of curves without measurements.

bool has_points(const Curve& curve) { return !curve.measurements.empty(); }

// A response to doses, with one point for each experiment, reads better in one panel.
bool suits_panels(const Curves::Variable& variable) {
  std::size_t points = 0;
  for (const Curve& curve : variable.curves) points += curve.measurements.size();
  const auto measured =
      static_cast<std::size_t>(std::ranges::count_if(variable.curves, has_points));
  return measured >= fewest_apart && points >= 2 * measured;
}

std::pair<double, double> extremes_of(const Panel& panel, bool of_points, bool are_positive) {
  std::pair range{HUGE_VAL, -HUGE_VAL};
  for (const Series& series : panel.series) {
    for (const Point p : of_points ? series.points : series.curve) {
      if (std::isfinite(p.y) && (p.y > 0 || !are_positive))
        range = {std::min(range.first, p.y), std::max(range.second, p.y)};
    }
  }
  return range;
}

// All panels have the same axes, so that experiments can be compared.
PanelGrid grid_of(const Curves& curves, const Curves::Variable& variable) {
  PanelGrid grid{curves.title};
  Panel all;
  for (const Curve& curve :
       std::span(variable.curves).first(std::min(variable.curves.size(), most_apart))) {
    Panel panel{.label = axis_label(variable.label), .series = {series_of(curve, 0)}};
    if (!curve.typical.empty())
      panel.series.push_back(
          {.colour = black + second_style, .curve = curve.typical, .faint = true});
    all.series.insert(all.series.end(), panel.series.begin(), panel.series.end());
    grid.cells.push_back({curve.label, std::move(panel), curves.from, curves.to});
  }
  if (curves.logarithmic) make_logarithmic(all);
  if (!all.range) {
    const auto [low, high] = extremes_of(all, true, false);
    const auto [lowest, highest] = extremes_of(all, false, false);
    const double bottom = std::min(low, lowest);
    const double top = std::max(high, highest);
    const Axis axis(bottom > 0 && bottom < top / 4 ? 0 : bottom, top, false, true);
    all.range = {axis.low(), axis.high()};
  }
  for (std::size_t k = 0; k < grid.cells.size(); ++k) {
    grid.cells[k].panel.range = all.range;
    grid.cells[k].panel.logarithmic = all.logarithmic;
    if (k + grid.columns >= grid.cells.size()) grid.cells[k].x_label = axis_label(curves.time);
  }
  if (variable.curves.size() > most_apart)
    grid.note = fmt::format("The first {} of {} experiments. ", most_apart, variable.curves.size());
  if (!variable.curves[0].typical.empty()) grid.note += "Dashed: without random effects. ";
  return grid;
}

}  // namespace

void make_logarithmic(Panel& panel) {
  const auto [low, high] = extremes_of(panel, true, true);
  const auto [lowest, highest] = extremes_of(panel, false, true);
  const double top = std::max(high, highest);
  if (!(top > 0)) return;
  const double bottom = low <= high ? std::clamp(lowest, low / 10, low)
                                    : std::max(lowest, top * std::pow(10, -shown_decades));
  panel.logarithmic = true;
  panel.range = {bottom / 1.3, top * 1.3};
}

std::string to_svg(const PanelGrid& grid) {
  return to_svg(grid.title, std::array{picture_of(grid)});
}

std::optional<std::string> svg_by_experiment(const Curves& curves, std::string_view note,
                                             bool warns) {
  std::vector<const Curves::Variable*> measured;
  for (const Curves::Variable& variable : curves.variables) {
    if (std::ranges::any_of(variable.curves, has_points)) measured.push_back(&variable);
  }
  if (!curves.arrays.empty() || measured.size() > most_variables_apart ||
      std::ranges::none_of(measured, [](auto* one) { return suits_panels(*one); }))
    return std::nullopt;
  std::vector<Picture> pictures;
  for (const Curves::Variable* variable : measured) {
    PanelGrid grid = grid_of(curves, *variable);
    if (variable != measured.front()) grid.title.clear();
    if (variable == measured.back()) grid.note += note;
    grid.note_warns = warns && variable == measured.back();
    pictures.push_back(picture_of(grid));
  }
  return to_svg(curves.title, pictures);
}

}  // namespace odesmith
