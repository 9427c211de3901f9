#include "fit/predictor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "fit/steady_state.hpp"
#include "integrate/diagnosis.hpp"
#include "integrate/sampled/sampled.hpp"
#include "simulate/sampled_check.hpp"

namespace odesmith {
namespace {

// Tighter than for a simulation, so that the solver's error does not roughen the sum of squares.
constexpr double fitting_rtol = 1e-8;
constexpr double rough_rtol = 1e-6;
constexpr double sampled_accuracy = 1e-4;  // Samples seldom allow more, nor do data need it.
constexpr double sampled_roughness = 0.1;  // Of the noise's effect: what other steps would change.
constexpr std::int64_t max_steps_to_rest = 200'000;  // An oscillation would go on for ever.

// From so many directions, and so many sensitivities, lanes along the stored solution are faster
// than more states. Lanes begin anew at each instant, so each known one raises that mark.
constexpr std::size_t min_lanes = 12, min_lane_sensitivities = 150, free_instants = 10;
// The adjoint begins anew at each row, which costs about as much as so many more lanes.
constexpr std::size_t lanes_per_row = 6;

bool suits_lanes(const Equations& model, const Forcing& forcing, std::size_t directions) {
  std::size_t instants = forcing.doses.size();
  for (const Forcing::Samples& input : forcing.inputs) instants += input.times.size();
  const std::size_t mark =
      min_lane_sensitivities * std::min<std::size_t>(1 + instants / free_instants, 20);
  return !model.delay && directions >= min_lanes && directions * model.states.size() >= mark;
}

std::vector<std::size_t> unknowns_of(const Condition& condition) {
  std::set<std::size_t> all;
  for (const auto& [parameter, unknown] : condition.setup.unknowns) all.insert(unknown);
  if (condition.equilibration) {
    for (const auto& [parameter, unknown] : condition.equilibration->unknowns) all.insert(unknown);
  }
  return {all.begin(), all.end()};
}

}  // namespace

std::size_t Predictor::data_within(const Condition& condition, double horizon) {
  return static_cast<std::size_t>(std::ceil(horizon * static_cast<double>(condition.data.size())));
}

std::size_t Predictor::column_of(std::span<const std::size_t> unknowns, std::size_t unknown) {
  return static_cast<std::size_t>(std::ranges::lower_bound(unknowns, unknown) - unknowns.begin());
}

Predictor::Predictor(const Problem& problem, const SolverOptions& options)
    : problem_(problem),
      model_(*problem.model),
      options_(options),
      solvers_(problem.model, options, fitting_rtol) {
  for (const Condition& condition : problem.conditions) {
    Run run{&condition, make_stage(condition, condition.setup, false)};
    if (const auto& before = condition.equilibration) {
      const auto same = std::ranges::find_if(rests_, [&](const SteadyState& rest) {
        return rest.stage.setup->overrides == before->overrides &&
               rest.stage.setup->unknowns == before->unknowns;
      });
      run.rest = same - rests_.begin();
      if (same == rests_.end()) rests_.push_back({make_stage(condition, *before, true)});
    }
    for (const Datum& datum : condition.data) {
      if (run.times.empty() || run.times.back() != datum.time ||
          run.doses_before.back() != datum.doses_before) {
        run.times.push_back(datum.time);
        run.doses_before.push_back(datum.doses_before);
      }
      run.rows.push_back(run.times.size() - 1);
      predicts_sds_ |= datum.sd_output.has_value();
      predicts_freedoms_ |= datum.freedom_output.has_value();
    }
    run.stage.job.times = run.times;
    run.stage.job.span_times();
    require_samples(model_, run.stage.job);
    span_ = std::max(span_, run.stage.job.to - condition.experiment.start);
    run.unknowns = unknowns_of(condition);
    for (const std::size_t unknown : run.stage.unknowns)
      run.columns.push_back(column_of(run.unknowns, unknown));
    runs_.push_back(std::move(run));
  }
}

// The directions are those of the unknowns, then the initial values of the carried states.
Predictor::Stage Predictor::make_stage(const Condition& condition, const Setup& setup,
                                       bool to_rest) {
  Stage stage{.setup = &setup};
  SystemRequest& request = stage.request;
  request.outputs = problem_.outputs;
  for (const auto& value : setup.overrides) request.given.push_back(value.has_value());
  for (const auto& [parameter, unknown] : setup.unknowns) {
    if (parameter >= problem_.first_output_parameter) continue;
    request.varied.push_back(parameter);
    stage.unknowns.push_back(unknown);
  }
  if (to_rest) {
    request.outputs = variables(model_);
    request.outputs.resize(model_.states.size());
  } else {
    for (const std::size_t state : condition.carried) {
      const std::size_t parameter = model_.states[state].initial_value;
      request.given[parameter] = true;
      if (!problem_.unknowns.empty()) request.varied.push_back(parameter);
    }
  }
  const Method::Kind kind = find_method(options_.method).kind;
  stage.may_log = (kind == Method::Kind::switching || kind == Method::Kind::adaptive) &&
                  !condition.experiment.forcing.needs_plan &&
                  std::ranges::count(problem_.observables, Shape::student, &Observable::shape) == 0;
  const std::size_t directions = request.varied.size();
  stage.in_lanes = stage.may_log && suits_lanes(model_, condition.experiment.forcing, directions);
  const bool is_large = stage.in_lanes || (stage.may_log && directions >= min_lane_sensitivities);
  stage.solver = is_large ? &plain_solver(stage) : &augmented_solver(stage);
  stage.job = {.experiment = &condition.experiment,
               .parameters = parameter_values(model_, setup.overrides)};
  return stage;
}

Solver& Predictor::plain_solver(Stage& stage) {
  if (stage.plain == nullptr)
    stage.plain = &solvers_.get(
        {.given = stage.request.given, .varied = {}, .outputs = stage.request.outputs});
  return *stage.plain;
}

Solver& Predictor::augmented_solver(Stage& stage) {
  if (stage.augmented == nullptr) stage.augmented = &solvers_.get(stage.request);
  return *stage.augmented;
}

bool Predictor::prefers_adjoint() const {
  return std::ranges::all_of(runs_, [&](const Run& run) {
    const std::size_t directions = run.stage.request.varied.size();
    return run.stage.may_log && directions >= min_lanes + lanes_per_row * run.times.size();
  });
}

void Predictor::load(Stage& stage, std::span<const double> x, const EvaluationOptions& evaluation,
                     std::size_t condition) const {
  Job& job = stage.job;
  for (const auto& [parameter, unknown] : stage.setup->unknowns)
    job.parameters[parameter] = x[unknown];
  job.tolerance =
      evaluation.tolerances.empty() ? stage.solver->tolerance() : evaluation.tolerances[condition];
  Tolerance& tolerance = job.tolerance;
  if (evaluation.rough && !stage.solver->has_fixed_step() && !options_.rtol) {
    const double rtol = stage.solver->sampled() != nullptr ? sampled_accuracy : rough_rtol;
    if (!options_.atol) tolerance.scale_to(rtol);
    tolerance.rtol = rtol;
  }
  job.max_steps = evaluation.max_steps;
  // A tolerance that the self-check has chosen may be one for sensitivities.
  tolerance.varied_sizes.clear();
}

// Adds the tolerances of the solver's sensitivities.
Job Predictor::job_for(const Solver& solver, const Stage& stage) const {
  Job job = stage.job;
  Tolerance& tolerance = job.tolerance;
  for (const std::size_t parameter : solver.system().request.varied)
    tolerance.varied_sizes.push_back(std::abs(job.parameters[parameter]));
  if (!options_.atol || tolerance.atol.empty()) return job;
  // An absolute tolerance holds for the derivatives by the unknowns' logarithms too.
  const std::size_t n = model_.states.size();
  const double atol = tolerance.atol[0];
  tolerance.atol.resize(n);
  for (const double size : tolerance.varied_sizes)
    tolerance.atol.insert(tolerance.atol.end(), n, size > 0 ? atol / size : 0);
  return job;
}

void Predictor::solve(Solver& solver, const Stage& stage) {
  solver.run(job_for(solver, stage), trajectory_);
  rhs_evaluations_ += trajectory_.counts.rhs_evaluations;
}

bool Predictor::find_rest(SteadyState& rest, std::span<const double> x,
                          const EvaluationOptions& evaluation, std::size_t condition) {
  Stage& stage = rest.stage;
  load(stage, x, evaluation, condition);
  stage.job.tolerance.relative.clear();
  stage.job.max_steps =
      evaluation.rough ? evaluation.max_steps.value_or(max_steps_to_rest) : max_steps_to_rest;
  const auto varied =
      std::span(stage.request.varied).first(evaluation.values_only ? 0 : stage.unknowns.size());
  const auto solve_once = [&] {
    if (evaluation.values_only) return solve(plain_solver(stage), stage);
    if (!stage.in_lanes || !solve_rest_in_lanes(stage, x, evaluation))
      solve(augmented_solver(stage), stage);
  };
  const auto reason =
      run_to_rest(model_, solve_once, stage.job, varied, span_ > 0 ? span_ : 1, trajectory_);
  if (reason) {
    failure_ = *reason + problem_.conditions[condition].where;
    return false;
  }
  const std::size_t n = model_.states.size();
  const auto last = std::span(trajectory_.values).last(n * (1 + varied.size()));
  rest.states.assign(last.begin(), last.end());
  rest.jacobian.reset(n, x.size());
  for (std::size_t k = 0; k < varied.size(); ++k) {
    for (std::size_t i = 0; i < n; ++i)
      rest.jacobian(i, stage.unknowns[k]) += last[(k + 1) * n + i];
  }
  return rest.is_current = true;
}

// Makes a condition's job ready for its first `count` data. Conditions are prepared in their order.
bool Predictor::prepare(std::size_t condition, std::span<const double> x,
                        const EvaluationOptions& evaluation, std::size_t count) {
  if (condition == 0) {
    for (SteadyState& rest : rests_) rest.is_current = false;
  }
  Run& run = runs_[condition];
  Job& job = run.stage.job;
  load(run.stage, x, evaluation, condition);
  const auto rows = static_cast<std::ptrdiff_t>(run.rows[count - 1] + 1);
  job.times.assign(run.times.begin(), run.times.begin() + rows);
  job.doses_before.assign(run.doses_before.begin(), run.doses_before.begin() + rows);
  job.span_times();
  if (!run.rest) return true;
  SteadyState& rest = rests_[*run.rest];
  if (!rest.is_current && !find_rest(rest, x, evaluation, condition)) return false;
  for (const std::size_t state : run.condition->carried)
    job.parameters[model_.states[state].initial_value] = rest.states[state];
  return true;
}

bool Predictor::is_solved(const Run& run) {
  if (trajectory_.breakdown) {
    failure_ = describe(*trajectory_.breakdown, model_) + run.condition->where;
    return false;
  }
  if (trajectory_.stopped && trajectory_.times != run.stage.job.times) {
    failure_ = fmt::format("an event stops the run at {} = {:.6g}, before the last measurement{}",
                           model_.time.name, trajectory_.times.back(), run.condition->where);
    return false;
  }
  return true;
}

// Gives NaN if the output or one of its derivatives is not finite.
double Predictor::read(const Run& run, std::size_t row, std::size_t output,
                       Matrix& jacobian) const {
  const Stage& stage = run.stage;
  const std::size_t width = problem_.outputs.size();
  const std::size_t blocks = trajectory_.values.size() / (trajectory_.times.size() * width);
  const double* values = &trajectory_.values[run.rows[row] * width * blocks];
  for (std::size_t k = 0; k + 1 < blocks && jacobian.columns() > 0; ++k) {
    const double slope = values[(k + 1) * width + output];
    if (k < stage.unknowns.size()) {
      jacobian(row, run.columns[k]) += slope;
      continue;
    }
    const Matrix& carried = rests_[run.rest.value_or(0)].jacobian;
    const std::size_t state = run.condition->carried[k - stage.unknowns.size()];
    for (std::size_t j = 0; j < jacobian.columns(); ++j)
      jacobian(row, j) += slope * carried(state, run.unknowns[j]);
  }
  if (const auto partials = problem_.partials.find(output);
      partials != problem_.partials.end() && jacobian.columns() > 0) {
    for (const Problem::Partial& partial : partials->second) {
      const auto link = stage.setup->unknowns.find(partial.parameter);
      if (link != stage.setup->unknowns.end())
        jacobian(row, column_of(run.unknowns, link->second)) += values[partial.output];
    }
  }
  double sum = values[output];
  for (std::size_t j = 0; j < jacobian.columns(); ++j) sum += jacobian(row, j);
  return std::isfinite(sum * sum) ? values[output] : std::numeric_limits<double>::quiet_NaN();
}

void Predictor::begin_prediction(const Run& run, std::size_t count, bool has_slopes,
                                 Prediction& prediction) const {
  prediction.data.resize(count);
  prediction.values.resize(count);
  prediction.sds.assign(count, 0);
  prediction.unknowns.clear();
  if (has_slopes) prediction.unknowns = run.unknowns;
  prediction.jacobian.reset(count, prediction.unknowns.size());
  prediction.sd_jacobian.reset(predicts_sds_ ? count : 0, prediction.unknowns.size());
  prediction.freedoms.assign(predicts_freedoms_ ? count : 0, 0);
  prediction.freedom_jacobian.reset(prediction.freedoms.size(), prediction.unknowns.size());
}

bool Predictor::read_all(const Run& run, Prediction& prediction) {
  prediction.rtol = run.stage.job.tolerance.rtol;
  if (const auto* driver = run.stage.solver->sampled())
    prediction.rtol = std::max(prediction.rtol, sampled_roughness * driver->history().noise_effect);
  prediction.steps = trajectory_.counts.steps;
  prediction.settled_by = trajectory_.settled_by;
  for (std::size_t m = 0; m < prediction.data.size(); ++m) {
    const Datum& datum = run.condition->data[m];
    prediction.data[m] = &datum;
    prediction.values[m] = read(run, m, datum.output, prediction.jacobian);
    if (datum.sd_output) prediction.sds[m] = read(run, m, *datum.sd_output, prediction.sd_jacobian);
    if (datum.freedom_output)
      prediction.freedoms[m] = read(run, m, *datum.freedom_output, prediction.freedom_jacobian);
    if (!std::isnan(prediction.values[m] + prediction.sds[m])) continue;
    failure_ = fmt::format("{} or its derivative is not a finite number at {} = {}{}",
                           quote(problem_.observables[datum.observable].name), model_.time.name,
                           datum.time, run.condition->where);
    return false;
  }
  return true;
}

// Where the derivatives are found along the solution, the values are the same without them.
bool Predictor::predict(Run& run, std::span<const double> x, const EvaluationOptions& evaluation,
                        Prediction& prediction) {
  Stage& stage = run.stage;
  if (stage.in_lanes && solve_with_log(stage, x)) {
    if (!is_solved(run)) return false;
    if (evaluation.values_only || add_slopes_in_lanes(run, x, evaluation, prediction))
      return read_all(run, prediction);
  }
  const bool is_plain = evaluation.values_only && stage.may_log;
  solve(is_plain ? plain_solver(stage) : augmented_solver(stage), stage);
  return is_solved(run) && read_all(run, prediction);
}

bool Predictor::predict(std::span<const double> x, const EvaluationOptions& evaluation,
                        std::vector<Prediction>& predictions) {
  predictions.resize(runs_.size());
  for (std::size_t r = 0; r < runs_.size(); ++r) {
    Run& run = runs_[r];
    const std::size_t count = data_within(*run.condition, evaluation.horizon);
    begin_prediction(run, count, !evaluation.values_only, predictions[r]);
    if (!prepare(r, x, evaluation, count) || !predict(run, x, evaluation, predictions[r]))
      return false;
  }
  return true;
}

std::vector<std::string> Predictor::verify(std::span<const double> x,
                                           EvaluationOptions& evaluation) {
  std::vector<std::string> names;
  names.reserve(problem_.outputs.size());
  for (const Output& output : problem_.outputs) names.push_back(output.quantity->name);
  std::vector<std::string> warnings;
  evaluation.tolerances.clear();
  for (std::size_t r = 0; r < runs_.size(); ++r) {
    Stage& stage = runs_[r].stage;
    const Tolerance& first = evaluation.tolerances.emplace_back(stage.solver->tolerance());
    if (stage.solver->has_fixed_step() || !prepare(r, x, {}, runs_[r].rows.size())) continue;
    Job job = job_for(*stage.solver, stage);
    if (stage.solver->sampled() != nullptr) {
      // With every sample as a node, the cost is a smooth function of the unknowns.
      job.tolerance.thorough = evaluation.tolerances.back().thorough = true;
      CheckedSolve checked;
      solve_sampled(*stage.solver, job, false, options_.rtol.value_or(sampled_accuracy), checked);
      if (warnings.empty() && !checked.warnings.empty())
        warnings.push_back(checked.warnings[0] + runs_[r].condition->where);
      continue;
    }
    CheckedSolve checked;
    solve_checked(*stage.solver, job, names, std::max(first.rtol, default_rtol / 10), checked);
    evaluation.tolerances.back() = checked.tolerance;
    for (const std::string& warning : checked.warnings)
      warnings.push_back(warning + runs_[r].condition->where);
  }
  return warnings;
}

std::vector<std::string> Predictor::event_notes(std::span<const double> x,
                                                const EvaluationOptions& evaluation) {
  std::vector<std::string> warnings;
  bool jump_noted = false;
  for (std::size_t r = 0; r < runs_.size() && !model_.events.empty(); ++r) {
    Run& run = runs_[r];
    run.stage.job.survey = true;
    const bool is_ready = prepare(r, x, evaluation, run.rows.size());
    if (is_ready) solve(*run.stage.solver, run.stage);
    run.stage.job.survey = false;
    if (!is_ready || !is_solved(run)) continue;
    add_warnings(warnings, event_warnings(model_, trajectory_));
    const std::size_t width = problem_.outputs.size() * (1 + run.stage.solver->system().directions);
    for (std::size_t m = 0; m < run.rows.size() && !jump_noted; ++m) {
      // Beside a dose of the table, the order of the rows has already said which side is meant.
      const Datum& datum = run.condition->data[m];
      if (!std::ranges::binary_search(trajectory_.jumps, run.rows[m] * width + datum.output) ||
          std::ranges::binary_search(run.condition->experiment.forcing.doses, datum.time, {},
                                     &Forcing::Dose::time)) {
        continue;
      }
      const std::string& name = problem_.observables[datum.observable].name;
      warnings.push_back(
          fmt::format("{} is measured at {} = {}, where an event changes it; the value after the "
                      "event is used, and a variable defined as before({}) gives the other",
                      quote(name), model_.time.name, datum.time, name));
      jump_noted = true;
    }
  }
  return warnings;
}

}  // namespace odesmith
