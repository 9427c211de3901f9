#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "integrate/job.hpp"
#include "integrate/row_file.hpp"
#include "lower/remedies.hpp"
#include "odesmith/error.hpp"
#include "odesmith/pieces.hpp"

namespace odesmith {

struct Counts {
  std::int64_t steps = 0, rejected = 0, rhs_evaluations = 0, jacobians = 0, factorizations = 0,
               events = 0;

  Counts& operator+=(const Counts& other);
};

/// Why a solve ended early.
struct Breakdown {
  using Cause = Failure::Reason;
  Cause cause;
  double time;
  std::string variable{};              // The one to blame, as the model spells it.
  std::optional<std::size_t> event{};  // The one to blame.
  std::optional<Contact> contact{};    // With this, the run could go on.
  double step = 0;                     // The mean step of a run that makes no progress.
  std::string reason{};                // Why there is no steady state, or an assertion's text.
};

struct MethodChange {
  double time;
  std::string_view method;
};

/// An event that a condition set off.
struct Firing {
  std::size_t event;
  double time;
};

/// Errors have erased a state's deviation, which would have grown to show by this time.
struct LostGrowth {
  double time;
  std::size_t state;
};

/// So many rows go to a file, or come from it, at once. They take about a megabyte.
inline std::size_t rows_in_block(std::size_t width) { return 131'072 / (width + 1) + 1; }

/// What a run gives.
struct Trajectory {
  std::vector<double> times;
  std::vector<double> values;     // One row of the system's outputs for each time.
  std::shared_ptr<RowFile> file;  // Earlier rows than those. Only a job that `spills` has any.
  Pieces steps;                   // Only of a job that `keeps_steps`.
  Counts counts;
  std::int64_t instants = 0;   // So many times a step had to end for an event or a sample.
  double next_instant = 0;     // The first after the end that is known, or infinity.
  double settled_by = 0;       // With a row at infinity: from here on, a plot would show no change.
  double rested_until = 0;     // And the time at which that row was found.
  bool acts_at_start = false;  // An event has fired there.
  std::string_view first_method;
  std::vector<MethodChange> method_changes;
  std::optional<Breakdown> breakdown;
  bool stopped = false;                    // An event ended the run, at its last row.
  std::vector<std::size_t> true_at_start;  // Events that did not fire for that reason.
  std::vector<std::string> notices;        // Of assertions that only warn, and of bounds.
  // An event that stopped a motion, which then went on through.
  std::optional<std::size_t> dead_landing;
  // An algebraic state whose guess lay between two roots.
  std::optional<std::size_t> ambiguous_guess;
  bool has_unstable_start = false;  // The steady start that was found repels.
  bool has_blurred_pulse = false;   // It is about as narrow as the tolerance, so it may be missed.
  bool may_hide_growth = false, may_drift = false;  // Only a job that `samples_growth` finds these.
  std::optional<LostGrowth> lost_growth;

  // A survey adds these.
  std::vector<Firing> firings;
  std::vector<double> sizes;       // The largest size of each output.
  std::vector<double> noise;       // The difference in each output that rounding alone explains.
  std::vector<std::size_t> sunk;   // States that fell below their atol, and that zero may trap.
  std::vector<std::size_t> jumps;  // Places in `values` that an event changed at the row's instant.

  std::size_t row_count() const { return times.size() + (file ? file->rows() : 0); }
  /// Moves all but the last few rows to the file. Returns false if they must stay in memory.
  bool spill(std::size_t width);
  /// Keeps the memory.
  void clear();
  /// Adds a run that went `backward` from the same start, without its first `skipped` rows.
  void prepend(const Trajectory& backward, std::size_t skipped, std::size_t width);
  /// Takes over all but the rows and the counts from a run that went on for `longer`.
  void take_findings(const Trajectory& longer);
  void drop_rows_near(double t, double margin);
  /// Puts the rows in the order of time, and drops those that steps added outside the job's span.
  void tidy_rows(const Job& job, std::size_t width);
};

}  // namespace odesmith
