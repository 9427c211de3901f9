#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "integrate/linearised/lane_lu.hpp"

namespace odesmith {

/// The derivatives of all parts of a system by its variables. Those are the states, then the slots
/// that follow the varied parameters, and last the time of the present instant.
struct LinearisedSystem {
  /// The system carries no sensitivities of its own, and the `varied` parameters are given ones.
  LinearisedSystem(CompiledSystem& compiled, std::span<const std::size_t> varied);

  std::size_t time_variable() const { return count - 1; }
  /// Makes the factors for finding the algebraic states' changes. Returns false if they are
  /// singular.
  bool pin_states(double* slots, double* states, double t);

  /// With this shift, the differential rows of shift * M - J hold their states in place.
  static constexpr double pinning_shift = 1e100;

  /// A past value that the right-hand side reads.
  struct Delayed {
    std::size_t variable, state;
    Id lag;  // How far it looks back, in terms of the slots.
  };

  const System& system;
  const std::vector<double>& mass;
  std::size_t n, count = 0;
  std::vector<std::size_t> slot_variables;  // The variable of each slot, or `no_variable`.
  std::vector<std::size_t> varied_variables;
  LinearMap rhs, outputs, setup, hoisted;
  LinearMap crossings;  // The event functions' rates follow its entries.
  LinearMap schedules;  // For each event, a row for its period and one for its start.
  std::vector<LinearMap> actions, notes;
  std::vector<Delayed> delayed;
  std::vector<bool> moving_crossings, moving_schedules;
  std::unique_ptr<LaneLu> lu;
  /// The feature of the system that rules out derivatives along a log, or nothing.
  std::string_view obstacle;

 private:
  void number_variables(std::span<const std::size_t> varied);
  void add_events(CompiledSystem& compiled, const VariableOf& variable_of);
  std::string_view add_delays(Graph& graph);
};

}  // namespace odesmith
