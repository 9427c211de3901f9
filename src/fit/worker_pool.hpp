#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "base/thread_pool.hpp"
#include "fit/objective.hpp"
#include "odesmith/results.hpp"

namespace odesmith {

/// Gives each thread of a fit an objective of its own, and reports their progress to the user.
class WorkerPool {
 public:
  WorkerPool(const Problem& problem, const FitOptions& options);

  const Problem& problem() const { return problem_; }
  const SolverOptions& solver_options() const { return options_.solver; }
  /// The objective for work outside `run`.
  Objective& objective() { return objective_of(0); }
  std::size_t threads() const { return threads_.size(); }

  /// Calls `task` once for each index below `count`, in no certain order. An exception is passed
  /// on.
  void run(std::string_view stage, std::size_t count,
           const std::function<void(Objective&, std::size_t)>& task);

  /// The same for tasks that keep their own means of solving, one for each thread.
  void share(std::string_view stage, std::size_t count,
             const std::function<void(std::size_t thread, std::size_t index)>& task);

  /// Reports the progress, of which the calling task has done its `own` share. Returns false once
  /// the user has asked to stop.
  bool go_on(double own = 0);
  /// Returns `optimiser` with a call of `go_on` before each step.
  OptimiserOptions watched(OptimiserOptions optimiser);
  bool interrupted() const { return interrupted_; }

  std::int64_t rhs_evaluations() const;
  /// Counts the work of an objective that a task has made for itself.
  void add_rhs_evaluations(std::int64_t count) { other_evaluations_ += count; }

 private:
  Objective& objective_of(std::size_t thread);

  const Problem& problem_;
  const FitOptions& options_;
  ThreadPool threads_;
  std::vector<std::unique_ptr<Objective>> objectives_;
  std::mutex mutex_;
  std::string_view stage_;
  std::size_t count_ = 0;
  std::atomic<std::size_t> done_ = 0;
  std::atomic<std::int64_t> other_evaluations_ = 0;
  std::atomic<bool> interrupted_ = false;
};

}  // namespace odesmith
