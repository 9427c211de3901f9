#include "integrate/trajectory.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "integrate/clock.hpp"

namespace odesmith {

Counts& Counts::operator+=(const Counts& other) {
  for (const auto count : {&Counts::steps, &Counts::rejected, &Counts::rhs_evaluations,
                           &Counts::jacobians, &Counts::factorizations, &Counts::events}) {
    this->*count += other.*count;
  }
  return *this;
}

// What looks at the end of a run finds the last rows in memory.
bool Trajectory::spill(std::size_t width) {
  constexpr std::size_t kept = 4;
  if (times.size() <= kept) return true;
  if (!file) file = RowFile::create(width);
  const std::size_t count = times.size() - kept;
  std::size_t done = 0;
  while (file && done < count) {
    const std::size_t block = std::min(count - done, rows_in_block(width));
    if (!file->append(std::span(times).subspan(done, block), values.data() + done * width)) break;
    done += block;
  }
  times.erase(times.begin(), times.begin() + static_cast<std::ptrdiff_t>(done));
  values.erase(values.begin(), values.begin() + static_cast<std::ptrdiff_t>(done * width));
  jumps.clear();
  return done == count;
}

void Trajectory::clear() {
  file.reset();
  times.clear();
  values.clear();
  steps.clear();
  method_changes.clear();
  true_at_start.clear();
  notices.clear();
  sunk.clear();
  jumps.clear();
  sizes.clear();
  breakdown.reset();
  dead_landing.reset();
  ambiguous_guess.reset();
  firings.clear();
  lost_growth.reset();
  stopped = may_hide_growth = may_drift = has_blurred_pulse = has_unstable_start = false;
  instants = 0;
}

void Trajectory::prepend(const Trajectory& backward, std::size_t skipped, std::size_t width) {
  std::vector<double> earlier_times, earlier_values;
  for (std::size_t row = backward.times.size(); row-- > skipped;) {
    earlier_times.push_back(backward.times[row]);
    std::copy_n(&backward.values[row * width], width, std::back_inserter(earlier_values));
  }
  times.insert(times.begin(), earlier_times.begin(), earlier_times.end());
  values.insert(values.begin(), earlier_values.begin(), earlier_values.end());
  for (std::size_t& place : jumps) place += earlier_values.size();
  counts += backward.counts;
  std::ranges::copy(backward.method_changes, std::back_inserter(method_changes));
  std::ranges::copy(backward.sunk, std::back_inserter(sunk));
  for (std::size_t k = 0; k < backward.sizes.size(); ++k) {
    sizes[k] = std::max(sizes[k], backward.sizes[k]);
    noise[k] = std::max(noise[k], backward.noise[k]);
  }
  if (!breakdown) breakdown = backward.breakdown;
  may_drift |= backward.may_drift;
  has_blurred_pulse |= backward.has_blurred_pulse;
  stopped |= backward.stopped;
  firings.insert(firings.begin(), backward.firings.rbegin(), backward.firings.rend());
  may_hide_growth |= backward.may_hide_growth;
  if (!lost_growth) lost_growth = backward.lost_growth;
}

void Trajectory::take_findings(const Trajectory& longer) {
  if (first_method.empty()) first_method = longer.first_method;
  true_at_start = longer.true_at_start;
  notices = longer.notices;
  dead_landing = longer.dead_landing;
  ambiguous_guess = longer.ambiguous_guess;
  stopped = longer.stopped;
  for (const std::size_t state : longer.sunk) {
    if (std::ranges::count(sunk, state) == 0) sunk.push_back(state);
  }
  has_blurred_pulse |= longer.has_blurred_pulse;
  may_hide_growth |= longer.may_hide_growth;
  if (!lost_growth) lost_growth = longer.lost_growth;
}

void Trajectory::drop_rows_near(double t, double margin) {
  if (times.empty()) return;
  const auto width = static_cast<std::ptrdiff_t>(values.size() / times.size());
  const auto first = std::ranges::lower_bound(times, t - margin) - times.begin();
  const auto last = std::ranges::upper_bound(times, t + margin) - times.begin();
  times.erase(times.begin() + first, times.begin() + last);
  values.erase(values.begin() + first * width, values.begin() + last * width);
  jumps.clear();
}

void Trajectory::tidy_rows(const Job& job, std::size_t width) {
  const auto is_out_of_turn = [](double t, double next) {
    return next < t || same_instant(next, t);
  };
  if (times.empty() || (times.front() >= job.from && times.back() <= job.to &&
                        std::ranges::adjacent_find(times, is_out_of_turn) == times.end()))
    return;
  const std::vector<double> all_times = std::exchange(times, {});
  const std::vector<double> all_values = std::exchange(values, {});
  std::vector<std::size_t> order(all_times.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t row) { return all_times[row]; });
  for (const std::size_t row : order) {
    const double t = all_times[row];
    const bool outside =
        (t < job.from && !same_instant(t, job.from)) || (t > job.to && !same_instant(t, job.to));
    const bool repeated = job.rows_per_step == 1 && !times.empty() && same_instant(t, times.back());
    if (outside || repeated) continue;
    times.push_back(t);
    std::copy_n(&all_values[row * width], width, std::back_inserter(values));
  }
}

}  // namespace odesmith
