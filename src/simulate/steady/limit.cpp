#include "simulate/steady/limit.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "integrate/diagnosis.hpp"
#include "lower/rounding.hpp"

namespace odesmith {
namespace {

// A run is at rest once nothing has changed for `stretch` times as long as it took to get there. A
// slower change would be near rounding. With a delay the steps may stay short, so less must do.
struct Ladder {
  double first, factor, stretch;
};
constexpr Ladder usual_ladder{1e4, 1e4, 1e6}, delayed_ladder{1, 8, 8};
constexpr double least_stretch = 8;      // It does where the run cannot be taken further.
constexpr double most_turnovers = 1e17;  // Of one state. The steps' matrices then turn singular.
constexpr double longest_span = 1e60, lowest_value = 1e10 * min_tolerance;

// The rows lie at shares of the span that fall by this factor, in step with no oscillation.
constexpr double row_factor = 1.9318516525781366;
constexpr std::size_t limit_rows = 44, rate_rows = 3;

constexpr double resting_tolerances = 30, least_change = 1e-12;
constexpr double sensitivity_slack = 100, output_slack = 1000;
constexpr double visible_share = 3e-3;   // Of all that a state moves.
constexpr double faded_share = 1e-6;     // Of the largest that the terms of a rate have been.
constexpr double balanced_share = 1e-3;  // Of the terms of a rate.

// An oscillation is followed for so many operations, or at least so many steps.
constexpr std::size_t operations_to_rest = 20'000'000, operations_beside_rhs = 20;
constexpr std::int64_t steps_to_rest = 20'000;

double resting_share(const Job& job) {
  return std::max(resting_tolerances * job.tolerance.rtol, least_change);
}

}  // namespace

SteadyLimit::SteadyLimit(const Equations& model, SystemRequest request)
    : asked_(request.outputs.size()), states_(model.states.size()) {
  auto own = std::make_shared<Equations>(model);
  std::vector<Id> rates;
  for (std::size_t i = 0; i < states_; ++i) {
    request.outputs.push_back({&own->states[i], Slot{Argument::state, i}});
    rates.push_back(own->states[i].algebraic ? Graph::zero : own->states[i].equation);
  }
  for (const auto& list : {rates, term_sizes(own->graph, rates)}) {
    for (std::size_t i = 0; i < states_; ++i) request.outputs.push_back({&own->states[i], list[i]});
  }
  request.locate_kinks = false;
  request.remedies.compensates_sums = true;
  integrator_.emplace(std::make_shared<CompiledSystem>(System(std::move(own), std::move(request))),
                      find_method("auto"));
}

double SteadyLimit::at(std::size_t row, std::size_t column, std::size_t block) const {
  return run_
      .values[row * integrator_->system().outputs.size() + block * (asked_ + 3 * states_) + column];
}

double SteadyLimit::size_of(std::size_t column) const {
  double size = 0;
  for (std::size_t row = 0; row < run_.times.size(); ++row) {
    if (std::isfinite(at(row, column))) size = std::max(size, std::abs(at(row, column)));
  }
  return size;
}

bool SteadyLimit::is_cut_short() const {
  return run_.breakdown && (run_.breakdown->cause == Breakdown::Cause::too_many_steps ||
                            run_.breakdown->cause == Breakdown::Cause::no_progress);
}

bool SteadyLimit::has_instants_ahead() const { return std::abs(run_.next_instant) < longest_span; }

void SteadyLimit::note_overflow() {
  for (std::size_t row = 0; row < run_.times.size(); ++row) {
    for (std::size_t i = 0; i < states_; ++i) {
      if (std::isfinite(at(row, asked_ + i))) continue;
      run_.breakdown = {Breakdown::Cause::unbounded, run_.times[row],
                        integrator_->system().state(i).name};
      run_.times.resize(row);
      return;
    }
  }
}

// A state that has fallen below all numbers cannot grow back, though it should.
void SteadyLimit::note_underflow() {
  Workspace& workspace = integrator_->workspace();
  const std::size_t last = run_.times.size() - 1;
  StateSet lost(states_);
  for (std::size_t i = 0; i < states_; ++i) {
    workspace.now[i] = at(last, asked_ + i);
    lost[i] = workspace.mass[i] > 0 && std::abs(workspace.now[i]) < lowest_value &&
              size_of(asked_ + i) > 0;
  }
  const auto state = static_cast<std::size_t>(std::ranges::find(lost, 1) - lost.begin());
  if (state == states_ || run_.lost_growth || workspace.system.model->delay) return;
  const double span = time(last);
  if (GrowingModes(workspace).find(run_.times[last], workspace.now, lost, 1 / span, span).rate > 0)
    run_.lost_growth = {settled_by(), state};
}

// Either the terms of its rate cancel, or the state has died away, or the rate is dying away.
bool SteadyLimit::is_balanced(std::size_t state, double allowed) const {
  const std::size_t last = run_.times.size() - 1;
  const std::size_t earlier = last - std::min(last - 1, rate_rows);
  const std::size_t column = asked_ + states_ + state;
  const double rate = std::abs(at(last, column));
  // A past value is known only to its tolerance, and so a rate that reads it dies no further.
  if (integrator_->system().model->delay && rate <= faded_share * size_of(column + states_))
    return true;
  return !(rate > balanced_share * at(last, column + states_)) ||
         std::abs(at(last, asked_ + state)) <= allowed ||
         rate * time(last) < std::abs(at(earlier, column)) * time(earlier);
}

bool SteadyLimit::are_sensitivities_still(const Job& job, std::size_t state, double allowed) const {
  const std::size_t last = run_.times.size() - 1;
  const std::vector<std::size_t>& varied = integrator_->system().request.varied;
  for (std::size_t k = 0; k < varied.size(); ++k) {
    const double value = at(last, asked_ + state, k + 1);
    const double change = std::abs(value - at(last - 1, asked_ + state, k + 1));
    if (change > sensitivity_slack * resting_share(job) * std::abs(value) &&
        change * std::abs(job.parameters[varied[k]]) > sensitivity_slack * allowed)
      return false;
  }
  return true;
}

SteadyLimit::Rest SteadyLimit::judge(const Job& job) {
  if (run_.times.size() < 3) return {};
  const std::size_t last = run_.times.size() - 1;
  Rest rest{.is_sure = true};
  std::size_t first = 1;
  for (std::size_t i = 0; i < states_; ++i) {
    const double value = at(last, asked_ + i);
    const double peak = run_.breakdown ? 0 : integrator_->weights().peaks()[i];
    const double size = std::max(size_of(asked_ + i), peak);
    const double allowed = std::max(resting_share(job) * (std::abs(value) + atol_per_scale * size),
                                    resting_tolerances * job.tolerance.given_atol(i));
    // A run that was cut short has gone on past its last row.
    if (run_.breakdown && !(std::abs(integrator_->workspace().now[i] - value) <= allowed))
      return {.state = i};
    std::size_t row = last;
    while (row > first && std::abs(at(row - 1, asked_ + i) - value) <= allowed) --row;
    if (row > first) rest.state = i;
    first = row;
    const double terms = at(last, asked_ + 2 * states_ + i);
    rest.is_at_rounding |= terms * time(last) > most_turnovers * std::abs(value);
    rest.is_sure &= is_balanced(i, allowed) && are_sensitivities_still(job, i, allowed);
  }
  rest.stretch = time(last) / time(first);
  return rest;
}

Breakdown SteadyLimit::explain(const Rest& rest) const {
  const Equations& model = *integrator_->system().model;
  const auto& breakdown = run_.breakdown;
  const double t = breakdown ? breakdown->time : run_.times.back();
  Breakdown result{.cause = Breakdown::Cause::no_steady_state, .time = t};
  const std::string when = fmt::format("{} = {:.3g}", model.time.name, t);
  std::string cause;
  if (breakdown && !is_cut_short()) {
    cause = describe(*breakdown, model);
  } else if (states_ == 0 || (has_instants_ahead() && !model.delay)) {
    cause = "events or switches still act at " + when +
            "; for the state that repeated doses come to, write x(0) = x(PERIOD)";
  } else {
    result.variable = model.states[rest.state].name;
    // A drift allows ever longer steps, so what holds them short is an oscillation.
    cause = fmt::format("{} still {} at {}", quote(result.variable),
                        is_cut_short() ? "oscillates" : "drifts", when);
  }
  result.reason = "no steady state is reached: " + cause;
  return result;
}

double SteadyLimit::settled_by() const {
  const std::size_t last = run_.times.size() - 1;
  std::size_t first = 0;
  for (std::size_t column = asked_; column < asked_ + states_; ++column) {
    const auto distance = [&](std::size_t row) {
      return std::abs(at(row, column) - at(last, column));
    };
    double largest = 0;
    for (std::size_t row = 0; row < last; ++row) largest = std::max(largest, distance(row));
    for (std::size_t row = first; row < last; ++row) {
      if (distance(row) > visible_share * largest + least_change * size_of(column)) first = row + 1;
    }
  }
  return first > 0 ? run_.times[first] : run_.times[0] + 1;
}

// A formula of the time may go on changing while the states rest.
bool SteadyLimit::has_limit(const Job& job, std::size_t column) const {
  const System& system = integrator_->system();
  if (!system.graph[system.outputs[column]].reads(Argument::time)) return true;
  const std::size_t last = run_.times.size() - 1;
  const double allowed = output_slack * resting_share(job) * size_of(column);
  return std::abs(at(last, column) - at(last - 1, column)) <= allowed &&
         std::abs(at(last, column) - at(last - 2, column)) <= allowed;
}

void SteadyLimit::append(const Job& job, Trajectory& trajectory) const {
  const std::size_t last = run_.times.size() - 1;
  const std::size_t blocks = 1 + integrator_->system().directions;
  trajectory.times.push_back(run_.stopped ? run_.times[last] : infinity);
  trajectory.sizes.resize(job.survey ? blocks * asked_ : 0);
  trajectory.noise.resize(trajectory.sizes.size());
  for (std::size_t place = 0; place < blocks * asked_; ++place) {
    const std::size_t block = place / asked_, column = place % asked_;
    const double value = at(last, column, block);
    trajectory.values.push_back(run_.stopped || has_limit(job, column) ? value : std::nan(""));
    if (!job.survey || run_.sizes.empty()) continue;
    const std::size_t own = block * (asked_ + 3 * states_) + column;
    trajectory.sizes[place] = std::max(trajectory.sizes[place], run_.sizes[own]);
    trajectory.noise[place] = std::max(trajectory.noise[place], run_.noise[own]);
  }
  trajectory.take_findings(run_);
  trajectory.rested_until = run_.times[last];
  trajectory.settled_by = run_.stopped ? run_.times[last] : settled_by();
}

void SteadyLimit::add_row(Job job, Trajectory& trajectory) {
  const Ladder ladder = integrator_->system().model->delay ? delayed_ladder : usual_ladder;
  const double start = job.from = job.experiment->start;
  const auto budget = static_cast<std::int64_t>(
      operations_to_rest / (integrator_->workspace().compiled.rhs_size() + operations_beside_rhs));
  job.max_steps = std::min(job.max_steps.value_or(step_limit), std::max(budget, steps_to_rest));
  job.rows_per_step = 0;
  job.doses_before.clear();
  job.tolerance.compensates_sums = true;
  for (double span = ladder.first * std::max(1.0, job.to - start);;) {
    job.times.assign(limit_rows + 1, start);
    double share = 1;
    for (std::size_t row = limit_rows; row > 0; --row, share /= row_factor)
      job.times[row] += share * span;
    job.times.erase(std::unique(job.times.begin(), job.times.end()), job.times.end());
    job.to = job.times.back();
    integrator_->run(job, run_);
    trajectory.counts += run_.counts;
    if (run_.stopped) break;
    note_overflow();
    const Rest rest = judge(job);
    const bool is_quiet = !has_instants_ahead() && rest.stretch >= least_stretch;
    if (run_.breakdown || span > longest_span) {
      if (is_quiet && (is_cut_short() || !run_.breakdown)) break;
      trajectory.breakdown = explain(rest);
      return;
    }
    const double needed = rest.is_at_rounding ? std::sqrt(ladder.stretch) : ladder.stretch;
    if (is_quiet && rest.is_sure && rest.stretch >= needed) break;
    const bool lacks_stretch = is_quiet && rest.stretch < ladder.stretch;
    span *= lacks_stretch ? 2 * row_factor * ladder.stretch / rest.stretch : ladder.factor;
    if (has_instants_ahead()) span = std::max(span, ladder.factor * (run_.next_instant - start));
  }
  if (!run_.stopped) note_underflow();
  append(job, trajectory);
}

}  // namespace odesmith
