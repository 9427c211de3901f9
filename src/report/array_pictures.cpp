#include "report/array_pictures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.hpp"
#include "report/heat_maps.hpp"

namespace odesmith {
namespace {

constexpr std::size_t usual_snapshots = 6, max_drawn_runs = 12, max_dotted_cells = 30;
constexpr std::size_t lone_map_height = 250, small_map_height = 130;
constexpr double flattest_sheet = 3;  // A sheet keeps its proportions up to this ratio.

// The cells of an array at one time.
struct Snapshot {
  std::string label;
  std::span<const double> cells;
  bool is_steady = false;
};

// The first and the last row, and then always the row that differs most from all those chosen. So
// a brief peak gets a profile, and an oscillation does not get the same one again and again.
std::vector<std::size_t> distinct_rows(const ArrayHistory::Run& run, std::size_t cells) {
  const std::size_t rows = run.times.size();
  std::vector<double> distances(rows, std::numeric_limits<double>::infinity());
  std::vector<std::size_t> chosen;
  for (std::size_t next = 0; chosen.size() < usual_snapshots && distances[next] > 0;) {
    chosen.push_back(next);
    for (std::size_t row = 0; row < rows; ++row) {
      double distance = 0;
      for (std::size_t k = 0; k < cells; ++k) {
        const double gap = run.values[row * cells + k] - run.values[next * cells + k];
        if (std::isfinite(gap)) distance += gap * gap;
      }
      distances[row] = std::min(distances[row], distance);
    }
    next = chosen.size() == 1 && distances.back() > 0
               ? rows - 1
               : static_cast<std::size_t>(std::ranges::max_element(distances) - distances.begin());
  }
  std::ranges::sort(chosen);
  return chosen;
}

class ArrayDrawing {
 public:
  ArrayDrawing(const ArrayHistory& array, const Curves& curves, const Figure& frame)
      : array_(array),
        curves_(curves),
        frame_(frame),
        runs_(array.runs.data(), std::min(array.runs.size(), max_drawn_runs)),
        title_(frame.title + (frame.title.empty() ? "" : ": ") + array.label.name) {
    runs_.size() == 1 ? take_snapshots(runs_[0]) : take_last_rows();
  }

  void add_to(std::vector<Picture>& pictures) const {
    if (snapshots_.empty()) return;
    pictures.push_back(array_.indices.size() == 1 ? profiles() : sheets());
    if (array_.indices.size() == 1 && frame_.x_low < frame_.x_high) pictures.push_back(histories());
    if (runs_.size() < array_.runs.size()) {
      pictures.back().add_note(
          fmt::format("The first {} of {} runs.", runs_.size(), array_.runs.size()), true);
    }
  }

 private:
  // It has digits enough to tell the times of one run apart.
  std::string moment(double t) const {
    if (std::isinf(t)) return "steady state";
    const double lead = std::log10(std::abs(t) / (frame_.x_high - frame_.x_low));
    const int digits = lead > 0 && lead < 12 ? 4 + static_cast<int>(std::ceil(lead)) : 4;
    const Label& time = curves_.time;
    return fmt::format("{} = {}{}", time.name, rounded(t, digits),
                       time.unit.empty() ? "" : " " + time.unit);
  }

  std::span<const double> row_of(const ArrayHistory::Run& run, std::size_t row) const {
    return std::span(run.values).subspan(row * array_.cells(), array_.cells());
  }

  void take_snapshots(const ArrayHistory::Run& run) {
    if (run.times.empty()) return;
    std::vector<std::size_t> rows;
    for (const double t : curves_.snapshots) {
      const auto after = std::ranges::upper_bound(run.times, t) - run.times.begin();
      if (after > 0) rows.push_back(static_cast<std::size_t>(after - 1));
    }
    rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
    if (rows.empty()) rows = distinct_rows(run, array_.cells());
    for (const std::size_t row : rows)
      snapshots_.push_back({moment(run.times[row]), row_of(run, row), std::isinf(run.times[row])});
  }

  // Several runs are compared where they end.
  void take_last_rows() {
    double end = -std::numeric_limits<double>::infinity();
    for (const ArrayHistory::Run& run : runs_) {
      if (!run.times.empty()) end = std::max(end, run.times.back());
    }
    for (const ArrayHistory::Run& run : runs_) {
      if (run.times.empty()) continue;
      const double t = run.times.back();
      snapshots_.push_back(
          {run.label + (t == end ? "" : ", " + moment(t)), row_of(run, run.times.size() - 1)});
    }
    title_ += ", " + moment(end);
  }

  // Each cell is one unit wide, with its index in the middle.
  Axis index_axis(std::size_t which) const {
    const auto& [first, count] = array_.indices[which];
    const double low = static_cast<double>(first) - 0.5;
    Axis axis(low, low + static_cast<double>(count), false, false);
    axis.keep_whole_ticks();
    return axis;
  }

  Picture profiles() const {
    const auto first = static_cast<double>(array_.indices[0].first);
    Panel panel{.label = axis_label(array_.label)};
    for (const auto& [label, cells, is_steady] : snapshots_) {
      Series series{.label = label,
                    .colour = is_steady ? black + second_style : panel.series.size(),
                    .dotted = cells.size() <= max_dotted_cells};
      for (std::size_t k = 0; k < cells.size(); ++k)
        series.curve.push_back({first + static_cast<double>(k), cells[k]});
      panel.series.push_back(std::move(series));
    }
    return picture_of(Figure{.title = title_,
                             .x_label = "index",
                             .x_low = first,
                             .x_high = first + static_cast<double>(array_.cells() - 1),
                             .panels = {std::move(panel)},
                             .x_counts = true});
  }

  Picture histories() const {
    HeatMaps maps{
        "",           frame_.x_label, "index", axis_label(array_.label), horizontal_axis(frame_),
        index_axis(0)};
    const bool is_alone = runs_.size() == 1;
    for (const ArrayHistory::Run& run : runs_) {
      maps.maps.push_back({is_alone ? "" : run.label,
                           history_raster(run, array_.cells(), maps.x, heat_map_width(runs_.size()),
                                          is_alone ? lone_map_height : small_map_height)});
    }
    return picture_of(std::move(maps));
  }

  Picture sheets() const {
    HeatMaps maps{title_,        "first index", "second index", axis_label(array_.label),
                  index_axis(0), index_axis(1)};
    const std::size_t second = array_.indices[1].count;
    const double ratio = static_cast<double>(second) / static_cast<double>(array_.indices[0].count);
    const std::size_t width = heat_map_width(std::max<std::size_t>(snapshots_.size(), 2));
    const auto height = static_cast<std::size_t>(
        static_cast<double>(width) * std::clamp(ratio, 1 / flattest_sheet, flattest_sheet));
    for (const Snapshot& snapshot : snapshots_)
      maps.maps.push_back({snapshot.label, sheet_raster(snapshot.cells, second, width, height)});
    return picture_of(std::move(maps));
  }

  const ArrayHistory& array_;
  const Curves& curves_;
  const Figure& frame_;
  std::span<const ArrayHistory::Run> runs_;
  std::string title_;
  std::vector<Snapshot> snapshots_;
};

}  // namespace

std::string svg_with_arrays(const Figure& figure, const Curves& curves) {
  std::vector<Picture> pictures;
  if (!figure.panels.empty()) pictures.push_back(picture_of(figure));
  for (const ArrayHistory& array : curves.arrays)
    ArrayDrawing(array, curves, figure).add_to(pictures);
  if (pictures.empty()) pictures.push_back({plot_left + plot_width, plot_top});
  if (figure.panels.empty()) pictures[0].add_note(figure.note, figure.note_warns);
  return to_svg(figure.title, pictures);
}

}  // namespace odesmith
