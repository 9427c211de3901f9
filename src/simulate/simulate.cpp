#include "simulate/simulate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/option_names.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "integrate/diagnosis.hpp"
#include "simulate/boundary.hpp"
#include "simulate/network_range.hpp"
#include "simulate/nominals.hpp"
#include "simulate/result_rows.hpp"
#include "simulate/sensitivities.hpp"
#include "simulate/simulation.hpp"

namespace odesmith {
namespace {

// Adds the seconds of one solve, apart from those of compiling: with `repeat`, the least.
void timed_solve(Simulation& simulation, const Job& job, std::size_t repeat, CheckedSolve& result,
                 Statistics::Seconds& seconds) {
  Solver& solver = simulation.solver(*job.experiment);
  double least = infinity;
  for (std::size_t i = 0; i < repeat; ++i) {
    const double compiled_before = compile_cost_so_far().seconds;
    const Stopwatch stopwatch;
    simulation.solve(job, solver, result);
    const double compiling = compile_cost_so_far().seconds - compiled_before;
    least = std::min(least, stopwatch.seconds() - compiling);
    seconds.compile += compiling;
  }
  seconds.solve += least;
}

void add_statistics(const CheckedSolve& result, Statistics& total) {
  const Trajectory& trajectory = result.trajectory;
  if (total.method.empty()) total.method = trajectory.first_method;
  total.steps += trajectory.counts.steps;
  total.rejected += trajectory.counts.rejected;
  total.rhs_evaluations += trajectory.counts.rhs_evaluations;
  total.jacobians += trajectory.counts.jacobians;
  total.factorizations += trajectory.counts.factorizations;
  total.events += trajectory.counts.events;
  for (const MethodChange& change : trajectory.method_changes)
    total.switches.push_back({change.time, std::string(change.method)});
  total.nodes.insert(total.nodes.end(), result.nodes.begin(), result.nodes.end());
  total.noise_floor = std::max(total.noise_floor, result.noise_floor);
  total.verified &= result.verified;
  total.error_estimate = std::max(total.error_estimate, result.error_estimate);
}

void warn_of_undefined_values(const ResultRows& rows, Solution& solution) {
  bool is_found = false;
  rows.for_each_block([&](const RowBlock& block) {
    const auto place =
        std::ranges::find_if(block.values, [](double value) { return !std::isfinite(value); });
    if (place == block.values.end() || std::exchange(is_found, true)) return;
    const auto index = static_cast<std::size_t>(place - block.values.begin());
    const std::size_t width = solution.names.size();
    solution.warnings.push_back(fmt::format("{} is not a finite number at {} = {}",
                                            quote(solution.names[index % width]),
                                            solution.time_name, block.times[index / width]));
  });
}

// The other kinds of run go back over their rows.
bool only_appends_rows(const Job& job, const Solver& solver) {
  return job.from >= job.experiment->start && !job.ends_at_rest() && !solver.has_fixed_step() &&
         solver.sampled() == nullptr;
}

// The solution has all but its rows.
Solution solve_study(const std::shared_ptr<const Equations>& model, Study given,
                     const SimulateOptions& options, ResultRows& rows) {
  const Equations& equations = *model;
  Simulation simulation(model, std::move(given), options,
                        choose_columns(equations, options.columns),
                        choose_varied(equations, options.sensitivity));
  const Study& study = simulation.study();
  Solution solution{
      .time_name = equations.time.name, .group_name = study.group, .warnings = equations.warnings};
  add_warnings(solution.warnings, study.warnings);
  Statistics& statistics = solution.statistics;
  statistics.backend = default_backend();
  statistics.verified = true;
  statistics.seconds.load = equations.load_seconds;
  NetworkRanges ranges(model, options.solver);

  for (const Experiment& experiment : study.experiments) {
    const Stopwatch preparing;
    Job job = simulation.job(experiment);
    job.spills = rows.spills(job.times.size(), simulation.names().size()) &&
                 only_appends_rows(job, simulation.solver(experiment));
    statistics.seconds.compile += preparing.seconds();
    add_warnings(solution.warnings, start_warnings(equations, job.parameters));
    CheckedSolve result;
    timed_solve(simulation, job, options.repeat.value_or(1), result, statistics.seconds);
    add_statistics(result, statistics);
    if (!equations.networks.empty())
      ranges.add(experiment, with_settings(simulation.overrides(), experiment), job.from, job.to);

    rows.add(result.trajectory, simulation.names().size(), experiment.label);
    const Trajectory& trajectory = result.trajectory;
    add_warnings(solution.warnings, event_warnings(equations, trajectory));
    for (const std::string& warning : result.warnings)
      solution.warnings.push_back(warning + in_experiment(study, experiment));
    if (!trajectory.breakdown) continue;
    Failure failure = failure_of(*trajectory.breakdown, equations);
    failure.message += in_experiment(study, experiment);
    if (solution.failure) {
      solution.warnings.push_back(failure.message);
    } else {
      solution.failure = std::move(failure);
    }
  }
  add_warnings(solution.warnings, ranges.warnings());
  solution.names = std::move(simulation).names();
  warn_of_undefined_values(rows, solution);
  return solution;
}

Solution solve_any(const std::shared_ptr<const Equations>& model, Study study,
                   const SimulateOptions& options, ResultRows& rows) {
  // A solver finds a steady start itself, and with it the start's derivatives.
  const bool varies = !options.sensitivity.empty();
  if (!model->has_open_start() || (varies && !model->steady_start.empty()))
    return solve_study(model, std::move(study), options, rows);
  if (varies) {
    refuse(option("sensitivity") + ": " + model->source.name() + " has conditions at two times",
           "give all values at the start");
  }
  try {
    return solve_study(with_boundaries_met(model, study, options.set), study, options, rows);
  } catch (const NoSolution& error) {
    const Equations& equations = *model;
    Solution none{.time_name = equations.time.name,
                  .warnings = equations.warnings,
                  .failure = Failure{Failure::Reason::no_boundary_solution, equations.start, "",
                                     error.what()}};
    for (const Output& column : choose_columns(equations, options.columns))
      none.names.push_back(column.quantity->name);
    return none;
  }
}

}  // namespace

Solution simulate(const std::shared_ptr<const Equations>& model, Study given,
                  const SimulateOptions& options) {
  ResultRows rows(false);
  Solution solution = solve_any(model, std::move(given), options, rows);
  rows.move_to(solution);
  return solution;
}

StreamedSolution simulate_streamed(const std::shared_ptr<const Equations>& model, Study given,
                                   const SimulateOptions& options) {
  const auto rows = std::make_shared<ResultRows>(true);
  return {solve_any(model, std::move(given), options, *rows),
          [rows](const RowVisitor& visit) { rows->for_each_block(visit); }};
}

}  // namespace odesmith
