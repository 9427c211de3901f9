#pragma once

#include "formats/modelica/values/evaluator.hpp"

namespace odesmith::modelica {

/// Builds all components of `model`, and adds their connections, equations and algorithms to the
/// flat model.
void flatten(Evaluator& evaluator, Instance& model);

/// Makes each discrete variable and each `pre` a parameter that the event iteration sets. What is
/// left of the flat model is a `Dae` with events.
void separate_discrete_variables(FlatModel& flat);

/// Gives a variable without a start value of its own that of one which it equals.
void share_start_values(FlatModel& flat);

/// Makes the variables with `StateSelect.prefer` candidates for states, where that shows in
/// results.
void offer_preferred_states(FlatModel& flat);

/// Puts numbers in place of the parameters that cannot change, which shows the equations'
/// structure.
void fold_pinned_parameters(FlatModel& flat);

}  // namespace odesmith::modelica
