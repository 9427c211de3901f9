#include "formats/export/sbml_events.hpp"

#include <algorithm>

#include "expr/traverse.hpp"

namespace odesmith::exporting {
namespace {

// A row at the instant of `t > 5` shows the values after our event, but before SBML's.
Id with_instants_included(Graph& graph, Id condition) {
  return rewrite(graph, std::array{condition}, [&](Id id) {
    const auto [op, mask, args] = graph[id];
    if (!graph[id].reads(Argument::time) || graph[id].reads(Argument::state)) return id;
    if (op == Op::less && graph[args[0]].is_parameter_only() && graph[args[1]].op == Op::symbol)
      return graph.make(Op::less_equal, args[0], args[1]);
    if (op == Op::less_equal && graph[args[1]].is_parameter_only() &&
        graph[args[0]].op == Op::symbol)
      return graph.make(Op::less, args[0], args[1]);
    return id;
  })[0];
}

bool holds_at_start(const Equations& model, Id condition) {
  const std::vector<double> values = parameter_values(model, Overrides(model.parameters.size()));
  return evaluate(model.graph, std::array{condition}, [&](Slot slot) {
           if (slot.argument == Argument::time) return model.start;
           return values[slot.argument == Argument::state ? model.states[slot.index].initial_value
                                                          : slot.index];
         })[0] != 0;
}

SbmlEvent from_condition(Equations& model, Id condition) {
  SbmlEvent event{with_instants_included(model.graph, condition)};
  event.fires_at_start = event.trigger != condition && !holds_at_start(model, condition) &&
                         holds_at_start(model, event.trigger);
  return event;
}

SbmlEvent from_schedule(Draft& draft, const Event::Every& every) {
  constexpr double count_slack = 1e-9;  // As in a run, `every 0.1 to 0.3` includes its end.
  Equations& model = draft.model;
  Graph& graph = model.graph;
  const Expr period(graph, every.period), from(graph, every.from), to(graph, every.to);
  const Expr missed = -call(Op::floor, count_slack + from / period);
  const std::string name = draft.new_name("turns");
  draft.parameters.push_back(name);
  const Expr turns(graph, add_parameter(model, {.name = name}, Parameter::Role::internal,
                                        call(Op::max, missed, missed.number(0)).id));
  Expr is_due = call(Op::less_equal, from + turns * period, {graph, graph.symbol(Argument::time)});
  if (std::isfinite(graph.constant_value(to.id).value_or(0)))
    is_due = is_due * call(Op::less_equal, turns, count_slack + (to - from) / period);
  return {.trigger = is_due.id,
          .fires_at_start = true,
          .assignments = {{graph[turns.id].slot(), (1 + turns).id}}};
}

// SBML takes all of an event's values at one time.
SbmlEvent from_queued(Draft& draft, std::size_t index) {
  Graph& graph = draft.model.graph;
  Event& from = draft.model.events[index];
  const Event::Queued queued = from.queued.value_or(Event::Queued{});
  SbmlEvent event{std::get<Event::When>(from.trigger).condition, draft.delays[index],
                  queued.priority, queued.fires_at_start, queued.persistent};
  bool reads_late = false;
  for (Assignment& one : from.assignments) {
    const auto hide = [&](Id id) {
      return graph[id].op == Op::before ? graph.symbol(Argument::work) : id;
    };
    const Node rest = graph[rewrite(graph, std::array{one.value}, hide)[0]];
    event.values_from_trigger |= rest.reads(Argument::work);
    reads_late |= rest.reads(Argument::state) || rest.reads(Argument::time);
    one.value = rewrite(graph, std::array{one.value}, [&](Id id) {
      return graph[id].op == Op::before ? graph[id].args[0] : id;
    })[0];
  }
  if (event.values_from_trigger && reads_late)
    draft.cannot_hold(from.span, "an event that reads values both with and without 'before'");
  return event;
}

}  // namespace

std::vector<SbmlEvent> events_for_sbml(Draft& draft) {
  Equations& model = draft.model;
  const bool has_priorities = std::ranges::any_of(
      model.events, [](const Event& one) { return one.queued && one.queued->priority; });
  std::vector<SbmlEvent> events;
  for (std::size_t e = 0; e < model.events.size(); ++e) {
    const Event& from = model.events[e];
    if (from.stops) draft.cannot_hold(from.span, "'stop'");
    if (std::holds_alternative<Event::On>(from.trigger))
      draft.cannot_hold(from.span, "an event at the rows of a table");
    if (!from.queued && has_priorities)
      draft.cannot_hold(from.span, "an event without 'after' beside events with priorities");
    const auto* when = std::get_if<Event::When>(&from.trigger);
    SbmlEvent event = from.queued ? from_queued(draft, e)
                      : when != nullptr
                          ? from_condition(model, when->condition)
                          : from_schedule(draft, std::get<Event::Every>(from.trigger));
    // These act in the order of the file, and before the others.
    if (!from.queued && model.events.size() > 1)
      event.priority = model.graph.constant(static_cast<double>(model.events.size() - e));
    event.assignments.insert(event.assignments.begin(), from.assignments.begin(),
                             from.assignments.end());
    events.push_back(std::move(event));
  }
  return events;
}

}  // namespace odesmith::exporting
