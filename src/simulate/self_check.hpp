#pragma once

#include <string>
#include <vector>

#include "base/generator.hpp"
#include "simulate/comparison.hpp"
#include "simulate/solver.hpp"

namespace odesmith {

struct CheckedSolve {
  Trajectory trajectory;  // The best solve, with the counts and the methods of the first.
  Tolerance tolerance;    // The tolerance that gave this result.
  bool verified = false;
  std::optional<double> error_estimate{};
  std::vector<std::string> warnings{};
  std::vector<double> nodes{};  // These two are of the method `sampled`.
  std::optional<double> noise_floor{};
};

/// Solves a job at ever tighter tolerances, until the better of two solves is right to about
/// `accuracy` of each named output's size; where that cannot be had, warns. It only asks for the
/// solves, so that an ensemble can run those of many checks side by side.
class SelfCheck {
 public:
  using Solves = Generator<Trajectory*>;

  /// The arguments must outlive the check. `negligible` is as for `compare`.
  SelfCheck(const Equations& model, std::span<const std::string> names, double accuracy,
            std::span<const double> negligible = {});

  /// Yields the trajectory that the next solve of `job` must fill, having set the tolerance and the
  /// limit on steps in `job`. The first solve takes them as they are. Reuses the memory of
  /// `result`.
  Solves solves(Job& job, CheckedSolve& result);

 private:
  Solves follow_sunken(Job& job, CheckedSolve& result);
  Solves tighten(Job& job, CheckedSolve& result);
  Solves trim_blow_up(Job& job, CheckedSolve& result);
  Disagreement differ(const Trajectory& other, const Trajectory& better) const;
  bool agree(const Trajectory& other, const Trajectory& better);
  std::string doubt(const Trajectory& other, const Trajectory& better) const;

  const Equations& model_;
  std::span<const std::string> names_;
  std::span<const double> negligible_;
  double accuracy_, allowed_;
  double start_ = 0;
  Interval run_{};
  std::int64_t max_steps_ = 0;  // The limit of the first solve.
  Trajectory other_, probe_;
  bool is_second_done_ = false;  // Following sunken states has left it in `other_`.
  Disagreement last_;            // Between the two solves that were compared last.
};

/// The tolerance of the solve that follows one at `tolerance`.
Tolerance tightened(Tolerance tolerance);

/// Runs a `SelfCheck` on `solver`.
void solve_checked(Solver& solver, Job job, std::span<const std::string> names, double accuracy,
                   CheckedSolve& result, std::span<const double> negligible = {});

}  // namespace odesmith
