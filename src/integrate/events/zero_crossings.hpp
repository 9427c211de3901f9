#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "expr/interval.hpp"
#include "integrate/workspace.hpp"
#include "lower/rounding.hpp"

namespace odesmith {

/// A switch whose event function reaches `boundary`, on its way up (+1) or down (-1) as the run
/// proceeds.
struct Crossing {
  std::size_t index;
  double boundary;
  double heading;
};

/// The held values of a system's switches, and how they change at one instant.
///
/// A switch that has just crossed is "on the surface": its event function is zero but for rounding.
/// Its held value then follows from where the event function is heading, never from the sign of
/// that rounding error.
class ZeroCrossings {
 public:
  explicit ZeroCrossings(Workspace& workspace);

  std::size_t size() const { return list_.size(); }
  double direction() const { return direction_; }
  double held_value(std::size_t i) const { return held(i); }

  /// Gives every switch its value at the start.
  void begin(double t, double direction);

  /// Evaluates the event functions, and the rates too if the right-hand side after `y` is valid.
  void measure(double t, double* y) {
    measure_(workspace_.parameters.data(), y, values_.data(), t);
  }

  /// Evaluates one event function, at the cost of that one.
  void measure_alone(std::size_t i, double t, double* y);

  /// As last measured, less the rounding error with which it last crossed.
  double event_function(std::size_t i) const { return values_[i] - offset(i); }
  double offset(std::size_t i) const { return workspace_.parameters[list_[i].offset]; }
  /// Whether it is exactly on `boundary` as last measured, and may stay there.
  bool may_rest_on(std::size_t i, double boundary) const {
    return values_[i] == boundary && functions_.may_be_flat[i];
  }
  double rate(std::size_t i) const { return values_[size() + i]; }
  /// The sign of its rate as the run proceeds, as last measured.
  double heading(std::size_t i) const;
  /// The event functions that keep the held value; NaN while the event function is undefined.
  Interval region(std::size_t i) const {
    if (pins_[i]) return {-infinity, infinity};
    const double value = held(i);
    if (list_[i].is_floor) return {value, value + 1};
    return {value < 0 ? -infinity : 0 * value, value > 0 ? infinity : 0 * value};
  }

  /// The next instant of a timed switch, or infinity in the direction of the run.
  double next_time() const { return next_time_; }
  void plan_timed_crossings(double t);
  /// Adds the timed switches that cross at `t`.
  void add_timed_crossings(double t, std::vector<Crossing>& crossings) const;

  // The phases of an instant, in order.

  /// The values exactly on the boundaries, where `==` and `>=` hold.
  void touch(double t, std::span<const Crossing> crossings);
  /// The values just beyond them.
  void pass(double t, std::span<const Crossing> crossings);
  /// Follows the event functions that an event has moved. Returns whether a held value has changed.
  bool follow(double t);
  /// A switch on the surface whose held value disagrees with its rate; the right-hand side must be
  /// valid.
  std::optional<std::size_t> find_misaimed(double t);
  /// Turns that switch to where it is heading. If it was turned before, it rests on the surface.
  void aim(double t, std::size_t i);

  /// Gives a switch a held value on trial, which `follow` leaves alone.
  void lock(std::size_t i, double value);
  /// Keeps that value from here on, as last measured. If that is not on its side of the boundary,
  /// it counts as being on the surface.
  void unlock(std::size_t i, bool is_near);
  /// The held value that the event function calls for, as last measured.
  double literal_value(std::size_t i) const;
  /// Whether the event function, as last measured, is at a boundary but for rounding.
  bool is_near_boundary(double t, std::size_t i);
  bool was_on_surface(std::size_t i) const { return std::ranges::binary_search(touched_, i); }
  bool was_turned(std::size_t i) const { return turns_[i] >= 1; }

  /// Lets a switch that has just crossed cross back only when it is this far past its boundary.
  void widen(std::size_t i, double band);

  bool any_on_surface() const;
  bool is_on_surface(std::size_t i) const { return surface_[i].has_value(); }
  /// Whether it has been turned both ways at this instant.
  bool is_turned_twice(std::size_t i) const { return turns_[i] >= 2; }

  /// Keeps a switch that is on the surface from crossing, with the held value of that `side`. An
  /// event that moves its event function ends that.
  void pin(double t, std::size_t i, double side);
  bool is_pinned(std::size_t i) const { return pins_[i].has_value(); }
  /// -1 or 1 for a switch that is pinned or on the surface, and 0 if it has the boundary's value.
  double side(std::size_t i) const;
  /// Without a `side`, the switch is left on the surface.
  void unpin(double t, std::size_t i, std::optional<double> side);

  void keep(Archive& archive) {
    archive(next_time_, seen_, surface_, pins_, turns_, touched_, planned_);
  }

 private:
  double& held(std::size_t i) { return workspace_.parameters[list_[i].held]; }
  void set_offset(std::size_t i, double value) { workspace_.parameters[list_[i].offset] = value; }
  double held(std::size_t i) const { return workspace_.parameters[list_[i].held]; }

  double value_beyond(std::size_t i, double boundary, double heading) const;
  void put_on_surface(std::size_t i, std::optional<double> boundary);
  double term_size(double t, std::size_t i);
  double course(double t, std::size_t i);
  bool stays_on_surface(double t, std::size_t i);
  bool classify(double t, std::size_t i);

  Workspace& workspace_;
  const std::vector<ZeroCrossing>& list_;
  EventFunctions functions_;
  Kernel measure_, term_sizes_;
  std::vector<Kernel> alone_;  // Each is made at its first use.
  std::vector<double> sizes_;
  bool has_sizes_ = false;  // They are of the present round.
  std::vector<std::size_t> timed_;
  double direction_ = 1, next_time_ = 0;
  std::vector<double> values_;  // The event functions, then their rates.
  std::vector<double> seen_;    // Each event function when its held value was last decided.
  std::vector<std::optional<double>> surface_;  // The boundary that it is on.
  std::vector<std::optional<double>> pins_;     // The boundary that it is pinned to.
  std::vector<bool> locked_;
  std::vector<int> turns_;            // At this instant.
  std::vector<std::size_t> touched_;  // In order: those that were on the surface at this instant.
  std::vector<std::pair<double, Crossing>> planned_;
};

}  // namespace odesmith
