#include "simulate/dosed_run.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace odesmith {
namespace {

constexpr double least_train_change = 1e-10;  // Rounding adds up over a train.

}  // namespace

bool DosedRun::run_plan(Solver& solver, const Job& job, std::size_t train, Trajectory& trajectory) {
  if (auto reason = regimen_.plan(job, train, plan_)) {
    trajectory = {.breakdown = Breakdown{.cause = Breakdown::Cause::bad_dose,
                                         .time = job.experiment->start,
                                         .reason = std::move(*reason)}};
    return false;
  }
  experiment_.start = job.experiment->start;
  experiment_.forcing.inputs = job.experiment->forcing.inputs;
  experiment_.forcing.doses.swap(plan_.doses);
  Job planned = job;
  planned.experiment = &experiment_;
  planned.times = plan_.times;
  planned.doses_before = plan_.doses_before;
  planned.to =
      std::max(plan_.to, plan_.times.empty() || job.ends_at_rest() ? plan_.to : plan_.times.back());
  planned.spills &= plan_.insertions.empty();
  solver.run(planned, trajectory);
  return !trajectory.breakdown;
}

// A derivative is held to the size of its output too, since it may be zero but for rounding.
std::optional<std::size_t> DosedRun::unsettled_output(const Job& job,
                                                      const Trajectory& longer) const {
  if (longer.values.size() != shorter_.values.size()) return std::nullopt;
  const std::size_t width = system_.outputs.size();
  const std::size_t own = system_.request.outputs.size();
  std::vector<double> sizes(width), changes(width);
  for (std::size_t k = 0; k < longer.values.size(); ++k) {
    sizes[k % width] = std::max(sizes[k % width], std::abs(longer.values[k]));
    changes[k % width] =
        std::max(changes[k % width], std::abs(longer.values[k] - shorter_.values[k]));
  }
  const double share = std::max(train_slack * job.tolerance.rtol, least_train_change);
  for (std::size_t k = 0; k < width; ++k) {
    const double by = k < own ? 1 : std::abs(job.parameters[system_.request.varied[k / own - 1]]);
    if (changes[k] > share * std::max(sizes[k], sizes[k % own] / (by > 0 ? by : 1))) return k % own;
  }
  return std::nullopt;
}

void DosedRun::restore_times(const Job& job, Trajectory& trajectory) const {
  if (trajectory.breakdown)
    trajectory.breakdown->time = plan_.unshifted(trajectory.breakdown->time);
  for (Firing& firing : trajectory.firings) firing.time = plan_.unshifted(firing.time);
  trajectory.settled_by = plan_.unshifted(trajectory.settled_by);
  const std::size_t width = system_.outputs.size();
  std::size_t kept = 0;
  for (std::size_t row = 0; row < trajectory.times.size(); ++row) {
    const double t = trajectory.times[row];
    const bool is_named = job.rows_per_step == 0 && row < job.times.size() && t == plan_.times[row];
    if (!is_named && job.rows_per_step > 0 &&
        (plan_.is_inserted(t) || plan_.unshifted(t) < job.from))
      continue;
    for (std::size_t k = 0; k < width; ++k)
      trajectory.values[kept * width + k] = trajectory.values[row * width + k];
    trajectory.times[kept++] = is_named ? job.times[row] : plan_.unshifted(t);
  }
  trajectory.times.resize(kept);
  trajectory.values.resize(kept * width);
}

void DosedRun::run(Solver& solver, const Job& job, Trajectory& trajectory) {
  const Equations& model = *system_.model;
  if ((system_.has_algebraic || model.delay) &&
      regimen_.moves_with(system_.request.varied, job.experiment->forcing)) {
    refuse(model.trial.routes[0].span,
           "beside delays or algebraic equations, derivatives by the time of a dose are not "
           "supported",
           "give the lag, and the fraction or duration of an infusion, as fixed values");
  }
  const auto is_steady = [](const Forcing::Dose& one) {
    return one.record && one.record->steady > 0;
  };
  if (std::ranges::none_of(job.experiment->forcing.doses, is_steady))
    return void(run_plan(solver, job, 0, trajectory));

  // Trains are compared at fixed rows, which those of the steps are not.
  constexpr int probe_rows = 32;
  Job probe = job;
  if (job.rows_per_step > 0) {
    probe.rows_per_step = 0;
    probe.times.clear();
    for (int k = 0; k <= probe_rows; ++k)
      probe.times.push_back(std::lerp(job.from, job.to, 1.0 * k / probe_rows));
  }
  std::size_t train = shortest_train;
  bool is_solved = run_plan(solver, probe, train, trajectory);
  while (is_solved && !plan_.insertions.empty()) {
    std::swap(shorter_, trajectory);
    is_solved = run_plan(solver, probe, train *= 2, trajectory);
    const auto output = is_solved ? unsettled_output(job, trajectory) : std::nullopt;
    if (!output) break;
    if (train < longest_train) continue;
    const std::string& name = system_.request.outputs[*output].quantity->name;
    trajectory = {.breakdown = Breakdown{
                      .cause = Breakdown::Cause::bad_dose,
                      .time = plan_.unshifted(plan_.insertions[0].at),
                      .variable = name,
                      .reason = fmt::format("a dose with SS has no steady state: {} still changes "
                                            "after {} doses",
                                            quote(name), train)}};
    return;
  }
  if (is_solved && job.rows_per_step > 0) run_plan(solver, job, train, trajectory);
  if (!plan_.insertions.empty()) restore_times(job, trajectory);
}

}  // namespace odesmith
