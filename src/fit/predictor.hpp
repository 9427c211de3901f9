#pragma once

#include <string>
#include <vector>

#include "model/problem.hpp"
#include "numeric/matrix.hpp"
#include "simulate/solver_cache.hpp"

namespace odesmith {

/// How much of the data to predict, and how well.
struct EvaluationOptions {
  bool rough = false;  // Good enough to tell optima apart.
  double horizon = 1;  // The share of each experiment's data, from its start.
  std::optional<std::int64_t> max_steps{};
  std::vector<Tolerance> tolerances{};  // For each condition, once the self-check has chosen them.
};

/// What the model says of each datum of one experiment, and how that changes with the unknowns.
struct Prediction {
  std::vector<const Datum*> data;
  std::vector<double> values, sds;    // An entry of `sds` counts only where the model gives one.
  std::vector<std::size_t> unknowns;  // The unknown of each column, in increasing order.
  Matrix jacobian, sd_jacobian;
  double rtol = 0;
  std::int64_t steps = 0;
  double settled_by = 0;  // As in a trajectory.
};

/// Solves all conditions of a problem. One thread at a time may use it, and no result depends on
/// what it was asked before.
class Predictor {
 public:
  Predictor(const Problem& problem, const SolverOptions& options);

  /// Gives a prediction for each condition. If it returns false, `failure` says why.
  bool predict(std::span<const double> x, const EvaluationOptions& evaluation,
               std::vector<Prediction>& predictions);
  const std::string& failure() const { return failure_; }

  /// Runs the self-check at `x`, and leaves the tolerances that it ends with in `evaluation`.
  std::vector<std::string> verify(std::span<const double> x, EvaluationOptions& evaluation);

  /// What the user should know about the events at `x`.
  std::vector<std::string> event_notes(std::span<const double> x,
                                       const EvaluationOptions& evaluation);

  std::int64_t rhs_evaluations() const { return rhs_evaluations_; }

 private:
  struct Stage {
    const Setup* setup = nullptr;
    Solver* solver = nullptr;
    Job job{};
    std::vector<std::size_t> varied{}, unknowns{};  // The parameter and the unknown of a direction.
  };
  struct SteadyState {
    Stage stage;
    bool is_current = false;
    std::vector<double> states{};
    Matrix jacobian{};
  };
  struct Run {
    const Condition* condition;
    Stage stage;
    std::optional<std::size_t> rest{};
    std::vector<double> times{};
    std::vector<std::size_t> doses_before{};
    std::vector<std::size_t> rows{};      // Of each datum, in the trajectory.
    std::vector<std::size_t> unknowns{};  // Those that the run depends on, in increasing order.
    std::vector<std::size_t> columns{};   // The place in that list of each unknown of the stage.
  };

  Stage make_stage(const Condition& condition, const Setup& setup, bool to_rest);
  void load(Stage& stage, std::span<const double> x, const EvaluationOptions& evaluation,
            std::size_t condition) const;
  bool find_rest(SteadyState& rest, std::span<const double> x, const EvaluationOptions& evaluation,
                 std::size_t condition);
  bool prepare(std::size_t condition, std::span<const double> x,
               const EvaluationOptions& evaluation, std::size_t count);
  bool solve(Run& run);
  double read(const Run& run, std::size_t datum, std::size_t output, Matrix& jacobian,
              std::size_t row) const;

  const Problem& problem_;
  const Equations& model_;
  SolverOptions options_;
  SolverCache solvers_;
  std::vector<SteadyState> rests_;
  std::vector<Run> runs_;
  bool predicts_sds_ = false;
  double span_ = 0;
  Trajectory trajectory_;
  std::string failure_;
  std::int64_t rhs_evaluations_ = 0;
};

}  // namespace odesmith
