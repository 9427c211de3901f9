#include "report/inference_figures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace odesmith {
namespace {

constexpr std::size_t most_judged = 6, most_traces = 24, most_paired = 5;
constexpr std::size_t trace_points = 250, pair_points = 1000;

std::pair<double, double> span_of(std::span<const Point> points, double Point::* part) {
  std::pair range{HUGE_VAL, -HUGE_VAL};
  for (const Point p : points)
    range = {std::min(range.first, p.*part), std::max(range.second, p.*part)};
  if (range.first > range.second) return {0, 1};
  const double margin = range.first < range.second ? (range.second - range.first) / 25 : 1;
  return {range.first - margin, range.second + margin};
}

PanelGrid::Cell scatter_cell(std::string title, std::string x_label, std::vector<Point> points) {
  std::erase_if(points, [](Point p) { return !std::isfinite(p.x + p.y); });
  const auto [low, high] = span_of(points, &Point::x);
  Panel panel{.series = {{.points = points}}, .range = span_of(points, &Point::y)};
  return {std::move(title), std::move(panel), low, high, std::move(x_label)};
}

// With the line on which the points should lie.
PanelGrid::Cell judged_cell(std::string title, std::string x_label, std::vector<Point> points,
                            double slope) {
  PanelGrid::Cell cell = scatter_cell(std::move(title), std::move(x_label), std::move(points));
  auto& [low, high] = *cell.panel.range;
  if (slope == 0) {
    low = -(high = std::max({-low, high, 2.0}));
  } else {
    low = cell.x_low = std::min(low, cell.x_low);
    high = cell.x_high = std::max(high, cell.x_high);
  }
  cell.panel.series.push_back(
      {.colour = black,
       .curve = {{cell.x_low, slope * cell.x_low}, {cell.x_high, slope * cell.x_high}},
       .faint = true});
  return cell;
}

std::size_t place_in(const Fit::Posterior& posterior, const Estimate& estimate) {
  return static_cast<std::size_t>(std::ranges::find(posterior.names, estimate.name) -
                                  posterior.names.begin());
}

}  // namespace

PanelGrid goodness_grid(std::span<const FitRow> rows, const Label& time) {
  const auto has = [&](double FitRow::* part) {
    return std::ranges::any_of(rows, [&](const FitRow& row) { return !std::isnan(row.*part); });
  };
  const bool has_typical = has(&FitRow::typical);
  const bool is_conditional = has(&FitRow::conditional);
  const auto residual = is_conditional ? &FitRow::conditional : &FitRow::weighted;
  PanelGrid grid{"Observed against predicted, and weighted residuals",
                 is_conditional ? "CWRES are conditional weighted residuals." : "",
                 has_typical ? 4U : 3U};
  std::vector<std::string> names;
  for (const FitRow& row : rows) {
    if (names.size() < most_judged && std::ranges::count(names, row.variable) == 0)
      names.push_back(row.variable);
  }
  for (const std::string& name : names) {
    const auto add = [&](std::string title, std::string x_label, double FitRow::* x,
                         double FitRow::* y) {
      std::vector<Point> points;
      for (const FitRow& row : rows) {
        if (row.variable == name && row.censored == 0) points.push_back({row.*x, row.*y});
      }
      grid.cells.push_back(judged_cell(std::move(title), std::move(x_label), std::move(points),
                                       y == &FitRow::observed ? 1 : 0));
      grid.cells.back().panel.label = name;
    };
    const std::string kind = is_conditional ? "CWRES" : "weighted residual";
    if (has_typical) add("observed", "typical prediction", &FitRow::typical, &FitRow::observed);
    add("observed", has_typical ? "subject's prediction" : "predicted", &FitRow::predicted,
        &FitRow::observed);
    add(kind, axis_label(time), &FitRow::time, residual);
    add(kind, is_conditional ? "typical prediction" : "predicted",
        is_conditional ? &FitRow::typical : &FitRow::predicted, residual);
  }
  return grid;
}

Figure check_figure(const PredictiveCheck& check, const Label& time, bool logarithmic) {
  Panel panel{.label = axis_label(check.variable), .holds_bands = true};
  panel.series.push_back({.label = "measured", .colour = black, .points = check.measurements});
  for (std::size_t k = check.quantiles.size(); k-- > 0;)
    panel.series.push_back(series_of(check.quantiles[k], k == check.quantiles.size() / 2 ? 1 : 0));
  if (logarithmic) make_logarithmic(panel);
  const auto [low, high] = span_of(check.measurements, &Point::x);
  return {.title = "Visual predictive check of " + check.variable.name,
          .note = "Lines: quantiles of the data. Bands: where 95 % of simulated studies have them.",
          .x_label = axis_label(time),
          .x_low = low,
          .x_high = high,
          .note_warns = false,
          .panels = {std::move(panel)}};
}

PanelGrid trace_grid(const Fit& fit) {
  const Fit::Posterior& posterior = *fit.posterior;
  PanelGrid grid{"Traces", "A colour for each chain. They should overlap, and show no trend."};
  const std::size_t count = std::min(fit.parameters.size(), most_traces);
  for (std::size_t j = 0; j < count; ++j) {
    const std::size_t place = place_in(posterior, fit.parameters[j]);
    Panel panel;
    std::vector<Point> all;
    for (std::size_t chain = 0; chain < std::min(posterior.chains, second_style); ++chain) {
      Series& series = panel.series.emplace_back(Series{.colour = chain, .faint = true});
      for (std::size_t k = 0; k < posterior.samples;
           k += 1 + posterior.samples / (trace_points + 1))
        series.curve.push_back(
            {static_cast<double>(k),
             posterior.draws[(chain * posterior.samples + k) * posterior.names.size() + place]});
      all.insert(all.end(), series.curve.begin(), series.curve.end());
    }
    panel.range = span_of(all, &Point::y);
    grid.cells.push_back({fit.parameters[j].name, std::move(panel), 0,
                          static_cast<double>(posterior.samples),
                          j + grid.columns >= count ? "draw" : ""});
  }
  return grid;
}

PanelGrid pair_grid(const Fit& fit) {
  const Fit::Posterior& posterior = *fit.posterior;
  const std::size_t count = std::min(fit.parameters.size(), most_paired);
  const std::size_t draws = posterior.diverged.size();
  PanelGrid grid{"Pairs",
                 posterior.divergences > 0 ? "Filled points: transitions that diverged. " : "",
                 std::max<std::size_t>(count, 2) - 1};
  if (count < fit.parameters.size())
    grid.note += fmt::format("The first {} of {} parameters.", count, fit.parameters.size());
  for (std::size_t i = 1; i < count; ++i) {
    for (std::size_t j = 0; j + 1 < count; ++j) {
      const std::size_t x = place_in(posterior, fit.parameters[j]);
      const std::size_t y = place_in(posterior, fit.parameters[i]);
      std::vector<Point> points, diverged;
      for (std::size_t k = 0; k < draws; ++k) {
        const double* draw = &posterior.draws[k * posterior.names.size()];
        if (posterior.diverged[k] != 0) diverged.push_back({draw[x], draw[y]});
        if (posterior.diverged[k] != 0 || k % (1 + draws / (pair_points + 1)) == 0)
          points.push_back({draw[x], draw[y]});
      }
      PanelGrid::Cell& cell = grid.cells.emplace_back(
          scatter_cell("", i + 1 == count ? fit.parameters[j].name : "", std::move(points)));
      cell.panel.label = fit.parameters[i].name;
      cell.panel.series.push_back({.colour = 1 + second_style, .points = std::move(diverged)});
      if (j >= i) cell.panel.series.clear();
    }
  }
  return grid;
}

}  // namespace odesmith
