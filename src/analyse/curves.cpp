
#include <algorithm>
#include <utility>

#include "analyse/analyses.hpp"
#include "integrate/diagnosis.hpp"
#include "simulate/nominals.hpp"
#include "simulate/simulation.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_variables = 16;
constexpr std::size_t even_rows = 601;  // A variable may change faster than the steps do.
constexpr double wanted_rows = 4000;    // These lie in the steps, which crowd where much happens.
constexpr double max_rows_per_step = 16;

// Measured variables come first, so that they are never among those left out.
std::vector<Output> drawn_variables(const Equations& model, const Study& study,
                                    const SimulateOptions& options) {
  if (!options.columns.empty()) return choose_columns(model, options.columns);
  const std::vector<Output> columns = variables(model);
  std::vector<bool> measured(columns.size());
  for (const Experiment& experiment : study.experiments) {
    for (const Measurement& measurement : experiment.measurements)
      measured[measurement.variable] = true;
  }
  std::vector<Output> ordered;
  for (const bool wanted : {true, false}) {
    for (std::size_t k = 0; k < columns.size(); ++k) {
      if (measured[k] == wanted && (wanted || columns[k].quantity->listed))
        ordered.push_back(columns[k]);
    }
  }
  for (const Input& input : model.inputs) ordered.push_back({&input, input.value});
  return ordered;
}

// If the last of the `covered` times is infinite, it becomes one by which the run has settled.
// Gives the values at rest, if there are any.
std::vector<double> settle(Simulation& simulation, const Experiment& experiment,
                           SimulateOptions& run, std::vector<double>& covered) {
  std::ranges::sort(covered);
  if (covered.empty() || std::isfinite(covered.back())) return {};
  const SimulateOptions before = run;
  run.at = {infinity};
  run.from = run.to = std::nullopt;
  CheckedSolve result;
  simulation.solve(simulation.job(experiment), simulation.solver(experiment), result);
  run = before;
  const Trajectory& rest = result.trajectory;
  std::erase(covered, infinity);
  if (!rest.breakdown) covered.push_back(rest.settled_by);
  if (covered.empty()) covered.push_back(experiment.start + 1);
  return rest.stopped ? std::vector<double>() : rest.values;
}

// Returns whether the curves are to be trusted throughout. `limit` has their values at rest.
bool add_experiment(const Equations& model, Simulation& simulation, Job job,
                    std::span<const double> limit, Curves& result) {
  const Experiment& experiment = *job.experiment;
  Solver& solver = simulation.solver(experiment);
  CheckedSolve checked;
  simulation.solve(job, solver, checked);
  Trajectory& trajectory = checked.trajectory;
  if (!solver.has_fixed_step()) {
    job.tolerance = checked.tolerance;
    job.rows_per_step = static_cast<std::size_t>(std::clamp(
        wanted_rows / static_cast<double>(trajectory.counts.steps + 1), 2.0, max_rows_per_step));
    solver.run(job, trajectory);
  }
  const std::string& group = simulation.study().group;
  const std::vector<Output> all = variables(model);
  const std::size_t width = result.variables.size();
  for (std::size_t k = 0; k < width; ++k) {
    const std::string& name = result.variables[k].label.name;
    Curve curve{group.empty() ? name : group + " " + experiment.label};
    for (std::size_t row = 0; row < trajectory.times.size(); ++row)
      curve.line.push_back({trajectory.times[row], trajectory.values[row * width + k]});
    if (!limit.empty()) curve.line.push_back({infinity, limit[k]});
    for (const Measurement& measurement : experiment.measurements) {
      if (all[measurement.variable].quantity->name == name) {
        curve.measurements.push_back(
            {std::isinf(measurement.time) ? job.to : measurement.time, measurement.value});
      }
    }
    result.variables[k].curves.push_back(std::move(curve));
  }
  add_warnings(result.warnings, checked.warnings);
  add_warnings(result.warnings, start_warnings(model, job.parameters));
  result.doubtful |= !checked.warnings.empty();
  if (trajectory.breakdown && !result.failure)
    result.failure = failure_of(*trajectory.breakdown, model);
  return !trajectory.breakdown && checked.warnings.empty();
}

}  // namespace

std::string title_of(const Equations& model) {
  return std::filesystem::path(model.source.name()).stem().string();
}

Curves curves(const std::shared_ptr<const Equations>& model, Study study, CurveOptions options) {
  SimulateOptions& run = options.simulate;
  std::vector<Output> columns = drawn_variables(*model, study, run);
  Curves result{.title = title_of(*model),
                .time = {model->time.name, model->time.unit},
                .from = infinity,
                .to = -infinity,
                .warnings = model->warnings};
  add_warnings(result.warnings, study.warnings);
  if (run.columns.empty() && columns.size() > max_variables) {
    result.omitted = columns.size() - max_variables;
    columns.resize(max_variables);
  }
  for (const Output& column : columns)
    result.variables.push_back({{column.quantity->name, column.quantity->unit}});

  const std::vector<double> at = std::exchange(run.at, {});
  run.every.reset();
  run.points = run.solver.step ? std::nullopt : std::optional(even_rows);
  const auto [asked_from, asked_to] = std::pair{run.from, run.to};
  Simulation simulation(model, std::move(study), run, std::move(columns));
  for (const Experiment& experiment : simulation.study().experiments) {
    std::vector<double> covered = at;
    if (options.over_the_data && experiment.measurements.empty()) continue;
    if (options.over_the_data)
      covered = {experiment.measurements.front().time, experiment.measurements.back().time};
    const std::vector<double> limit = settle(simulation, experiment, run, covered);
    if (!covered.empty() && !asked_to) {
      run.from = asked_from.value_or(std::min(experiment.start, std::ranges::min(covered)));
      run.to = std::max(experiment.start, std::ranges::max(covered));
    }
    Job job = simulation.job(experiment);
    if (options.max_steps) job.max_steps = options.max_steps;
    const bool is_sound = add_experiment(*model, simulation, job, limit, result);
    result.from = std::min(result.from, job.from);
    // After a `stop` the rest of the span would be blank.
    const std::vector<Point>& line = result.variables[0].curves.back().line;
    const bool may_have_stopped =
        is_sound && limit.empty() && !line.empty() && experiment.measurements.empty();
    result.to = std::max(result.to, may_have_stopped ? line.back().x : job.to);
  }
  if (result.variables[0].curves.empty()) refuse("the data hold no measurement to draw");
  return result;
}

}  // namespace odesmith
