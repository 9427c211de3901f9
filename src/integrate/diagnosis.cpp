#include "integrate/diagnosis.hpp"

#include <fmt/core.h>

#include "base/option_names.hpp"
#include "base/text.hpp"

namespace odesmith {
namespace {

using Cause = Breakdown::Cause;

// The step has shrunk to rounding size, so the trouble lies within a few thousand of them.
constexpr double steps_ahead = 1e4;
constexpr double runaway_steps =
    1e8;  // A state that would double within this many is running away.

// The first derived variable that is not finite at `y`, which is nearer the cause than any state.
std::optional<std::string> first_undefined(Workspace& workspace, double t,
                                           const std::vector<double>& y) {
  const Equations& model = *workspace.system.model;
  std::vector<Id> roots;
  roots.reserve(model.derived.size());
  for (const Derived& derived : model.derived) roots.push_back(derived.value);
  const auto values = evaluate(model.graph, roots, [&](Slot slot) {
    if (slot.argument == Argument::time) return t;
    return slot.argument == Argument::state ? y[slot.index] : workspace.parameters[slot.index];
  });
  std::optional<std::size_t> first;
  for (std::size_t k = 0; k < roots.size(); ++k) {
    if (!std::isfinite(values[k]) && (!first || roots[k] < roots[*first])) first = k;
  }
  return first ? std::optional(model.derived[*first].name) : std::nullopt;
}

// The state that moves by the most tolerances.
std::size_t fastest_state(Workspace& workspace, const double* rhs) {
  std::size_t fastest = 0;
  const auto speed = [&](std::size_t i) {
    return workspace.mass[i] * std::abs(rhs[i]) / workspace.weight(i);
  };
  for (std::size_t i = 0; i < workspace.system.block_size(); ++i) {
    if (speed(i) > speed(fastest)) fastest = i;
  }
  return fastest;
}

}  // namespace

Breakdown diagnose_crawl(Workspace& workspace, double t, double step) {
  Breakdown result{.cause = Cause::no_progress, .time = t, .step = step};
  if (workspace.n == 0) return result;
  workspace.update_rhs(t);
  result.variable =
      workspace.system.state(fastest_state(workspace, workspace.now + workspace.n)).name;
  return result;
}

Breakdown diagnose_stall(Workspace& workspace, double t, double h) {
  const System& system = workspace.system;
  const std::size_t n = workspace.n;
  std::vector<double> y(workspace.now, workspace.now + n);
  std::vector<double> rhs(n);
  if (system.root_floor) workspace.parameters[*system.root_floor] = -infinity;
  const auto undefined = [&](double time) -> std::optional<Breakdown> {
    workspace.rhs(time, y.data(), rhs.data());
    for (std::size_t i = 0; i < n; ++i) {
      if (std::isfinite(y[i]) && std::isfinite(rhs[i])) continue;
      const std::string own =
          system.state(i).name + (std::isfinite(y[i]) && workspace.mass[i] > 0 ? "'" : "");
      return Breakdown{Cause::not_finite, t, first_undefined(workspace, time, y).value_or(own)};
    }
    return std::nullopt;
  };
  if (const auto here = undefined(t)) return *here;

  const std::size_t fastest = fastest_state(workspace, rhs.data());
  const std::string& name = system.state(fastest).name;
  if (runaway_steps * h * rhs[fastest] / y[fastest] > 1 &&
      workspace.clearance(fastest, y[fastest]) > 0)
    return {Cause::unbounded, t, name};

  for (std::size_t i = 0; i < n; ++i) y[i] += workspace.mass[i] * steps_ahead * h * rhs[i];
  return undefined(t + steps_ahead * h).value_or(Breakdown{Cause::step_too_small, t, name});
}

std::string describe(const Breakdown& breakdown, const Equations& model) {
  const std::string when = fmt::format("{} = {:.10g}", model.time.name, breakdown.time);
  const std::string name = quote(breakdown.variable);
  const std::string event =
      breakdown.event
          ? fmt::format("the event on line {}", model.events[*breakdown.event].span.line())
          : "a condition" + (breakdown.variable.empty() ? "" : " on " + name);
  switch (breakdown.cause) {
    case Cause::not_finite:
      return fmt::format(
          "{} is not a finite number from {} on; look for a division by zero, an overflow, or a "
          "root or "
          "logarithm of a negative number",
          name, when);
    case Cause::unbounded: return fmt::format("{} grows without bound at {}", name, when);
    case Cause::step_too_small:
      return fmt::format(
          "{} changes too abruptly to follow at {}; the equations may be singular there", name,
          when);
    case Cause::too_many_steps:
      return fmt::format(
          "the limit on steps was reached at {}; try a shorter span, a looser {} or {}", when,
          option("rtol"), option("method", "auto"));
    case Cause::no_progress:
      return fmt::format(
          "the run makes no progress at {}: {} holds the steps at about {:.2g}, so the end is out "
          "of reach; look for a rate or a frequency in the wrong unit, or shorten the span",
          when, breakdown.variable.empty() ? event : name, breakdown.step);
    case Cause::no_convergence:
      return fmt::format(
          "the implicit step from {} has no solution that Newton's method finds; try a smaller {}",
          when, option("step"));
    case Cause::no_algebraic_solution:
      return fmt::format(
          "the algebraic equation for {} could not be solved at {}; try another initial guess",
          name, when);
    case Cause::sliding:
      return fmt::format(
          "{} chatters from {} on: the solution is sliding along a switch that reads an algebraic "
          "variable, or along too many at once; "
          "smooth it (tanh in place of sign) or give it hysteresis with two events",
          event, when);
    case Cause::accumulating_events:
      return fmt::format(
          "{} fires ever faster, and its instants accumulate at {}; add an event that ends the "
          "motion",
          event, when);
    case Cause::endless_cascade:
      if (!breakdown.reason.empty()) return breakdown.reason;
      return fmt::format("{} and others set each other off without end at {}", event, when);
    case Cause::bad_schedule: return fmt::format("{} needs a finite period above zero", event);
    case Cause::future_value:
      return fmt::format("from {} on, {} would be read in the future; a delay must not be negative",
                         when, breakdown.variable.empty() ? "a value" : name);
    case Cause::bad_dose:
    case Cause::failed_assertion:
    case Cause::no_steady_state:
    case Cause::no_steady_start: return breakdown.reason;
    case Cause::no_boundary_solution: break;  // No single run ends this way.
  }
  return {};
}

Failure failure_of(const Breakdown& breakdown, const Equations& model) {
  return {breakdown.cause, breakdown.time, breakdown.variable, describe(breakdown, model)};
}

}  // namespace odesmith
