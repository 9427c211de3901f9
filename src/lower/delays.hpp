#pragma once

// Within one step, a past value is a polynomial in the time that is read. Its coefficients are
// parameter slots, which the driver fills from the stored solution. So every method, derivative and
// bound sees an ordinary equation.

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "expr/graph.hpp"

namespace odesmith {

struct System;

inline constexpr std::size_t reading_terms = 8;  // The coefficients of such a polynomial.

/// One time that the equations look back to, and all that they read there.
struct Lag {
  /// These slots follow `first_slot`.
  enum Slots : std::uint8_t {
    centre,  // The polynomials are in (time - centre) * scale.
    scale,
    is_before_start,
    low,  // The breaks between which the time lies.
    high,
    slot_count,
  };
  struct Reading {
    std::size_t signal;
    std::size_t
        slot;  // The coefficients, and then the size of a negative value that is only error.
    Id value = Graph::zero;  // It is not set for a sensitivity.
  };

  Id time;
  Id earliest = Graph::zero;  // The time again, with state 0 for all that is not known beforehand.
  std::size_t first_slot = 0;
  std::size_t high_crossing = 0;  // The zero crossing at `low` is the next.
  std::size_t shift_slot = 0;     // For each sensitivity, how `low` and `high` move.
  std::vector<Reading> readings{};
};

struct Delays {
  /// What is stored: states, inputs and parameters that events set. Each sensitivity adds a block.
  std::vector<Id> signals;
  std::size_t block_size = 0;
  std::vector<Lag> lags;  // The time of one reads only earlier ones.

  bool empty() const { return lags.empty(); }
};

/// Turns a system's `past` nodes into `Delays`.
class DelayLowering {
 public:
  /// `is_assigned` tells the parameters that events set.
  DelayLowering(System& system, const std::vector<bool>& is_assigned);

  /// Moves each `past` down to the signals. `resolve` writes a history in the run's parameters.
  std::vector<Id> push_down(std::span<const Id> roots, const std::function<Id(Id)>& resolve);

  /// The polynomial for such a node. `watch` adds the zero crossing of an event function.
  Id read(const Node& past, const std::function<void(Id)>& watch);

  /// Once all are read.
  void finish();

  /// Gives the slots of the next sensitivity to `slot_tangents`.
  void add_direction(std::vector<Id>& slot_tangents);

 private:
  Id shifted(Id value, Id time, const std::function<Id(Id)>& resolve);
  Expr slot(std::size_t index);
  std::size_t take_slots(std::size_t count);
  Id polynomial(const Lag& lag, std::size_t first);

  System& system_;
  Graph& graph_;
  Delays& delays_;
  const std::vector<bool>& is_assigned_;
  bool has_roots_ = false;
  std::map<Id, std::size_t> lag_of_, signal_of_;
  std::map<std::pair<std::size_t, std::size_t>, Id> values_;  // By lag and signal.
  std::size_t directions_ = 0;
};

}  // namespace odesmith
