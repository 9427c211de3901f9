#pragma once

#include <memory>
#include <string_view>

#include "integrate/stepper.hpp"
#include "integrate/workspace.hpp"

namespace odesmith {

/// A method that users can name.
struct Method {
  enum class Kind : std::uint8_t { fixed_step, adaptive, switching, sampled };
  std::string_view name;
  Kind kind;
  bool solves_algebraic;
  std::unique_ptr<Stepper> (*make)(Workspace&, int variant) = nullptr;  // None if it switches.
  int (*variant)(double rtol) = nullptr;  // For a family whose order follows the tolerance.
  bool needs_smoothness = false;          // It cannot see a kink, so those are located too.
};

/// Refuses an unknown name.
const Method& find_method(std::string_view name);

enum class Stiffness : std::uint8_t { never_met, present, past };

/// What a run asks of its methods.
struct Demand {
  double rtol = 0;
  bool allows_long_steps = true;  // Not if each step is a row, or must land on each of many rows.
  bool allows_series = true;
  bool is_crowded = false;  // Zero crossings keep cutting the steps of a large system short.

  bool operator==(const Demand&) const = default;
};

/// The method that a switching one uses on this system.
const Method& choose_method(const Method& switching, Stiffness stiffness, Demand demand,
                            Workspace& workspace);

/// By what factor the tolerance can fall before `method` takes nearly twice as long on this system.
double cheap_tightening(const Method& method, const Workspace& workspace);

}  // namespace odesmith
