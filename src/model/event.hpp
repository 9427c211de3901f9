#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/source.hpp"
#include "expr/graph.hpp"

namespace odesmith {

struct Event {
  struct When {
    Id condition;
  };
  struct Every {
    Id period, from, to;
  };
  struct On {
    std::string column;
    std::size_t amount;             // The parameter that holds the row's value.
    std::string unit{};             // The one that its place in the event calls for, if any.
    std::vector<double> factors{};  // The plain numbers beside it, which may convert it by hand.
  };

  /// SBML's way to act: after a delay, and one event at a time by priority. The assignments to
  /// parameters are notes, made when the condition becomes true, and the first is the delay. Those
  /// to states are made when the event acts, and may read the notes.
  struct Queued {
    std::optional<Id> priority{};
    bool persistent = true;  // The event acts even if its condition has turned false again.
    bool fires_at_start = false;
    bool leads = false;  // The events after it in the list see only what it leaves behind.
  };

  /// The part that it plays in Modelica's event iteration, where no trigger sets it off.
  enum class Phase : std::uint8_t {
    triggered,  // It plays none.
    relations,  // It gives discrete variables their values, until those stay as they are.
    bodies,     // The same for when-equations, whose own relations cause no events.
    acting,     // At the end of each round, if its guard holds.
    advancing,  // Between rounds, it gives `pre` its values.
    settled,    // At the end of the instant, if its guard holds.
  };
  /// What a failed assertion says. The `values` go between the pieces of text.
  struct Report {
    std::vector<std::string> pieces;
    std::vector<Id> values{};
    bool ends_run = true;
  };

  std::variant<When, Every, On> trigger;
  std::vector<Assignment> assignments;
  bool stops = false;
  Span span;
  std::optional<Queued> queued{};
  Phase phase = Phase::triggered;
  Id guard = Graph::zero;
  std::optional<Report> report{};

  /// Every expression in it, for passes that rewrite them all.
  std::vector<Id*> expressions() {
    std::vector<Id*> list;
    list.reserve(assignments.size());
    for (Assignment& assignment : assignments) list.push_back(&assignment.value);
    if (auto* when = std::get_if<When>(&trigger)) list.push_back(&when->condition);
    if (auto* every = std::get_if<Every>(&trigger))
      list.insert(list.end(), {&every->period, &every->from, &every->to});
    if (queued && queued->priority) list.push_back(&*queued->priority);
    if (phase != Phase::triggered) list.push_back(&guard);
    for (std::size_t k = 0; report && k < report->values.size(); ++k)
      list.push_back(&report->values[k]);
    return list;
  }
};

}  // namespace odesmith
