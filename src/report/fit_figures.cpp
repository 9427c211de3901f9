#include "report/fit_figures.hpp"

#include <fmt/core.h>

#include <cmath>

#include "odesmith/output.hpp"
#include "report/array_pictures.hpp"
#include "report/grid.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_fitted_variables = 24;
constexpr std::size_t max_prediction_bands = 3;  // More in one panel would hide each other.

Panel panel_of(std::string label, const std::vector<Curve>& curves) {
  Panel panel{.label = std::move(label)};
  for (const Curve& curve : curves) panel.series.push_back(series_of(curve, panel.series.size()));
  return panel;
}

}  // namespace

std::string plot_svg(FitCurves fitted) {
  constexpr std::string_view of_both =
      "95 % bands: the darker for the true curve, the lighter for new measurements.";
  if (auto svg = svg_by_experiment(fitted.curves,
                                   fitted.failure ? "No curves: " + *fitted.failure
                                                  : std::string(fitted.has_bands ? of_both : ""),
                                   fitted.failure.has_value()))
    return std::move(*svg);
  std::vector<Curves::Variable>& variables = fitted.curves.variables;
  bool has_predictions = false;
  for (Curves::Variable& variable : variables) {
    for (Curve& curve : variable.curves) {
      if (variable.curves.size() > max_prediction_bands) curve.prediction = {};
      has_predictions |= !curve.prediction.low.empty();
    }
  }
  std::string note;
  if (fitted.has_bands) {
    note = has_predictions ? of_both : "95 % bands for the true curves.";
  }
  if (variables.size() > max_fitted_variables) {
    note += fmt::format(" The first {} of {} variables.", max_fitted_variables, variables.size());
    variables.resize(max_fitted_variables);
  }
  Figure figure = lay_out(fitted.curves);
  figure.note = fitted.failure ? "No curves: " + *fitted.failure : note;
  figure.note_warns = fitted.failure.has_value();
  return svg_with_arrays(figure, fitted.curves);
}

Figure residuals_figure(const Curves& residuals) {
  Figure figure = empty_figure(residuals);
  figure.title = "Measurement less model";
  figure.compact = true;
  figure.panels.push_back(panel_of("standard deviations", residuals.variables[0].curves));
  figure.panels[0].series.push_back(
      {.colour = black, .curve = {{figure.x_low, 0}, {figure.x_high, 0}}, .in_legend = false});
  return figure;
}

Figure profile_figure(const FitDiagnostics::Profile& profile, double limit) {
  const double low = profile.samples.front().x;
  const double high = profile.samples.back().x;
  const Series rise{.label = "profile", .curve = profile.samples};
  const Series line{.label = "95 % limit", .colour = 1, .curve = {{low, limit}, {high, limit}}};
  return {.title = profile.parameter.name,
          .x_label = axis_label(profile.parameter),
          .x_low = low,
          .x_high = high,
          .x_logarithmic = low > 0 && high > 100 * low,
          .compact = true,
          .panels = {{.label = "rise of chi-square", .series = {rise, line}}}};
}

Figure starts_figure(const std::vector<double>& rises) {
  Series ends{.label = "start"};
  for (const double rise : rises) {
    if (std::isfinite(rise))
      ends.points.push_back({static_cast<double>(ends.points.size() + 1), 1 + rise});
  }
  const std::size_t failed = rises.size() - ends.points.size();
  return {.title = "Where each start ended",
          .note = failed == 0 ? "" : fmt::format("{} starts could not be solved.", failed),
          .x_label = "starts, the best first",
          .x_low = 0,
          .x_high = static_cast<double>(ends.points.size() + 1),
          .compact = true,
          .panels = {{.label = "1 + rise of chi-square", .logarithmic = true, .series = {ends}}}};
}

Figure response_figure(const FitDiagnostics::Response& response) {
  return {.title = response.output.name + " against " + response.input.name,
          .note = response.inputs > 2 ? "The other inputs are in the middle of their ranges." : "",
          .x_label = axis_label(response.input),
          .x_low = response.curves[0].line.front().x,
          .x_high = response.curves[0].line.back().x,
          .note_warns = false,
          .compact = true,
          .panels = {panel_of(axis_label(response.output), response.curves)}};
}

}  // namespace odesmith
