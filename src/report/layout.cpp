#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "expr/interval.hpp"
#include "report/axis.hpp"
#include "report/grid.hpp"

namespace odesmith {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();
constexpr std::size_t max_in_panel = 7;
constexpr double min_visible_share = 0.08;  // Each variable spans this much of its panel.

// An axis is logarithmic where a linear one would squeeze much of the picture into this share of
// it.
constexpr double squeezed = 0.01;
constexpr double squeezed_length = 0.3;  // This share of a curve is "much".
constexpr double min_log_range = 1e3;

void widen(Interval& range, double value) {
  if (std::isfinite(value)) range = {std::min(range.low, value), std::max(range.high, value)};
}

Interval range_of(std::span<const Curve> all) {
  Interval range{unbounded, -unbounded};
  for (const Curve& curve : all) {
    for (const Point p : curve.line) widen(range, p.y);
    for (const Point p : curve.measurements) widen(range, p.y);
  }
  return range;
}

// The x by which a curve has made `share` of its way up and down.
double x_after_share(const std::vector<Point>& curve, double share) {
  std::vector<double> way{0};
  for (std::size_t i = 1; i < curve.size() && curve[i].x < unbounded; ++i) {
    const double change = std::abs(curve[i].y - curve[i - 1].y);
    way.push_back(way.back() + (std::isfinite(change) ? change : 0));
  }
  if (way.back() == 0) return unbounded;
  return curve[static_cast<std::size_t>(std::ranges::lower_bound(way, share * way.back()) -
                                        way.begin())]
      .x;
}

// The largest change of any cell from row to row, summed up. It moves when the array does.
std::vector<Point> way_of(const ArrayHistory& array) {
  const auto& [label, times, values] = array.runs[0];
  const std::size_t cells = array.cells();
  std::vector<Point> way;
  for (std::size_t row = 0; row < times.size(); ++row) {
    double change = 0;
    for (std::size_t k = row * cells; row > 0 && k < (row + 1) * cells; ++k)
      change = std::fmax(change, std::abs(values[k] - values[k - cells]));
    way.push_back({times[row], row == 0 ? 0 : way.back().y + change});
  }
  return way;
}

void choose_time_axis(const Curves& curves, Figure& figure) {
  if (figure.x_low != 0) return;
  std::vector<std::vector<Point>> lines;
  for (const Curves::Variable& variable : curves.variables) {
    if (!variable.curves.empty()) lines.push_back(variable.curves[0].line);
  }
  for (const ArrayHistory& array : curves.arrays) lines.push_back(way_of(array));
  std::size_t early = 0;
  std::size_t moving = 0;
  double first = unbounded;
  for (const std::vector<Point>& curve : lines) {
    if (curve.empty()) return;
    const double mostly_done = x_after_share(curve, 0.9);
    moving += mostly_done < unbounded ? 1 : 0;
    early += mostly_done < squeezed * figure.x_high ? 1 : 0;
    if (const double begun = x_after_share(curve, 0.02); begun > 0) first = std::min(first, begun);
  }
  if (2 * early <= moving || first * min_log_range > figure.x_high) return;
  figure.x_logarithmic = true;
  figure.x_low = std::pow(10, std::floor(std::log10(first)));
}

// Whether the curve stays positive and spends long at levels that a linear axis shows as zero.
bool wants_log_axis(const Curve& given, const Axis& x, bool is_alone) {
  const auto& curve = given.line;
  const Interval range = range_of({&given, 1});
  if (!(range.low > 0) || range.high < min_log_range * range.low) return false;
  double low_length = 0;
  bool recovers = false;
  for (std::size_t i = 1; i < curve.size() && curve[i].x < unbounded; ++i) {
    if (curve[i].y >= squeezed * range.high || !(x.share(curve[i - 1].x) >= 0)) continue;
    low_length += x.share(curve[i].x) - x.share(curve[i - 1].x);
    recovers |= curve[i].y > curve[i - 1].y && curve[i].y > 1e-9 * range.high;
  }
  // An unmeasured variable that merely dies away beside others is clearer on a linear axis.
  return low_length > squeezed_length && (recovers || is_alone || !given.measurements.empty());
}

struct Group {
  std::string unit, names;
  Interval range;
  double narrowest;
};

}  // namespace

std::string axis_label(const Label& label) {
  return label.unit.empty() ? label.name : label.name + " [" + label.unit + "]";
}

Series series_of(Curve curve, std::size_t colour) {
  return {std::move(curve.label),      colour,
          std::move(curve.line),       std::move(curve.measurements),
          std::move(curve.confidence), std::move(curve.prediction)};
}

Figure empty_figure(const Curves& curves) {
  return {.title = curves.title,
          .x_label = axis_label(curves.time),
          .x_low = curves.from,
          .x_high = curves.to};
}

Axis horizontal_axis(const Figure& figure) {
  Axis axis(figure.x_low, figure.x_high, figure.x_logarithmic, false);
  if (figure.x_counts) axis.keep_whole_ticks();
  return axis;
}

Figure lay_out(const Curves& curves) {
  Figure figure = empty_figure(curves);
  choose_time_axis(curves, figure);
  add_panels(curves.variables, figure);
  if (curves.logarithmic) std::ranges::for_each(figure.panels, make_logarithmic);
  return figure;
}

void add_panels(std::vector<Curves::Variable> variables, Figure& figure) {
  const std::size_t count = variables.size();
  const Axis x = horizontal_axis(figure);
  std::vector<Group> groups;
  for (std::size_t k = 0; k < count; ++k) {
    Curves::Variable& variable = variables[k];
    const bool grouped = variable.curves.size() > 1;
    const bool logarithmic = std::ranges::all_of(
        variable.curves, [&](const Curve& one) { return wants_log_axis(one, x, count == 1); });
    const Interval range = range_of(variable.curves);
    const double width = range.width() > 0 ? range.width() : range.magnitude();
    const auto joined = [&](Group group) {
      widen(group.range, range.low);
      widen(group.range, range.high);
      return Group{group.unit, group.names + ", " + variable.label.name, group.range,
                   std::min(group.narrowest, width)};
    };
    std::size_t p = 0;
    for (; p < groups.size(); ++p) {
      const Group both = joined(groups[p]);
      const Panel& panel = figure.panels[p];
      if (!grouped && both.unit == variable.label.unit && panel.logarithmic == logarithmic &&
          panel.series.size() < max_in_panel &&
          (logarithmic || both.narrowest >= min_visible_share * both.range.width())) {
        groups[p] = both;
        break;
      }
    }
    if (p == groups.size()) {
      groups.push_back({variable.label.unit, variable.label.name, range, width});
      figure.panels.push_back({.logarithmic = logarithmic});
    }
    Panel& panel = figure.panels[p];
    panel.label = axis_label({groups[p].names, variable.label.unit});
    for (Curve& curve : variable.curves) {
      const std::size_t colour = grouped || count > max_in_panel ? panel.series.size() : k;
      panel.series.push_back(series_of(std::move(curve), colour));
    }
  }
}

}  // namespace odesmith
