#pragma once

#include <filesystem>

#include "odesmith/results.hpp"

namespace odesmith {

struct PetabSimulation {
  std::vector<double> values{};  ///< One for each measurement, in the order of the tables.
  std::string table{};           ///< PEtab's simulation table.
  std::vector<std::string> warnings{};
  std::optional<std::string> failure{};  ///< After one there are no values.
};

/// Simulates a PEtab problem at its nominal values, or at those of `set`. Throws `InputError`.
PetabSimulation simulate_petab(const std::filesystem::path& file, const Values& set = {},
                               const SolverOptions& solver = {}, const std::string& encoding = {});

/// The parameter table of a PEtab problem, with the values of its fit as the nominal ones.
std::string petab_parameter_table(const Fit& fit);

}  // namespace odesmith
