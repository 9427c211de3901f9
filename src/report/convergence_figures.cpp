#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "odesmith/output.hpp"
#include "report/figure.hpp"

namespace odesmith {
namespace {

constexpr double max_overshoot = 3;           // This is a multiple of the true curve's extent.
constexpr std::size_t max_marked_steps = 65;  // More marks would merge into a line.

// Black is kept for the truth.
std::size_t method_colour(std::size_t k) { return k % black + k / black * second_style; }

// An unstable curve may leave the picture, or it would flatten the others.
std::optional<std::pair<double, double>> range_around_truth(const std::vector<Curve>& curves) {
  const auto [low, high] = std::ranges::minmax(curves[0].line, {}, &Point::y);
  const double room = max_overshoot * (high.y - low.y);
  for (const Curve& curve : curves) {
    for (const Point p : curve.line) {
      if (room > 0 && (p.y < low.y - room || p.y > high.y + room))
        return std::pair{low.y - room, high.y + room};
    }
  }
  return std::nullopt;
}

// The first of `curves` is the true one.
Figure solutions_figure(const Convergence& convergence, const std::vector<Curve>& curves) {
  Panel panel{.label = axis_label(convergence.curves.variables.at(0).label),
              .range = range_around_truth(curves)};
  for (std::size_t k = 0; k < curves.size(); ++k) {
    panel.series.push_back(series_of(curves[k], k == 0 ? black : method_colour(k - 1)));
    panel.series.back().dotted = k > 0 && curves[k].line.size() <= max_marked_steps;
  }
  Figure figure = empty_figure(convergence.curves);
  figure.panels.push_back(std::move(panel));
  return figure;
}

// The errors that a logarithmic axis can show, by rising step.
std::vector<Point> error_points(const Convergence& convergence) {
  std::vector<Point> points;
  for (const auto& row : convergence.rows) {
    if (row.error > 0 && std::isfinite(row.error)) points.push_back({row.step, row.error});
  }
  std::ranges::sort(points, {}, &Point::x);
  return points;
}

Figure errors_figure(const Convergence& convergence, std::string title,
                     std::vector<Series> series) {
  const auto [finest, widest] = std::ranges::minmax(convergence.rows, {}, &Convergence::Row::step);
  return {.title = std::move(title),
          .x_label = axis_label({"step", convergence.curves.time.unit}),
          .x_low = finest.step / 2,
          .x_high = widest.step * 2,
          .x_logarithmic = true,
          .panels = {{.label = "largest error", .logarithmic = true, .series = std::move(series)}}};
}

}  // namespace

std::string plot_svg(const Convergence& convergence) {
  if (convergence.rows.empty()) return {};
  Figure solutions = solutions_figure(convergence, convergence.curves.variables.at(0).curves);
  solutions.title += ", by " + convergence.method;
  const Series errors{.label = "error", .points = error_points(convergence)};
  if (errors.points.empty()) return to_svg(solutions);
  const Point finest = errors.points.front();
  const double widest = errors.points.back().x;
  const int order = convergence.method_order;
  const Series theory{.label = fmt::format("order {}", order),
                      .colour = black + second_style,
                      .curve = {finest, {widest, finest.y * std::pow(widest / finest.x, order)}}};
  const Figure orders = errors_figure(
      convergence,
      convergence.order ? fmt::format("Observed order {:.2f}", *convergence.order) : "Errors",
      {errors, theory});
  return to_svg(solutions.title, std::array{picture_of(solutions), picture_of(orders)});
}

std::string plot_svg(const MethodComparison& comparison) {
  if (comparison.methods.empty() || comparison.failure) return {};
  const Convergence& first = comparison.methods[0];
  std::vector<Curve> curves{first.curves.variables.at(0).curves.at(0)};
  std::vector<Series> errors;
  for (const Convergence& one : comparison.methods) {
    curves.push_back({one.method, one.curves.variables.at(0).curves.at(1).line});
    errors.push_back(
        {.label = one.method + (one.order ? fmt::format(", order {:.2f}", *one.order) : ""),
         .colour = method_colour(errors.size()),
         .curve = error_points(one),
         .dotted = true});
  }
  Figure solutions = solutions_figure(first, curves);
  solutions.title += fmt::format(", with the step {:.4g}", first.rows.at(0).step);
  if (std::ranges::all_of(errors, [](const Series& one) { return one.curve.empty(); }))
    return to_svg(solutions);
  return to_svg(solutions.title,
                std::array{picture_of(solutions),
                           picture_of(errors_figure(first, "Errors", std::move(errors)))});
}

}  // namespace odesmith
