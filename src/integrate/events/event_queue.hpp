#pragma once

#include <optional>
#include <span>
#include <vector>

#include "integrate/workspace.hpp"

namespace odesmith {

/// The queued events that have been triggered and have yet to act.
class EventQueue {
 public:
  explicit EventQueue(Workspace& workspace);

  void begin(double direction);

  /// Whether an event that leads has still to act before the condition of this one counts.
  bool must_wait(std::size_t event) const;
  /// The event's condition has become true, or false.
  void trigger(std::size_t event, double t);
  void release(std::size_t event);

  /// Infinity in the direction of the run if there is none.
  double next_time() const;

  /// The event that acts next at `t`, with its noted values back in their slots. It is then done.
  /// Throws `InputError` where only chance could choose between two whose order matters.
  std::optional<std::size_t> take_due(double t);
  /// How the instant of the event last taken moves with each varied parameter.
  std::span<const double> shifts() const;

  void keep(Archive& archive) { archive(pending_); }

 private:
  struct Notes {
    Kernel kernel;
    std::vector<std::size_t> slots;
  };
  struct Entry {
    std::size_t event = 0;
    double time = 0;
    std::vector<double> values;  // The notes, then the shifts.
  };

  bool interfere(std::size_t writer, std::size_t reader) const;

  Workspace& workspace_;
  std::vector<Notes> notes_;
  Kernel priorities_;
  std::vector<double> ranks_;
  std::vector<Entry> pending_;  // In the order of their triggering.
  Entry taken_;
  double direction_ = 1;
};

}  // namespace odesmith
