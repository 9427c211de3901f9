#include "report/raster.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace odesmith {
namespace {

// The extremes of the values in one pixel. A value that is not finite is never hidden.
struct Extremes {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
  bool is_undefined = false;

  void add(double value) {
    is_undefined |= !std::isfinite(value);
    low = std::min(low, value);
    high = std::max(high, value);
  }
  bool is_shown() const { return !is_undefined && low <= high; }
};

// The cells that a pixel shows, as a half-open range. Each cell is in at least one.
std::pair<std::size_t, std::size_t> cells_under(std::size_t pixel, std::size_t pixels,
                                                std::size_t cells) {
  if (cells >= pixels) return {pixel * cells / pixels, (pixel + 1) * cells / pixels};
  const std::size_t cell = (2 * pixel + 1) * cells / (2 * pixels);
  return {cell, cell + 1};
}

// Each pixel takes the extreme that lies further from its surroundings.
Raster outstanding(const std::vector<Extremes>& pixels, std::size_t width) {
  Raster raster{width, pixels.size() / width};
  for (std::size_t k = 0; k < pixels.size(); ++k) {
    const std::size_t x = k % width;
    const std::size_t y = k / width;
    double lead = 0;  // How far the middle of this pixel lies above those of its neighbours.
    for (std::size_t j = y - std::min<std::size_t>(y, 1); j < std::min(y + 2, raster.height); ++j) {
      for (std::size_t i = x - std::min<std::size_t>(x, 1); i < std::min(x + 2, width); ++i) {
        const Extremes& other = pixels[j * width + i];
        if (other.is_shown()) lead += (pixels[k].low - other.low) + (pixels[k].high - other.high);
      }
    }
    raster.values.push_back(!pixels[k].is_shown() ? std::nan("")
                                                  : (lead >= 0 ? pixels[k].high : pixels[k].low));
  }
  return raster;
}

}  // namespace

Raster history_raster(const ArrayHistory::Run& run, std::size_t cells, const Axis& x,
                      std::size_t width, std::size_t height) {
  const auto rows = static_cast<std::size_t>(
      std::ranges::find_if_not(run.times, [](double t) { return std::isfinite(t); }) -
      run.times.begin());
  const std::span times(run.times.data(), rows);
  const auto time_at = [&](double pixel) { return x.value(pixel / static_cast<double>(width)); };
  const auto first_row_from = [&](double t) {
    return static_cast<std::size_t>(std::ranges::lower_bound(times, t) - times.begin());
  };
  std::vector<Extremes> pixels(width * height);
  for (std::size_t i = 0; i < width; ++i) {
    const auto place = static_cast<double>(i);
    const std::size_t first = first_row_from(time_at(i == 0 ? -0.5 : place));
    const std::size_t last = first_row_from(time_at(place + (i + 1 == width ? 1.5 : 1)));
    // A pixel with no row of its own lies between two, unless it is outside the run.
    if (first == last && (first == 0 || first == rows)) continue;
    const double share = first < last ? 0
                                      : (time_at(place + 0.5) - times[first - 1]) /
                                            (times[first] - times[first - 1]);
    for (std::size_t j = 0; j < height; ++j) {
      Extremes& pixel = pixels[(height - 1 - j) * width + i];
      const auto [begin, end] = cells_under(j, height, cells);
      for (std::size_t cell = begin; cell < end; ++cell) {
        const auto value = [&](std::size_t row) { return run.values[row * cells + cell]; };
        if (first == last) pixel.add(value(first - 1) * (1 - share) + value(first) * share);
        for (std::size_t row = first; row < last; ++row) pixel.add(value(row));
      }
    }
  }
  return outstanding(pixels, width);
}

Raster sheet_raster(std::span<const double> cells, std::size_t second_count, std::size_t width,
                    std::size_t height) {
  std::vector<Extremes> pixels(width * height);
  for (std::size_t k = 0; k < pixels.size() && !cells.empty(); ++k) {
    const auto [left, right] = cells_under(k % width, width, cells.size() / second_count);
    const auto [bottom, top] = cells_under(height - 1 - k / width, height, second_count);
    for (std::size_t i = left; i < right; ++i) {
      for (std::size_t j = bottom; j < top; ++j) pixels[k].add(cells[i * second_count + j]);
    }
  }
  return outstanding(pixels, width);
}

}  // namespace odesmith
