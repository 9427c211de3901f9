#pragma once

#include <functional>

#include "formats/petab/files.hpp"
#include "model/dae.hpp"
#include "model/problem.hpp"
#include "odesmith/options.hpp"

namespace odesmith::petab {

/// The problem that the tables of `files` pose for their SBML model, whose equations `sort` sorts.
/// `set` takes the place of nominal values. With `fixed`, nothing is estimated.
Problem read(const std::shared_ptr<const Files>& files,
             const std::function<Equations(ParsedModel)>& sort, const Values& set, bool fixed);

}  // namespace odesmith::petab
