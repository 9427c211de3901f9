// The one step loop, and its phases in the order in which it takes them.

#include <algorithm>

#include "integrate/integrator.hpp"
#include "integrate/singular_start.hpp"
#include "integrate/step_control.hpp"
#include "odesmith/interruption.hpp"

namespace odesmith {
namespace {

constexpr double grid_slack = 1e-9;  // A remainder below this share of a fixed step is not taken.
constexpr double finest_step = 64 * epsilon;  // Of the time since the last instant.
constexpr std::int64_t first_poll = 500;
constexpr double growth_margin = 0.8;
constexpr double gaps_per_step = 1.2, gaps_per_screened_step = 6;
constexpr int max_rejections_in_a_row = 400;  // So many shrink a step through all doubles.
constexpr int max_false_crossings = 20;
constexpr std::size_t operations_per_poll = 1'000'000, operations_per_attempt = 20;

// The grid of fixed steps runs from the start, wherever events have cut it.
double distance_to_grid(double done, double step) {
  const double size = (std::floor(done / step + grid_slack) + 1) * step - done;
  return std::abs(size - step) < grid_slack * step ? step : size;
}

// A fixed step cannot be shortened, so its failure ends the run.
std::optional<Breakdown> fixed_step_failure(const Workspace& workspace, double t, double error) {
  if (!(error <= 1)) return Breakdown{Breakdown::Cause::no_convergence, t};
  for (std::size_t i = 0; i < workspace.n; ++i) {
    if (!std::isfinite(workspace.next[i]))
      return Breakdown{Breakdown::Cause::not_finite, t, workspace.system.state(i).name};
  }
  return std::nullopt;
}

}  // namespace

void Integrator::advance(std::int64_t last_step) {
  while (!is_done() && workspace_.counts.steps < last_step) {
    if (clock_.travelled == 0 && same_instant(stop_, clock_.origin)) {
      pass_stop();
      continue;
    }
    if (!may_go_on()) return;
    Step step = limit();
    const Attempt attempt =
        past_ ? attempt_with_delays(step)
              : selector_.stepper().attempt(step.t, std::copysign(step.size, clock_.direction));
    if (!judge(attempt, step) || !locate(step) || (past_ && !remember(step))) continue;
    if (workspace_.log != nullptr) [[unlikely]]
      workspace_.log->add_step(clock_, step, solution_);
    if (job_->keeps_steps) [[unlikely]] {
      trajectory_->steps.add(step.t, step.end, step.size, solution_.start, solution_.coefficients,
                             solution_.degree);
    }
    rows_.observe(step, solution_);
    accept(step);
    notify(step);
  }
}

// Ends a run that has taken too many steps, and lets the user interrupt one.
bool Integrator::may_go_on() {
  const std::int64_t attempts = workspace_.counts.steps + workspace_.counts.rejected;
  if (attempts < next_poll_) [[likely]]
    return true;
  const std::int64_t max_steps = job_->max_steps.value_or(step_limit);
  if (attempts >= max_steps) {
    trajectory_->breakdown = {Breakdown::Cause::too_many_steps, clock_.time()};
    return false;
  }
  if (attempts > 0) {
    if (!makes_progress(attempts)) return false;
    if (!is_fixed()) weights_.after_many_steps(clock_.time(), clock_.direction * size_);
    const double start = job_->experiment->start;
    Interruption::poll((clock_.time() - start) / (end_ - start));
  }
  const auto interval = static_cast<std::int64_t>(operations_per_poll /
                                                  (compiled_->rhs_size() + operations_per_attempt));
  next_poll_ = std::min(attempts + 1 + std::min(interval, first_poll + attempts / 2), max_steps);
  return true;
}

[[gnu::always_inline]] inline Step Integrator::limit() {
  const double t = clock_.time();
  if (size_ > max_size_) [[unlikely]]
    size_ = max_size_;
  const double open = std::min(clock_.direction * (stop_ - clock_.origin), rows_.horizon());
  if (clock_.travelled + clearance_ * size_ < open) return {t, size_, true};

  const double left = clock_.distance_to(stop_);
  double size = rows_.limit(
      is_fixed() ? distance_to_grid(-clock_.distance_to(job_->experiment->start), fixed_step_)
                 : size_);
  if (job_->tolerance.splits_gaps && clock_.travelled == 0) size = std::min(size, left / 2);
  if (size * (is_fixed() ? 1 + grid_slack : stretch) < left) return {t, size, false};
  // The equations may be undefined past the stop, so the last stage must not round past it.
  const bool rounds_past = clock_.direction * (t + clock_.direction * left - stop_) > 0;
  return {.t = t, .size = rounds_past ? left * (1 - epsilon) : left, .lands = true};
}

// Rejects a step that fails its error estimate or a guard. Chooses the size of the next attempt.
[[gnu::always_inline]] inline bool Integrator::judge(Attempt attempt, Step& step) {
  const double h = clock_.direction * attempt.size;
  if (is_fixed()) {
    trajectory_->breakdown = fixed_step_failure(workspace_, step.t, attempt.error);
    if (trajectory_->breakdown) return false;
  } else if (!(attempt.error <= 1)) [[unlikely]] {
    reject(attempt.size, attempt.next_size, std::isnan(attempt.error));
    return false;
  } else if (!signs_.allows_step(step.t + h, clock_.direction)) {
    reject(attempt.size, attempt.size / 2);
    return false;
  } else if ((terms_.is_needed() || growth_.follows()) && !passes_guards(attempt, step.t)) {
    return false;
  }
  if (!step.is_plain) return judge_special(attempt, step);
  step.size = attempt.size;
  size_ = attempt.next_size;
  return true;
}

// The guards that only some runs have. They may shorten the next step too.
bool Integrator::passes_guards(Attempt& attempt, double t) {
  const double h = clock_.direction * attempt.size;
  if (terms_.is_needed()) {
    const auto verdict = terms_.judge(selector_.stepper(), t, h, finest_step * clock_.travelled);
    if (verdict.share < 1) {
      trajectory_->has_blurred_pulse |= verdict.is_blurred;
      reject(attempt.size, verdict.share * attempt.size, verdict.is_undefined);
      return false;
    }
    if (terms_.is_approaching()) attempt.next_size = std::min(attempt.next_size, attempt.size);
  }
  if (!growth_.follows()) return true;
  const double longest = growth_.judge(selector_.stepper(), t + h, attempt.size);
  attempt.next_size = std::min(attempt.next_size, growth_margin * longest);
  if (attempt.size <= longest) return true;
  reject(attempt.size, std::max(attempt.next_size, attempt.size / 8));
  return false;
}

// If rows or crossings will read the step's polynomial, that must be good enough too.
inline bool Integrator::judge_special(const Attempt& attempt, Step& step) {
  const double asked = std::exchange(step.size, attempt.size);
  step.lands &= step.size == asked;
  step.end = step.lands ? stop_ : clock_.time_after(step.size);
  double next_size = attempt.next_size;
  if (reads_every_step_ || rows_.needs_polynomial(step.end)) {
    Stepper& stepper = selector_.stepper();
    // A guard's polynomial may have taken the place of an earlier one.
    if (!step.has_solution || terms_.is_needed())
      solution_ = stepper.interpolate(step.t, clock_.direction * step.size);
    if (solution_.error != 0) {
      const double error = solution_.error / rows_.error_allowed();
      const double fitting = step.size * StepController(stepper.order()).factor(error);
      if (!(error <= 1)) {
        reject(step.size, fitting);
        return false;
      }
      next_size = std::min(next_size, fitting);
    }
  }
  size_ = asked < size_ ? size_after_cut(size_, next_size, next_size / asked) : next_size;
  return true;
}

// Cuts the step at its first zero crossing. Returns false if the step must be rejected instead.
[[gnu::always_inline]] inline bool Integrator::locate(Step& step) {
  if (!events_.needs_locating()) return true;
  if (step.has_solution && events_.locates_only_lags() && !past_->is_near_break()) return true;
  const double h = clock_.direction * step.size;
  const auto theta = events_.locate(solution_, step.t, h);
  if (!theta) return true;
  // Within its tolerance, a multistep method's first steps from a boundary can cross it again where
  // the equations lead away from it. A ball would then bounce through the floor.
  if (!selector_.stepper().has_stages() && !system().has_algebraic &&
      rejections_in_a_row_ < max_false_crossings &&
      events_.opposes_crossing(solution_, *theta, step.t + *theta * h)) {
    reject(step.size, step.size / 8);
    return false;
  }
  step.crosses = true;
  step.theta = *theta;
  if (*theta < 1) step.end = clock_.time_after(*theta * step.size);
  return true;
}

[[gnu::always_inline]] inline void Integrator::accept(const Step& step) {
  if (step.theta < 1) solution_.evaluate(step.theta, workspace_.next);
  selector_.stepper().accept();
  std::swap(workspace_.now, workspace_.next);
  clock_.travelled += step.theta * step.size;
  ++workspace_.counts.steps;
  rejections_in_a_row_ = 0;
}

// Tells the error weights, the survey, the events, the rows and the choice of method of a step.
[[gnu::always_inline]] inline void Integrator::notify(const Step& step) {
  weights_.after_step();
  events_.watch_bounds(clock_.time());
  if (job_->survey) recorder_.survey(clock_.time());
  if (growth_.is_sample_due(clock_.time())) [[unlikely]]
    growth_.sample(selector_.stepper(), clock_.time(), step.size);
  if (step.crosses) {
    // Crossings tend to recur, and a step far longer than their gaps is slow to search.
    const double gaps = events_.screens() ? gaps_per_screened_step : gaps_per_step;
    size_ =
        std::min(size_, std::max(gaps * clock_.travelled, gaps / gaps_per_step * step.size / 8));
    if (selector_.note_crossing())
      trajectory_->method_changes.push_back({step.end, selector_.current().name});
    return pass_instant(step.end, step.blur());
  }
  if (!step.is_plain && (step.lands || !(clock_.distance_to(stop_) > 0))) return pass_stop();
  rows_.observe_end(step);
  if (!is_fixed() && !(size_ > 4 * epsilon * clock_.travelled) && clock_.distance_to(end_) > size_)
      [[unlikely]]
    return stall(size_, false);
  if (selector_.is_review_due(1)) review_method();
}

void Integrator::review_method() {
  const double t = clock_.time();
  if (!selector_.review(t, size_, clock_.distance_to(end_))) return;
  trajectory_->method_changes.push_back({t, selector_.current().name});
  workspace_.update_rhs(t);
  restart_method();
}

// An `undefined` step gave NaN. That may have a remedy other than a shorter step.
void Integrator::reject(double size, double next_size, bool undefined) {
  const double t = clock_.time();
  ++workspace_.counts.rejected;
  size_ = next_size;
  if (clock_.travelled == 0 && rejections_in_a_row_ == 0) {
    if (const auto moment = leave_singular_point(workspace_, t, span_left())) {
      // A longer step would see only the pole of the Jacobian.
      size_ = clock_.travelled = *moment;
      weights_.after_step();
      return restart_method();
    }
  }
  if (undefined && signs_.settle_at_zero(t, clock_.direction)) {
    size_ = size;
    return restart_method();
  }
  ++rejections_in_a_row_;
  weights_.after_rejection(t, clock_.direction * size_, undefined);
  if (rejections_in_a_row_ <= max_rejections_in_a_row && size_ > 4 * epsilon * clock_.travelled)
    return;
  stall(size, undefined);
}

}  // namespace odesmith
