#pragma once

#include <map>
#include <span>

#include "formats/petab/files.hpp"
#include "model/problem.hpp"
#include "odesmith/options.hpp"

namespace odesmith::petab {

/// A row of the parameter table, or a number in the place of one.
struct Value {
  double number;
  std::optional<std::size_t> unknown{};
};

/// Adds the estimated parameters to the unknowns of `problem`, unless all are `fixed`.
std::map<std::string, Value> read_parameters(const Files& files, const Values& set, bool fixed,
                                             Problem& problem);

}  // namespace odesmith::petab
