#include "integrate/linearised/linearised_system.hpp"

namespace odesmith {
namespace {

std::string_view obstacle_in(const System& system) {
  if (system.size() == 0) return "no states";
  for (const Id output : system.outputs) {
    if (system.graph[output].reads(Argument::work)) return "an output with before()";
  }
  for (const Event& event : system.events) {
    const auto delay = std::ranges::find(event.assignments, Argument::parameter,
                                         [](const Assignment& one) { return one.slot.argument; });
    if (event.queued && delay != event.assignments.end() && delay->value != Graph::zero)
      return "an event with a delay";
  }
  return {};
}

}  // namespace

LinearisedSystem::LinearisedSystem(CompiledSystem& compiled, std::span<const std::size_t> varied)
    : system(compiled.system()),
      mass(compiled.mass()),
      n(compiled.size()),
      obstacle(obstacle_in(system)) {
  if (!obstacle.empty()) return;
  number_variables(varied);
  // The states are the results of the setup.
  const VariableOf variable_of = [this](Slot slot) {
    if (slot.argument == Argument::parameter) return slot_variables[slot.index];
    const bool is_state = slot.argument == Argument::state || slot.argument == Argument::result;
    return is_state ? slot.index : no_variable;
  };
  rhs = LinearMap(compiled, system.rhs, variable_of);
  outputs = LinearMap(compiled, system.outputs, variable_of);
  setup = LinearMap::of(compiled, system.setup, variable_of);
  hoisted = LinearMap::of(compiled, system.hoisted, variable_of);
  add_events(compiled, variable_of);
  if (!system.delays.empty()) obstacle = add_delays(compiled.graph());
  if (obstacle.empty()) lu = std::make_unique<LaneLu>(rhs, mass);
}

void LinearisedSystem::number_variables(std::span<const std::size_t> varied) {
  count = n;
  slot_variables.assign(system.slots, no_variable);
  const auto add = [&](std::size_t slot) {
    if (slot_variables[slot] == no_variable) slot_variables[slot] = count++;
    return slot_variables[slot];
  };
  const auto add_followers = [&](const std::vector<Assignment>& assignments) {
    std::vector<Id> values(assignments.size());
    std::ranges::transform(assignments, values.begin(), &Assignment::value);
    const std::vector<int> follows =
        fold<int>(system.graph, values, [&](Id, const Node& node, const std::array<int, 3>& args) {
          if (!node.is_symbol(Argument::parameter)) return args[0] | args[1] | args[2];
          return slot_variables[node.slot().index] == no_variable ? 0 : 1;
        });
    for (std::size_t k = 0; k < values.size(); ++k) {
      const Slot slot = assignments[k].slot;
      if (follows[k] != 0 && slot.argument == Argument::parameter) add(slot.index);
    }
  };
  for (const std::size_t slot : varied) varied_variables.push_back(add(slot));
  add_followers(system.setup);
  for (const Event& event : system.events) {
    for (const auto& [slot, value] : event.assignments) {
      if (slot.argument == Argument::parameter) add(slot.index);
    }
  }
  add_followers(system.hoisted);
  // A past value changes as the constant term of its polynomial does.
  for (const Lag& lag : system.delays.lags) {
    for (const Lag::Reading& reading : lag.readings) add(reading.slot);
  }
  ++count;
}

void LinearisedSystem::add_events(CompiledSystem& compiled, const VariableOf& variable_of) {
  std::vector<Id> functions, rates, times;
  for (const ZeroCrossing& one : system.zero_crossings) {
    functions.push_back(one.event_function);
    rates.push_back(one.rate);
  }
  crossings = LinearMap(compiled, functions, variable_of, rates);
  for (std::size_t i = 0; i < functions.size(); ++i)
    moving_crossings.push_back(!crossings.is_empty(i));

  const VariableOf with_time = [&](Slot slot) {
    return slot.argument == Argument::time ? time_variable() : variable_of(slot);
  };
  for (const Event& event : system.events) {
    const auto* every = std::get_if<Event::Every>(&event.trigger);
    times.push_back(every != nullptr ? every->period : Graph::zero);
    times.push_back(every != nullptr ? every->from : Graph::zero);
    std::vector<Assignment> acted, noted;
    for (const Assignment& one : event.assignments)
      (event.queued && one.slot.argument != Argument::state ? noted : acted).push_back(one);
    actions.push_back(LinearMap::of(compiled, acted, with_time));
    notes.push_back(LinearMap::of(compiled, noted, with_time));
  }
  schedules = LinearMap(compiled, times, variable_of);
  for (std::size_t e = 0; e < system.events.size(); ++e)
    moving_schedules.push_back(!schedules.is_empty(2 * e) || !schedules.is_empty(2 * e + 1));
}

std::string_view LinearisedSystem::add_delays(Graph& graph) {
  if (system.has_algebraic) return "delays with algebraic equations";
  std::vector<bool> moves = moving_crossings;
  for (const Lag& lag : system.delays.lags) {
    moves[lag.high_crossing] = moves[lag.high_crossing + 1] = false;
    const std::size_t given = system.model->parameters.size();
    const auto read = symbols_in(graph, lag.time, Argument::parameter);
    if (lag.earliest != lag.time || graph[lag.time].reads(Argument::state) ||
        (!read.empty() && read.back() >= given) ||
        time_derivatives(graph, std::array{lag.time})[0] != Graph::one)
      return "a delay that is not constant";
    const Id at_zero = substitute(graph, lag.time, [](Slot slot) {
      return slot.argument == Argument::time ? std::optional(Graph::zero) : std::nullopt;
    });
    for (const Lag::Reading& reading : lag.readings) {
      const Node signal = graph[system.delays.signals[reading.signal]];
      if (!signal.is_symbol(Argument::state)) return "the past of an input or a parameter";
      delayed.push_back(
          {slot_variables[reading.slot], signal.slot().index, graph.make(Op::neg, at_zero)});
    }
  }
  if (std::ranges::count(moves, true) + std::ranges::count(moving_schedules, true) > 0)
    return "delays with instants that move";
  const auto reads_past = [&](const LinearMap& map) {
    return std::ranges::any_of(delayed, [&](const Delayed& one) {
      return std::ranges::count(map.columns, one.variable) > 0;
    });
  };
  if (reads_past(outputs) || reads_past(hoisted) || std::ranges::any_of(actions, reads_past) ||
      std::ranges::any_of(notes, reads_past))
    return "a past value in an output or an event";
  return {};
}

bool LinearisedSystem::pin_states(double* slots, double* states, double t) {
  rhs.evaluate(slots, states, t);
  return lu->factor(pinning_shift);
}

}  // namespace odesmith
