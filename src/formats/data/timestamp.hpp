#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "odesmith/frame.hpp"

namespace odesmith {

using Microseconds = std::int64_t;
inline constexpr Microseconds one_second = 1'000'000;
inline constexpr Microseconds one_hour = 3600 * one_second;
inline constexpr Microseconds one_day = 24 * one_hour;

/// A date, a time of day, or both.
struct Timestamp {
  /// Midnight of the date, since 1970. The two differ for a date such as 01/02/2024; 13/02/2024
  /// has only the first, and a time of day neither.
  std::optional<Microseconds> day_first, month_first;
  Microseconds clock = 0;  // Without a date it may pass 24 hours.
  std::optional<Microseconds> zone;
  bool has_two_parts = false;  // "08:30" is read as hours and minutes.
  bool has_dots = false;       // Its date mostly starts with the day.
  bool is_duration = false;    // The cell's type says that the clock started at 0:00.

  bool has_date() const { return day_first || month_first; }
};

/// The date or time in `text`; nothing if it is none, or names a day that never was.
std::optional<Timestamp> parse_timestamp(std::string_view text);

Timestamp to_timestamp(Time time);

/// `time` in the notation of ISO 8601, with a space between the date and the clock.
std::string iso_text(Time time);

}  // namespace odesmith
