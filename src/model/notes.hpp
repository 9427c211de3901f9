#pragma once

#include "model/equations.hpp"

namespace odesmith {

/// Lets a queued event compute `value` when it is triggered, and keep it until it acts. Returns the
/// kept value. The first note of an event is its delay.
inline Id add_note(Equations& model, Event& event, Id value) {
  const Id kept =
      add_parameter(model, {.span = event.span}, Parameter::Role::from_data, Graph::zero);
  event.assignments.push_back({model.graph[kept].slot(), value});
  return kept;
}

}  // namespace odesmith
