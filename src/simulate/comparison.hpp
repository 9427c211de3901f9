#pragma once

#include "expr/interval.hpp"
#include "integrate/trajectory.hpp"

namespace odesmith {

/// The largest difference between two solves, as a share of its variable's size.
struct Disagreement {
  double size = 0;
  std::size_t column = 0;
  double size_in_rows = 0;         // The same where peaks between the rows hardly count as size.
  std::optional<Firing> firing{};  // Set if an event's time differs more than any column does.
};

/// Compares the first `columns` outputs. `better` must have been surveyed. In the first of those,
/// differences up to `negligible` do not count.
Disagreement compare(const Trajectory& other, const Trajectory& better, std::size_t columns,
                     std::span<const double> negligible = {});

/// Raises `worst` to the largest difference in the time of an event, as a share of the run's
/// length. Both solves must have been surveyed. They cover `run`, unless they end early.
void compare_firings(const Trajectory& other, const Trajectory& better, Interval run,
                     Disagreement& worst);

/// The time of the first row at which an output differs by more than `allowed` of its size so far.
double first_disagreement(const Trajectory& other, const Trajectory& better, std::size_t columns,
                          double allowed);

}  // namespace odesmith
