#pragma once

#include <optional>
#include <string>
#include <vector>

namespace odesmith {

struct Tick {
  double value;
  std::string label;
  std::optional<int> exponent{};  // Ten to this power follows the label.
};

/// Maps values to a share of an axis's length, and picks round values to mark.
class Axis {
 public:
  /// With `round_out`, the ends move outwards to the nearest marks.
  Axis(double low, double high, bool logarithmic, bool round_out);

  /// Leaves only the marks at whole numbers.
  void keep_whole_ticks();
  /// Drops marks evenly until there are at most `count`.
  void thin_ticks(std::size_t count);

  /// The value at a share of the axis's length.
  double value(double share) const;
  /// The share runs from 0 to 1, and is not finite for a value that the axis cannot show.
  double share(double value) const;
  double low() const { return low_; }
  double high() const { return high_; }
  const std::vector<Tick>& ticks() const { return ticks_; }

 private:
  void mark_linear(bool round_out);
  void mark_decades(bool round_out);

  double low_, high_;  // A logarithmic axis keeps their logarithms.
  bool logarithmic_;
  std::vector<Tick> ticks_;
};

}  // namespace odesmith
