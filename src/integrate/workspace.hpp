#pragma once

#include <memory>
#include <vector>

#include "integrate/archive.hpp"
#include "integrate/clock.hpp"
#include "integrate/compiled_system.hpp"
#include "integrate/trajectory.hpp"

namespace odesmith {

class RunLog;

/// The absolute tolerance of a state whose size is not known yet; safely above underflow.
inline constexpr double min_tolerance = 1e-290;

/// The numbers of one run, which its driver, methods and guards share.
class Workspace {
 public:
  /// `shared` must outlive the workspace.
  explicit Workspace(CompiledSystem& shared);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  CompiledSystem& compiled;
  const System& system;
  std::size_t n;
  const double* mass;
  bool in_lanes = false;  // It is one of an ensemble, where methods with a plan gain the most.
  RunLog* log = nullptr;  // If it is set, the run tells it all that it does.

  Counts counts;
  double stiff_slack = 1;          // As in the run's `Tolerance`.
  std::vector<double> parameters;  // The system's slots, then rtol, then each state's atol.
  double* now;                     // The states and then the right-hand side, where a step starts.
  double* next;                    // The same where it ends.

  double& rtol() { return parameters[system.slots]; }
  double* atol() { return &rtol() + 1; }
  double weight(std::size_t i) { return rtol() * std::abs(now[i]) + atol()[i]; }
  /// Negative if a state has sunk at this value: its error may be over a hundred times rtol of it.
  double clearance(std::size_t i, double value) {
    return 100 * rtol() * std::abs(value) - atol()[i];
  }

  void rhs(double t, double* y, double* result) {
    ++counts.rhs_evaluations;
    rhs_(parameters.data(), y, result, t);
  }
  /// Evaluates the right-hand side at `now`, and puts it after those states.
  void update_rhs(double t) { rhs(t, now, now + n); }

  /// Must be called when a parameter slot has changed.
  void refresh() {
    if (!system.hoisted.empty()) hoisted_(parameters.data(), nullptr, nullptr, 0);
  }

  /// The mean square of `error` in units of the tolerance, over the step from `now` to `next`.
  double mean_square(const double* error);

  void keep(Archive& archive);

 private:
  std::vector<double> points_;
  Kernel rhs_, hoisted_;
};

}  // namespace odesmith
