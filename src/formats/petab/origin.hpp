#pragma once

#include <memory>

#include "formats/petab/files.hpp"
#include "odesmith/options.hpp"

namespace odesmith {

/// How a `Problem` leads back to its PEtab tables.
struct PetabOrigin {
  struct Place {
    std::size_t condition, datum;
  };

  std::shared_ptr<const petab::Files> files;
  std::vector<Place> measurements;  // In the order of the tables.
  Values values;                    // The parameter table's, or the guesses.
};

namespace petab {

/// The measurement tables as one, with `simulation` in place of `measurement`.
std::string simulation_table(const Files& files, std::span<const double> simulated);

/// The parameter tables as one, with `values` as their nominal values.
std::string parameter_table(const Files& files, const Values& values);

}  // namespace petab
}  // namespace odesmith
