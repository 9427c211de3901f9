// How a run's instants leave breaks, and how its lags pass them.

#include <utility>

#include "integrate/delays/past.hpp"

namespace odesmith {
namespace {

constexpr double beyond_all = 1e300;  // Unlike infinity, it can be bounded and subtracted.
constexpr std::size_t first_forgetting = 256;
constexpr int smooth_order = 1000;

}  // namespace

void Past::begin(double t, const Forcing& forcing) {
  start_ = t;
  roomy_size_ = infinity;
  longest_piece_ = 1;
  forget_at_ = first_forgetting;
  breaks_.clear();
  for (const double time : signals_.write_prehistory(t, forcing)) breaks_.push_back({time, 0});
  for (std::size_t k = 0; k < lags_.size(); ++k) {
    places_[k] = {.seen = std::nan("")};
    values_[k] = -beyond_all;
    values_[lags_.size() + k] = 0;
    set_bound(k, Lag::low, t);
    set_bound(k, Lag::high, t);
    workspace_.parameters[lags_[k].first_slot + Lag::is_before_start] = 1;
    windows_[k].touch(t, -beyond_all, false, nullptr);
  }
  signals_.measure(t, before_);
  passed_order_ = -1;
  is_marked_ = false;
}

bool Past::retake_start(double t, const Forcing& forcing) {
  signals_.write_prehistory(t, forcing);
  measure(t, workspace_.now);
  for (std::size_t k = 0; k < lags_.size(); ++k) touch(k, false);
  const std::vector<double> last = before_;
  signals_.measure(t, before_);
  return !std::ranges::equal(last, before_, [](double a, double b) { return same_instant(a, b); });
}

void Past::open_instant(double t) {
  history_.drop_provisional();
  signals_.measure(t, before_);
  measure(t, workspace_.now);
  for (std::size_t k = 0; k < lags_.size(); ++k) places_[k].seen = time_of(k);
  passed_order_ = smooth_order;
  is_marked_ = false;
}

double Past::held(std::size_t lag, std::size_t which) const {
  const auto& crossings = workspace_.system.zero_crossings;
  return workspace_.parameters[crossings[lags_[lag].high_crossing + which].held];
}

Interval Past::smooth_range(std::size_t lag) const {
  const std::size_t passed = places_[lag].passed;
  return {passed > 0 ? breaks_[passed - 1].time : -beyond_all,
          passed < breaks_.size() ? breaks_[passed].time : beyond_all};
}

// Breaks this near to a lag's time are one instant.
double Past::slack(std::size_t lag, double t) const {
  const double pace = is_timed(lag) ? std::abs(pace_of(lag)) : 1;
  return 8 * epsilon * (std::abs(t) * std::max(1.0, pace) + std::abs(time_of(lag))) + min_tolerance;
}

bool Past::leads_to_jump(std::size_t crossing) const {
  const std::size_t lag = lag_of_[crossing].value_or(0);
  const std::size_t index = places_[lag].passed - (crossing - lags_[lag].high_crossing);
  return index < breaks_.size() && breaks_[index].order == 0;
}

void Past::set_bound(std::size_t lag, Lag::Slots bound, double t) {
  const Lag& own = lags_[lag];
  const Interval range = smooth_range(lag);
  const bool is_low = bound == Lag::low;
  // Rounding must not lead back over the break that was just passed.
  workspace_.parameters[own.first_slot + bound] =
      is_low ? std::min(range.low, time_of(lag) - slack(lag, t)) : range.high;
  const std::size_t index = places_[lag].passed - (is_low ? 1 : 0);
  for (std::size_t k = 0; k < workspace_.system.directions; ++k) {
    const bool moves = index < breaks_.size() && !breaks_[index].shifts.empty();
    workspace_.parameters[own.shift_slot + 2 * k + (is_low ? 0 : 1)] =
        moves ? breaks_[index].shifts[k] : 0;
  }
}

// Passes one break, and all others up to the lag's time. Returns whether one of them is a jump.
bool Past::move(std::size_t lag, double t, bool upwards) {
  std::size_t& passed = places_[lag].passed;
  const double reach = time_of(lag) + slack(lag, t);
  int order = smooth_order;
  do {
    order = std::min(order, breaks_[upwards ? passed++ : --passed].order);
  } while (upwards ? passed < breaks_.size() && breaks_[passed].time <= reach
                   : passed > 0 && breaks_[passed - 1].time > reach);
  passed_order_ = std::min(passed_order_, order);
  set_bound(lag, Lag::low, t);
  set_bound(lag, Lag::high, t);
  double* slots = &workspace_.parameters[lags_[lag].first_slot];
  if (!upwards) slots[Lag::high] = std::max(slots[Lag::high], reach);
  slots[Lag::is_before_start] = smooth_range(lag).low < start_ ? 1 : 0;
  return order == 0;
}

// A value that `keeps_values` has the same bits as before, so no condition turns by rounding.
void Past::touch(std::size_t lag, bool keeps_values) {
  const Interval range = smooth_range(lag);
  const double time = time_of(lag);
  windows_[lag].touch(time, std::clamp(time, range.low, range.high), time >= range.high,
                      keeps_values ? read_.data() + first_reading_[lag] : nullptr);
  places_[lag].seen = time;
}

bool Past::follow(double t) {
  measure(t, workspace_.now);
  bool has_changed = false;
  for (std::size_t k = 0; k < lags_.size(); ++k) {
    const bool upwards = held(k, 0) >= 0 && places_[k].passed < breaks_.size();
    const bool downwards = held(k, 1) < 0 && places_[k].passed > 0;
    const bool has_leapt =
        !(std::abs(time_of(k) - places_[k].seen) <= slack(k, t)) && std::isfinite(time_of(k));
    if (!upwards && !downwards && !has_leapt) continue;
    if (!std::exchange(has_changed, true))
      readings_(workspace_.parameters.data(), workspace_.now, read_.data(), t);
    const bool jumps = (upwards || downwards) && move(k, t, upwards);
    touch(k, !jumps && !has_leapt);
  }
  return has_changed;
}

bool Past::mark(double t, bool is_passed_on) {
  const int inherited = passed_order_ + (smooths_ ? 1 : 0);
  int order = t == start_ ? 0 : std::min(inherited, is_passed_on ? smooth_order : 1);
  if (signals_.has_jumped(t, before_)) {
    order = 0;
  } else if (t != start_) {
    order = std::max(order, 1);
  }
  if (order > max_order_) return false;
  signals_.write_tangents(t);
  if (breaks_.empty() || breaks_.back().time < t) breaks_.push_back({t, order});
  Break& added = breaks_.back();
  added.order = std::min(added.order, order);
  const System& system = workspace_.system;
  const double* shifts = workspace_.parameters.data() + system.shift_slot;
  if (std::any_of(shifts, shifts + system.directions, [](double shift) { return shift != 0; }))
    added.shifts.assign(shifts, shifts + system.directions);
  for (std::size_t k = 0; k < lags_.size(); ++k) {
    if (places_[k].passed + 1 == breaks_.size()) set_bound(k, Lag::high, t);
  }
  return !std::exchange(is_marked_, true);
}

void Past::close_instant(double t) {
  is_at_instant_ = true;
  measure(t, workspace_.now);
  for (std::size_t k = 0; k < lags_.size(); ++k) {
    if (smooth_range(k).low < t) continue;
    // It reads the present, whose rate in turn reads it.
    for (int round = 0; round < 2; ++round) {
      signals_.write_tangents(t);
      touch(k, false);
      workspace_.refresh();
      workspace_.update_rhs(t);
    }
  }
}

}  // namespace odesmith
