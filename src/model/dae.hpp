#pragma once

#include <optional>
#include <vector>

#include "model/equations.hpp"
#include "model/reaction.hpp"

namespace odesmith {

/// An unknown of a `Dae`, or the derivative of one. Its symbol is the state of the same index.
struct Variable : Quantity {
  enum class Start : std::uint8_t {
    none,
    guess,   // The start value holds only if nothing else determines one.
    wanted,  // It is a guess, and a warning says if it is overruled.
    fixed,
  };
  Start kind = Start::none;
  Id start = Graph::zero;                  // It reads only parameters.
  std::optional<std::size_t> parameter{};  // The one called "x(0)", once it exists.
  std::optional<std::size_t> derivative{}, rate_of{};
  bool discrete = false;
  int preference = 0;  // Where there is a choice of states, a higher one is kept.
};

struct Equality {
  Id left, right;
  Span span;
};

/// A placeholder among the model's parameters, whose value is found at the start.
struct FreeParameter {
  std::size_t index;
  bool has_default = false;  // Its definition is its value if no equation determines one.
  bool is_discrete = false;  // The run finds it too, so a guess serves if nothing else needs it.
};

/// Equations as they were written: in any order, and solved for nothing.
struct Dae {
  std::vector<Variable> variables;
  std::vector<Equality> equations, initial_equations;
  std::vector<FreeParameter> free_parameters;
};

/// The index of a variable's derivative, which is added if it is new.
std::size_t derivative_of(Dae& dae, std::size_t variable);

/// The derivative of `expression` by time, in terms of the variables' derivatives.
Id differentiate(Graph& graph, Dae& dae, Id expression);

/// The symbol of the parameter "x(0)" of a variable, which is added if it is new.
Id start_parameter(Equations& model, Variable& variable);

/// An equation `0 = residual`, and where it is written.
struct Constraint {
  Id residual;
  Span span;
};

/// A model as a reader leaves it. `sort_equations` turns it into one equation for each state.
struct ParsedModel {
  Equations model;
  /// The equations in the form x' = f, 0 = g: a state has its own rate or a mass balance, or it is
  /// algebraic and needs one of the constraints.
  std::vector<Reaction> reactions{};
  std::vector<MassBalance> balances{};
  std::optional<std::vector<Constraint>> constraints{};
  /// The equations in any form. They serve where the first form is absent or has a higher index.
  std::optional<Dae> dae{};
};

}  // namespace odesmith
