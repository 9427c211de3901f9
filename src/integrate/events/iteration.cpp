#include "integrate/events/iteration.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "expr/derivative.hpp"
#include "integrate/run_log.hpp"
#include "lower/rounding.hpp"

namespace odesmith {
namespace {

// Beyond one for each unknown, which any equations without a loop need at most.
constexpr std::size_t spare_sweeps = 100;
constexpr double dead_band = 64 * epsilon;  // Of the size of a function's terms.

}  // namespace

EventIteration::EventIteration(Workspace& workspace, ZeroCrossings& crossings,
                               Consistency& consistency, std::vector<Kernel>& actions)
    : workspace_(workspace), crossings_(crossings), consistency_(consistency), actions_(actions) {
  const System& system = workspace.system;
  std::vector<Id> acting;
  std::vector<Id> settled;
  watched_.resize(system.events.size());
  for (std::size_t e = 0; e < system.events.size(); ++e) {
    const Event& event = system.events[e];
    if (event.phase == Event::Phase::acting || event.phase == Event::Phase::settled) {
      (event.phase == Event::Phase::acting ? acting_ : settled_).push_back(e);
      (event.phase == Event::Phase::acting ? acting : settled).push_back(event.guard);
    } else if (event.phase == Event::Phase::advancing) {
      advancing_ = e;
      for (std::size_t k = 0; k < system.model->events[e].assignments.size(); ++k) {
        const auto [slot, value] = event.assignments[k];
        if (system.graph[value].is_parameter_only()) watched_[e].push_back(slot.index);
      }
    } else if (event.phase != Event::Phase::triggered) {
      solving_.push_back(e);
      for (const Assignment& one : event.assignments) watched_[e].push_back(one.slot.index);
      discrete_count_ += watched_[e].size();
    }
  }
  acting_guards_ = workspace.compiled.kernel(acting);
  settled_guards_ = workspace.compiled.kernel(settled);
  guards_.resize(std::max(acting.size(), settled.size()));
}

void EventIteration::begin(double direction) {
  const System& system = workspace_.system;
  singular_since_.reset();
  last_changed_ = SIZE_MAX;
  reported_.assign(system.events.size(), false);
  if (!advancing_ && solving_.empty()) return;
  if (workspace_.log != nullptr) workspace_.log->spoil();
  if (direction < 0 && advancing_) {
    refuse(system.events[*advancing_].span,
           "a model with 'when', 'pre' or 'initial()' cannot be solved backwards from its start",
           fmt::format("ask for times from {} on", system.model->start));
  }
}

// Returns whether one of the `watched` slots changes.
bool EventIteration::assign(std::size_t event, std::span<const std::size_t> watched, double t) {
  double* const slots = workspace_.parameters.data();
  old_.resize(watched.size());
  for (std::size_t k = 0; k < watched.size(); ++k) old_[k] = slots[watched[k]];
  actions_[event](slots, workspace_.now, nullptr, t);
  for (std::size_t k = 0; k < watched.size(); ++k) {
    if (identical(old_[k], slots[watched[k]])) continue;
    last_changed_ = watched[k];
    return true;
  }
  return false;
}

Breakdown EventIteration::endless(double t) const {
  const Equations& model = *workspace_.system.model;
  const Span span =
      last_changed_ < model.parameters.size() ? model.parameters[last_changed_].span : Span();
  const std::string blamed =
      span.file == nullptr
          ? "the relations"
          : fmt::format("{} ({}:{}) and others", quote(span.text()), span.file->name, span.line());
  return {.cause = Breakdown::Cause::endless_cascade,
          .time = t,
          .reason = fmt::format("the event iteration finds no values for {} that last at {} = "
                                "{:.10g}; look for a switch that undoes its own cause",
                                blamed, model.time.name, t)};
}

bool EventIteration::advance(double t) {
  return advancing_ && assign(*advancing_, watched_[*advancing_], t);
}

// With `pre` and the held values fixed, the discrete equations are functions. So sweeping them ends
// at their one solution, whatever values they pass through.
bool EventIteration::update_discrete(double t) {
  for (std::size_t sweep = 0; sweep < discrete_count_ + spare_sweeps; ++sweep) {
    bool changed = false;
    for (const std::size_t e : solving_) changed |= assign(e, watched_[e], t);
    if (!changed) return sweep > 0;
  }
  trouble_ = endless(t);
  return false;
}

// Solves for all else with the held values fixed.
bool EventIteration::evaluate(double t) {
  trouble_.reset();
  update_discrete(t);
  workspace_.refresh();
  for (std::size_t sweep = 0; workspace_.system.has_algebraic && !trouble_; ++sweep) {
    if (const auto state = consistency_.solve(t)) {
      trouble_ = {Breakdown::Cause::no_algebraic_solution, t, workspace_.system.state(*state).name};
    } else if (!update_discrete(t)) {
      break;
    } else if (sweep > discrete_count_ + spare_sweeps) {
      trouble_ = endless(t);
    }
    workspace_.refresh();
  }
  return !trouble_;
}

std::optional<Breakdown> EventIteration::solve(double t) {
  std::vector<Values> seen;
  const auto held_values = [&] {
    Values values(crossings_.size());
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = crossings_.held_value(i);
    return values;
  };
  std::vector<std::size_t> restless;
  bool is_singular = false;
  for (std::size_t round = 0; round < crossings_.size() + spare_sweeps; ++round) {
    Values now = held_values();
    const auto again = std::ranges::find_if(
        seen, [&](const Values& one) { return std::ranges::equal(one, now, identical); });
    for (std::size_t i = 0; again != seen.end() && i < now.size(); ++i) {
      if (std::any_of(again, seen.end(),
                      [&](const Values& one) { return !identical(one[i], now[i]); }))
        restless.push_back(i);
    }
    if (again != seen.end()) break;
    seen.push_back(std::move(now));
    const bool is_solved = evaluate(t);
    if (crossings_.follow(t)) continue;
    restless = undefined_in_loops();
    if (is_solved && restless.empty()) return std::nullopt;
    is_singular = is_solved;
    break;
  }
  Breakdown failure = trouble_.value_or(endless(t));
  if (!find_values(t, restless, seen[0], Fit::undefined)) return failure;
  if (is_singular && !singular_since_ && undefined_in_loops().empty()) singular_since_ = t;
  return std::nullopt;
}

std::vector<std::size_t> EventIteration::due_among(std::span<const std::size_t> events,
                                                   Kernel& guards, double t) {
  std::vector<std::size_t> due;
  if (!events.empty()) guards(workspace_.parameters.data(), workspace_.now, guards_.data(), t);
  for (std::size_t k = 0; k < events.size(); ++k) {
    if (guards_[k] != 0) due.push_back(events[k]);
  }
  return due;
}

void EventIteration::report(std::size_t event, double t, Trajectory& trajectory) {
  const System& system = workspace_.system;
  const auto& [pieces, formulas, ends_run] = *system.events[event].report;
  if (reported_[event] || trajectory.breakdown) return;
  reported_[event] = true;
  const std::vector<double> values = odesmith::evaluate(system.graph, formulas, [&](Slot slot) {
    if (slot.argument == Argument::time) return t;
    return slot.argument == Argument::state ? workspace_.now[slot.index]
                                            : workspace_.parameters[slot.index];
  });
  const Span span = system.events[event].span;
  std::string text =
      fmt::format("the assertion at {}:{} fails at {} = {:.10g}: {}", span.file->name, span.line(),
                  system.model->time.name, t, pieces[0]);
  for (std::size_t k = 0; k < values.size(); ++k)
    text += fmt::format("{:.6g}{}", values[k], pieces[k + 1]);
  if (!ends_run) return trajectory.notices.push_back(std::move(text));
  trajectory.breakdown = {.cause = Breakdown::Cause::failed_assertion, .time = t, .reason = text};
}

bool EventIteration::end_round(double t, Trajectory& trajectory) {
  const System& system = workspace_.system;
  acted_.clear();
  for (const std::size_t e : due_among(acting_, acting_guards_, t)) {
    if (system.events[e].report) report(e, t, trajectory);
    trajectory.stopped |= system.events[e].stops;
    if (!system.events[e].assignments.empty()) acted_.push_back(e);
  }
  // Each `reinit` reads the states as they were before any.
  std::vector<std::pair<std::size_t, double>> resets;
  for (const std::size_t e : acted_) {
    const std::size_t first = resets.size();
    for (const Assignment& one : system.events[e].assignments)
      resets.emplace_back(one.slot.index, workspace_.now[one.slot.index]);
    actions_[e](workspace_.parameters.data(), workspace_.now, nullptr, t);
    for (auto& [state, value] : std::span(resets).subspan(first))
      std::swap(workspace_.now[state], value);
  }
  for (const auto& [state, value] : resets) workspace_.now[state] = value;
  workspace_.counts.events += std::ssize(acted_);
  return advance(t) || !acted_.empty();
}

void EventIteration::add_dead_bands(std::span<const Crossing> crossed, double t, double length) {
  const System& system = workspace_.system;
  const auto is_timed = [&](const Crossing& one) {
    return system.zero_crossings[one.index].is_timed;
  };
  if (std::ranges::all_of(crossed, is_timed)) return;
  const std::size_t count = crossings_.size();
  if (!noise_) {
    Graph& graph = workspace_.compiled.graph();
    std::vector<Id> roots(count);
    std::ranges::transform(system.zero_crossings, roots.begin(), &ZeroCrossing::event_function);
    // The rounding errors of the rates add up in the states.
    const std::vector<Id> rates =
        term_sizes(graph, std::span(system.rhs).first(system.block_size()));
    for (const auto& row : jacobian(graph, roots)) {
      Expr drift(graph, Graph::zero);
      for (const auto& [state, slope] : row) {
        if (!system.state(state).algebraic)
          drift = drift + call(Op::abs, {graph, slope}) * Expr(graph, rates[state]);
      }
      roots.push_back(drift.id);
    }
    std::ranges::copy(term_sizes(graph, std::span(roots).first(count)), roots.begin());
    noise_ = workspace_.compiled.kernel(roots);
    noises_.resize(roots.size());
  }
  consistency_.find_rates(t);
  crossings_.measure(t, workspace_.now);
  noise_(workspace_.parameters.data(), workspace_.now, noises_.data(), t);
  for (const Crossing& one : crossed) {
    const double of_rate = noises_[count + one.index];
    const double drift =
        std::abs(crossings_.rate(one.index)) <= dead_band * of_rate ? length * of_rate : 0;
    if (!is_timed(one)) crossings_.widen(one.index, dead_band * (noises_[one.index] + drift));
  }
}

void EventIteration::check(double t, Trajectory& trajectory) {
  if (singular_since_ == t) {
    trajectory.notices.push_back(
        fmt::format("at {} = {:.10g} the equations have many solutions, as where two brakes hold "
                    "one shaft; one was "
                    "taken, so how such parts share their load, and their modes, are not reliable",
                    workspace_.system.model->time.name, t));
  }
  for (const std::size_t e : due_among(settled_, settled_guards_, t)) {
    if (workspace_.system.events[e].report) report(e, t, trajectory);
    trajectory.stopped |= workspace_.system.events[e].stops;
  }
}

}  // namespace odesmith
