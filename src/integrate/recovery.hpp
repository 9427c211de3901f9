#pragma once

// How a run gets going: at its start, and where no step can be taken.

#include <optional>

#include "integrate/events/events.hpp"

namespace odesmith {

/// For a method whose error estimate has this `order`. `span` is the signed time that is left.
double first_step_size(Workspace& workspace, double t, double span, int order);

/// In `if h > 0 then sqrt(h) else 0` the held branch is undefined beyond the crossing, so no step
/// can reach it. This takes the last hair's breadth, at most `h`, along a straight line. If that
/// meets a crossing, it moves the states there and returns the time.
std::optional<double> hop_to_crossing(Workspace& workspace, Events& events, double t, double h);

/// An algebraic state may pass a point at which it is infinitely steep, as q does in q |q| = p.
/// This takes one straight step of at most `longest` past it, and returns the time there. `peaks`
/// are the states' largest sizes so far.
std::optional<double> hop_over_singular_point(Workspace& workspace, Events& events,
                                              std::span<const double> peaks, double t,
                                              double longest);

}  // namespace odesmith
