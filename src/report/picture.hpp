#pragma once

#include <span>
#include <string>
#include <string_view>

#include "report/axis.hpp"

namespace odesmith {

// All pictures have these margins, in pixels, so that their axes line up.
inline constexpr double plot_left = 92, plot_width = 560, plot_top = 44, plot_bottom = 56;
inline constexpr double line_height = 18, letter_width = 7;
inline constexpr std::size_t longest_label = 40;

/// SVG elements, and the room that they take.
struct Picture {
  double width = 0, height = 0;
  std::string body{};

  void add_title(std::string_view title);
  /// Adds a line at the bottom, unless `note` is empty.
  void add_note(std::string_view note, bool warns);
  /// `x` is the middle of the text, and `y` its base line.
  void add_label(double x, double y, std::string_view text);
  /// The text runs upwards.
  void add_upright_label(double x, double y, std::string_view text);

  enum class Anchor : std::uint8_t { start, middle, end };
  void add_tick(double x, double y, const Tick& tick, Anchor anchor);
};

/// One SVG file, with the pictures above each other.
std::string to_svg(std::string_view title, std::span<const Picture> pictures);

/// Makes `text` safe for XML and HTML.
std::string escaped(std::string_view text);

/// The `escaped` start of a label.
std::string shortened(std::string_view text);

}  // namespace odesmith
