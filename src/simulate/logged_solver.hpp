#pragma once

#include "integrate/linearised/logged_run.hpp"
#include "numeric/matrix.hpp"
#include "simulate/solver.hpp"
#include "simulate/steady/start.hpp"

namespace odesmith {

/// Solves the states alone, and then finds derivatives along that solution: forwards in many
/// directions, or backwards for one sum. Where a call returns false, the caller must carry
/// sensitivities as more states instead.
class LoggedSolver {
 public:
  /// `plain` was made for the `request` without its varied parameters, with a method that chooses
  /// its own steps.
  LoggedSolver(const Solver& plain, const SystemRequest& request, const SolverOptions& options,
               std::size_t page_size = LoggedRun::default_page_size);

  /// The feature of the model that rules out this way, or nothing.
  std::string_view obstacle() { return run_.linearised().obstacle; }
  std::size_t page_count() const { return run_.page_count(); }

  /// `sizes` has a large change of each varied parameter, or 0 where none is known. After a
  /// breakdown this returns true, but there are no derivatives.
  bool run(Job job, std::span<const double> sizes, Trajectory& trajectory);
  /// See `tangents_along`.
  bool tangents(const Matrix& seeds, std::span<const Probe> probes,
                const DerivativeTolerance& tolerance, Matrix& result);
  /// See `adjoint_along`.
  bool adjoint(std::span<const Probe> probes, std::span<const double> weights, double rtol,
               std::vector<double>& gradient);

 private:
  bool may_miss_a_term(const Job& job) const;
  /// How the start value `k` moves with the varied parameter `j`.
  double start_slope(std::size_t k, std::size_t j) const {
    return found_.values[(j + 1) * model_.steady_start.size() + k];
  }
  bool is_found(std::size_t j) const;

  const Equations& model_;
  std::vector<std::size_t> varied_;
  LoggedRun run_;  // Its varied parameters go on with the values of the steady start.
  std::unique_ptr<StartFinder> start_;
  StartFinder::Found found_;
  std::vector<double> sizes_;
};

}  // namespace odesmith
