#pragma once

#include "formats/petab/files.hpp"

namespace odesmith::petab {

struct Change {
  Field target, value;
};
/// Changes that are made together, by the model's name of the target.
using Changes = std::map<std::string, Change>;

/// What is done in one experiment.
struct Protocol {
  struct Period {
    double time;
    Changes changes;
  };

  std::string label;
  Field place;                    // Its name in the first measurement.
  std::optional<Changes> rest{};  // Under these the model first comes to a steady state.
  std::vector<Period> periods{};  // They are in order, and there is at least one.
};

/// The experiments that are measured, in the same form for both versions of PEtab.
struct Design {
  explicit Design(const Files& files);

  std::vector<Protocol> protocols;
  std::vector<std::size_t> protocol_of;  // Each measurement's.
};

}  // namespace odesmith::petab
