#include "formats/data/timestamp.hpp"

#include <fmt/core.h>

#include <array>
#include <chrono>
#include <span>
#include <string>

#include "base/text.hpp"
#include "base/typography.hpp"

namespace odesmith {
namespace {

constexpr auto months =
    std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july",
                                     "august", "september", "october", "november", "december"});
constexpr auto weekdays = std::to_array<std::string_view>(
    {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"});

// A field of a date is a number of so many digits, or the name of a month.
struct Field {
  int value = 0;
  std::size_t digits = 0;
  bool is_name() const { return digits == 0 && value != 0; }
};

std::optional<Microseconds> midnight(Field year, Field month, Field day) {
  if ((year.digits != 2 && year.digits != 4) || month.digits > 2 || day.digits == 0 ||
      day.digits > 2)
    return std::nullopt;
  if (year.digits == 2) year.value += year.value < 69 ? 2000 : 1900;  // As in POSIX.
  const auto date = std::chrono::year(year.value) / month.value / day.value;
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count() * one_day;
}

class Reader {
 public:
  explicit Reader(std::string_view text) : rest_(text) {}

  std::optional<Timestamp> read() {
    if (rest_.find(" day") != std::string_view::npos) return read_duration();
    if (name_among(weekdays) != 0) skip(", ");
    const std::size_t first_mark = rest_.find_first_not_of("0123456789");
    const bool has_date = first_mark == std::string_view::npos || rest_[first_mark] != ':';
    if (has_date && !read_date()) return std::nullopt;
    if (has_date && !accept("t")) skip(", ");
    if (!rest_.empty() && (!read_clock() || !read_zone())) return std::nullopt;
    if (!rest_.empty() || (has_date && stamp_.clock > one_day)) return std::nullopt;
    return stamp_;
  }

 private:
  // As pandas and Python write one: "2 days 03:00:00", "-1 days +23:00:00" or "1 day, 3:00:00".
  std::optional<Timestamp> read_duration() {
    const int sign = accept("-") ? -1 : 1;
    const Field days = number();
    if (days.digits == 0 || !(accept(" days") || accept(" day"))) return std::nullopt;
    skip(",+");
    if ((!rest_.empty() && !read_clock()) || !rest_.empty()) return std::nullopt;
    return Timestamp{.clock = one_day * sign * days.value + stamp_.clock, .is_duration = true};
  }

  bool accept(std::string_view word) {
    if (lower_case(rest_.substr(0, word.size())) != word) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void skip(std::string_view marks) {
    while (!rest_.empty()) {
      const auto [code, bytes] = first_character(rest_);
      if (!is_blank(code) && marks.find(rest_[0]) == std::string_view::npos) return;
      rest_.remove_prefix(bytes);
    }
  }

  bool at_digit() const { return !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9'; }

  Field number() {
    Field field;
    for (; at_digit() && field.digits < 6; ++field.digits, rest_.remove_prefix(1))
      field.value = 10 * field.value + (rest_[0] - '0');
    return field;
  }

  // Returns the place of the name, from 1, or else 0. Three letters or more of a name will do.
  int name_among(std::span<const std::string_view> names) {
    if (at_digit()) return 0;
    const std::string word = lower_case(rest_.substr(0, rest_.find_first_of(" ,.-/0123456789")));
    for (std::size_t i = 0; i < names.size() && word.size() >= 3; ++i) {
      if (!names[i].starts_with(word)) continue;
      rest_.remove_prefix(word.size());
      return static_cast<int>(i) + 1;
    }
    return 0;
  }

  Field date_field() { return at_digit() ? number() : Field{name_among(months), 0}; }

  bool read_date() {
    const Field a = date_field();
    const char mark = rest_.empty() ? '\0' : rest_[0];
    skip("-/.");
    const Field b = date_field();
    const bool is_month = rest_.empty() && mark != '.';
    skip("-/.,");
    const Field c = is_month ? Field{1, 1} : date_field();
    if (a.digits == 4) {
      stamp_.day_first = stamp_.month_first = midnight(a, b, c);
    } else if (a.is_name()) {
      const bool month_and_year = is_month && b.digits == 4;
      stamp_.day_first = stamp_.month_first =
          month_and_year ? midnight(b, a, c) : midnight(c, a, b);
    } else if (b.is_name()) {
      stamp_.day_first = stamp_.month_first = midnight(c, b, a);
    } else if (mark == '/' || mark == '.' ||
               (mark == '-' && c.digits == 4)) {  // 24-03-01 may start with its year.
      stamp_.day_first = midnight(c, b, a);
      stamp_.month_first = midnight(c, a, b);
      stamp_.has_dots = mark == '.';
    }
    return stamp_.has_date();
  }

  std::optional<int> sixtieths() {
    const Field field = number();
    return field.digits == 2 && field.value < 60 ? std::optional(field.value) : std::nullopt;
  }

  bool read_clock() {
    const Field first = number();
    const auto second = first.digits > 0 && accept(":") ? sixtieths() : std::nullopt;
    const bool has_seconds = accept(":");
    const auto third = has_seconds ? sixtieths() : 0;
    if (!second || !third) return false;
    stamp_.clock = first.value * one_hour + (*second * 60 + *third) * one_second;
    stamp_.has_two_parts = !has_seconds && !stamp_.has_date();
    if (accept(".") || accept(",")) {
      if (!at_digit() || (!has_seconds && stamp_.has_date())) return false;
      stamp_.has_two_parts = false;
      if (!has_seconds) stamp_.clock /= 60;  // A stopwatch's minutes and seconds.
      for (Microseconds unit = one_second / 10; at_digit(); unit /= 10, rest_.remove_prefix(1))
        stamp_.clock += (rest_[0] - '0') * unit;
    }
    skip("");
    const bool afternoon = accept("pm") || accept("p.m.");
    if (!afternoon && !accept("am") && !accept("a.m.")) return true;
    stamp_.clock = stamp_.clock % (12 * one_hour) + (afternoon ? 12 * one_hour : 0);
    return first.value <= 12;
  }

  bool read_zone() {
    skip("");
    if (!stamp_.has_date()) return true;
    if (accept("z") || accept("utc") || accept("gmt")) stamp_.zone = 0;
    const bool east = accept("+");
    if (!east && !accept("-")) return true;
    const Field field = number();
    const int hours = field.digits == 4 ? field.value / 100 : field.value;
    const auto minutes = accept(":") ? sixtieths() : (field.digits == 4 ? field.value % 100 : 0);
    if (field.digits == 0 || hours > 14 || !minutes) return false;
    stamp_.zone = (east ? 1 : -1) * (hours * one_hour + *minutes * one_hour / 60);
    return true;
  }

  std::string_view rest_;
  Timestamp stamp_;
};

}  // namespace

std::optional<Timestamp> parse_timestamp(std::string_view text) { return Reader(text).read(); }

Timestamp to_timestamp(Time time) {
  if (time.kind == Time::Kind::clock || time.kind == Time::Kind::duration)
    return {.clock = time.value.count(), .is_duration = time.kind == Time::Kind::duration};
  const Microseconds day = std::chrono::floor<std::chrono::days>(time.value).count() * one_day;
  Timestamp stamp{.day_first = day, .month_first = day, .clock = time.value.count() - day};
  if (time.kind == Time::Kind::utc) stamp.zone = 0;
  return stamp;
}

std::string iso_text(Time time) {
  using namespace std::chrono;
  const Timestamp stamp = to_timestamp(time);
  const Microseconds size = std::abs(stamp.clock);
  std::string clock =
      fmt::format("{}{:02}:{:02}:{:02}", stamp.clock < 0 ? "-" : "", size / one_hour,
                  size / one_second / 60 % 60, size / one_second % 60);
  if (size % one_second != 0) clock += fmt::format(".{:06}", size % one_second);
  if (!stamp.has_date()) return clock;
  const year_month_day date{sys_days(floor<days>(time.value))};
  return fmt::format("{}-{:02}-{:02}{}{}", int{date.year()}, unsigned{date.month()},
                     unsigned{date.day()}, size == 0 && !stamp.zone ? "" : " " + clock,
                     stamp.zone ? "Z" : "");
}

}  // namespace odesmith
