#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace odesmith {

/// A conversion from one unit to another.
struct Conversion {
  // One of the two is 1, so that 90 min become exactly 1.5 h, as they would by hand.
  double times = 1, over = 1;
  double offset = 0;  // Only scales of temperature have an offset.

  double operator()(double value) const { return value * times / over + offset; }
  bool operator==(const Conversion&) const = default;
};

/// The conversion, or nothing if the units measure different things or might do so.
std::optional<Conversion> find_conversion(std::string_view from, std::string_view to);

/// The conversion that multiplies by `ratio`, or nothing if that is beyond a double.
std::optional<Conversion> conversion_by(double ratio);

/// Whether some of `factors` multiply to `ratio`, within the share `slack`. The default lets 365
/// stand for the days of a year.
bool converts_by_hand(std::span<const double> factors, double ratio, double slack = 1e-3);

}  // namespace odesmith
