#pragma once

#include <functional>

#include "lower/system.hpp"
#include "model/experiment.hpp"
#include "odesmith/recording.hpp"

namespace odesmith {

/// A recording as a model whose time always runs forwards. Its first parameters are the initial
/// values.
struct RecordedEquations {
  /// What stands for one of the recording's events.
  struct Watch {
    Id function;
    int direction, terminal;
    std::size_t count, is_armed;        // Two parameters.
    std::vector<std::size_t> fired_by;  // The model's events that count.
  };

  explicit RecordedEquations(const Recording& recording);

  /// The parameters and the inputs of a run from `t` and `y`, in the model's time.
  std::vector<double> parameters(double t, std::span<const double> y,
                                 const Recording::Numbers& numbers) const;
  Forcing forcing(double t, const Recording::Numbers& numbers) const;
  /// The value of a symbol at the start of such a run.
  static std::function<double(Slot)> at_start(double t, std::span<const double> parameters);

  std::shared_ptr<Equations> model = std::make_shared<Equations>();
  SystemRequest request;           // For the states, with all parameters given.
  double sign;                     // The model's time is the recording's times this.
  std::vector<std::string> names;  // Of the states.
  std::vector<std::size_t> number_slots;
  std::vector<Watch> watches;
  std::optional<std::size_t> forbidding_event;
};

/// All values of a recording, from those of its time and states. `number` makes each one that is
/// kept apart.
std::vector<Expr> replay(const Recording& recording, std::vector<Expr> values,
                         const std::function<Id(Recording::Step::Kind)>& number);

}  // namespace odesmith
