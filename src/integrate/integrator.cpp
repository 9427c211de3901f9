// A run from its start to its end, and the instants on the way.

#include "integrate/integrator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "integrate/recovery.hpp"
#include "integrate/step_control.hpp"

namespace odesmith {

Integrator::Integrator(std::shared_ptr<CompiledSystem> compiled, const Method& method,
                       double fixed_step)
    : compiled_(std::move(compiled)),
      method_(method),
      fixed_step_(method.kind == Method::Kind::fixed_step ? fixed_step : 0),
      workspace_(*compiled_),
      setup_(workspace_.system, compiled_->kernel(workspace_.system.setup)),
      selector_(workspace_, method),
      weights_(workspace_),
      signs_(workspace_),
      terms_(workspace_),
      growth_(workspace_),
      recorder_(workspace_, weights_),
      rows_(workspace_, clock_, recorder_, signs_, is_fixed()),
      past_(workspace_.system.delays.empty() ? nullptr : std::make_unique<Past>(workspace_)),
      events_(workspace_, recorder_, past_.get()) {
  if (workspace_.system.has_algebraic && !method.solves_algebraic) {
    refuse(option("method") + ": " + quote(method.name) + " cannot solve algebraic equations",
           "leave the method to 'auto'");
  }
}

void Integrator::run(const Job& job, Trajectory& trajectory) {
  const std::size_t width = system().outputs.size();
  begin(job, trajectory);
  advance_by_pages();
  finish();
  if (job.from < job.experiment->start) {
    if (const auto& delay = system().model->delay) {
      refuse(*delay, "a model with a delay cannot be solved backwards from its start",
             fmt::format("ask for times from {} on", job.experiment->start));
    }
    begin(job, backward_, Direction::backwards);
    advance();
    finish();
    // The row at the start belongs to the forward run, after the events there.
    trajectory.prepend(backward_, job.rows_per_step > 0 ? 1 : 0, width);
  }
  if (job.rows_per_step > 0) trajectory.tidy_rows(job, width);
}

void Integrator::begin(const Job& job, Trajectory& trajectory, Direction direction) {
  job_ = &job;
  trajectory_ = &trajectory;
  clock_.direction = direction == Direction::forwards ? 1 : -1;
  end_ = direction == Direction::forwards ? std::max(job.to, job.experiment->start) : job.from;
  reads_every_step_ =
      events_.needs_locating() || past_ || workspace_.log != nullptr || job.is_dense;
  // A step may be stretched to land on a stop.
  max_size_ = job.tolerance.max_step / stretch;
  trajectory.steps.states = workspace_.n;
  workspace_.counts = {};
  next_poll_ = 0;
  start(false);
  // All of it is left to the rerun.
  if (job.tolerance.compensates_sums && !system().request.remedies.compensates_sums)
    end_ = clock_.origin;
}

void Integrator::take_step() { advance(workspace_.counts.steps + 1); }

void Integrator::finish() {
  record_end();
  if (rerun_with_remedy()) return;
  while (!is_fixed() && weights_.lower_estimates()) {
    start(true);
    advance_by_pages();
    record_end();
    if (rerun_with_remedy()) return;
  }
  trajectory_->counts = workspace_.counts;
  trajectory_->next_instant = events_.next_time();
  if (job_->survey) recorder_.finish_survey(clock_.time());
}

void Integrator::record_end() {
  rows_.flush();
  const double t = clock_.time();
  events_.end(t);
  const std::vector<double>& times = trajectory_->times;
  if (!trajectory_->breakdown) recorder_.record_due(t, 0, SIZE_MAX);
  if (trajectory_->stopped && (times.empty() || !same_instant(times.back(), t)))
    recorder_.record(t, workspace_.now);
}

// A `repeat` keeps what the error weights have learnt.
void Integrator::start(bool repeat) {
  const double t = job_->experiment->start;
  trajectory_->clear();
  if (workspace_.log != nullptr) workspace_.log->clear(trajectory_->times);
  clock_.set(t);
  rejections_in_a_row_ = 0;
  stall_ = {};
  pace_ = {.time = t};
  std::ranges::copy(job_->parameters, workspace_.parameters.begin());
  setup_(workspace_.parameters.data(), workspace_.now, t);
  rows_.begin(*job_);
  recorder_.begin(*job_, *trajectory_, clock_.direction);
  workspace_.rtol() = job_->tolerance.rtol;
  const std::int64_t fired = workspace_.counts.events;
  events_.begin(job_->experiment->forcing, *trajectory_, t, clock_.direction);
  trajectory_->acts_at_start = workspace_.counts.events > fired;

  workspace_.update_rhs(t);
  weights_.begin(job_->tolerance, t, span_left(), repeat);
  signs_.begin();
  growth_.begin(*job_, *trajectory_, t, span_left());
  selector_.begin(*job_, t, span_left());
  trajectory_->first_method = selector_.current().name;
  leave_instant();
  size_ = is_fixed() ? fixed_step_ : job_->tolerance.first_step;
  if (size_ == 0) size_ = first_step_size(workspace_, t, span_left(), selector_.stepper().order());
}

void Integrator::pass_stop() {
  clock_.set(stop_);
  if (same_instant(stop_, events_.next_time())) return pass_instant(stop_, 0);
  if (job_->rows_per_step > 0) recorder_.record(stop_, workspace_.now);
}

// Rows within `blur` of `t` count as being at it.
void Integrator::pass_instant(double t, double blur) {
  rows_.flush();
  clock_.set(t);
  ++trajectory_->instants;
  stall_.zooms = 0;
  if (job_->rows_per_step > 1) recorder_.record(t, workspace_.now);
  events_.process(t, blur);
  workspace_.update_rhs(t);
  weights_.after_event(t, span_left());
  signs_.after_event();
  leave_instant();
}

void Integrator::leave_instant() {
  const double t = clock_.origin;
  restart_method();
  terms_.begin();
  if (job_->rows_per_step > 0 && !trajectory_->breakdown) recorder_.record(t, workspace_.now);
  recorder_.close_instant();
  if (job_->survey) recorder_.survey(t);
  const double instant = events_.next_time();
  const bool ends_first = clock_.direction * (instant - end_) > 0 || same_instant(end_, instant);
  stop_ = ends_first ? end_ : instant;
}

void Integrator::restart_method() {
  rows_.flush();
  Stepper& stepper = selector_.stepper();
  stepper.restart();
  rows_.use(stepper, reads_every_step_);
  const bool heeds_every_step = is_fixed() || reads_every_step_ || job_->tolerance.splits_gaps;
  clearance_ = heeds_every_step ? infinity : rows_.clearance();
}

void Integrator::keep(Archive& archive) {
  rows_.flush();
  archive(*trajectory_, clock_, stop_, size_, clearance_, next_poll_, rejections_in_a_row_, stall_,
          pace_);
  workspace_.keep(archive);
  selector_.keep(archive);
  weights_.keep(archive);
  signs_.keep(archive);
  terms_.keep(archive);
  growth_.keep(archive);
  recorder_.keep(archive);
  events_.keep(archive);
  if (past_) past_->keep(archive);
  rows_.use(selector_.stepper(), reads_every_step_);
}

void Integrator::advance_by_pages() {
  RunLog* const log = workspace_.log;
  if (log == nullptr) return advance();
  while (!is_done()) {
    if (log->is_full()) log->turn_page(checkpoint());
    take_step();
  }
}

void Integrator::replay(const Checkpoint& checkpoint) {
  restore(checkpoint);
  while (!is_done() && !workspace_.log->is_full()) take_step();
}

Checkpoint Integrator::checkpoint() {
  Checkpoint result;
  Archive archive = Archive::saving_to(result);
  keep(archive);
  return result;
}

void Integrator::restore(const Checkpoint& checkpoint) {
  Archive archive = Archive::restoring(checkpoint);
  keep(archive);
}

}  // namespace odesmith
