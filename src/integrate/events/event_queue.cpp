#include "integrate/events/event_queue.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace odesmith {

EventQueue::EventQueue(Workspace& workspace)
    : workspace_(workspace), ranks_(workspace.system.events.size()) {
  std::vector<Id> priorities;
  for (const Event& event : workspace.system.events) {
    Notes& notes = notes_.emplace_back();
    std::vector<Id> values;
    for (const auto& [slot, value] : event.assignments) {
      if (!event.queued || slot.argument != Argument::parameter) continue;
      notes.slots.push_back(slot.index);
      values.push_back(value);
    }
    notes.kernel = workspace.compiled.kernel(values);
    const Id last = workspace.compiled.graph().constant(-infinity);
    priorities.push_back(event.queued ? event.queued->priority.value_or(last) : last);
  }
  priorities_ = workspace.compiled.kernel(priorities);
}

void EventQueue::begin(double direction) {
  direction_ = direction;
  pending_.clear();
}

bool EventQueue::must_wait(std::size_t event) const {
  const auto leads = [&](std::size_t e) {
    const auto& queued = workspace_.system.events[e].queued;
    return queued && queued->leads;
  };
  return leads(0) && !leads(event) && std::ranges::any_of(pending_, leads, &Entry::event);
}

// The notes come in blocks: their values, then their derivatives by each varied parameter.
void EventQueue::trigger(std::size_t event, double t) {
  const System& system = workspace_.system;
  Notes& notes = notes_[event];
  Entry entry{event, t, std::vector<double>(notes.slots.size())};
  notes.kernel(workspace_.parameters.data(), workspace_.now, entry.values.data(), t);
  const double delay = entry.values[0];
  if (!(delay >= 0)) {
    refuse(system.events[event].span, fmt::format("this event's delay is {} at time {}", delay, t),
           "a delay cannot be below zero");
  }
  entry.time += direction_ * delay;
  const std::size_t block = notes.slots.size() / (1 + system.directions);
  for (std::size_t k = 0; k < system.directions; ++k)
    entry.values.push_back(workspace_.parameters[system.shift_slot + k] +
                           direction_ * entry.values[(k + 1) * block]);
  pending_.push_back(std::move(entry));
}

void EventQueue::release(std::size_t event) {
  const auto& queued = workspace_.system.events[event].queued;
  if (queued && !queued->persistent)
    std::erase_if(pending_, [&](const Entry& entry) { return entry.event == event; });
}

double EventQueue::next_time() const {
  double earliest = infinity;
  for (const Entry& entry : pending_) earliest = std::min(earliest, direction_ * entry.time);
  return direction_ * earliest;
}

// Whether one event sets a state that the other sets, or reads before it has acted.
bool EventQueue::interfere(std::size_t writer, std::size_t reader) const {
  const Equations& model = *workspace_.system.model;
  const Event& event = model.events[reader];
  const Event::Queued queued = event.queued.value_or(Event::Queued{});
  std::vector<Id> roots{queued.priority.value_or(Graph::zero)};
  if (!queued.persistent) roots.push_back(std::get<Event::When>(event.trigger).condition);
  std::vector<Slot> touched;
  for (const auto& [slot, value] : event.assignments) {
    if (slot.argument != Argument::state) continue;
    touched.push_back(slot);
    roots.push_back(value);
  }
  for (const Id id : Subgraph(model.graph, roots)) {
    if (model.graph[id].is_symbol(Argument::state)) touched.push_back(model.graph[id].slot());
  }
  return std::ranges::any_of(model.events[writer].assignments, [&](const Assignment& assignment) {
    return std::ranges::count(touched, assignment.slot) > 0;
  });
}

std::optional<std::size_t> EventQueue::take_due(double t) {
  const auto is_due = [&](const Entry& entry) {
    return direction_ * (entry.time - t) <= 0 || same_instant(t, entry.time);
  };
  auto first = std::ranges::find_if(pending_, is_due);
  if (first == pending_.end()) return std::nullopt;
  priorities_(workspace_.parameters.data(), workspace_.now, ranks_.data(), t);
  for (auto entry = first; entry != pending_.end(); ++entry) {
    if (is_due(*entry) && ranks_[entry->event] > ranks_[first->event]) first = entry;
  }
  const std::size_t event = first->event;
  for (const Entry& other : pending_) {
    if (other.event == event || !is_due(other) || ranks_[other.event] != ranks_[event] ||
        ranks_[event] == -infinity ||
        !(interfere(event, other.event) || interfere(other.event, event)))
      continue;
    const Equations& model = *workspace_.system.model;
    refuse(model.events[event].span,
           fmt::format("random event order is not supported: at time {:.6g} this event "
                       "and that on line {} have the same priority",
                       t, model.events[other.event].span.line()),
           "give them different priorities");
  }
  taken_ = std::move(*first);
  pending_.erase(first);
  const auto& slots = notes_[event].slots;
  for (std::size_t i = 0; i < slots.size(); ++i) workspace_.parameters[slots[i]] = taken_.values[i];
  return event;
}

std::span<const double> EventQueue::shifts() const {
  return std::span(taken_.values).last(workspace_.system.directions);
}

}  // namespace odesmith
