#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "model/experiment.hpp"

namespace odesmith {

/// A state's absolute tolerance is rtol times its scale times this.
inline constexpr double atol_per_scale = 0.01;

/// A run gives up after this many attempts at a step.
inline constexpr std::int64_t step_limit = 50'000'000;

/// How well to solve.
struct Tolerance {
  double rtol;
  /// For the first states. Where it is 0 or missing, it follows the state's size in the run.
  std::vector<double> atol{};
  /// These states are held to a relative error however far they sink: to `sunken_rtol`, or, if that
  /// is 0, as closely as any state.
  std::vector<std::size_t> relative{};
  double sunken_rtol = 0;
  /// The size of the parameter of each sensitivity, if it is known.
  std::vector<double> varied_sizes{};
  bool splits_gaps = false;  // No single step goes from one instant to the next.
  bool follows_growth =
      false;  // Steps are short beside every mode that grows, however small it is.
  bool compensates_sums = false;  // Rounding cannot make a conserved total drift.
  bool thorough = false;          // For `sampled`: every sample is a node, and is taken as it is.
  double method_rtol = 0;         // If it is looser than `rtol`, methods are chosen as for it.
  double row_rtol = 0;     // If it is looser, it holds between steps, where errors do not add up.
  double stiff_slack = 1;  // Radau may err by this many tolerances, as stiffness damps errors.

  double max_step = std::numeric_limits<double>::infinity();
  double first_step = 0;  // If it is 0, the equations give it.

  double given_atol(std::size_t state) const { return state < atol.size() ? atol[state] : 0; }

  /// Gives each state the absolute tolerance of its scale; 0 stands for no scale.
  void set_scales(std::span<const double> scales) {
    atol.assign(scales.begin(), scales.end());
    for (double& each : atol) each *= rtol * atol_per_scale;
  }

  /// Changes the absolute tolerances in proportion.
  void scale_to(double new_rtol) {
    for (double& each : atol) each *= new_rtol / rtol;
    rtol = new_rtol;
  }
};

/// What to solve. Its times rise, and may lie on both sides of the experiment's start.
struct Job {
  const Experiment* experiment = nullptr;
  std::vector<double> parameters{};  // Only the given ones are read.
  double from = 0, to = 0;
  std::vector<double> times{};              // A row is recorded at each.
  std::vector<std::size_t> doses_before{};  // If not empty, how many doses precede each row.
  std::size_t rows_per_step = 0;            // So many more rows are spread over each step.
  Tolerance tolerance{};
  std::optional<std::int64_t> max_steps{};  // By default `step_limit`.
  bool survey = false;                      // The run also gathers what the self-check needs.
  bool samples_growth = false;              // It also looks for errors that two solves would share.
  bool spills = false;       // Rows may go to a file. It needs a run forwards to given times.
  double steps_per_row = 1;  // In lanes, the fewest from one row to the next.
  /// Whether every step gets its polynomial, and whether a run forwards keeps those.
  bool is_dense = false, keeps_steps = false;

  /// Whether its last row is the steady state. Only a `Solver` takes such a job.
  bool ends_at_rest() const { return !times.empty() && std::isinf(times.back()); }

  /// Sets `from` and `to` to the first and the last finite time.
  void span_times() {
    const std::size_t count = times.size() - (ends_at_rest() ? 1 : 0);
    from = count > 0 ? times[0] : experiment->start;
    to = count > 0 ? times[count - 1] : experiment->start;
  }

  /// How many of the times lie before the experiment's start.
  std::size_t earlier_rows() const {
    return static_cast<std::size_t>(std::ranges::lower_bound(times, experiment->start) -
                                    times.begin());
  }
};

}  // namespace odesmith
