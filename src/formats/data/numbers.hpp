#pragma once

#include <optional>
#include <string_view>

namespace odesmith {

/// How one table writes its numbers.
struct NumberStyle {
  char decimal_mark = '.';
  bool grouped = false;  // The other of point and comma stands between thousands.

  std::optional<double> read(std::string_view text) const;
};

/// Whether `text` is a number in some style.
bool reads_as_number(std::string_view text);

/// The "67" of "67 %".
std::optional<std::string_view> percentage_in(std::string_view text);

/// The value of "true" or "false", in any letter case.
std::optional<bool> read_truth(std::string_view text);

/// Dashes stand for no unit, and rule off the header of a table in Markdown.
bool is_dashes(std::string_view text);

/// Whether `text` is empty, or a word that programs write for a missing value.
bool is_missing(std::string_view text);

}  // namespace odesmith
