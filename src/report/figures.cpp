#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/option_names.hpp"
#include "odesmith/output.hpp"
#include "report/array_pictures.hpp"
#include "report/grid.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_heads = 6;
constexpr double head_spacing = 0.35;  // This is a share of the picture.

// The text is empty where the curves are to be trusted throughout.
std::string trouble_note(const std::optional<Failure>& failure, bool doubtful) {
  if (failure) return fmt::format("The solve failed at {:.6g}.", failure->time);
  return doubtful ? "These curves did not pass the self-check." : "";
}

// Arrowheads show which way a curve runs.
void add_heads(const PhasePlane& plane, Series& series) {
  const auto distance = [&](Point a, Point b) {
    return std::hypot((a.x - b.x) / (plane.high.x - plane.low.x),
                      (a.y - b.y) / (plane.high.y - plane.low.y));
  };
  const std::vector<Point>& curve = series.curve;
  for (std::size_t k = 1; k < curve.size() && series.arrows.size() < max_heads; ++k) {
    const Point at = curve[k];
    const auto is_near = [&](const Arrow& head) { return distance(head.at, at) < head_spacing; };
    if (at.x >= plane.low.x && at.x <= plane.high.x && at.y >= plane.low.y &&
        at.y <= plane.high.y && distance(curve[0], at) > head_spacing / 3 &&
        std::ranges::none_of(series.arrows, is_near))
      series.arrows.push_back({at, {at.x - curve[k - 1].x, at.y - curve[k - 1].y}});
  }
}

}  // namespace

std::string omission_note(const Curves& curves) {
  if (curves.omitted == 0) return "";
  const std::size_t drawn = curves.variables.size() + curves.arrays.size();
  return fmt::format("The first {} of {} variables; {} chooses others.", drawn,
                     drawn + curves.omitted, option("columns"));
}

std::string level_note(const Figure& figure) {
  for (const Panel& panel : figure.panels) {
    for (const Series& series : panel.series) {
      if (!series.curve.empty() && std::isinf(series.curve.back().x))
        return "Thin dashed levels: the steady state.";
    }
  }
  return "";
}

std::string plot_svg(const Curves& curves, const Curves& reference, std::string_view note) {
  std::string warning = trouble_note(curves.failure, curves.doubtful);
  if (reference.variables.empty() && note.empty()) {
    if (auto svg = svg_by_experiment(curves, warning, !warning.empty())) return std::move(*svg);
  }
  if (warning.empty()) warning = omission_note(curves);
  Figure figure = lay_out(curves);
  figure.note_warns = !warning.empty();
  figure.note = figure.note_warns ? warning : note;
  if (figure.note.empty()) figure.note = level_note(figure);
  for (Panel& panel : figure.panels) {
    const std::size_t count = panel.series.size();
    for (std::size_t k = 0; k < count; ++k) {
      for (const Curves::Variable& variable : reference.variables) {
        if (variable.label.name != panel.series[k].label || variable.curves.empty()) continue;
        panel.series.push_back({.colour = panel.series[k].colour + second_style,
                                .curve = variable.curves[0].line,
                                .in_legend = false,
                                .faint = true});
      }
    }
  }
  return svg_with_arrays(figure, curves);
}

std::string plot_svg(const PhasePlane& plane) {
  constexpr std::array<std::size_t, 4> solution_colours{0, 1, 3, 5};
  Panel panel{.label = axis_label(plane.y), .range = std::pair{plane.low.y, plane.high.y}};
  if (!plane.field.empty())
    panel.series.push_back(
        {.colour = black, .in_legend = false, .faint = true, .arrows = plane.field});
  if (!plane.x_nullcline.empty())
    panel.series.push_back({plane.x.name + "' = 0", orange, plane.x_nullcline});
  if (!plane.y_nullcline.empty())
    panel.series.push_back({plane.y.name + "' = 0", green, plane.y_nullcline});
  Series starts{.label = "start", .colour = black + second_style};
  for (std::size_t k = 0; k < plane.solutions.size(); ++k) {
    if (plane.solutions[k].line.empty()) continue;
    panel.series.push_back(
        series_of(plane.solutions[k], solution_colours[k % solution_colours.size()]));
    if (!plane.x_is_time) add_heads(plane, panel.series.back());
    starts.points.push_back(plane.solutions[k].line.front());
  }
  panel.series.push_back(std::move(starts));
  Figure figure{.title = plane.title,
                .note = trouble_note(plane.failure, plane.doubtful),
                .x_label = axis_label(plane.x),
                .x_low = plane.low.x,
                .x_high = plane.high.x,
                .panels = {std::move(panel)}};
  if (figure.note.empty() && !plane.why_no_field.empty()) {
    figure.note = "There are no arrows, since " + plane.why_no_field + ".";
    figure.note_warns = false;
  }
  return to_svg(figure);
}

std::string plot_svg(const Diagnosis& diagnosis) {
  if (diagnosis.solution.variables.empty() && diagnosis.solution.arrays.empty()) return {};
  Figure figure = lay_out(diagnosis.solution);
  const auto add_panel = [&](const char* axis, const char* label, const std::vector<Point>& curve) {
    if (std::ranges::none_of(curve, [](Point p) { return p.y > 0; })) return;
    figure.panels.push_back(
        {.label = axis, .logarithmic = true, .series = {{.label = label, .curve = curve}}});
  };
  add_panel("stiffness", "fastest rate of decay", diagnosis.decay_rates);
  add_panel("conditioning", "growth of a change", diagnosis.growth);
  return svg_with_arrays(figure, diagnosis.solution);
}

}  // namespace odesmith
