#pragma once

#include <map>
#include <span>

#include "formats/ode/scope.hpp"

namespace odesmith::ode {

/// Reads the conditions `x'(0) = ...` on states of first order.
class SteadyStarts {
 public:
  SteadyStarts(Equations& model, Scope& scope) : model_(model), scope_(scope) {}

  void declare_rate(const Definition& state, const Equation& equation);
  /// Gives a guess of zero to those that have none.
  void declare_guesses();

  /// The parameter that holds a state's initial value, given the one called "x(0)".
  Id start_from(std::size_t state, Id given);

  /// Once all definitions are built.
  void complete();

 private:
  Equations& model_;
  Scope& scope_;
  std::map<std::size_t, SteadyStart> starts_;  // By state.
};

/// If each condition of `boundary` says that one of the `open` states repeats itself, they become
/// the model's steady start.
void note_periodic_states(Equations& model, const Boundary& boundary,
                          std::span<const std::size_t> open);

}  // namespace odesmith::ode
