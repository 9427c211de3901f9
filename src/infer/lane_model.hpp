#pragma once

#include <map>
#include <memory>
#include <vector>

#include "codegen/kernel.hpp"
#include "model/problem.hpp"

namespace odesmith {

/// The outputs that give the arguments of each observable's density.
std::vector<std::array<std::optional<std::size_t>, 3>> argument_outputs(const Problem& problem);

/// A small, smooth model with its sensitivities, compiled for many short solves side by side.
///
/// Unknowns often reach the equations through fewer terms, as CL, V and their random effects do
/// through CL / V. The sensitivities are then by those terms. One that is always zero is left out.
struct LaneModel {
  /// Null if the model has anything that only an `Integrator` handles. `arguments` is how many each
  /// density has room for. A large model gets less than the `width` asked for.
  static std::unique_ptr<LaneModel> compile(const Problem& problem, const std::vector<bool>& given,
                                            std::span<const std::size_t> varied,
                                            std::size_t arguments, std::size_t width);

  // A lane's state argument has the `variables`, and then these.
  enum Clock : std::uint8_t { now, target, size, tolerance, peaks };

  std::size_t width = 0;
  std::size_t variables = 0;  // The states, what events change, and their sensitivities.
  std::size_t states = 0;     // Each has a peak.
  /// Terms of parameters alone. Every kernel but `setup` finds them in its work argument.
  std::size_t terms = 0, step_terms = 0;
  Kernel setup;                           // It gives those terms, and then the variables.
  Kernel step;                            // One attempt with its control, for all lanes, in place.
  std::map<std::size_t, Kernel> actions;  // By event. They too work in place.
  std::vector<Kernel> observables;        // Each gives its arguments, each with its derivatives.
  /// An action finds a parameter that the doses set in this place of its state argument.
  std::vector<std::size_t> controls;
  std::vector<std::size_t> amounts;  // The parameter for the amount of each event.
  std::size_t action_size = 0;
};

}  // namespace odesmith
