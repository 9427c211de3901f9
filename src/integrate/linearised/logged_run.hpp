#pragma once

#include <memory>

#include "integrate/integrator.hpp"
#include "integrate/linearised/linearised_system.hpp"

namespace odesmith {

/// One output at one row of a run.
struct Probe {
  std::size_t row, output;
};

/// How well to find derivatives.
struct DerivativeTolerance {
  double rtol;
  /// A large change in what each derivative is taken by. A derivative need not be resolved below
  /// what such a change would make of the states' tolerances.
  std::vector<double> sizes;
};

/// Ends a sweep along a log that takes too many steps, and lets the user interrupt one.
struct SweepBudget {
  std::int64_t steps_left;

  bool allows_step();
};

/// A run of the states alone, whose log lets `tangents_along` and `adjoint_along` find derivatives
/// by the varied parameters. One thread at a time may use it.
class LoggedRun {
 public:
  static constexpr std::size_t default_page_size = std::size_t{1} << 22;  // That is 32 MB.

  /// The method must choose its own steps.
  LoggedRun(const std::shared_ptr<CompiledSystem>& compiled, const Method& method,
            std::span<const std::size_t> varied, std::size_t page_size = default_page_size);

  /// Solves `job`, which must go forwards and end at a finite time. Returns false if the run has
  /// broken down or has needed a remedy, so that it has no log.
  bool run(const Job& job, Trajectory& trajectory);

  LinearisedSystem& linearised() { return linearised_; }
  const Job& job() const { return job_; }
  const std::vector<double>& times() const { return times_; }
  const std::vector<double>& peaks() const { return log_.peaks; }
  std::size_t page_count() const { return log_.checkpoints.size() + 1; }
  /// It is valid until the next call.
  RunLog::Page& page(std::size_t index);
  SweepBudget step_budget() const { return {step_budget_}; }
  /// Whether a term bends in time. If a factor of zero hides it from the states, their steps may
  /// pass over what a derivative must see.
  bool has_timed_terms() const { return has_timed_terms_; }

 private:
  LinearisedSystem linearised_;
  Integrator integrator_;
  RunLog log_;
  Job job_;
  Trajectory trajectory_;
  std::vector<double> times_;
  std::size_t held_page_ = 0, last_rows_ = 0;
  std::int64_t step_budget_ = 0;
  bool has_timed_terms_ = false;
};

}  // namespace odesmith
