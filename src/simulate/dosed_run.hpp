#pragma once

#include "simulate/regimen.hpp"
#include "simulate/solver.hpp"

namespace odesmith {

/// Runs a job whose doses need a plan, and gives its rows back in the user's time.
class DosedRun {
 public:
  explicit DosedRun(const System& system)
      : system_(system), regimen_(*system.model, system.request.given) {}

  void run(Solver& solver, const Job& job, Trajectory& trajectory);

 private:
  bool run_plan(Solver& solver, const Job& job, std::size_t train, Trajectory& trajectory);
  std::optional<std::size_t> unsettled_output(const Job& job, const Trajectory& longer) const;
  void restore_times(const Job& job, Trajectory& trajectory) const;

  const System& system_;
  Regimen regimen_;
  DosePlan plan_;
  Experiment experiment_;
  Trajectory shorter_;
};

}  // namespace odesmith
