#include "ensemble/worker.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "integrate/diagnosis.hpp"
#include "odesmith/error.hpp"
#include "simulate/head_start.hpp"
#include "simulate/nominals.hpp"

namespace odesmith {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr std::int64_t max_pilot_steps = 100'000;

// An error's own sentence, without its place and the lines below it.
std::string cause_of(const InputError& error) {
  constexpr std::string_view label = "error: ";
  std::string_view text = error.what();
  text = text.substr(0, text.find('\n'));
  const std::size_t place = text.find(label);
  return std::string(place == std::string_view::npos ? text : text.substr(place + label.size()));
}

}  // namespace

bool has_lanes(std::string_view method) {
  return method == "auto" || method == "tsit5" || method == "vern7" || method == "vern9" ||
         method == "rodas";
}

SweepWorker::SweepWorker(const std::shared_ptr<const Equations>& model, const Study& study,
                         const SweepDesign& design, const SimulateOptions& options)
    : model_(*model),
      design_(design),
      options_(options),
      simulation_(model, study, options, choose_columns(model_, options.columns)),
      experiment_(study.experiments[0]) {
  // The rows are those of a run with the model's own values.
  job_ = simulation_.job(experiment_);
  if (job_.rows_per_step > 0)
    refuse("a sweep with fixed steps needs its rows named",
           "give " + option("points") + ", " + option("every") + " or " + option("at"));
  heading_ = {.time_name = model_.time.name,
              .varied = design.names(),
              .names = simulation_.names(),
              .rows = job_.times.size()};
  for (const std::size_t parameter : design.parameters()) experiment_.settings[parameter] = 0;
  solver_ = &simulation_.solver(experiment_);

  const auto is_number = [&](std::optional<Id> id) {
    return !id || model_.graph.constant_value(*id).has_value();
  };
  const bool has_one_span = !options.at.empty() || (is_number(model_.from) && is_number(model_.to));
  jobs_are_alike_ = has_one_span && state_nominals(model_, job_.parameters).empty() &&
                    model_.requirements.empty() && model_.overruled.empty();
  if (has_lanes(options.solver.method) && job_.from >= experiment_.start &&
      model_.steady_start.empty() && !job_.ends_at_rest() && !experiment_.forcing.needs_plan) {
    std::optional<SelfCheck> check;
    if (options.solver.verify) check.emplace(model_, simulation_.names(), job_.tolerance.rtol);
    if (!batch_.emplace(solver_->compiled(), find_method(options.solver.method), check).pays())
      batch_.reset();
    if (batch_ && check) run_pilot(*batch_, job_);
  }
}

// If the run with the model's own values needs a third solve, the others are spared their first.
void SweepWorker::run_pilot(Batch& batch, const Job& job) {
  const auto prepare = [&](std::size_t, Job& pilot) {
    pilot = job;
    pilot.max_steps = max_pilot_steps;
    return true;
  };
  batch.solve(1, prepare, [&](std::size_t, const CheckedSolve& result) {
    const double second = tightened(job.tolerance).rtol;
    if (!result.verified || result.tolerance.rtol >= second) return;
    const bool is_extrapolated =
        result.trajectory.first_method == "gbs" && result.trajectory.method_changes.empty();
    head_start_ =
        std::max(job.tolerance.rtol / second, is_extrapolated ? solver_->cheap_tightening() : 1);
  });
}

void SweepWorker::note_trouble(std::size_t run, const std::string& cause) {
  part_.troubles.try_emplace(part_.first_run + run, cause);
}

// Makes `job_` that of a run. False if its values cannot be solved for.
bool SweepWorker::aim_at(std::size_t run) {
  const std::vector<std::size_t>& varied = design_.parameters();
  const auto values = std::span(part_.settings).subspan(run * varied.size(), varied.size());
  if (jobs_are_alike_ &&
      std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) {
    for (std::size_t k = 0; k < varied.size(); ++k) job_.parameters[varied[k]] = values[k];
    return true;
  }
  for (std::size_t k = 0; k < varied.size(); ++k) experiment_.settings[varied[k]] = values[k];
  try {
    job_ = simulation_.job(experiment_);
  } catch (const InputError& error) {
    note_trouble(run, cause_of(error));
    store(run, Trajectory{});
    return false;
  }
  if (job_.times.size() <= part_.rows) return true;
  note_trouble(run, "its span has more rows than the model's own; give " + option("points") +
                        " or " + option("at"));
  store(run, Trajectory{});
  return false;
}

// After a failure the missing rows get the times of `job_`, where all jobs have the same.
void SweepWorker::store(std::size_t run, const Trajectory& trajectory) {
  const std::size_t width = part_.names.size();
  const std::size_t rows = std::min(trajectory.times.size(), part_.rows);
  double* times = &part_.times[run * part_.rows];
  std::copy_n(trajectory.times.begin(), rows, times);
  std::copy_n(trajectory.values.begin(), rows * width, &part_.values[run * part_.rows * width]);
  if (trajectory.breakdown) note_trouble(run, describe(*trajectory.breakdown, model_));
  if (rows < part_.rows && !trajectory.stopped && jobs_are_alike_ &&
      job_.from >= experiment_.start) {
    std::ranges::copy(std::span(job_.times).subspan(rows), times + rows);
  }
  const auto undefined =
      std::ranges::find_if(trajectory.values, [](double value) { return !std::isfinite(value); });
  if (undefined != trajectory.values.end()) {
    const auto place = static_cast<std::size_t>(undefined - trajectory.values.begin());
    note_trouble(
        run, fmt::format("{} is not a finite number at {} = {}", quote(part_.names[place % width]),
                         part_.time_name, trajectory.times[place / width]));
  }
  add_warnings(part_.warnings, event_warnings(model_, trajectory));
}

void SweepWorker::store(std::size_t run, const CheckedSolve& result) {
  store(run, result.trajectory);
  if (!result.verified && !result.warnings.empty()) note_trouble(run, result.warnings[0]);
}

void SweepWorker::solve_alone(std::size_t run) {
  simulation_.solve(job_, *solver_, checked_);
  store(run, checked_);
}

void SweepWorker::solve_in_lanes(Batch& batch) {
  const auto prepare = [&](std::size_t run, Job& job) {
    if (!aim_at(run)) return false;
    if (job_.from < experiment_.start) {
      solve_alone(run);
      return false;
    }
    job = job_;
    give_head_start(job, head_start_);
    return true;
  };
  batch.solve(part_.runs, prepare, [&](std::size_t run, CheckedSolve& result) {
    if (options_.solver.verify && aim_at(run)) {
      if (head_start_ > 1 && !is_settled(result, job_.tolerance.rtol)) return solve_alone(run);
      simulation_.conclude(job_, *solver_, result);
    }
    store(run, result);
  });
}

Sweep SweepWorker::solve(std::uint64_t first, std::size_t count) {
  part_ = heading_;
  part_.first_run = first + 1;
  part_.runs = count;
  const std::size_t varied = part_.varied.size();
  part_.settings.resize(count * varied);
  part_.times.assign(count * part_.rows, not_a_number);
  part_.values.assign(count * part_.rows * part_.names.size(), not_a_number);
  for (std::size_t run = 0; run < count; ++run)
    design_.fill(first + run, std::span(part_.settings).subspan(run * varied, varied));
  if (batch_) {
    solve_in_lanes(*batch_);
  } else {
    for (std::size_t run = 0; run < count; ++run) {
      if (aim_at(run)) solve_alone(run);
    }
  }
  return std::move(part_);
}

}  // namespace odesmith
