// How the past is made ready for a step, and takes the step in.

#include "integrate/delays/past.hpp"

#include <utility>

namespace odesmith {
namespace {

// Breaks are passed on up to this order, as long as one instant then causes only so many. Error
// control sees to the smoother ones.
constexpr int highest_order = 6;
constexpr double max_offspring = 150;

constexpr double overlap_worth_iterating = 3;  // In steps that need no iteration.
constexpr double least_share = 0.01;           // Of the size that was asked for.
constexpr double overshoot = 1.1;          // A step aims this far past a break that it must locate.
constexpr double margin = 0.1;             // Of a window whose ends are guessed.
constexpr double narrowest_window = 1e-3;  // Of a stored piece. Less would spoil derivatives.
constexpr double tight_error = 0.3, regrowth = 1.5;
constexpr double iteration_share = 0.2, iteration_rounding = 30 * epsilon;
constexpr int max_shrinkings = 60;
constexpr std::size_t time_samples = 4;
constexpr double ahead_tolerances = 1000, most_ahead = 1e-3;

int order_to_track(std::size_t lags) {
  double offspring = 1;
  for (int order = 1; order <= highest_order; ++order) {
    offspring *= (static_cast<double>(lags) + order) / order;
    if (offspring > max_offspring) return std::max(order - 1, 1);
  }
  return highest_order;
}

}  // namespace

Past::Past(Workspace& workspace)
    : workspace_(workspace),
      lags_(workspace.system.delays.lags),
      signals_(workspace, history_),
      lag_of_(workspace.system.zero_crossings.size()),
      max_order_(order_to_track(lags_.size())),
      places_(lags_.size()),
      values_(2 * lags_.size()),
      point_(2 * workspace.n),
      ranges_(lags_.size()) {
  const System& system = workspace.system;
  std::vector<Id> times(values_.size()), readings, earliest;
  for (std::size_t k = 0; k < lags_.size(); ++k) {
    const Lag& lag = lags_[k];
    windows_.emplace_back(workspace, history_, lag);
    lag_of_[lag.high_crossing] = lag_of_[lag.high_crossing + 1] = k;
    times[k] = lag.time;
    times[lags_.size() + k] = system.zero_crossings[lag.high_crossing].rate;
    earliest.push_back(lag.earliest);
    are_all_timed_ &= is_timed(k);
    first_reading_.push_back(readings.size());
    for (const Lag::Reading& reading : lag.readings) {
      if (reading.value != Graph::zero) readings.push_back(reading.value);
    }
  }
  for (const Id signal : system.delays.signals) {
    const Node node = system.graph[signal];
    smooths_ &= !node.is_symbol(Argument::state) || workspace.mass[node.slot().index] > 0;
  }
  times_ = workspace.compiled.kernel(times);
  readings_ = workspace.compiled.kernel(readings);
  read_.resize(readings.size());
  earliest_ = IntervalFunction(system.graph, earliest);
}

void Past::measure(double t, double* y) {
  times_(workspace_.parameters.data(), y, values_.data(), t);
}

double Past::allowed_size(double t, double size) {
  const double asked = size;
  size = std::min(size, roomy_size_);
  double plain = infinity;  // A step of this size reads nothing of itself.
  for (std::size_t k = 0; k < lags_.size(); ++k) {
    const double pace = pace_of(k);
    if (pace > 0) plain = std::min(plain, std::max(t - time_of(k), 0.0) / pace);
    if (is_timed(k) || !(std::abs(pace) > 0)) continue;
    const Interval range = smooth_range(k);
    const double until_break = ((pace > 0 ? range.high : range.low) - time_of(k)) / pace;
    size = std::min(size, std::max(overshoot * until_break, least_share * asked));
  }
  if (size <= plain) return size;
  if (size < overlap_worth_iterating * plain) return plain;
  if (!feedback_) feedback_.emplace(workspace_);
  feedback_->update(t);
  size = std::min(size, std::max(feedback_->longest_step(), least_share * asked));
  return size < overlap_worth_iterating * plain ? plain : size;
}

// Where a break cuts the range, it moves away from that. The polynomials then reach smoothly past
// the break, so that the step can locate it.
Interval Past::padded(std::size_t lag, Interval range) {
  const Interval smooth = smooth_range(lag);
  const double pad = is_timed(lag) ? 0 : margin * range.width();
  double width = range.width() + 2 * pad;
  if (width < narrowest_window * longest_piece_) {
    const double time = std::clamp(range.low, smooth.low, smooth.high);
    width = std::max(width, narrowest_window * windows_[lag].piece_length(time));
  }
  const double low = std::max(std::min(range.low - pad, smooth.high - width), smooth.low);
  return {low, std::min(width == range.width() && low == range.low ? range.high : low + width,
                        smooth.high)};
}

double Past::prepare(double t, double size, bool may_shrink) {
  if (!are_all_timed_) workspace_.update_rhs(t);
  measure(t, workspace_.now);
  if (may_shrink) size = allowed_size(t, size);
  for (int shrinkings = 0;; ++shrinkings) {
    bool overlaps = false;
    for (std::size_t k = 0; k < lags_.size(); ++k) {
      const double move = pace_of(k) * size;
      ranges_[k] = Interval::between(time_of(k), time_of(k) + (std::isfinite(move) ? move : 0));
      overlaps |= ranges_[k].high > t + slack(k, t);
    }
    is_guessed_ = overlaps || !are_all_timed_;
    if (overlaps && are_all_timed_) workspace_.update_rhs(t);
    if (is_at_instant_ && is_guessed_) {
      signals_.write_tangents(t);
    } else if (overlaps) {
      signals_.write_guess(t, size);
    } else if (!is_at_instant_) {
      history_.drop_provisional();
    }
    double error = 0;
    for (std::size_t k = 0; k < lags_.size(); ++k) {
      const double own = windows_[k].fit(padded(k, ranges_[k]));
      // A guess has a corner where it begins, which the review will smooth.
      if (own > error && ranges_[k].high <= t + slack(k, t) && !is_narrowest(k, ranges_[k]))
        error = own;
    }
    if (error <= 1 || !may_shrink || shrinkings == max_shrinkings ||
        size < 64 * epsilon * std::abs(t)) {
      const bool is_tight = shrinkings > 0 || error > tight_error;
      roomy_size_ = is_tight ? size * (shrinkings > 0 ? 1 : 1.1)
                             : std::max(regrowth * roomy_size_, regrowth * size);
      break;
    }
    size *= std::clamp(0.85 * std::pow(error, -1.0 / reading_terms), 0.2, 0.8);
  }
  workspace_.refresh();
  return size;
}

void Past::sample_times(const Polynomial& solution, double t, double size) {
  std::ranges::fill(ranges_, Interval{infinity, -infinity});
  const std::size_t samples = are_all_timed_ ? 1 : time_samples;
  for (std::size_t j = 0; j <= samples; ++j) {
    const double theta = static_cast<double>(j) / static_cast<double>(samples);
    if (!are_all_timed_) solution.evaluate(theta, point_.data());
    measure(t + theta * size, point_.data());
    for (std::size_t k = 0; k < lags_.size(); ++k)
      ranges_[k] = {std::min(ranges_[k].low, time_of(k)), std::max(ranges_[k].high, time_of(k))};
  }
}

double Past::review(const Polynomial& solution, double t, double size) {
  signals_.write_step(solution, t, size);
  sample_times(solution, t, size);
  double worst = 0;
  is_near_break_ = false;
  for (std::size_t k = 0; k < lags_.size(); ++k) {
    const bool overlaps = ranges_[k].high > t + slack(k, t);
    if (is_timed(k) && !overlaps) continue;
    if (!(ranges_[k].width() >= 0)) return infinity;
    // Beyond the step, only an extrapolation could be compared with.
    const Interval smooth = smooth_range(k);
    const double reach = ranges_[k].width() + 2 * slack(k, t);
    is_near_break_ |= ranges_[k].low - reach < smooth.low || ranges_[k].high + reach > smooth.high;
    const double top = std::min(smooth.high, t + size);
    const Interval read{std::clamp(ranges_[k].low, smooth.low, top),
                        std::clamp(ranges_[k].high, smooth.low, top)};
    if (!overlaps && windows_[k].error_over(read) <= 1) continue;
    const auto [change, error] = windows_[k].refit(padded(k, read), read);
    if (error > 1 && change < error && !is_narrowest(k, read)) return infinity;
    // What an iteration has left is its last change over 1 - contraction.
    const double slowness = overlaps && feedback_ ? feedback_->contraction(size) : 0;
    const double allowed = std::max(is_timed(k) ? iteration_share * std::max(1 - slowness, 0.1) : 1,
                                    iteration_rounding / workspace_.rtol());
    worst = std::max(worst, change / allowed);
  }
  workspace_.refresh();
  return worst;
}

// Such a range stands for a point, and the error of its window is the history's own.
bool Past::is_narrowest(std::size_t lag, Interval range) {
  return range.width() <= narrowest_window * windows_[lag].piece_length(range.low);
}

std::optional<std::string> Past::read_ahead(const Polynomial& solution, double t, double size,
                                            double theta) {
  const double end = t + theta * size;
  solution.evaluate(theta, point_.data());
  measure(end, point_.data());
  return first_ahead(end,
                     std::min(ahead_tolerances * workspace_.rtol(), most_ahead) * (end - start_));
}

std::optional<std::string> Past::read_ahead(double t) {
  measure(t, workspace_.now);
  return first_ahead(t, 0);
}

// A time that depends on states may be ahead by the `doubt` of their errors.
std::optional<std::string> Past::first_ahead(double t, double doubt) const {
  for (std::size_t k = 0; k < lags_.size(); ++k) {
    if (!(time_of(k) > t + slack(k, t) + (is_timed(k) ? 0 : doubt))) continue;
    const System& system = workspace_.system;
    for (const Lag::Reading& reading : lags_[k].readings) {
      const Node signal = system.graph[system.delays.signals[reading.signal]];
      if (signal.is_symbol(Argument::state)) return system.state(signal.slot().index).name;
    }
    return "";
  }
  return std::nullopt;
}

void Past::record(const Polynomial& solution, double t, double size, double end_of_run) {
  signals_.write_step(solution, t, size);
  history_.commit();
  is_at_instant_ = false;
  longest_piece_ = std::max(longest_piece_, size);
  if (history_.size() >= forget_at_) forget(t, end_of_run);
}

void Past::forget(double t, double end_of_run) {
  const std::array unknown{Interval{-infinity, infinity}};
  double needed = t;
  for (const Interval time : earliest_(workspace_.parameters.data(), unknown, {t, end_of_run}))
    needed = time.low > -infinity ? std::min(needed, time.low) : -infinity;
  // A window may reach back somewhat further than its lag.
  history_.forget_before(needed - (t - needed));
  std::size_t unread = breaks_.size();
  for (const Place& place : places_) unread = std::min(unread, place.passed);
  for (; unread > 1 && breaks_[1].time < needed; --unread) {
    breaks_.pop_front();
    for (Place& place : places_) --place.passed;
  }
  forget_at_ = std::max(forget_at_, 2 * history_.size());
}

void Past::keep(Archive& archive) {
  history_.keep(archive);
  archive(breaks_, places_, roomy_size_, longest_piece_, forget_at_, is_at_instant_);
}

}  // namespace odesmith
