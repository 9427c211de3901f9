#pragma once

#include <vector>

#include "model/dae.hpp"

namespace odesmith {

/// Follows the units and nominal values of a model through its equations. Variables without them
/// get those that follow, and units that do not agree get a warning.
void annotate(Equations& model, Dae& dae);

/// Whether a state, a parameter or a derived variable has a unit or a nominal value.
bool is_annotated(const Equations& model);

/// A model as its author wrote it: every variable is a state symbol, derived ones and inputs too,
/// and a derivative is a quotient by the time.
struct Written {
  std::vector<Quantity*> variables;
  std::vector<bool> has_rate;
  std::vector<Equality> equations;
  std::vector<Equality> others;  // The equations of parameters, the start and events.
};

void check_units(Equations& model, const Written& written);
void propagate_nominals(Equations& model, const Written& written);

}  // namespace odesmith
