#pragma once

#include "fit/worker_pool.hpp"
#include "infer/scoring.hpp"
#include "infer/subjects.hpp"

namespace odesmith {

/// -2 ln of a population's likelihood times its priors, in coordinates that suit a descent: the
/// logarithm of what is positive, and for other values one that is like it far from zero.
class MarginalCost {
 public:
  using Task = SubjectSolver::Task;
  /// Where an evaluation runs: on one of the pool's threads, or, with none, on all of them.
  using Thread = std::optional<std::size_t>;

  /// The pool's problem has the deviates among its unknowns.
  explicit MarginalCost(WorkerPool& pool);

  std::size_t size() const { return box_.size(); }
  const std::vector<Interval>& box() const { return box_; }
  bool is_logarithmic(std::size_t j) const { return scales_[j] == 0; }
  std::vector<double> values_at(std::span<const double> x) const;
  std::vector<double> coordinates_of(std::span<const double> values) const;
  /// The derivative of a value by its coordinate.
  double slope(std::size_t j, double x) const;
  /// The values, and then the deviates.
  std::vector<double> joint_values(const CurvedPoint& point) const;
  /// One subject's part of the gradient.
  std::vector<double> subject_gradient(const CurvedPoint& point, std::size_t subject) const;

  /// After a failure, one of the point's subjects has the reason.
  bool evaluate(CurvedPoint& point, Task task, bool wants_curvature, Thread thread);
  /// Returns whether it converged. The cost is infinite if it could not begin.
  bool descend(CurvedPoint& point, Task task, Thread thread, bool keeps_curvature = false,
               std::span<const Interval> narrower = {});
  /// Looks for each subject's deviates from several starts. Returns whether any found better ones.
  bool find_better_modes(CurvedPoint& point);
  std::vector<std::string> verify(const CurvedPoint& point);

  SubjectSolver& solver(std::size_t thread);
  const Precision& precision() const { return fine_; }
  std::int64_t rhs_evaluations() const;

 private:
  void solve(std::span<const double> values, std::vector<SubjectFit>& fits, Task task,
             bool wants_curvature, Thread thread);

  WorkerPool& pool_;
  const Problem& problem_;
  std::vector<double> scales_;
  std::vector<Interval> box_;
  std::vector<std::vector<std::size_t>> unknowns_;  // Of each subject, without its deviates.
  std::vector<std::unique_ptr<SubjectSolver>> solvers_;
  Precision fine_{}, rough_{}, pooled_{};
};

}  // namespace odesmith
