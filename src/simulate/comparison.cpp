#include "simulate/comparison.hpp"

#include <algorithm>
#include <cmath>

#include "integrate/clock.hpp"
#include "integrate/row_reader.hpp"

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

// One output of two solves.
struct ColumnPair {
  void add(const RowBlock& other, const RowBlock& better, std::size_t column, std::size_t width) {
    const double* as = other.values.data();
    const double* bs = better.values.data();
    const std::size_t end = better.values.size();
    // Nearly always all are finite, which the sum tells.
    double most = difference, largest = shown, sum = 0;
    for (std::size_t place = column; place < end; place += width) {
      const double gap = std::abs(as[place] - bs[place]);
      most = std::max(gap, most);
      largest = std::max(std::abs(bs[place]), largest);
      sum += gap;
    }
    if (sum < infinity) {
      difference = most;
      shown = largest;
      return;
    }
    for (std::size_t place = column; place < end; place += width) {
      difference = std::max(difference, distance(as[place], bs[place]));
      if (std::abs(bs[place]) < infinity) shown = std::max(shown, std::abs(bs[place]));
    }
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
  return std::min(a.row_count(), b.row_count());
}

// Shows `visit` the common rows of both, a block at a time.
template <class Visitor>
void for_common_blocks(const Trajectory& other, const Trajectory& better, const Visitor& visit) {
  const std::size_t rows = common_rows(other, better);
  RowReader others(other, better.sizes.size()), betters(better, better.sizes.size());
  for (std::size_t first = 0; first < rows;) {
    const RowBlock block = betters.read(first, rows);
    visit(others.read(first, rows), block);
    first += block.times.size();
  }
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

Disagreement compare(const Trajectory& other, const Trajectory& better, std::size_t columns,
                     std::span<const double> negligible) {
  Disagreement worst;
  if (common_rows(other, better) == 0) return worst;
  std::vector<ColumnPair> pairs(columns);
  for_common_blocks(other, better, [&](const RowBlock& a, const RowBlock& b) {
    for (std::size_t k = 0; k < columns; ++k) pairs[k].add(a, b, k, better.sizes.size());
  });
  for (std::size_t k = 0; k < columns; ++k) {
    const ColumnPair& pair = pairs[k];
    if (pair.difference <= (k < negligible.size() ? negligible[k] : 0) ||
        (pair.difference < infinity && is_noise(better, k, std::max(pair.shown, better.sizes[k]))))
      continue;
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
  std::vector<double> sizes(columns);
  double time = 0;
  bool is_found = false;
  for_common_blocks(other, better, [&](const RowBlock& a, const RowBlock& b) {
    for (std::size_t row = 0; row < b.times.size() && !is_found; ++row) {
      time = b.times[row];
      for (std::size_t k = 0; k < columns; ++k) {
        const std::size_t place = row * better.sizes.size() + k;
        sizes[k] = std::max(sizes[k], std::abs(b.values[place]));
        is_found |= distance(a.values[place], b.values[place]) > allowed * sizes[k] &&
                    !is_noise(better, k, sizes[k]);
      }
    }
  });
  return time;
}

}  // namespace odesmith
