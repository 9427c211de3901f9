#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/curve_sorter.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "odesmith/output.hpp"
#include "report/array_pictures.hpp"
#include "report/grid.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_dotted_values = 50;

std::string percent(double share) { return rounded(100 * share, 6); }

// A variable is the middle quantile in a band. An array is that quantile and the outer two.
Curves quantile_curves(const Bands& bands) {
  const std::size_t middle = bands.levels.size() / 2;
  std::vector<std::size_t> levels{0, middle, bands.levels.size() - 1};
  levels.erase(std::unique(levels.begin(), levels.end()), levels.end());
  CurveSorter sorter(bands.variables, bands.picked);
  for (const std::size_t level : levels) {
    sorter.add(percent(bands.levels[level]) + " % quantile", bands.times,
               [&](std::size_t row, std::size_t k) {
                 return bands.value(row, sorter.needed()[k], level);
               });
  }
  const auto main = static_cast<std::size_t>(std::ranges::find(levels, middle) - levels.begin());
  for (auto& [label, curves] : sorter.variables()) {
    curves = {{.label = label.name,
               .line = curves[main].line,
               .confidence = {curves.front().line, curves.back().line}}};
  }
  const auto last = std::find_if(bands.times.rbegin(), bands.times.rend(),
                                 [](double t) { return std::isfinite(t); });
  Curves curves{bands.title, bands.time, bands.times.front(), *last};
  sorter.move_to(curves);
  return curves;
}

std::string with_note(const std::string& first, const std::string& second) {
  return first + (first.empty() || second.empty() ? "" : " ") + second;
}

Figure response_curves(const SweepCurves& sweep) {
  Figure figure = empty_figure(sweep.curves);
  figure.x_logarithmic = sweep.logarithmic;
  add_panels(sweep.curves.variables, figure);
  for (Panel& panel : figure.panels) {
    for (Series& series : panel.series) {
      if (sweep.kind == SweepCurves::Kind::scatter) std::swap(series.curve, series.points);
      series.dotted = series.curve.size() <= max_dotted_values;
    }
    if (sweep.curves.logarithmic) make_logarithmic(panel);
  }
  return figure;
}

std::string bands_svg(const Bands& bands, bool logarithmic) {
  if (bands.times.size() < 2)
    refuse(option("plot") + " needs at least two times, and a run that did not fail");
  Curves curves = quantile_curves(bands);
  curves.logarithmic = logarithmic;
  Figure figure = lay_out(curves);
  for (Panel& panel : figure.panels) {
    panel.holds_bands = true;
    if (logarithmic) panel.range.reset();  // It was fitted to the middle quantile alone.
  }
  figure.note = figure.panels.empty()
                    ? fmt::format("{} runs.", bands.runs)
                    : fmt::format("{} runs: the {} % quantile, in a band from {} to {} %.",
                                  bands.runs, percent(bands.levels[bands.levels.size() / 2]),
                                  percent(bands.levels.front()), percent(bands.levels.back()));
  figure.note = with_note(figure.note, level_note(figure));
  figure.note_warns = false;
  return svg_with_arrays(figure, curves);
}

}  // namespace

std::string plot_svg(const Bands& bands) { return bands_svg(bands, false); }

std::string plot_svg(const SweepCurves& sweep) {
  const Curves& curves = sweep.curves;
  if (sweep.kind == SweepCurves::Kind::bands && sweep.bands)
    return bands_svg(*sweep.bands, curves.logarithmic);
  if (curves.variables.empty() && curves.arrays.empty())
    refuse(option("plot") + ": there is no run to draw");
  Figure figure = sweep.kind == SweepCurves::Kind::runs ? lay_out(curves) : response_curves(sweep);
  figure.note = with_note(with_note(sweep.note, level_note(figure)), omission_note(curves));
  figure.note_warns = curves.doubtful || curves.omitted > 0;
  return svg_with_arrays(figure, curves);
}

}  // namespace odesmith
