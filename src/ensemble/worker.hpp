#pragma once

#include <optional>

#include "ensemble/batch.hpp"
#include "ensemble/design.hpp"
#include "odesmith/results.hpp"
#include "simulate/simulation.hpp"

namespace odesmith {

/// Whether the method's steps can be taken in lanes, or on a device.
bool has_lanes(std::string_view method);

/// One thread's means to solve runs of a sweep. Its arguments must outlive it.
class SweepWorker {
 public:
  SweepWorker(const std::shared_ptr<const Equations>& model, const Study& study,
              const SweepDesign& design, const SimulateOptions& options);

  /// So many runs are worth solving together.
  std::size_t fewest_runs() const { return batch_ ? 2 * LanePool::width : 1; }

  /// `first` counts from 0.
  Sweep solve(std::uint64_t first, std::size_t count);

 private:
  bool aim_at(std::size_t run);
  void run_pilot(Batch& batch, const Job& job);
  void solve_in_lanes(Batch& batch);
  void solve_alone(std::size_t run);
  void store(std::size_t run, const CheckedSolve& result);
  void store(std::size_t run, const Trajectory& trajectory);
  void note_trouble(std::size_t run, const std::string& cause);

  const Equations& model_;
  const SweepDesign& design_;
  const SimulateOptions& options_;
  Simulation simulation_;
  Experiment experiment_;
  Solver* solver_ = nullptr;
  Job job_;
  bool jobs_are_alike_ = false;  // They differ in nothing but the varied values.
  std::optional<Batch> batch_;
  double head_start_ = 1;  // The factor on the tolerance that the pilot run called for.
  CheckedSolve checked_;
  Sweep heading_, part_;
};

}  // namespace odesmith
