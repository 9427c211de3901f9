#pragma once

#include <deque>

#include "fit/density.hpp"
#include "infer/lane_solver.hpp"
#include "simulate/solver_cache.hpp"

namespace odesmith {

/// One condition at some values of its unknowns, and what the model then says of its data.
struct Query {
  std::size_t condition = 0;
  std::vector<double> values{};  // They are in the order of the condition's `Setup::unknowns`.
  /// For each datum and each argument of its density: the value, and then its derivatives.
  std::vector<double> results{};
  std::size_t arguments = 0;
  bool is_solved = false;
  std::string failure{};

  const double* argument(std::size_t datum, std::size_t a) const {
    return &results[(datum * arguments + a) * (1 + values.size())];
  }
  DensityArguments given(std::size_t datum) const {
    return {*argument(datum, 0), *argument(datum, 1), arguments > 2 ? *argument(datum, 2) : 0};
  }
};

/// How a `Cohort` solves.
struct Precision {
  double rtol;
  bool uses_lanes = true;
  bool is_patient = true;  // What is too stiff for the lanes goes to an `Integrator`.
  std::shared_ptr<const std::vector<std::int64_t>> steps{};  // Each condition's, at a good point.
};

/// Solves the conditions of a problem in which each datum has a density. One thread at a time may
/// use it, and no result depends on what else it is asked.
class Cohort {
 public:
  /// `width` is the number of lanes.
  Cohort(const Problem& problem, const SolverOptions& options, std::size_t width);

  void solve(std::span<Query* const> queries, const Precision& precision);

  /// The query of a condition at the problem's unknowns `x`.
  void aim(Query& query, std::size_t condition, std::span<const double> x) const;
  /// The negative log-likelihood of a solved query, and its gradient. Where that is not finite,
  /// the query has failed.
  double score(Query& query, std::span<double> gradient) const;
  /// Adds the expected information among some `columns` of the gradient.
  void add_information(const Query& query, std::span<const std::size_t> columns,
                       std::span<double> matrix) const;

  /// Chooses between lanes and an `Integrator` by the steps that each takes at `x`.
  Precision calibrate(std::span<const double> x, double rtol);
  /// Tightens `precision` until the predictions at `x` are those of a self-checked solve, to within
  /// `allowed` standard deviations in all. Returns the self-check's warnings.
  std::vector<std::string> verify(std::span<const double> x, double allowed, Precision& precision);

  std::int64_t rhs_evaluations() const { return rhs_evaluations_; }

 private:
  // What the conditions share in which the same parameters are given.
  struct Group {
    SystemRequest request;
    Regimen regimen;
    std::optional<LaneSolver> lanes{};
    Solver *plain = nullptr, *augmented = nullptr;
  };
  struct Member {
    Group* group;
    Job job;
    std::vector<std::size_t> rows{};
    bool has_trains = false, has_fixed_plans = false, is_normal = true;
    std::map<std::size_t, DosePlan> plans{};  // The key is the length of a train.
  };

  Group& group_for(const Condition& condition, std::size_t width);
  Job job_of(const Query& query) const;
  const DosePlan* plan_for(Query& query, std::size_t train, std::size_t place);
  void run_lanes(Group& group, std::span<Query* const> queries, std::size_t train,
                 const Precision& precision);
  void solve_in_lanes(Group& group, std::vector<Query*> queries, const Precision& precision);
  void solve_alone(Query& query, const Precision& precision);
  double score_normal(const Query& query, std::span<double> gradient) const;
  Solver& plain_solver(Group& group);
  bool is_complete(const Trajectory& trajectory, Query& query) const;
  double squared_error(const Query& query, const Trajectory& reference) const;

  const Problem& problem_;
  SolverOptions options_;
  SolverCache solvers_;
  std::vector<std::size_t> varied_;
  std::size_t arguments_ = 2;
  std::deque<Group> groups_;
  std::vector<Member> members_;
  std::deque<DosePlan> plans_;
  std::vector<LaneRun> runs_;
  mutable AlignedVector logs_;
  Trajectory trajectory_;
  std::int64_t rhs_evaluations_ = 0;
};

}  // namespace odesmith
