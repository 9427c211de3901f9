// A recording solved from its initial values, with SciPy's meaning of spans, tolerances and events.

#include <algorithm>

#include "api/recording/equations.hpp"
#include "integrate/diagnosis.hpp"
#include "simulate/self_check.hpp"
#include "simulate/solver_cache.hpp"

namespace odesmith {
namespace {

constexpr std::size_t min_checked_rows = 16;
constexpr double row_shift = 0.381966;  // Keeps them off the round times at which events end runs.
constexpr double first_horizon = 1, horizon_growth = 64, last_horizon = 1e300;

Tolerance tolerance_of(const RecordedModel::Options& options) {
  Tolerance tolerance{.rtol = options.rtol,
                      .atol = {options.atol.begin(), options.atol.end()},
                      .max_step = options.max_step,
                      .first_step = options.first_step};
  for (std::size_t i = 0; i < options.atol.size(); ++i) {
    if (options.atol[i] == 0) tolerance.relative.push_back(i);
  }
  return tolerance;
}

// For an endless span: a time somewhat past that at which the run ends by itself.
double find_end(Solver& solver, Job job) {
  Trajectory trial;
  job.keeps_steps = true;
  for (double length = first_horizon; length < last_horizon; length *= horizon_growth) {
    job.to = job.from + length;
    solver.run(job, trial);
    if (!trial.stopped && !trial.breakdown) continue;
    const double reached = trial.steps.breaks.empty() ? job.from : trial.steps.breaks.back();
    return reached > job.from ? job.from + 2 * (reached - job.from) : job.to;
  }
  return job.to;
}

// The rows that were asked for, and more where those are too few for the self-check.
std::vector<double> rows_to_check(const Job& job, std::vector<double> asked) {
  std::erase_if(asked, [&](double t) { return t > job.to; });
  if (asked.size() >= min_checked_rows && asked.back() == job.to) return asked;
  for (std::size_t k = 1; k <= min_checked_rows; ++k)
    asked.push_back(
        std::lerp(job.from, job.to, (static_cast<double>(k) - row_shift) / min_checked_rows));
  asked.push_back(job.to);
  std::ranges::sort(asked);
  asked.erase(std::unique(asked.begin(), asked.end()), asked.end());
  return asked;
}

RecordedModel::Rows rows_at(const Pieces& steps, std::vector<double> times) {
  std::vector<double> values(times.size() * steps.states);
  for (std::size_t row = 0; row < times.size(); ++row)
    steps.evaluate(times[row], &values[row * steps.states]);
  return {std::move(times), std::move(values)};
}

RecordedModel::Rows asked_rows(const Trajectory& run, std::span<const double> asked,
                               std::size_t n) {
  RecordedModel::Rows rows;
  rows.times.reserve(asked.size());
  rows.values.reserve(asked.size() * n);
  for (std::size_t row = 0; row < run.times.size() && rows.times.size() < asked.size(); ++row) {
    if (run.times[row] != asked[rows.times.size()]) continue;
    rows.times.push_back(run.times[row]);
    std::copy_n(&run.values[row * n], n, std::back_inserter(rows.values));
  }
  return rows;
}

// Also tells whether an event has ended the run.
void add_events(const RecordedEquations& equations, const Job& job, const Trajectory& run,
                RecordedModel::Result& result) {
  for (const RecordedEquations::Watch& watch : equations.watches) {
    std::vector<double> times;
    if (job.parameters[watch.count] > 0) times.push_back(job.from);
    for (const auto& [event, time] : run.firings) {
      if (std::ranges::count(watch.fired_by, event) > 0) times.push_back(time);
    }
    result.stopped |= watch.terminal > 0 && std::ssize(times) >= watch.terminal;
    result.events.push_back(rows_at(run.steps, std::move(times)));
  }
}

// What lies beyond the end of the run does not matter.
bool meets_forbidden(const RecordedEquations& equations, const Job& job, const Trajectory& run) {
  const auto event = equations.forbidding_event;
  if (!event) return false;
  return std::ranges::count(run.true_at_start, *event) > 0 ||
         std::ranges::any_of(run.firings, [&](const Firing& one) {
           return one.event == *event && !same_instant(job.to, one.time);
         });
}

void reverse_time(RecordedModel::Result& result) {
  const auto negate = [](std::vector<double>& times) {
    for (double& t : times) t = 0 - t;
  };
  negate(result.rows.times);
  negate(result.steps.breaks);
  negate(result.steps.sizes);
  for (RecordedModel::Rows& event : result.events) negate(event.times);
}

}  // namespace

RecordedModel::Result RecordedModel::solve(std::span<const double> y0,
                                           const Recording::Numbers& numbers,
                                           const Options& options) const {
  const RecordedEquations& equations = *equations_;
  const Equations& model = *equations.model;
  const double from = equations.sign * options.from;
  if (!(equations.sign * options.to >= from)) refuse("the recording runs the other way");
  const Experiment experiment{.start = from, .forcing = equations.forcing(from, numbers)};
  // The steps do not depend on whether they are kept.
  Job job{.experiment = &experiment,
          .parameters = equations.parameters(from, y0, numbers),
          .from = from,
          .to = equations.sign * options.to,
          .tolerance = tolerance_of(options),
          .is_dense = true,
          .keeps_steps = options.keeps_steps || !options.times || !equations.watches.empty()};
  for (const RecordedEquations::Watch& watch : equations.watches) {
    if (watch.terminal == 1 && job.parameters[watch.count] > 0) job.to = from;
  }
  SolverCache solvers(equations.model, {.method = options.method}, default_rtol);
  Solver& solver = solvers.get(equations.request);
  if (std::isinf(job.to)) job.to = find_end(solver, job);
  std::vector<double> asked;
  for (const double t : options.times.value_or(asked)) asked.push_back(equations.sign * t);
  job.times = rows_to_check(job, asked);

  CheckedSolve checked;
  solve_checked(solver, job, equations.names, options.rtol, checked, options.atol);
  Trajectory& run = checked.trajectory;
  if (job.keeps_steps && run.steps.sizes.empty()) run.steps.add(from, from, 1, y0.data(), {}, 0);

  Result result{.rows = options.times
                            ? asked_rows(run, asked, y0.size())
                            : rows_at(run.steps, run.steps.plot_times(options.first_step == 0)),
                .rhs_evaluations = run.counts.rhs_evaluations,
                .jacobians = run.counts.jacobians,
                .factorizations = run.counts.factorizations,
                .is_forbidden = meets_forbidden(equations, job, run),
                .warnings = std::move(checked.warnings)};
  add_events(equations, job, run, result);
  if (run.breakdown) result.failure = failure_of(*run.breakdown, model);
  if (std::isinf(options.to) && !result.stopped && !run.breakdown) {
    result.failure = {.reason = Failure::Reason::too_many_steps,
                      .message = "no event ends the endless span"};
  }
  if (options.keeps_steps) result.steps = std::move(run.steps);
  if (equations.sign < 0) reverse_time(result);
  return result;
}

}  // namespace odesmith
