#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "integrate/driver.hpp"
#include "integrate/workspace.hpp"
#include "odesmith/options.hpp"

namespace odesmith {

namespace sampled {
class SampledDriver;
}
class DosedRun;
class StartFinder;
class SteadyLimit;

inline constexpr double default_rtol = 1e-6;
inline constexpr double tightest_rtol = 1e-14;

/// A tolerance with the absolute ones that the model's nominal values call for.
Tolerance declared_tolerance(const Equations& model, double rtol);

/// The values that `set` names, by parameter. Refuses other names.
Overrides read_overrides(const Equations& model, const Values& set);

/// The same, but a name such as `V@3` becomes a setting of that experiment of `study`. What
/// `set` gives takes the place of what the tables do.
Overrides read_overrides(const Equations& model, const Values& set, Study& study);

/// `overrides` for one experiment. Its own settings count for more. Refuses a gap in them.
Overrides with_settings(Overrides overrides, const Experiment& experiment);

/// Refuses a job that runs beyond the samples of an input.
void require_samples(const Equations& model, const Job& job);

/// The driver that some options ask for, with the tolerance that they give.
class Solver {
 public:
  /// Refuses options that contradict each other. `rtol` is taken where they give none.
  Solver(std::shared_ptr<const Equations> model, SystemRequest request,
         const SolverOptions& options, double rtol);
  Solver(Solver&&) noexcept;
  ~Solver();

  /// Replaces `trajectory`; its rows are in the order of time.
  void run(const Job& job, Trajectory& trajectory) {
    if (job.experiment->forcing.needs_plan) [[unlikely]]
      return run_planned(job, trajectory);
    start_ || job.ends_at_rest() ? run_steady(job, trajectory) : driver_->run(job, trajectory);
  }

  /// By what factor the tolerance can fall before a solve takes nearly twice as long.
  double cheap_tightening() const { return cheap_tightening_; }

  const Tolerance& tolerance() const { return tolerance_; }
  bool has_fixed_step() const { return has_fixed_step_; }
  const System& system() const { return driver_->system(); }
  /// Null for the method `sampled`, which compiles other kernels.
  const std::shared_ptr<CompiledSystem>& compiled() const { return compiled_; }
  /// Null for any other method.
  const sampled::SampledDriver* sampled() const;

 private:
  void run_steady(Job job, Trajectory& trajectory);
  void run_planned(const Job& job, Trajectory& trajectory);

  std::shared_ptr<CompiledSystem> compiled_;
  std::unique_ptr<Driver> driver_;
  std::unique_ptr<StartFinder> start_;
  std::unique_ptr<SteadyLimit> limit_;
  std::unique_ptr<DosedRun> dosed_;
  Tolerance tolerance_;
  bool has_fixed_step_;
  double cheap_tightening_ = 1;
};

/// What the user should know about the events of a run.
std::vector<std::string> event_warnings(const Equations& model, const Trajectory& trajectory);

/// " (subject '3')", or nothing for the only experiment.
std::string in_experiment(const Study& study, const Experiment& experiment);

/// Adds those of `more` that are new.
void add_warnings(std::vector<std::string>& warnings, const std::vector<std::string>& more);

}  // namespace odesmith
