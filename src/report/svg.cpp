#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <set>
#include <tuple>
#include <utility>

#include "base/text.hpp"
#include "report/axis.hpp"
#include "report/grid.hpp"
#include "report/thinning.hpp"

namespace odesmith {
namespace {

// These lengths are in pixels.
constexpr double panel_gap = 22, legend_gap = 16;
constexpr std::size_t max_legend_lines = 14;  // A panel grows to hold so many.
constexpr double max_decades = 30;
constexpr double small_width = 165, small_height = 130, small_gap = 62;
constexpr std::size_t small_ticks = 5;

// This is Okabe and Ito's palette for colour-blind readers. Further series repeat it with dashes.
constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                             "#e69f00", "#56b4e9", "#333333"};
constexpr std::array dashes{"none", "7 3", "2 3", "9 3 2 3"};

std::string stroke(const Series& series) {
  return fmt::format(
      R"(fill="none" stroke="{}" stroke-width="{}" stroke-linejoin="round" stroke-dasharray="{}"{})",
      colours[series.colour % colours.size()], series.faint ? 1.2 : 1.8,
      dashes[series.colour / colours.size() % dashes.size()],
      series.faint ? R"( opacity="0.5")" : "");
}

std::string marker(const Series& series, Point at, double radius) {
  const bool filled = series.colour / colours.size() % 2 == 1;
  const char* colour = colours[series.colour % colours.size()];
  return fmt::format(
      R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="{}" stroke="{}" stroke-width="{}"/>)"
      "\n",
      at.x, at.y, radius, filled ? colour : "white", colour, radius / 2.5);
}

bool is_steady(Point p) { return std::isinf(p.x) && p.x > 0; }

Axis vertical_axis(const Panel& panel, const Axis& x) {
  if (panel.range) return {panel.range->first, panel.range->second, panel.logarithmic, false};
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  for (const Series& series : panel.series) {
    std::vector lists{&series.curve, &series.points};
    if (panel.holds_bands)
      lists.insert(lists.end(), {&series.confidence.low, &series.confidence.high});
    for (const auto* list : lists) {
      for (const Point p : *list) {
        const bool shown = (std::abs(x.share(p.x) - 0.5) <= 0.5001 || is_steady(p)) &&
                           std::isfinite(p.y) && (p.y > 0 || !panel.logarithmic);
        if (shown) std::tie(low, high) = std::pair{std::min(low, p.y), std::max(high, p.y)};
      }
    }
  }
  // A level would be lost on the panel's frame.
  const double margin = panel.logarithmic ? 0 : (high - low) / 100;
  for (const Series& series : panel.series) {
    if (series.curve.empty() || !is_steady(series.curve.back())) continue;
    low = std::min(low, series.curve.back().y - margin);
    high = std::max(high, series.curve.back().y + margin);
  }
  // Bands get room too, but may not dwarf the curves.
  const double room = panel.logarithmic ? 0 : (high - low) / 4;
  const std::pair limits{low - room, high + room};
  for (const Series& series : panel.series) {
    for (const Point p : series.prediction.low) low = std::min(low, std::max(p.y, limits.first));
    for (const Point p : series.prediction.high)
      high = std::max(high, std::min(p.y, limits.second));
  }
  if (panel.logarithmic) low = std::max(low, high * std::pow(10, -max_decades));
  if (!panel.logarithmic && low > 0 && low < high / 4) low = 0;
  return {low, high, panel.logarithmic, true};
}

std::size_t legend_lines(const Panel& panel) {
  return static_cast<std::size_t>(std::ranges::count(panel.series, true, &Series::in_legend));
}

class PanelDrawing {
 public:
  PanelDrawing(Picture& picture, const Panel& panel, const Axis& x, double upper, double height)
      : picture_(picture),
        svg_(picture.body),
        panel_(panel),
        x_(x),
        y_(vertical_axis(panel, x)),
        upper_(upper),
        height_(height) {}

  // A small panel has no legend and few ticks. Only the first of its row is named.
  void draw_small(double left, double width) {
    is_small_ = true;
    left_ = left;
    width_ = width;
    y_.thin_ticks(small_ticks);
    draw(true);
  }

  void draw(bool with_x_labels) {
    draw_axes(with_x_labels);
    for (const Series& series : panel_.series) {
      draw_band(series, series.prediction, 0.1);
      draw_band(series, series.confidence, 0.22);
    }
    for (const Series& series : panel_.series) draw_arrows(series);
    for (const Series& series : panel_.series) draw_level(series);
    for (const Series& series : panel_.series) draw_curve(series);
    for (const Series& series : panel_.series) draw_dots(series);
    for (const Series& series : panel_.series) draw_points(series);
    if (!is_small_) draw_legend();
  }

 private:
  Point pixel(Point p) const {
    return {left_ + width_ * x_.share(p.x), upper_ + height_ * (1 - y_.share(p.y))};
  }

  bool is_inside(Point p) const {
    return std::abs(p.x - left_ - width_ / 2) <= width_ / 2 + 1 &&
           std::abs(p.y - upper_ - height_ / 2) <= height_ / 2 + 1;
  }

  // Clips the line from `a` to `b`, after Liang and Barsky, ACM Trans. Graph. 3 (1984) 1-22.
  std::optional<std::pair<Point, Point>> visible_part(Point a, Point b) const {
    if (!std::isfinite(a.x + a.y + b.x + b.y)) return std::nullopt;
    double first = 0;
    double last = 1;
    for (const auto [from, to] : {Point{(a.x - left_) / width_, (b.x - left_) / width_},
                                  Point{(a.y - upper_) / height_, (b.y - upper_) / height_}}) {
      const double enters = -from / (to - from);
      const double leaves = (1 - from) / (to - from);
      first = std::max(first, std::min(enters, leaves));
      last = std::min(last, std::max(enters, leaves));
    }
    if (!(first < last)) return std::nullopt;
    const auto at = [&](double s) {
      return Point{std::lerp(a.x, b.x, s),
                   std::clamp(std::lerp(a.y, b.y, s), upper_, upper_ + height_)};
    };
    return std::pair{at(first), at(last)};
  }

  void draw_axes(bool with_x_labels) {
    const double lower = upper_ + height_;
    std::string grid;
    for (const Tick& tick : x_.ticks()) {
      const double x = left_ + width_ * x_.share(tick.value);
      grid += fmt::format("M{:.1f} {}v{}", x, upper_, height_);
      if (with_x_labels) picture_.add_tick(x, lower + 19, tick, Picture::Anchor::middle);
    }
    for (const Tick& tick : y_.ticks()) {
      const double y = lower - height_ * y_.share(tick.value);
      grid += fmt::format("M{} {:.1f}h{}", left_, y, width_);
      picture_.add_tick(left_ - 8, y + 4, tick, Picture::Anchor::end);
    }
    svg_ += fmt::format(R"(<path d="{}" stroke="#e4e4e4" fill="none"/>)"
                        "\n",
                        grid);
    svg_ += fmt::format(R"(<rect x="{}" y="{}" width="{}" height="{}" fill="none" stroke="#555"/>)"
                        "\n",
                        left_, upper_, width_, height_);
    if (left_ <= plot_left) picture_.add_upright_label(20, upper_ + height_ / 2, panel_.label);
  }

  // A band that leaves the panel runs along its edge.
  void draw_band(const Series& series, const Curve::Band& band, double opacity) {
    if (band.low.empty()) return;
    std::vector<Point> outline = band.low;
    outline.insert(outline.end(), band.high.rbegin(), band.high.rend());
    std::string path;
    for (const Point p : outline) {
      const Point at = pixel(p);
      if (!is_inside({at.x, upper_})) continue;
      const double y =
          std::isfinite(at.y) ? std::clamp(at.y, upper_, upper_ + height_) : upper_ + height_;
      path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', at.x, y);
    }
    svg_ += fmt::format("<path d=\"{}\" fill=\"{}\" opacity=\"{}\"/>\n", path,
                        colours[series.colour % colours.size()], opacity);
  }

  void draw_curve(const Series& series) {
    std::string path;
    std::vector<Point> piece;
    const auto end_piece = [&] {
      char command = 'M';
      for (const Point p : thinned(piece))
        path += fmt::format("{}{:.2f} {:.2f}", std::exchange(command, 'L'), p.x, p.y);
      piece.clear();
    };
    Point last{std::nan(""), 0};
    for (const Point p : series.curve) {
      const Point at = pixel(p);
      if (!is_inside(at) || !is_inside(last)) {
        const auto part = visible_part(last, at);
        if (part && !is_inside(last)) piece.push_back(part->first);
        if (part && !is_inside(at)) piece.push_back(part->second);
      }
      is_inside(at) ? piece.push_back(at) : end_piece();
      last = at;
    }
    end_piece();
    svg_ += fmt::format("<path d=\"{}\" {}/>\n", path, stroke(series));
  }

  void draw_level(const Series& series) {
    if (series.curve.empty() || !is_steady(series.curve.back())) return;
    const double y = pixel(series.curve.back()).y;
    if (!is_inside({left_, y})) return;
    const Series dashed{.colour = series.colour % colours.size() + second_style, .faint = true};
    svg_ += fmt::format("<path class=\"level\" d=\"M{} {:.2f}h{}\" {}/>\n", left_, y, width_,
                        stroke(dashed));
  }

  // A point between two gaps is marked too, since no line shows it.
  void draw_dots(const Series& series) {
    const std::vector<Point>& curve = series.curve;
    const auto is_gap = [&](std::size_t k) {
      return k >= curve.size() || !std::isfinite(curve[k].x + curve[k].y);
    };
    std::set<std::pair<int, int>> covered;
    for (std::size_t k = 0; k < curve.size(); ++k) {
      if (!series.dotted && !(is_gap(k - 1) && is_gap(k + 1))) continue;
      const Point at = pixel(curve[k]);
      if (is_inside(at) && covered.emplace(static_cast<int>(at.x), static_cast<int>(at.y)).second)
        svg_ += marker({.colour = series.colour % colours.size() + second_style}, at, 2.2);
    }
  }

  void draw_arrows(const Series& series) {
    const double shaft = series.curve.empty() ? 16 : 0;
    const double barb = series.curve.empty() ? 4.5 : 8;
    std::string path;
    for (const auto& [at, along] : series.arrows) {
      const Point middle = pixel(at);
      const double angle = std::atan2(-height_ * along.y / (y_.high() - y_.low()),
                                      width_ * along.x / (x_.high() - x_.low()));
      if (!is_inside(middle) || std::isnan(angle) || (along.x == 0 && along.y == 0)) continue;
      for (const auto& [turn, length] : {Point{0, shaft}, Point{0.45, barb}, Point{-0.45, barb}}) {
        path += fmt::format("M{:.1f} {:.1f}l{:.1f} {:.1f}", middle.x + shaft / 2 * std::cos(angle),
                            middle.y + shaft / 2 * std::sin(angle),
                            -length * std::cos(angle + turn), -length * std::sin(angle + turn));
      }
    }
    if (!path.empty())
      svg_ += fmt::format("<path class=\"arrows\" d=\"{}\" {}/>\n", path, stroke(series));
  }

  void draw_points(const Series& series) {
    const double radius = series.points.size() > 150 ? 1.5 : is_small_ ? 2.5 : 3.5;
    std::set<std::pair<int, int>> covered;
    for (const Point p : series.points) {
      const Point at = pixel(p);
      if (is_inside(at) && covered.emplace(static_cast<int>(at.x), static_cast<int>(at.y)).second)
        svg_ += marker(series, at, radius);
    }
  }

  void draw_legend() {
    const double x = left_ + width_ + legend_gap;
    const auto room = static_cast<std::size_t>(height_ / line_height);
    double y = upper_ + 9;
    const auto label = [&](const std::string& text) {
      svg_ += fmt::format(R"(<text x="{}" y="{}">{}</text>)"
                          "\n",
                          x + 32, y + 4, text);
      y += line_height;
    };
    const bool has_room_for_two = 2 * panel_.series.size() <= room;
    const std::size_t listed = legend_lines(panel_);
    std::size_t k = 0;
    for (const Series& series : panel_.series) {
      if (!series.in_legend) continue;
      ++k;
      if (k == room && k < listed) return label(fmt::format("and {} more", listed - k + 1));
      const bool two = has_room_for_two && !series.curve.empty();
      if (!series.curve.empty())
        svg_ += fmt::format("<path d=\"M{} {}h26\" {}/>\n", x, y, stroke(series));
      if (two) label(shortened(series.label));
      if (!series.points.empty()) svg_ += marker(series, {x + 13, y}, 3.5);
      if (!two) label(shortened(series.label));
      if (two && !series.points.empty()) label(shortened(series.label) + ", measured");
    }
  }

  Picture& picture_;
  std::string& svg_;
  const Panel& panel_;
  const Axis& x_;
  Axis y_;
  double upper_, height_, left_ = plot_left, width_ = plot_width;
  bool is_small_ = false;
};

}  // namespace

Picture picture_of(const Figure& figure) {
  std::size_t letters = 8;
  std::size_t lines = 0;
  for (const Panel& panel : figure.panels) {
    lines = std::max(lines, std::min(legend_lines(panel), max_legend_lines));
    for (const Series& series : panel.series) {
      letters = std::max(letters, std::min(character_count(series.label), longest_label) +
                                      (series.points.empty() ? 0 : 10));
    }
  }
  const auto panels = static_cast<double>(figure.panels.size());
  const double panel_height = std::max(
      {170.0, figure.compact ? 0 : 400 - 70 * panels, line_height * static_cast<double>(lines)});
  const double lower = plot_top + panels * (panel_height + panel_gap) - panel_gap;
  Picture picture{
      plot_left + plot_width + legend_gap + 44 + letter_width * static_cast<double>(letters),
      lower + plot_bottom};
  picture.add_title(figure.title);
  const Axis x = horizontal_axis(figure);
  double upper = plot_top;
  for (const Panel& panel : figure.panels) {
    PanelDrawing(picture, panel, x, upper, panel_height).draw(&panel == &figure.panels.back());
    upper += panel_height + panel_gap;
  }
  picture.add_label(plot_left + plot_width / 2, lower + 42, figure.x_label);
  picture.add_note(figure.note, figure.note_warns);
  return picture;
}

Picture picture_of(const PanelGrid& grid) {
  const auto columns = static_cast<double>(std::min(grid.columns, grid.cells.size()));
  Picture picture{plot_left +
                      std::max(columns * (small_width + small_gap) - small_gap, plot_width) +
                      legend_gap,
                  plot_top};
  picture.add_title(grid.title);
  for (std::size_t first = 0; first < grid.cells.size(); first += grid.columns) {
    const auto row =
        std::span(grid.cells).subspan(first, std::min(grid.columns, grid.cells.size() - first));
    const double upper = picture.height + (row[0].title.empty() ? 0 : line_height);
    double left = plot_left;
    bool has_labels = false;
    for (const PanelGrid::Cell& cell : row) {
      if (!cell.panel.series.empty()) {
        Axis x(cell.x_low, cell.x_high, false, false);
        x.thin_ticks(small_ticks - 1);
        PanelDrawing(picture, cell.panel, x, upper, small_height).draw_small(left, small_width);
        if (!cell.title.empty()) picture.add_label(left + small_width / 2, upper - 6, cell.title);
        if (!cell.x_label.empty())
          picture.add_label(left + small_width / 2, upper + small_height + 38, cell.x_label);
      }
      has_labels |= !cell.x_label.empty();
      left += small_width + small_gap;
    }
    picture.height = upper + small_height + (has_labels ? 50 : 32);
  }
  picture.add_note(grid.note, grid.note_warns);
  return picture;
}

std::string to_svg(const Figure& figure) {
  return to_svg(figure.title, std::array{picture_of(figure)});
}

}  // namespace odesmith
