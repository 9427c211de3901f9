#pragma once

#include <memory>
#include <optional>

#include "integrate/integrator.hpp"

namespace odesmith {

/// Finds the steady state that a run comes to, by following it on ever longer spans.
///
/// That keeps every conserved total, and finds the state that the model really reaches. Newton's
/// method on the rates does neither by itself.
class SteadyLimit {
 public:
  SteadyLimit(const Equations& model, SystemRequest request);

  /// Adds the row at infinity to `trajectory`, or else the reason why there is none.
  void add_row(Job job, Trajectory& trajectory);

 private:
  /// How far the last run has come to rest.
  struct Rest {
    double stretch = 0;    // It has been at rest since this many times less than its last time.
    bool is_sure = false;  // No rate hints at a change that is too slow to show.
    bool is_at_rounding = false;  // A longer run would show only rounding errors.
    std::size_t state = 0;        // The last to move.
  };

  double at(std::size_t row, std::size_t column, std::size_t block = 0) const;
  double time(std::size_t row) const { return run_.times[row] - run_.times[0]; }
  double size_of(std::size_t column) const;
  bool is_cut_short() const;
  bool has_instants_ahead() const;
  void note_overflow();
  void note_underflow();
  bool has_limit(const Job& job, std::size_t column) const;
  Rest judge(const Job& job);
  bool is_balanced(std::size_t state, double allowed) const;
  bool are_sensitivities_still(const Job& job, std::size_t state, double allowed) const;
  Breakdown explain(const Rest& rest) const;
  double settled_by() const;
  void append(const Job& job, Trajectory& trajectory) const;

  std::size_t asked_, states_;  // The columns are those asked for, the states, rates and terms.
  std::optional<Integrator> integrator_;
  Trajectory run_;
};

}  // namespace odesmith
