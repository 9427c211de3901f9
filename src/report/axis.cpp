#include "report/axis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace odesmith {
namespace {

constexpr double max_intervals = 7;
constexpr double slack = 1e-6;  // This is a share of the distance between marks.
constexpr double flat = 1e-9;   // A range this narrow, beside its values, is drawn as a constant.
constexpr double largest = 1e300;  // This limit keeps a range finite.

double round_spacing(double range) {
  const double power = std::pow(10, std::floor(std::log10(range / max_intervals)));
  for (const double factor : {1, 2, 5}) {
    if (range / (factor * power) <= max_intervals) return factor * power;
  }
  return 10 * power;
}

int decade(double value) { return static_cast<int>(std::floor(std::log10(value) + slack)); }

std::string decimal(double value, int places) {
  const std::string digits = fmt::format("{:.{}f}", std::abs(value), std::max(places, 0));
  return value < 0 ? "−" + digits : digits;
}

}  // namespace

Axis::Axis(double low, double high, bool logarithmic, bool round_out)
    : low_(logarithmic ? std::log10(low) : std::max(low, -largest)),
      high_(logarithmic ? std::log10(high) : std::min(high, largest)),
      logarithmic_(logarithmic) {
  if (!(low_ <= high_)) low_ = high_ = 0;
  const double size = std::max(std::abs(low_), std::abs(high_));
  if (high_ - low_ <= flat * size + 1 / largest) {
    const double margin = size > 1 / largest ? size / 10 : 1;
    low_ -= margin;
    high_ += margin;
  }
  logarithmic ? mark_decades(round_out) : mark_linear(round_out);
}

double Axis::share(double value) const {
  return ((logarithmic_ ? std::log10(value) : value) - low_) / (high_ - low_);
}

double Axis::value(double share) const {
  const double place = std::lerp(low_, high_, share);
  return logarithmic_ ? std::pow(10, place) : place;
}

void Axis::keep_whole_ticks() {
  std::erase_if(ticks_, [](const Tick& tick) {
    return std::abs(tick.value - std::round(tick.value)) > slack;
  });
  for (Tick& tick : ticks_) tick = {tick.value, decimal(tick.value, 0)};
}

void Axis::thin_ticks(std::size_t count) {
  std::ranges::sort(ticks_, {}, &Tick::value);
  const std::size_t stride = (ticks_.size() + count - 1) / count;
  std::vector<Tick> kept;
  for (std::size_t k = 0; k < ticks_.size(); k += stride) kept.push_back(ticks_[k]);
  ticks_ = std::move(kept);
}

void Axis::mark_linear(bool round_out) {
  const double spacing = round_spacing(high_ - low_);
  if (round_out) {
    low_ = spacing * std::floor(low_ / spacing + 1e-3);
    high_ = spacing * std::ceil(high_ / spacing - 1e-3);
  }
  const int exponent = decade(std::max(std::abs(low_), std::abs(high_)));
  const bool scientific = exponent < -3 || (exponent > 4 && decade(spacing) > 3);
  const double first = std::ceil(low_ / spacing - slack);
  for (int k = 0; (first + k) * spacing <= high_ + slack * spacing; ++k) {
    const double value = (first + k) * spacing;
    if (value == 0) {
      ticks_.push_back({0, "0"});
    } else if (scientific) {
      ticks_.push_back({value,
                        decimal(value / std::pow(10, exponent), exponent - decade(spacing)) + "×10",
                        exponent});
    } else {
      ticks_.push_back({value, decimal(value, -decade(spacing))});
    }
  }
}

void Axis::mark_decades(bool round_out) {
  if (round_out) {
    low_ = std::floor(low_ + slack);
    high_ = std::ceil(high_ - slack);
  }
  const int spacing =
      static_cast<int>(std::max(1.0, std::ceil((high_ - low_) / (max_intervals + 2))));
  for (int k = static_cast<int>(std::ceil(low_ - slack)); k <= high_ + slack; ++k) {
    if (k % spacing == 0) ticks_.push_back({std::pow(10, k), "10", k});
  }
  if (round_out || high_ - low_ > 2) return;
  for (int k = static_cast<int>(std::floor(low_)); k <= high_; ++k) {
    for (const int digit : {2, 5}) {
      const double value = digit * std::pow(10, k);
      if (std::abs(share(value) - 0.5) <= 0.5 + slack)
        ticks_.push_back({value, fmt::format("{}×10", digit), k});
    }
  }
}

}  // namespace odesmith
