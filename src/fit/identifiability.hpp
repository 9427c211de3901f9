#pragma once

#include <string>
#include <vector>

#include "fit/search.hpp"
#include "fit/uncertainty.hpp"

namespace odesmith {

/// What to say of an unknown that has no effect, or ends on its bound.
std::optional<std::string> status_note(const std::string& name, Uncertainty::Status status,
                                       double value);

/// Names the unknowns that sit on a bound or that the data cannot determine, and says how.
std::vector<std::string> identifiability_notes(WorkerPool& pool, const MultistartResult& findings,
                                               const Uncertainty& uncertainty);

/// Describes another optimum, and the unknowns that change places in it if any do.
std::string rival_note(WorkerPool& pool, const Optimum& best, const Optimum& rival);

}  // namespace odesmith
