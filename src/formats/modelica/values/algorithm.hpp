#pragma once

#include "formats/modelica/values/evaluator.hpp"

namespace odesmith::modelica {

// Statements are run on expressions. Where a condition is not known, both branches are run, and
// each variable takes a choice between their results.

/// Leaves the results in the members of the function that `part` belongs to.
void run_function_body(Evaluator& evaluator, const Statements& statements, Part& part);

/// Adds the equations that an algorithm section comes to (section 11.1.2).
void add_algorithm(Evaluator& evaluator, const Statements& statements, Part& part);

}  // namespace odesmith::modelica
