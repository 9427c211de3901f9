#pragma once

#include <map>
#include <span>

#include "formats/ode/scope.hpp"
#include "formats/ode/statements.hpp"

namespace odesmith::ode {

/// Reads the conditions `x'(0) = ...` on states of first order, and `x(0) = x(tau)`.
class SteadyStarts {
 public:
  SteadyStarts(Equations& model, Scope& scope) : model_(model), scope_(scope) {}

  void declare_rate(const Definition& state, const Statement& statement);
  void declare_period(const Statement& statement);
  /// Gives a guess of zero to those that have none.
  void declare_guesses();

  /// The parameter that holds a state's initial value, given the one called "x(0)".
  Id start_from(std::size_t state, Id given);

  /// Once all definitions are built.
  void complete();

 private:
  void read_period(const Equation& equation);

  Equations& model_;
  Scope& scope_;
  std::map<std::size_t, SteadyStart> starts_;  // By state.
  std::map<std::size_t, EquationRef> periods_;
};

/// If each condition of `boundary` says that one of the `open` states repeats itself, they become
/// the model's steady start.
void note_periodic_states(Equations& model, const Boundary& boundary,
                          std::span<const std::size_t> open);

}  // namespace odesmith::ode
