#include "simulate/comparison.hpp"

#include <algorithm>
#include <cmath>

#include "integrate/clock.hpp"

namespace odesmith {
namespace {

constexpr double unseen_peak_share = 1e-6;
constexpr double rounding_share = 1e-11;       // Of a peak: what a whole run may leave of it.
constexpr double min_stopped_share = epsilon;  // Of the span that was asked for.

// Infinite where only one of the two is a number.
double distance(double a, double b) {
  const double difference = std::abs(a - b);
  if (difference < infinity) [[likely]]
    return difference;
  return a == b || (std::isnan(a) && std::isnan(b)) ? 0 : infinity;
}

// Whether an output of this size is zero but for rounding.
bool is_noise(const Trajectory& solve, std::size_t column, double size) {
  return size <= solve.noise[column];
}

// One output of two solves, over their first `rows`.
struct ColumnPair {
  ColumnPair(const Trajectory& other, const Trajectory& better, std::size_t column,
             std::size_t rows) {
    const std::size_t width = better.sizes.size();
    for (std::size_t place = column; place < rows * width; place += width) {
      const double a = other.values[place];
      const double b = better.values[place];
      difference = std::max(difference, distance(a, b));
      if (std::abs(b) < infinity) shown = std::max(shown, std::abs(b));
    }
    if (rows > 0 && is_noise(better, column, std::max(shown, better.sizes[column])) &&
        difference < infinity)
      difference = 0;
  }

  double share_of(double peak) const {
    return difference == 0          ? 0
           : std::isinf(difference) ? infinity
                                    : difference / std::max({shown, peak, difference});
  }

  double difference = 0;
  double shown = 0;  // The largest finite size in the better one's rows.
};

std::size_t common_rows(const Trajectory& a, const Trajectory& b) {
  return std::min(a.times.size(), b.times.size());
}

// The firing of `own` that is furthest from any of its event in `other`, and from the ends of the
// run, past which that may lie.
std::pair<double, Firing> loneliest(const std::vector<Firing>& own, std::vector<Firing> other,
                                    Interval run) {
  const auto key = [](const Firing& one) { return std::pair(one.event, one.time); };
  std::ranges::sort(other, {}, key);
  std::pair<double, Firing> result{};
  for (const Firing& one : own) {
    const auto next = std::ranges::lower_bound(other, key(one), {}, key);
    double gap = std::min(one.time - run.low, run.high - one.time);
    if (next != other.end() && next->event == one.event) gap = std::min(gap, next->time - one.time);
    if (next != other.begin() && next[-1].event == one.event)
      gap = std::min(gap, one.time - next[-1].time);
    if (gap > result.first) result = {gap, one};
  }
  return result;
}

}  // namespace

Disagreement compare(const Trajectory& other, const Trajectory& better, std::size_t columns) {
  Disagreement worst;
  for (std::size_t k = 0; k < columns; ++k) {
    const ColumnPair pair(other, better, k, common_rows(other, better));
    if (const double size = pair.share_of(better.sizes[k]); size > worst.size) {
      worst.size = size;
      worst.column = k;
    }
    if (pair.difference <= std::max(better.noise[k], rounding_share * better.sizes[k])) continue;
    worst.size_in_rows =
        std::max(worst.size_in_rows, pair.share_of(unseen_peak_share * better.sizes[k]));
  }
  return worst;
}

void compare_firings(const Trajectory& other, const Trajectory& better, Interval run,
                     Disagreement& worst) {
  if (other.firings.empty() && better.firings.empty()) return;
  // Near a breakdown, it is the breakdown's time that is compared.
  for (const Trajectory* solve : {&other, &better}) {
    if (!solve->breakdown) continue;
    const double t = solve->breakdown->time;
    (!solve->times.empty() && t < solve->times.front() ? run.low : run.high) = t;
  }
  const double length =
      better.stopped && !better.times.empty()
          ? std::max(better.times.back() - run.low, min_stopped_share * run.width())
          : run.width();
  const double rounding = 16 * epsilon * run.magnitude();
  for (const auto& [gap, firing] : {loneliest(better.firings, other.firings, run),
                                    loneliest(other.firings, better.firings, run)}) {
    if (gap <= rounding || gap <= worst.size * length) continue;
    worst.size = gap / length;
    worst.firing = firing;
  }
}

double first_disagreement(const Trajectory& other, const Trajectory& better, std::size_t columns,
                          double allowed) {
  std::size_t first = common_rows(other, better) - 1;
  for (std::size_t column = 0; column < columns; ++column) {
    double size = 0;
    for (std::size_t row = 0; row < first; ++row) {
      const std::size_t place = row * better.sizes.size() + column;
      size = std::max(size, std::abs(better.values[place]));
      if (distance(other.values[place], better.values[place]) > allowed * size &&
          !is_noise(better, column, size))
        first = row;
    }
  }
  return better.times[first];
}

}  // namespace odesmith
