#include "integrate/linearised/logged_run.hpp"

#include "odesmith/interruption.hpp"

namespace odesmith {
namespace {

// A sweep has a lower order than most runs, and may begin anew at each row and instant.
constexpr std::int64_t sweep_steps = 100'000, sweep_steps_per_step = 1000;
constexpr std::int64_t sweep_steps_per_poll = 1024;

}  // namespace

bool SweepBudget::allows_step() {
  if (steps_left % sweep_steps_per_poll == 0) Interruption::poll();
  return steps_left-- > 0;
}

LoggedRun::LoggedRun(const std::shared_ptr<CompiledSystem>& compiled, const Method& method,
                     std::span<const std::size_t> varied, std::size_t page_size)
    : linearised_(*compiled, varied),
      integrator_(compiled, method),
      log_(integrator_.workspace(), page_size) {
  log_.moving_crossings = linearised_.moving_crossings;
  log_.moving_schedules = linearised_.moving_schedules;
  if (linearised_.obstacle.empty()) integrator_.write_log(log_);
  for (const NarrowTerm& term : compiled->narrow_terms())
    has_timed_terms_ |= compiled->graph()[term.argument].reads(Argument::time);
}

bool LoggedRun::run(const Job& job, Trajectory& trajectory) {
  job_ = job;
  integrator_.run(job_, trajectory_);
  trajectory = trajectory_;
  if (!linearised_.obstacle.empty()) return false;
  times_ = trajectory_.times;
  step_budget_ =
      sweep_steps + sweep_steps_per_step * (trajectory.counts.steps + std::ssize(times_));
  log_.close_page();
  last_rows_ = log_.page.rows;
  held_page_ = page_count() - 1;
  return log_.is_whole() && !trajectory.breakdown;
}

RunLog::Page& LoggedRun::page(std::size_t index) {
  if (index == held_page_) return log_.page;
  if (index == 0) return log_.first_page;
  log_.clear_page();
  integrator_.replay(log_.checkpoints[index - 1]);
  log_.close_page();
  if (index + 1 == page_count()) log_.page.rows = last_rows_;
  held_page_ = index;
  return log_.page;
}

}  // namespace odesmith
