#pragma once

#include <set>

#include "formats/petab/design.hpp"
#include "formats/sbml/document.hpp"

namespace odesmith::petab {

/// A number, or a parameter of the table, for a parameter or an initial value.
struct Setting {
  std::string target;
  Field place;
  double number = 0;
  std::string parameter{};
};

/// A protocol as at most two runs.
struct Plan {
  std::optional<std::vector<Setting>> rest{};
  std::vector<Setting> run{};
  std::set<std::string> reset{};  // The symbols that do not start from the steady state.
};

/// Extends the model, so that each protocol only sets values at a start. A formula becomes an
/// alternative start value, and a later change becomes an event, each with a parameter that turns
/// it on. The parts that are added have a space in their names.
std::vector<Plan> make_plans(const Files& files, const Design& design, sbml::Document& model);

}  // namespace odesmith::petab
