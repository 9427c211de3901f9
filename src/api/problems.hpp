#pragma once

#include "model/problem.hpp"
#include "odesmith/data.hpp"
#include "odesmith/results.hpp"

namespace odesmith {

/// The problem of fitting a model to tables. Refuses options that do not suit them.
Problem table_problem(const Model& model, const Data& data, const FitOptions& options);

/// Refuses options that the problem's own tables settle.
Problem petab_problem(const std::filesystem::path& file, const FitOptions& options, bool evaluate,
                      const std::string& encoding);

/// Adds chi-square and the priors to the fit of a PEtab problem. Any other stays as it is.
Fit with_petab_scores(Fit fit);

}  // namespace odesmith
