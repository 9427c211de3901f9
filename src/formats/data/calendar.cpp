#include "formats/data/calendar.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "formats/data/summer_time.hpp"

namespace odesmith {
namespace {

using Role = Column::Role;
using Moments = std::vector<std::optional<Microseconds>>;

enum class Kind : std::uint8_t { clock, local, zoned };
constexpr std::array kind_names{"a time with no date", "a date with no time zone",
                                "a date with a time zone"};

enum class Order : std::uint8_t { day_first, month_first, doubtful };

Interval range_of(const Moments& moments) {
  Interval range{HUGE_VAL, -HUGE_VAL};
  for (const auto& moment : moments) {
    if (moment)
      range = {std::min(range.low, static_cast<double>(*moment)),
               std::max(range.high, static_cast<double>(*moment))};
  }
  return range;
}

// Dotted dates mostly start with the day. But where that reading spreads them over more time than
// the other, what it takes for months may be days. A clock that runs on through midnight proves it.
Order order_of_dotted(const Moments& by_day, const Moments& by_month,
                      std::optional<Order> elsewhere) {
  if (range_of(by_day).width() <= range_of(by_month).width())
    return elsewhere.value_or(Order::day_first);
  std::optional<std::size_t> last;
  bool is_unbroken = true, months_rise = true, days_rise = true;
  for (std::size_t r = 0; r < by_day.size(); ++r) {
    if (!by_day[r]) continue;
    const std::size_t before = std::exchange(last, r).value_or(r);
    is_unbroken &= std::abs(by_month[r].value_or(0) - by_month[before].value_or(0)) <= one_day / 4;
    months_rise &= by_month[r] >= by_month[before];
    days_rise &= by_day[r] >= by_day[before];
  }
  if (is_unbroken) return Order::month_first;
  return days_rise && !months_rise ? Order::day_first : elsewhere.value_or(Order::doubtful);
}

// The timestamps of all sheets, each as microseconds on one scale.
class MomentReader {
 public:
  explicit MomentReader(std::size_t sheets) : is_alone_(sheets == 1) {}

  bool assumes_hours() const { return assumes_hours_; }
  bool has_durations() const { return has_durations_; }
  bool is_local() const { return kind_ == Kind::local; }
  bool has_dates() const { return kind_ != Kind::clock; }

  Moments read(const Sheet& sheet) {
    const Column& time = *sheet.find(Role::time);
    const Column& date = sheet.dates() ? *sheet.dates() : time;
    const std::string format = lower_case(date.written_unit);
    Moments by_day(sheet.table().rows());
    Moments by_month(sheet.table().rows());
    bool day_fits = !format.starts_with('m');
    bool month_fits = !format.starts_with('d');
    std::optional<Cell> doubtful;
    bool days_differ = false;
    std::optional<Timestamp> first;
    for (const std::size_t r : sheet.rows()) {
      if (sheet.is_blank(r, time)) continue;
      const Timestamp stamp = timestamp(sheet, r);
      if (!first) first = stamp;
      days_differ |= stamp.day_first != first->day_first;
      const Microseconds clock = stamp.clock - stamp.zone.value_or(0);
      by_day[r] = stamp.day_first.value_or(0) + clock;
      by_month[r] = stamp.month_first.value_or(0) + clock;
      if (stamp.day_first == stamp.month_first) continue;
      day_fits &= stamp.day_first.has_value();
      month_fits &= stamp.month_first.has_value();
      if (!day_fits && !month_fits) {
        refuse(sheet.cell(r, date),
               "this date has its day and month in another order than the column",
               "write dates like 2024-03-01");
      }
      if (!doubtful) doubtful = sheet.cell(r, date);
    }
    if (doubtful && first && first->has_dots) {
      if (day_fits && month_fits) {
        const Order order = order_of_dotted(by_day, by_month, last_dotted_);
        day_fits = order != Order::month_first;
        month_fits = order != Order::day_first;
      }
      if (day_fits != month_fits)
        note_dotted(day_fits ? Order::day_first : Order::month_first, *doubtful);
    }
    // Within one day the order changes no time.
    if (doubtful && day_fits && month_fits && (days_differ || !is_alone_)) {
      refuse(*doubtful, "this date may start with its day or with its month",
             fmt::format("write dates like 2024-03-01, or head the column {} or {}",
                         quote(date.heading + " [dd/mm/yyyy]"),
                         quote(date.heading + " [mm/dd/yyyy]")));
    }
    return std::move(day_fits ? by_day : by_month);
  }

 private:
  void note_dotted(Order order, Cell cell) {
    if (std::exchange(last_dotted_, order).value_or(order) == order) return;
    refuse(cell, "this date has its day and month in another order than an earlier table",
           "write dates like 2024-03-01");
  }

  static Timestamp parsed(const Sheet& sheet, std::size_t row, const Column& column) {
    if (const auto stamp = sheet.cell(row, column).timestamp()) return *stamp;
    refuse(sheet.cell(row, column),
           fmt::format("{} in column {} is not a date or a clock time",
                       quote(sheet.text(row, column)), quote(column.heading)),
           fmt::format("write it like the others; {}", fix_for_remark(sheet.table())));
  }

  Timestamp timestamp(const Sheet& sheet, std::size_t row) {
    const Column& time = *sheet.find(Role::time);
    Timestamp stamp = parsed(sheet, row, time);
    if (const auto& dates = sheet.dates(); dates && !stamp.has_date()) {
      const Timestamp date = parsed(sheet, row, *dates);
      stamp.day_first = date.day_first;
      stamp.month_first = date.month_first;
      stamp.has_dots = date.has_dots;
    }
    if (stamp.has_two_parts && lower_case(time.written_unit) == "mm:ss") {
      stamp.clock /= 60;
    } else {
      assumes_hours_ |= stamp.has_two_parts && time.written_unit.empty();
    }
    const Kind kind = !stamp.has_date() ? Kind::clock : (stamp.zone ? Kind::zoned : Kind::local);
    if (kind_ && kind != *kind_) {
      refuse(sheet.cell(row, time),
             fmt::format("this is {}, but an earlier one is {}", kind_names[static_cast<int>(kind)],
                         kind_names[static_cast<int>(*kind_)]),
             "write all of them in one way");
    }
    kind_ = kind;
    has_durations_ |= stamp.is_duration;
    return stamp;
  }

  bool is_alone_;
  bool assumes_hours_ = false;
  bool has_durations_ = false;
  std::optional<Kind> kind_;
  std::optional<Order> last_dotted_;
};

std::string label_of(const Sheet& sheet, std::size_t row) {
  const Column* group = sheet.find(Role::group);
  return group == nullptr ? "" : sheet.label(row);
}

// A clock that goes back by over half a day has passed midnight. By less, the row may as well be
// out of order; and with several tables, nothing tells on which day each begins.
void pass_midnights(const Sheet& sheet, Moments& moments, bool is_alone, Remarks& remarks) {
  std::unordered_map<std::string, Microseconds> latest;
  bool passed = false;
  for (std::size_t r = 0; r < moments.size(); ++r) {
    auto& moment = moments[r];
    if (!moment) continue;
    Microseconds& last = latest.try_emplace(label_of(sheet, r), *moment).first->second;
    *moment += last / one_day * one_day;
    if (*moment < last) {
      const Cell cell = sheet.cell(r, *sheet.find(Role::time));
      if (last - *moment <= one_day / 2 || !is_alone) {
        refuse(cell, "the clock goes back here: this may be a later day, or a row out of order",
               "add a column named 'date', or sort the rows");
      }
      *moment += one_day;
      if (!std::exchange(passed, true)) {
        remarks.notes.push_back(cell.where() + ": the clock has passed midnight");
      }
    }
    last = *moment;
  }
}

void add_logs(const Sheet& sheet, Moments& moments, std::vector<LocalLog>& logs) {
  const Column& time = *sheet.find(Role::time);
  if (time.written_unit.starts_with("GMT") || time.written_unit.starts_with("UTC")) return;
  std::map<std::string, std::size_t> places;
  for (const std::size_t r : sheet.rows()) {
    auto& moment = moments[r];
    if (!moment) continue;
    const std::size_t place = places.try_emplace(label_of(sheet, r), logs.size()).first->second;
    logs.resize(std::max(logs.size(), place + 1));
    logs[place].entries.push_back({sheet.cell(r, time), &*moment});
  }
}

Conversion seconds_to_model_time(const Equations& model, const Sheet& sheet) {
  if (const auto conversion = find_conversion("s", model.time.unit)) return *conversion;
  refuse(sheet.cell(sheet.rows()[0], *sheet.find(Role::time)),
         fmt::format("dates and clock times need a model whose {} has a unit of time",
                     quote(model.time.name)),
         "give it one with a line such as: time from 0 to 48 [h]");
}

}  // namespace

Calendar::Calendar(const Equations& model, std::span<const Sheet> sheets, Remarks& remarks)
    : start_(model.start) {
  std::vector<const Sheet*> stamped;
  for (const Sheet& sheet : sheets) {
    if (sheet.has_timestamps()) stamped.push_back(&sheet);
  }
  if (stamped.empty()) return;
  from_seconds_ = seconds_to_model_time(model, *stamped[0]);
  MomentReader reader(stamped.size());
  for (const Sheet* sheet : stamped) {
    const Moments& moments = moments_[sheet] = reader.read(*sheet);
    is_elapsed_ |=
        reader.has_durations() || (!reader.has_dates() && std::ranges::max(moments) >= one_day);
  }
  if (reader.is_local()) {
    std::vector<LocalLog> logs;
    for (const Sheet* sheet : stamped) add_logs(*sheet, moments_[sheet], logs);
    undo_summer_time(logs, remarks);
  }
  for (const Sheet* sheet : stamped) {
    if (!reader.has_dates() && !is_elapsed_)
      pass_midnights(*sheet, moments_[sheet], stamped.size() == 1, remarks);
    find_origins(*sheet, moments_[sheet]);
  }
  // A first sample at 0:15 was taken a quarter of an hour after the start, not at night.
  is_elapsed_ |= !reader.has_dates() && std::ranges::all_of(origins_, [](const auto& entry) {
    return entry.second.moment < one_hour;
  });
  note_origins(model, remarks);
  if (is_elapsed_ && reader.assumes_hours())
    remarks.notes.emplace_back(
        "1:30 is read as hours and minutes; else give the column the unit mm:ss");
}

void Calendar::find_origins(const Sheet& sheet, const Moments& moments) {
  for (std::size_t r = 0; r < moments.size(); ++r) {
    const auto& moment = moments[r];
    if (!moment) continue;
    const Origin here{*moment, &sheet, r};
    const auto [place, is_new] = origins_.try_emplace(label_of(sheet, r), here);
    if (is_new) labels_.push_back(place->first);
    if (here.moment < place->second.moment) place->second = here;
  }
}

void Calendar::note_origins(const Equations& model, Remarks& remarks) const {
  const std::string start = fmt::format("{} = {}", model.time.name, exact_digits(start_));
  if (is_elapsed_) {
    remarks.notes.push_back(start + " is 0:00");
    return;
  }
  for (const std::string& label : labels_) {
    if (label.empty() && labels_.size() > 1) continue;
    const auto& [moment, sheet, row] = origins_.at(label);
    std::string written(sheet->text(row, *sheet->find(Role::time)));
    if (const auto& dates = sheet->dates())
      written = fmt::format("{} {}", sheet->text(row, *dates), written);
    const Column* group = sheet->find(Role::group);
    remarks.notes.push_back(fmt::format(
        "{} is {}{}", start, printable(written),
        group == nullptr ? "" : fmt::format(" for {} {}", printable(group->name), quote(label))));
  }
}

std::optional<double> Calendar::time(const Sheet& sheet, std::size_t row,
                                     const std::string& label) const {
  const auto& moment = moments_.at(&sheet)[row];
  if (!moment) return std::nullopt;
  const auto own = origins_.find(label);
  const Microseconds origin =
      is_elapsed_ ? 0 : (own != origins_.end() ? own->second : origins_.at("")).moment;
  // With only one division, the result is the double nearest to the exact time.
  return start_ + static_cast<double>(*moment - origin) * from_seconds_.times /
                      (from_seconds_.over * one_second);
}

}  // namespace odesmith
