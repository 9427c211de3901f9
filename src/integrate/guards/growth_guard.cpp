#include "integrate/guards/growth_guard.hpp"

#include <algorithm>

namespace odesmith {
namespace {

constexpr double samples_of_a_run = 8, samples_while_stuck = 32;
constexpr double drifting_tolerances = 1000;  // A smaller drift shows in the tighter solves.
constexpr double notable_growth = 2;          // The logarithm of a factor, over the whole run.
// The step times a mode's eigenvalue, up to which a method with stages follows it, or one without.
constexpr double followed_by_stages = 2, followed_without = 0.2;
constexpr double usual_rtol = 1e-6;
constexpr double damped_from = 2;         // A sample reports steps this many times too long.
constexpr double long_step_share = 0.03;  // Only such steps are worth a sample of a large system.
constexpr double blurred_tolerances = 100, blurred_share = 64 * epsilon;
// Growth is lost if it takes a rounding error to about 1e-7, or a tolerance to 1e-4.
constexpr double fatal_growth = 20, fatal_size = 1e-4, least_fatal_growth = 3;

}  // namespace

void GrowthGuard::begin(const Job& job, Trajectory& trajectory, double t, double span) {
  trajectory_ = &trajectory;
  span_ = span < 0 ? std::min(span, -min_tolerance) : std::max(span, min_tolerance);
  end_ = t + span;
  follows_ = job.tolerance.follows_growth && workspace_.n > 0;
  lost_growth_ = 0;
  if (modes_) modes_->restart();
  // Two solves must not take the same steps, or their errors would not show.
  fineness_ = follows_ ? std::min(1.0, std::pow(job.tolerance.rtol / usual_rtol, 1.0 / 8)) : 1;
  const bool samples = job.samples_growth && !follows_ && workspace_.n > 0;
  next_sample_ = t + span_ * (samples ? 1 / samples_of_a_run : infinity);
  if (samples || follows_) start_.assign(workspace_.now, workspace_.now + workspace_.n);
}

// A deviation this small may be nothing but error.
double GrowthGuard::blur(std::size_t i, double value) {
  return std::max(blurred_tolerances * workspace_.weight(i), blurred_share * std::abs(value));
}

void GrowthGuard::sort_states(double t, double* y, double size) {
  const System& system = workspace_.system;
  const std::size_t n = system.block_size();
  any_stuck_ = false;
  workspace_.rhs(t, y, rhs_.data());
  for (std::size_t i = 0; i < n; ++i) {
    const bool is_algebraic = workspace_.mass[i] == 0;
    can_move_[i] = is_algebraic || rhs_[i] != 0 ||
                   (y[i] != 0 && y[i] != start_[i] && system.rhs[i] != Graph::zero);
    is_stuck_[i] = !is_algebraic && can_move_[i] && size * std::abs(rhs_[i]) <= blur(i, y[i]);
    any_stuck_ |= is_stuck_[i] != 0;
  }
}

GrowingModes::Fastest GrowthGuard::modes_of(const StateSet& states, double t, double* y,
                                            double size) {
  if (!modes_) modes_ = std::make_unique<GrowingModes>(workspace_);
  return modes_->find(t, y, states, notable_growth / span_, size);
}

// Also sets `stuck_rate_`.
double GrowthGuard::longest_step(const Stepper& stepper, double t, double* y, double size) {
  sort_states(t, y, size);
  stuck_rate_ = 0;
  // An explicit step that is too long makes a deviation larger, and never smaller.
  if (!any_stuck_ && stepper.is_explicit()) return infinity;
  const GrowingModes::Fastest all = modes_of(can_move_, t, y, size);
  if (all.rate == 0) return infinity;
  // Short steps make no state stuck whose distance from its equilibrium is known.
  for (std::size_t i = 0; any_stuck_ && i < is_stuck_.size(); ++i)
    is_stuck_[i] = is_stuck_[i] && std::abs(rhs_[i]) <= all.modulus * blur(i, y[i]);
  if (any_stuck_) stuck_rate_ = std::min(all.rate, modes_of(is_stuck_, t, y, size).rate);
  if (stuck_rate_ == 0 && stepper.is_explicit()) return infinity;
  return fineness_ * (stepper.has_stages() ? followed_by_stages : followed_without) / all.modulus;
}

// Whether states grow that are too small for their tolerances to hold.
bool GrowthGuard::grows_from_depth(double t, double size) {
  bool any = false;
  for (std::size_t i = 0; i < is_sunk_.size(); ++i) {
    is_sunk_[i] = can_move_[i] && workspace_.mass[i] > 0 &&
                  workspace_.clearance(i, workspace_.now[i]) < -min_tolerance;
    any |= is_sunk_[i] != 0;
  }
  return any && modes_of(is_sunk_, t, workspace_.now, size).rate > 0;
}

// Whether the rounding of flows that cancel could add up to a tolerance within the run.
bool GrowthGuard::may_drift() {
  double largest = 0;
  for (std::size_t i = 0; i < can_move_.size(); ++i)
    largest = std::max(largest, workspace_.weight(i));
  return epsilon * std::abs(span_) * modes_->largest_flow(workspace_.now) >
         drifting_tolerances * largest;
}

void GrowthGuard::sample(const Stepper& stepper, double t, double size) {
  const bool is_last = span_ * (t - end_) >= 0 || same_instant(end_, t);
  double samples = samples_of_a_run;
  if (!GrowingModes::is_costly(workspace_.system) || size >= long_step_share * std::abs(span_)) {
    const double longest = longest_step(stepper, t, workspace_.now, size);
    // A state that is stuck may be unstable for only a while.
    if (any_stuck_ && std::ranges::count(is_stuck_, 1) > 0) samples = samples_while_stuck;
    if (modes_ && !stepper.is_explicit()) trajectory_->may_drift |= may_drift();
    trajectory_->may_hide_growth |=
        size > damped_from * longest || stuck_rate_ > 0 || grows_from_depth(t, size);
  }
  next_sample_ = t + span_ / samples;
  if (span_ * (next_sample_ - end_) > 0 && !is_last) next_sample_ = end_ - 8 * epsilon * span_;
}

double GrowthGuard::judge(const Stepper& stepper, double t, double size) {
  const double longest = longest_step(stepper, t, workspace_.next, size);
  if (size > longest) return longest;
  // What grows out of an error stays one, however large it gets.
  if (stuck_rate_ > 0 && lost_growth_ == 0) were_stuck_ = is_stuck_;
  const double rate = stuck_rate_ > 0 || lost_growth_ == 0
                          ? stuck_rate_
                          : modes_of(were_stuck_, t, workspace_.next, size).rate;
  // The Jacobian alone does not tell whether a state with a delay is unstable.
  lost_growth_ = rate > 0 && workspace_.system.delays.empty() ? lost_growth_ + rate * size : 0;
  if (lost_growth_ <
      std::clamp(std::log(fatal_size / workspace_.rtol()), least_fatal_growth, fatal_growth))
    return rate > 0 ? std::min(longest, followed_by_stages / rate) : longest;
  const auto stuck = std::ranges::find(were_stuck_, 1) - were_stuck_.begin();
  trajectory_->lost_growth = {t - std::copysign(size, span_), static_cast<std::size_t>(stuck)};
  follows_ = false;
  return infinity;
}

}  // namespace odesmith
