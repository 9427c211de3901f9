#include "report/heat_maps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.hpp"
#include "report/png.hpp"

namespace odesmith {
namespace {

// These lengths are in pixels.
constexpr double map_gap = 28, caption_height = 24, bar_gap = 16, bar_width = 14, bar_room = 96;
constexpr double min_bar_height = 120, x_tick_room = 50, y_tick_room = 24;

// Nine evenly spaced colours of viridis (van der Walt and Smith, 2015). Its lightness rises evenly,
// in grey and for colour-blind readers too.
constexpr auto viridis = std::to_array<Rgb>({{68, 1, 84},
                                             {71, 45, 123},
                                             {59, 82, 139},
                                             {44, 114, 142},
                                             {33, 145, 140},
                                             {40, 174, 128},
                                             {94, 201, 98},
                                             {173, 220, 48},
                                             {253, 231, 37}});
constexpr Rgb no_value_colour{200, 200, 200};
constexpr std::uint8_t shades = 128;

std::size_t maps_in_a_row(std::size_t count) {
  return count == 4 ? 2 : std::min<std::size_t>(count, 3);
}

std::vector<Rgb> heat_palette() {
  std::vector<Rgb> palette(shades + 1, no_value_colour);
  for (std::size_t k = 0; k < shades; ++k) {
    const double place = (static_cast<double>(k) + 0.5) / shades * (viridis.size() - 1);
    const auto below = static_cast<std::size_t>(place);
    for (std::size_t c = 0; c < 3; ++c) {
      palette[k][c] = static_cast<std::uint8_t>(std::lround(
          std::lerp(viridis[below][c], viridis[below + 1][c], place - std::floor(place))));
    }
  }
  return palette;
}

Axis colour_scale(const std::vector<HeatMaps::Map>& maps) {
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  for (const HeatMaps::Map& map : maps) {
    for (const double value : map.raster.values) {
      low = std::fmin(low, value);
      high = std::fmax(high, value);
    }
  }
  return {low, high, false, false};
}

void add_image(Picture& picture, Point corner, const Raster& raster, const Axis& scale) {
  std::vector<std::uint8_t> pixels;
  pixels.reserve(raster.values.size());
  for (const double value : raster.values) {
    pixels.push_back(std::isnan(value) ? shades
                                       : static_cast<std::uint8_t>(std::clamp(
                                             scale.share(value) * shades, 0.0, shades - 1.0)));
  }
  picture.body += fmt::format(
      R"(<image {0} image-rendering="optimizeSpeed" xmlns:xlink="http://www.w3.org/1999/xlink" xlink:href="{1}"/>)"
      "\n"
      R"(<rect {0} fill="none" stroke="#555"/>)"
      "\n",
      fmt::format(R"(x="{}" y="{}" width="{}" height="{}")", corner.x, corner.y, raster.width,
                  raster.height),
      png_address(pixels, raster.width, heat_palette()));
}

void add_tick_line(Picture& picture, Point from, const char* stroke) {
  picture.body +=
      fmt::format("<path d=\"M{:.1f} {:.1f}{}\" stroke=\"#555\"/>\n", from.x, from.y, stroke);
}

void add_colour_bar(Picture& picture, Point corner, double height, Axis scale,
                    const std::string& label) {
  Raster bar{static_cast<std::size_t>(bar_width), static_cast<std::size_t>(height)};
  for (std::size_t row = 0; row < bar.height; ++row)
    bar.values.insert(bar.values.end(), bar.width,
                      scale.value(1 - (static_cast<double>(row) + 0.5) / height));
  add_image(picture, corner, bar, scale);
  scale.thin_ticks(static_cast<std::size_t>(height / y_tick_room) + 1);
  std::size_t letters = 0;
  for (const Tick& tick : scale.ticks()) {
    const Point at{corner.x + bar_width, corner.y + height * (1 - scale.share(tick.value))};
    add_tick_line(picture, at, "h4");
    picture.add_tick(at.x + 7, at.y + 4, tick, Picture::Anchor::start);
    letters = std::max(letters, character_count(tick.label) + (tick.exponent ? 3 : 0));
  }
  const double x = corner.x + bar_width + 26 + letter_width * static_cast<double>(letters);
  picture.add_upright_label(x, corner.y + height / 2, label);
  picture.width = std::max(picture.width, x + 12);
}

}  // namespace

std::size_t heat_map_width(std::size_t count) {
  const auto across = static_cast<double>(maps_in_a_row(count));
  return static_cast<std::size_t>((plot_width - map_gap * (across - 1)) / across);
}

Picture picture_of(HeatMaps maps) {
  const std::size_t count = maps.maps.size();
  const std::size_t across = maps_in_a_row(count);
  const auto width = static_cast<double>(maps.maps[0].raster.width);
  const auto height = static_cast<double>(maps.maps[0].raster.height);
  const double caption = maps.maps[0].caption.empty() ? 0 : caption_height;
  const double top = (maps.title.empty() ? 10 : plot_top) + caption;
  const Axis scale = colour_scale(maps.maps);
  maps.x.thin_ticks(static_cast<std::size_t>(width / x_tick_room) + 1);
  maps.y.thin_ticks(static_cast<std::size_t>(height / y_tick_room) + 1);

  Picture picture{plot_left + plot_width + bar_room};
  picture.add_title(maps.title);
  double lower = 0;
  bool has_gaps = false;
  for (std::size_t k = 0; k < count; ++k) {
    const auto& [text, raster] = maps.maps[k];
    const std::size_t row = k / across;
    const Point corner{plot_left + (width + map_gap) * static_cast<double>(k % across),
                       top + (height + caption + 8) * static_cast<double>(row)};
    lower = corner.y + height;
    has_gaps |= std::ranges::any_of(raster.values, [](double value) { return std::isnan(value); });
    add_image(picture, corner, raster, scale);
    if (!text.empty()) picture.add_label(corner.x + width / 2, corner.y - 6, text);
    for (const Tick& tick : maps.x.ticks()) {
      const double x = corner.x + width * maps.x.share(tick.value);
      add_tick_line(picture, {x, lower}, "v4");
      if (k + across >= count) picture.add_tick(x, lower + 19, tick, Picture::Anchor::middle);
    }
    for (const Tick& tick : maps.y.ticks()) {
      const double y = lower - height * maps.y.share(tick.value);
      add_tick_line(picture, {corner.x, y}, "h-4");
      if (k % across == 0) picture.add_tick(corner.x - 8, y + 4, tick, Picture::Anchor::end);
    }
  }
  const double bar_height = std::max(min_bar_height, lower - top);
  const double right = plot_left + (width + map_gap) * static_cast<double>(across) - map_gap;
  add_colour_bar(picture, {right + bar_gap, top}, bar_height, scale, maps.value_label);
  picture.add_label((plot_left + right) / 2, lower + 42, maps.x_label);
  picture.add_upright_label(20, (top + lower) / 2, maps.y_label);
  picture.height = top + bar_height + plot_bottom;
  if (has_gaps) picture.add_note("Grey: there is no value.", false);
  return picture;
}

}  // namespace odesmith
