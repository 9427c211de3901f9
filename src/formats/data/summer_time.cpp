#include "formats/data/summer_time.hpp"

#include <algorithm>
#include <chrono>
#include <map>

namespace odesmith {
namespace {

// Clocks change between these hours of the night.
constexpr Microseconds earliest_change = 0, latest_change = 4 * one_hour;
constexpr std::size_t neighbours = 6;

// The nights of Europe, North America, Australia and New Zealand, by the IANA time zone database.
bool is_night_of_change(Microseconds moment) {
  using namespace std::chrono;
  const sys_days day = floor<days>(sys_time<microseconds>(microseconds(moment)));
  const year y = year_month_day(day).year();
  return day == sys_days(y / March / Sunday[last]) || day == sys_days(y / October / Sunday[last]) ||
         day == sys_days(y / March / Sunday[2]) || day == sys_days(y / November / Sunday[1]) ||
         day == sys_days(y / April / Sunday[1]) || day == sys_days(y / October / Sunday[1]) ||
         day == sys_days(y / September / Sunday[last]);
}

// The midnight before a change that may lie between two moments. They may be up to a day apart.
std::optional<Microseconds> night_between(Microseconds a, Microseconds b) {
  const Microseconds night = std::max(a, b) / one_day * one_day;
  const bool touches =
      std::max(a, b) > night + earliest_change && std::min(a, b) < night + latest_change;
  return touches && is_night_of_change(night) ? std::optional(night) : std::nullopt;
}

// The gap that most rows around entry `k` have.
std::optional<Microseconds> usual_gap(const LocalLog& log, std::size_t k, bool& has_replicates) {
  std::vector<Microseconds> gaps;
  for (std::size_t j = k - std::min(k - 1, neighbours);
       j < std::min(k + neighbours, log.entries.size()); ++j) {
    const Microseconds gap = *log.entries[j].moment - *log.entries[j - 1].moment;
    if (j != k && gap != 0) gaps.push_back(gap);
    has_replicates |= j != k && gap == 0;
  }
  if (gaps.size() < 2) return std::nullopt;
  std::ranges::sort(gaps);
  const Microseconds middle = gaps[gaps.size() / 2];
  const auto is_usual = [&](Microseconds gap) {
    return std::abs(gap - middle) <= std::min(std::abs(middle) / 10, one_hour / 30);
  };
  return 3 * std::ranges::count_if(gaps, is_usual) > 2 * std::ssize(gaps) ? std::optional(middle)
                                                                          : std::nullopt;
}

struct Change {
  Microseconds shift;                             // What it has added to the clock.
  Microseconds before, after;                     // The readings on either side.
  std::map<const LocalLog*, std::size_t> seen{};  // The first entry after the jump.
};

void note_jump(const LocalLog& log, std::size_t k, Microseconds night,
               std::map<Microseconds, Change>& changes, Remarks& remarks) {
  const Microseconds a = *log.entries[k - 1].moment, b = *log.entries[k].moment;
  bool has_replicates = false;
  const auto usual = usual_gap(log, k, has_replicates);
  if (a == b && (has_replicates || !usual)) return;
  const Microseconds excess = b - a - usual.value_or(0);
  if (usual > 0 &&
      std::abs(std::abs(excess) - one_hour) <= std::min(*usual / 10 + one_second, one_hour / 30)) {
    const auto [place, is_new] =
        changes.try_emplace(night, Change{excess > 0 ? one_hour : -one_hour, a, b});
    place->second.seen.try_emplace(&log, k);
    if (is_new)
      remarks.notes.push_back(
          log.entries[k].cell.where() +
          ": the clock changes for summer time here, and that hour is taken out");
  } else if (b < a && a - b <= one_hour && k > 1 && *log.entries[k - 2].moment < a) {
    refuse(log.entries[k].cell, "the clock goes back here, in a night when summer time may end",
           "write each time with its offset, as 2024-10-27 02:30+02:00, or sort the rows");
  } else if (!usual && b - a > one_hour && !changes.contains(night) && remarks.notes.size() < 20) {
    remarks.notes.push_back(
        log.entries[k].cell.where() +
        ": if the clock changed for summer time before this row, write each time with its offset");
  }
}

// In a log that does not show the jump, a reading near it may lie on either side.
bool comes_after(const LocalLog& log, std::size_t k, const Change& change) {
  if (const auto own = change.seen.find(&log); own != change.seen.end()) return k >= own->second;
  const Microseconds moment = *log.entries[k].moment;
  if (change.shift < 0 && moment >= std::min(change.before, change.after) &&
      moment < change.after + one_hour) {
    refuse(log.entries[k].cell, "this time came twice, when summer time ended",
           "write each time with its offset, as 2024-10-27 02:30+02:00");
  }
  return moment > (change.before + change.after) / 2;
}

}  // namespace

void undo_summer_time(std::span<LocalLog> logs, Remarks& remarks) {
  std::map<Microseconds, Change> changes;  // The key is the night.
  for (const LocalLog& log : logs) {
    for (std::size_t k = 1; k < log.entries.size(); ++k) {
      const Microseconds a = *log.entries[k - 1].moment, b = *log.entries[k].moment;
      if (std::abs(b - a) >= one_day - one_hour) continue;
      if (const auto night = night_between(a, b)) note_jump(log, k, *night, changes, remarks);
    }
  }
  for (const LocalLog& log : logs) {
    for (std::size_t k = 0; !changes.empty() && k < log.entries.size(); ++k) {
      Microseconds shift = 0;
      for (const auto& [night, change] : changes)
        shift += comes_after(log, k, change) ? change.shift : 0;
      *log.entries[k].moment -= shift;
    }
  }
}

}  // namespace odesmith
