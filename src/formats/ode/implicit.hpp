#pragma once

#include <map>
#include <vector>

#include "model/dae.hpp"

namespace odesmith::ode {

/// How the states that a file declares hang together.
struct Structure {
  std::map<std::size_t, std::size_t> derivative;  // It maps y to y', where that is a state too.
  std::vector<std::pair<std::size_t, Span>>
      rates;                        // The states with a line x' = ..., and that line.
  std::vector<bool> is_bare_rate;   // For each state: an x' that only implicit equations determine.
  std::vector<Equality> equations;  // The equations that are not solved for a name.
  std::vector<Reaction> reactions;
  std::vector<MassBalance> balances;
};

/// Checks the units, and joins the algebraic and implicit equations to the model.
ParsedModel with_equations(Equations model, const Structure& structure);

}  // namespace odesmith::ode
