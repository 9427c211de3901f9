#include <algorithm>
#include <set>
#include <utility>

#include "analyse/analyses.hpp"
#include "base/curve_sorter.hpp"
#include "integrate/diagnosis.hpp"
#include "simulate/nominals.hpp"
#include "simulate/simulation.hpp"

namespace odesmith {
namespace {

constexpr std::size_t even_rows = 601;  // A variable may change faster than the steps do.
constexpr double wanted_rows = 4000;    // These lie in the steps, which crowd where much happens.
constexpr double max_rows_per_step = 16;
// A large array gets fewer rows, so that a picture takes little memory.
constexpr std::size_t max_curve_values = 8'000'000, fewest_even_rows = 21;
constexpr std::size_t max_snapshots = 7;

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

std::vector<std::string> picked_variables(const Equations& model, const Study& study,
                                          const SimulateOptions& options) {
  const std::vector<Output> all = variables(model);
  std::set<std::string> names(options.columns.begin(), options.columns.end());
  for (const Experiment& experiment : study.experiments) {
    for (const Measurement& measurement : experiment.measurements)
      names.insert(all[measurement.variable].quantity->name);
  }
  return {names.begin(), names.end()};
}

// Solves each experiment for the variables of a picture.
class CurveSolver {
 public:
  CurveSolver(const std::shared_ptr<const Equations>& model, Study study, CurveOptions options)
      : model_(model),
        options_(std::move(options)),
        run_(options_.simulate),
        at_(std::exchange(run_.at, {})),
        drawn_(drawn_variables(*model, study, run_)),
        sorter_(labels_of(drawn_), picked_variables(*model, study, run_),
                run_.columns.empty() ? max_drawn_variables : SIZE_MAX),
        simulation_(model, std::move(study), run_, needed_columns()),
        result_{.title = title_of(*model),
                .time = {model->time.name, model->time.unit},
                .from = infinity,
                .to = -infinity,
                .warnings = model->warnings} {
    add_warnings(result_.warnings, simulation_.study().warnings);
    run_.every.reset();
    run_.points = std::clamp(max_curve_values / width(), fewest_even_rows, even_rows);
    if (run_.solver.step) run_.points.reset();
    std::ranges::sort(at_);
    if (at_.size() > 1 && at_.size() <= max_snapshots) result_.snapshots = at_;
  }

  Curves solve() {
    const auto [asked_from, asked_to] = std::pair{run_.from, run_.to};
    bool has_curves = false;
    for (const Experiment& experiment : simulation_.study().experiments) {
      std::vector<double> covered = at_;
      if (options_.over_the_data && experiment.measurements.empty()) continue;
      if (options_.over_the_data)
        covered = {experiment.measurements.front().time, experiment.measurements.back().time};
      const std::vector<double> steady = settle(experiment, covered);
      if (!covered.empty() && !asked_to) {
        run_.from = asked_from.value_or(std::min(experiment.start, std::ranges::min(covered)));
        run_.to = std::max(experiment.start, std::ranges::max(covered));
      }
      add_experiment(experiment, steady);
      has_curves = true;
    }
    if (!has_curves) refuse("the data hold no measurement to draw");
    sorter_.move_to(result_);
    return std::move(result_);
  }

 private:
  std::size_t width() const { return sorter_.needed().size(); }

  std::vector<Output> needed_columns() const {
    std::vector<Output> columns;
    for (const std::size_t column : sorter_.needed()) columns.push_back(drawn_[column]);
    return columns;
  }

  // If the last of the `covered` times is infinite, it becomes one by which the run has settled.
  // Gives the values at rest, if there are any.
  std::vector<double> settle(const Experiment& experiment, std::vector<double>& covered) {
    if (covered.empty() || std::isfinite(covered.back())) return {};
    const SimulateOptions before = run_;
    run_.at = {infinity};
    run_.from = run_.to = std::nullopt;
    CheckedSolve result;
    simulation_.solve(simulation_.job(experiment), simulation_.solver(experiment), result);
    run_ = before;
    const Trajectory& rest = result.trajectory;
    std::erase(covered, infinity);
    if (!rest.breakdown) covered.push_back(rest.settled_by);
    if (covered.empty()) covered.push_back(experiment.start + 1);
    return rest.stopped || rest.breakdown ? std::vector<double>() : rest.values;
  }

  Trajectory fine_rows(Job job) {
    Solver& solver = simulation_.solver(*job.experiment);
    CheckedSolve checked;
    simulation_.solve(job, solver, checked);
    add_warnings(result_.warnings, checked.warnings);
    add_warnings(result_.warnings, start_warnings(*model_, job.parameters));
    result_.doubtful |= !checked.warnings.empty();
    if (solver.has_fixed_step()) return std::move(checked.trajectory);
    const auto steps = static_cast<std::size_t>(checked.trajectory.counts.steps + 1);
    job.tolerance = checked.tolerance;
    job.rows_per_step = static_cast<std::size_t>(
        std::clamp(wanted_rows / static_cast<double>(steps), 2.0, max_rows_per_step));
    if (width() > sorter_.variables().size())
      job.rows_per_step = std::min(job.rows_per_step, max_curve_values / width() / steps);
    solver.run(job, checked.trajectory);
    return std::move(checked.trajectory);
  }

  void add_experiment(const Experiment& experiment, const std::vector<double>& steady) {
    Job job = simulation_.job(experiment);
    if (options_.max_steps) job.max_steps = options_.max_steps;
    job.times.insert(job.times.end(), result_.snapshots.begin(), result_.snapshots.end());
    std::erase(job.times, infinity);
    std::ranges::sort(job.times);
    job.times.erase(std::unique(job.times.begin(), job.times.end()), job.times.end());
    Trajectory rows = fine_rows(job);
    if (rows.breakdown && !result_.failure) result_.failure = failure_of(*rows.breakdown, *model_);
    result_.from = std::min(result_.from, job.from);
    // After a `stop` the rest of the span would be blank.
    const bool may_have_stopped = !rows.breakdown && !result_.doubtful && !rows.times.empty() &&
                                  experiment.measurements.empty();
    result_.to = std::max(result_.to, may_have_stopped ? rows.times.back() : job.to);

    if (!steady.empty()) rows.times.push_back(infinity);
    rows.values.insert(rows.values.end(), steady.begin(), steady.end());
    const std::string& group = simulation_.study().group;
    sorter_.add(group.empty() ? "" : group + " " + experiment.label, rows.times,
                [&](std::size_t row, std::size_t k) { return rows.values[row * width() + k]; });
    const std::vector<Output> all = variables(*model_);
    for (auto& [label, curves] : sorter_.variables()) {
      for (const Measurement& measurement : experiment.measurements) {
        if (all[measurement.variable].quantity->name == label.name)
          curves.back().measurements.push_back(
              {std::isinf(measurement.time) ? job.to : measurement.time, measurement.value});
      }
    }
  }

  const std::shared_ptr<const Equations>& model_;
  CurveOptions options_;
  SimulateOptions& run_;
  std::vector<double> at_;  // The times that were asked for, rising.
  std::vector<Output> drawn_;
  CurveSorter sorter_;
  Simulation simulation_;
  Curves result_;
};

}  // namespace

std::string title_of(const Equations& model) {
  return std::filesystem::path(model.source.name()).stem().string();
}

std::vector<Label> labels_of(std::span<const Output> columns) {
  std::vector<Label> labels;
  labels.reserve(columns.size());
  for (const Output& column : columns)
    labels.push_back({column.quantity->name, column.quantity->unit});
  return labels;
}

Curves curves(const std::shared_ptr<const Equations>& model, Study study, CurveOptions options) {
  return CurveSolver(model, std::move(study), std::move(options)).solve();
}

}  // namespace odesmith
