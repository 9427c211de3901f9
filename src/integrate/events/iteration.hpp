#pragma once

#include <optional>
#include <span>
#include <vector>

#include "integrate/consistency.hpp"
#include "integrate/events/zero_crossings.hpp"

namespace odesmith {

/// The rounds of an instant, by the Modelica Language Specification 3.6, appendix B. Each round
/// solves for the discrete and the algebraic unknowns together, with `pre` fixed.
class EventIteration {
 public:
  /// `actions` has a kernel for each event.
  EventIteration(Workspace& workspace, ZeroCrossings& crossings, Consistency& consistency,
                 std::vector<Kernel>& actions);

  void begin(double direction);
  /// Gives `pre` the present values. Returns whether a discrete one has changed.
  bool advance(double t);
  /// Finds held values, discrete variables and algebraic states that agree with each other.
  std::optional<Breakdown> solve(double t);
  /// Lets `reinit`, `terminate` and assertions act, and advances. Returns whether anything changed.
  bool end_round(double t, Trajectory& trajectory);
  /// The events that acted in that call.
  std::span<const std::size_t> acted() const { return acted_; }
  /// The failure of an instant that does not settle.
  Breakdown endless(double t) const;
  /// Checks the assertions once the instant has settled.
  void check(double t, Trajectory& trajectory);

  /// Where neither side of a switch lasts, looks for another branch of its algebraic loop, as that
  /// of an amplifier with positive feedback.
  bool jump(double t, std::size_t crossing);

  /// Gives the switches that have crossed a dead band as wide as their rounding errors, after a run
  /// of that `length`. A function that is zero but for those would else cross without end.
  void add_dead_bands(std::span<const Crossing> crossed, double t, double length);

  void keep(Archive& archive) { archive(reported_, singular_since_); }

 private:
  using Values = std::vector<double>;  // Held ones, of a group of switches.
  /// How well some held values agree with what follows from them; the best comes first.
  enum class Fit : std::uint8_t { exact, heading_there, leaving, undefined, none };
  struct Search;

  // iteration.cpp
  bool assign(std::size_t event, std::span<const std::size_t> watched, double t);
  bool update_discrete(double t);
  bool evaluate(double t);
  std::vector<std::size_t> due_among(std::span<const std::size_t> events, Kernel& guards, double t);
  void report(std::size_t event, double t, Trajectory& trajectory);

  // mixed_search.cpp
  std::vector<std::size_t> coupled_with(std::span<const std::size_t> switches);
  std::vector<std::size_t> undefined_in_loops();
  Fit try_values(Search& search, const Values& values);
  void descend(Search& search);
  void enumerate(Search& search);
  bool find_values(double t, std::span<const std::size_t> switches, const Values& all, Fit worst);

  Workspace& workspace_;
  ZeroCrossings& crossings_;
  Consistency& consistency_;
  std::vector<Kernel>& actions_;
  std::vector<std::size_t> solving_, acting_, settled_, acted_;
  std::optional<std::size_t> advancing_;
  std::vector<std::vector<std::size_t>> watched_;  // For each event, the slots whose change counts.
  std::size_t discrete_count_ = 0, last_changed_ = SIZE_MAX;
  Kernel acting_guards_, settled_guards_, noise_;
  std::vector<double> old_, guards_, noises_;
  std::vector<bool> reported_;
  std::optional<double> singular_since_;
  std::optional<Breakdown> trouble_;  // What the last evaluation met.
  std::vector<std::size_t> loops_;    // For each switch, a number of its loop, or 0 for none.
};

}  // namespace odesmith
