#include "simulate/simulation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "expr/interval.hpp"
#include "integrate/diagnosis.hpp"
#include "model/names.hpp"
#include "simulate/head_start.hpp"
#include "simulate/nominals.hpp"
#include "simulate/sampled_check.hpp"
#include "simulate/sensitivities.hpp"

namespace odesmith {
namespace {

constexpr std::size_t default_points = 101;
constexpr double max_values = 2e8;  // In one result: 1.6 GB.
constexpr double count_slack = 1e-9;
constexpr double notable_fixed_step_error = 0.01;
constexpr int max_corrections = 4;  // A size from an uncontrolled solve may itself be too large.

void require_room(double rows, std::size_t columns) {
  if (rows * static_cast<double>(columns + 1) <= max_values) return;
  refuse(
      fmt::format("the result would have {} rows of {} values, and the limit is 200 million values",
                  rounded(rows, 3), columns + 1),
      "ask for fewer times, or fewer " + option("columns"));
}

// Where it is plain beforehand that the run would give up.
void require_few_steps(const Equations& model, std::span<const double> parameters, Interval run,
                       double fixed_steps) {
  if (std::ranges::any_of(model.events, &Event::stops)) return;
  const auto most = static_cast<double>(step_limit);
  const auto message = [](double steps) {
    return fmt::format("the run would take {} steps, and the limit is 50 million",
                       rounded(steps, 3));
  };
  if (fixed_steps > most) refuse(message(fixed_steps), "take a longer " + option("step"));
  for (const Event& event : model.events) {
    const auto* every = std::get_if<Event::Every>(&event.trigger);
    if (every == nullptr) continue;
    const auto value = [&](Id id) { return parameter_only_value(model, id, parameters); };
    const double length =
        std::min(run.high, value(every->to)) - std::max(run.low, value(every->from));
    const double period = value(every->period);
    if (period > 0 && length / period > most)
      refuse(event.span, message(length / period), "take a longer period");
  }
}

// The short decimal that `t` is but for rounding, so that 3 * 0.1 prints as 0.3. `scale` is a power
// of ten that makes such a decimal whole.
double tidy_time(double t, double span, double scale) {
  const double tidy = std::nearbyint(t * scale) / scale;
  return std::abs(t - tidy) <= 4 * epsilon * std::max(span, std::abs(t)) ? tidy : t;
}

// From `from` towards `to`, which is always among them.
std::vector<double> spaced_times(double from, double to, double spacing, std::size_t columns) {
  const double span = std::abs(to - from);
  const double count = span == 0 ? 0 : std::ceil(span / spacing - count_slack);
  require_room(count + 1, columns);
  const double digits = 12 - std::floor(std::log10(std::max(std::abs(from), std::abs(to))));
  const double scale = std::pow(10, std::clamp(digits, 0.0, 22.0));
  const int gaps = std::max(static_cast<int>(count), 1);
  const double stride = std::copysign(spacing, to - from);
  std::vector<double> times(static_cast<std::size_t>(gaps) + 1, from);
  for (int k = 1; k < gaps; ++k)
    times[static_cast<std::size_t>(k)] = tidy_time(from + k * stride, span, scale);
  times.back() = to;
  return times;
}

std::optional<double> last_data_time(const Experiment& experiment) {
  std::optional<double> last;
  const auto raise = [&](double t) { last = std::max(last.value_or(t), t); };
  for (const Measurement& measurement : experiment.measurements) {
    if (std::isfinite(measurement.time)) raise(measurement.time);
  }
  for (const Forcing::Dose& dose : experiment.forcing.doses)
    raise(dose.time + (dose.record ? (dose.record->additional + 1) * dose.record->interval : 0));
  for (const auto& input : experiment.forcing.inputs) raise(input.times.back());
  return last;
}

}  // namespace

double model_rtol(const Equations& model) {
  return std::clamp(model.rtol.value_or(default_rtol), tightest_rtol, default_rtol);
}

std::vector<Output> choose_columns(const Equations& model, std::span<const std::string> names) {
  if (names.empty()) {
    std::vector<Output> listed = variables(model);
    std::erase_if(listed, [](const Output& one) { return !one.quantity->listed; });
    return listed;
  }
  const std::vector<Output> all = all_outputs(model);
  std::vector<std::string> known;
  known.reserve(all.size());
  for (const Output& one : all) known.push_back(one.quantity->name);
  std::unordered_map<std::string_view, std::size_t> places;
  for (std::size_t k = 0; k < known.size(); ++k) places.try_emplace(known[k], k);
  std::vector<Output> chosen;
  for (const std::string& name : names) {
    const std::string wanted = canonical_name(model, name);
    if (wanted == model.time.name) continue;
    const auto place = places.find(wanted);
    const std::vector<Output> found =
        place == places.end() ? outputs_of_array(model, wanted) : std::vector{all[place->second]};
    if (found.empty())
      refuse(option("columns") + ": the model has no " + quote(name), suggestion(name, known));
    chosen.insert(chosen.end(), found.begin(), found.end());
  }
  if (chosen.empty()) refuse(option("columns") + ": name at least one variable");
  return chosen;
}

Simulation::Simulation(std::shared_ptr<const Equations> model, Study study,
                       const SimulateOptions& options, std::vector<Output> columns,
                       std::vector<std::size_t> varied)
    : model_(std::move(model)),
      study_(std::move(study)),
      options_(options),
      columns_(std::move(columns)),
      varied_(std::move(varied)),
      overrides_(read_overrides(*model_, options.set, study_)),
      solvers_(model_, options.solver, model_rtol(*model_)) {
  for (const Output& column : columns_) names_.push_back(column.quantity->name);
  add_derivative_names(*model_, varied_, names_);
}

SystemRequest Simulation::request(const Experiment& experiment) const {
  SystemRequest result{.varied = varied_, .outputs = columns_};
  for (const auto& value : with_settings(overrides_, experiment))
    result.given.push_back(value.has_value());
  for (const std::size_t parameter : varied_) result.given[parameter] = true;
  return result;
}

std::pair<double, double> Simulation::span(const Experiment& experiment,
                                           std::span<const double> parameters) const {
  const auto declared = [&](std::optional<Id> id) -> std::optional<double> {
    if (!id || experiment.start != model_->start) return std::nullopt;
    const double t = parameter_only_value(*model_, *id, parameters);
    if (!std::isfinite(t)) refuse("the interval of " + model_->source.name() + " is not finite");
    return t;
  };
  if (!options_.at.empty()) {
    const auto [first, last] = std::ranges::minmax(options_.at);
    const double from = options_.from.value_or(experiment.start);
    const auto allowed = Interval::between(from, options_.to.value_or(std::max(from, last)));
    const auto is_outside = [&](double t) {
      return !allowed.contains(t) &&
             (std::isinf(t) || (!same_instant(t, allowed.low) && !same_instant(t, allowed.high)));
    };
    if ((options_.from || options_.to) && (is_outside(first) || is_outside(last))) {
      refuse(fmt::format("{}: {} lies outside the span from {} to {}", option("at"),
                         is_outside(first) ? first : last, allowed.low, allowed.high));
    }
    double latest = std::isinf(first) ? experiment.start : first;
    for (const double t : options_.at) latest = std::isinf(t) ? latest : std::max(latest, t);
    return {std::min(first, latest), latest};
  }
  auto to = options_.to ? options_.to : declared(model_->to);
  if (!to) to = last_data_time(experiment);
  if (!to)
    refuse(model_->source.name() + " does not say how long to run",
           "give " + option("to") + ", or add a line such as: time from 0 to 10");
  return {options_.from.value_or(declared(model_->from).value_or(experiment.start)), *to};
}

Job Simulation::job(const Experiment& experiment) {
  const Solver& with = solver(experiment);
  Job result{.experiment = &experiment,
             .parameters = parameter_values(*model_, with_settings(overrides_, experiment)),
             .times = options_.at,
             .tolerance = with.tolerance()};
  require_finite(*model_, result.parameters);
  if (!options_.solver.atol)
    result.tolerance.set_scales(state_nominals(*model_, result.parameters));
  scale_sensitivities(*model_, varied_, options_.solver.atol, result);
  const auto [from, to] = span(experiment, result.parameters);
  std::tie(result.from, result.to) = std::minmax(from, to);
  if (!std::ranges::is_sorted(result.times)) std::ranges::sort(result.times);
  require_samples(*model_, result);

  const Interval run{std::min(result.from, experiment.start),
                     std::max(result.to, experiment.start)};
  const double fixed_steps =
      with.has_fixed_step() ? (run.high - run.low) / options_.solver.step.value_or(1) : 0;
  require_few_steps(*model_, result.parameters, run, fixed_steps);
  if (with.has_fixed_step() && options_.at.empty() && !options_.points && !options_.every) {
    require_room(fixed_steps, names_.size());
    result.rows_per_step = 1;
    result.times = {from, to};
  } else if (options_.at.empty()) {
    const auto intervals = static_cast<double>(options_.points.value_or(default_points) - 1);
    const auto every = options_.every || options_.points ? options_.every : model_->every;
    result.times =
        spaced_times(from, to, every.value_or(std::abs(to - from) / intervals), names_.size());
  }
  if (!std::ranges::is_sorted(result.times)) std::ranges::sort(result.times);
  result.times.erase(std::unique(result.times.begin(), result.times.end()), result.times.end());
  return result;
}

void Simulation::solve(const Job& job, Solver& with, CheckedSolve& result) {
  if (with.sampled() != nullptr) {
    if (auto noise = solve_sampled(with, job, options_.solver.verify, job.tolerance.rtol, result))
      result.warnings.push_back(std::move(*noise));
    return;
  }
  if (options_.solver.verify && !with.has_fixed_step()) {
    solve_with_head_start(with, job, names_, result);
    return conclude(job, with, result);
  }
  result.tolerance = job.tolerance;
  result.warnings.clear();
  with.run(job, result.trajectory);
  if (options_.solver.verify && !result.trajectory.times.empty()) check_fixed_step(job, result);
}

void Simulation::conclude(const Job& job, Solver& with, CheckedSolve& result) {
  if (!options_.solver.atol && !job.tolerance.atol.empty()) correct_nominals(job, with, result);
  if (options_.solver.atol && !result.verified)
    result.warnings.emplace_back(option("atol") +
                                 " may be too large; without it each state gets its own");
}

// The sizes come from `trajectory` if it holds every state with a nominal value.
std::vector<double> Simulation::state_sizes(const Job& job, const Trajectory& trajectory) {
  std::vector<double> sizes(model_->states.size(), -1);
  for (std::size_t k = 0; k < std::min(columns_.size(), trajectory.sizes.size()); ++k) {
    const Slot* slot = std::get_if<Slot>(&columns_[k].value);
    if (slot != nullptr && slot->argument == Argument::state)
      sizes[slot->index] = trajectory.sizes[k];
  }
  const auto is_covered = [](double size, double atol) { return size >= 0 || atol == 0; };
  if (std::ranges::equal(sizes, job.tolerance.atol, is_covered)) return sizes;
  SystemRequest states = request(*job.experiment);
  states.outputs = variables(*model_);
  states.outputs.resize(sizes.size());
  Job survey = job;
  survey.survey = true;
  Trajectory surveyed;
  solvers_.get(states).run(survey, surveyed);
  surveyed.sizes.resize(sizes.size());
  return surveyed.sizes;
}

// A nominal value far above its state leaves it without error control, in every solve alike.
void Simulation::correct_nominals(Job job, Solver& with, CheckedSolve& result) {
  const std::vector<double> given = state_nominals(*model_, job.parameters);
  std::vector<double> nominals = given;
  std::vector<double> sizes;
  for (int round = 0; round < max_corrections; ++round) {
    sizes = state_sizes(job, result.trajectory);
    bool corrected = false;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (!overestimate_warning(model_->states[i], nominals[i], sizes[i])) continue;
      nominals[i] = sizes[i];
      corrected = true;
    }
    if (!corrected) break;
    job.tolerance.set_scales(nominals);
    solve_with_head_start(with, job, names_, result);
  }
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (auto warning = overestimate_warning(model_->states[i], given[i], sizes[i]))
      result.warnings.push_back(std::move(*warning));
  }
}

// Whoever asks for a fixed step wants that method's own numbers, so they are judged but kept.
void Simulation::check_fixed_step(const Job& job, CheckedSolve& result) {
  Solver adaptive(model_, request(*job.experiment), {}, default_rtol);
  Job reference_job = job;
  reference_job.times = result.trajectory.times;
  reference_job.rows_per_step = 0;
  reference_job.tolerance = adaptive.tolerance();
  reference_job.tolerance.varied_sizes = job.tolerance.varied_sizes;
  CheckedSolve reference;
  solve_with_head_start(adaptive, reference_job, names_, reference);
  const Disagreement error = compare(result.trajectory, reference.trajectory, names_.size());
  const auto& breakdown = reference.trajectory.breakdown;
  result.error_estimate = error.size;
  result.verified =
      reference.verified && !breakdown && error.size <= options_.solver.rtol.value_or(default_rtol);
  if (error.size > notable_fixed_step_error) {
    result.warnings.push_back(fmt::format("with this {}, {} is off by up to {} % of its size",
                                          option("step"), quote(names_[error.column]),
                                          rounded(100 * error.size, 2)));
  }
  if (breakdown && !result.trajectory.breakdown) {
    result.warnings.push_back("the fixed steps pass a point where the solution ends: " +
                              describe(*breakdown, *model_));
  }
}

}  // namespace odesmith
