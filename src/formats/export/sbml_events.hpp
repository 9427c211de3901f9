#pragma once

#include "formats/export/draft.hpp"

namespace odesmith::exporting {

struct SbmlEvent {
  Id trigger, delay = Graph::zero;
  std::optional<Id> priority{};
  bool fires_at_start = false, persistent = true, values_from_trigger = false;
  std::vector<Assignment> assignments{};
};

/// The draft's events in SBML's terms. A schedule adds a parameter that counts its turns.
std::vector<SbmlEvent> events_for_sbml(Draft& draft);

}  // namespace odesmith::exporting
