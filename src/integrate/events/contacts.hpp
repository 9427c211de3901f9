#pragma once

#include <map>
#include <optional>
#include <vector>

#include "integrate/events/zero_crossings.hpp"

namespace odesmith {

/// Puts the solution on the surface of a switch when it slides or comes to rest there, and takes it
/// off again. Where a method reads rates, the right-hand side must be valid.
class Contacts {
 public:
  /// How an event has left the event function that set it off.
  struct Bounce {
    double speed, acceleration;  // The function's first two derivatives, as the run proceeds.
    double rounding;             // Of the function itself.
  };

  Contacts(Workspace& workspace, ZeroCrossings& crossings)
      : workspace_(workspace), crossings_(crossings), list_(workspace.system.contacts) {}

  void begin();

  /// Returns false if the system does not provide for this contact.
  bool enter(const Contact& contact, double t);
  /// Notes the speeds before the events of an instant.
  void open_instant(double t);
  /// Ends the first contact that no longer holds. Returns false if there is none.
  bool release_one(double t);

  /// Gives nothing if an algebraic state hides the derivatives.
  std::optional<Bounce> bounce(std::size_t crossing, double t);

 private:
  double& active(const LoweredContact& contact) { return workspace_.parameters[contact.active]; }
  std::optional<double> exit_side(const LoweredContact& contact) const;
  /// The speed, the acceleration, and the sizes of the terms of the function and of its speed.
  std::optional<std::array<double, 4>> motion(std::size_t crossing, double t);

  Workspace& workspace_;
  ZeroCrossings& crossings_;
  const std::vector<LoweredContact>& list_;
  std::map<std::size_t, std::optional<Kernel>> motions_;
  std::vector<double> speeds_;
};

}  // namespace odesmith
