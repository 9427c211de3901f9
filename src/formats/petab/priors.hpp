#pragma once

#include "formats/petab/files.hpp"
#include "model/problem.hpp"
#include "odesmith/options.hpp"

namespace odesmith::petab {

/// Gives an unknown the prior of its row in version 2, and keeps its bounds where that is not zero.
void add_prior(const Record& record, Unknown& unknown);

/// The logarithm of each estimated parameter's prior density at `values`, truncated at its bounds.
/// One without a prior is uniform. The result is empty if none has a prior, and in version 1.
Values log_priors(const Files& files, const Values& values);

/// Whether a row of the parameter table is to be estimated.
bool is_estimated(const Record& record);

}  // namespace odesmith::petab
