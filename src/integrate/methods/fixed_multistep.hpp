#pragma once

#include <memory>
#include <vector>

#include "integrate/stepper.hpp"
#include "integrate/workspace.hpp"

namespace odesmith {

/// y(n+1) = sum of a[j] y(n-j) + h (b_next f(n+1) + sum of b[j] f(n-j)), for j from 0. The lists
/// have one length, which is the method's order.
struct FixedFormula {
  std::vector<double> a, b;
  double b_next = 0;
};

/// The order lies between 1 and 5.
FixedFormula adams_bashforth_formula(int order);
/// The order lies between 1 and 6.
FixedFormula backward_difference_formula(int order);

/// The formula with a fixed step. A one-step method takes the first steps, those after a restart,
/// and any of another length.
std::unique_ptr<Stepper> make_fixed_multistep_stepper(Workspace& workspace, FixedFormula formula);

}  // namespace odesmith
