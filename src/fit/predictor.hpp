#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "model/problem.hpp"
#include "numeric/matrix.hpp"
#include "simulate/logged_solver.hpp"
#include "simulate/solver_cache.hpp"

namespace odesmith {

/// How much of the data to predict, and how well.
struct EvaluationOptions {
  bool rough = false;  // Good enough to tell optima apart.
  double horizon = 1;  // The share of each experiment's data, from its start.
  std::optional<std::int64_t> max_steps{};
  std::vector<Tolerance> tolerances{};  // For each condition, once the self-check has chosen them.
  bool values_only = false;             // The predictions get no Jacobians.
  /// Derivatives that are found along the solution may err so many times as much as the states.
  double derivative_slack = 1;
};

/// What the model says of each datum of one experiment, and how that changes with the unknowns.
struct Prediction {
  std::vector<const Datum*> data;
  std::vector<double> values, sds;    // An entry of `sds` counts only where the model gives one.
  std::vector<std::size_t> unknowns;  // The unknown of each column, in increasing order.
  Matrix jacobian, sd_jacobian;
  std::vector<double> freedoms;  // These two are empty unless some noise is Student's.
  Matrix freedom_jacobian;
  double rtol = 0;
  std::int64_t steps = 0;
  double settled_by = 0;  // As in a trajectory.

  /// Those of a datum's density.
  std::array<double, 3> arguments(std::size_t i) const {
    return {values[i], data[i]->sd.value_or(sds[i]), freedoms.empty() ? 0 : freedoms[i]};
  }
};

/// Solves all conditions of a problem. One thread at a time may use it, and no result depends on
/// what it was asked before.
class Predictor {
 public:
  Predictor(const Problem& problem, const SolverOptions& options);

  /// Gives a prediction for each condition. If it returns false, `failure` says why.
  bool predict(std::span<const double> x, const EvaluationOptions& evaluation,
               std::vector<Prediction>& predictions);

  /// Gives a sum's derivatives by each value and each standard deviation of one prediction.
  using Weigher = std::function<bool(const Prediction&, std::span<double>, std::span<double>)>;
  /// Adds the gradient of that sum over all conditions, by the adjoint method. The predictions get
  /// no Jacobians. If it returns false, only `predict` can give the derivatives or the reason.
  bool adjoint(std::span<const double> x, EvaluationOptions evaluation, const Weigher& weigh,
               std::vector<Prediction>& predictions, std::span<double> gradient);
  /// Whether that is likely to be faster than `predict`.
  bool prefers_adjoint() const;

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
    SystemRequest request{};              // It varies the parameter of each direction.
    std::vector<std::size_t> unknowns{};  // The unknown of each direction.
    Job job{};
    bool may_log = false, in_lanes = false;
    // Each is made at its first use. The first carries the sensitivities as more states.
    Solver *augmented = nullptr, *plain = nullptr;
    LoggedSolver* logged = nullptr;
    Solver* solver = nullptr;  // One of those, which sets the tolerance and is checked.
  };
  struct SteadyState {
    Stage stage;
    bool is_current = false;
    std::vector<double> states{};
    Matrix jacobian{};
    std::vector<double> weights{};  // A sum's derivative by each state.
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
  Solver& plain_solver(Stage& stage);
  Solver& augmented_solver(Stage& stage);
  Job job_for(const Solver& solver, const Stage& stage) const;
  void solve(Solver& solver, const Stage& stage);
  bool is_solved(const Run& run);
  bool predict(Run& run, std::span<const double> x, const EvaluationOptions& evaluation,
               Prediction& prediction);
  void begin_prediction(const Run& run, std::size_t count, bool has_slopes,
                        Prediction& prediction) const;
  bool read_all(const Run& run, Prediction& prediction);
  double read(const Run& run, std::size_t row, std::size_t output, Matrix& jacobian) const;
  static std::size_t data_within(const Condition& condition, double horizon);
  static std::size_t column_of(std::span<const std::size_t> unknowns, std::size_t unknown);

  // These are in derivatives.cpp.
  double size_of(std::size_t j, std::span<const double> x) const;
  bool solve_with_log(Stage& stage, std::span<const double> x);
  bool solve_rest_in_lanes(Stage& stage, std::span<const double> x,
                           const EvaluationOptions& evaluation);
  bool add_slopes_in_lanes(const Run& run, std::span<const double> x,
                           const EvaluationOptions& evaluation, Prediction& prediction);
  bool add_adjoint(const Run& run, const Prediction& prediction, const Weigher& weigh, double rtol,
                   std::span<double> gradient);
  bool add_adjoint_of_rest(SteadyState& rest, std::span<const double> x,
                           const EvaluationOptions& evaluation, std::span<double> gradient);

  const Problem& problem_;
  const Equations& model_;
  SolverOptions options_;
  SolverCache solvers_;
  std::map<std::pair<const Solver*, std::vector<std::size_t>>, std::unique_ptr<LoggedSolver>>
      logged_;
  std::vector<SteadyState> rests_;
  std::vector<Run> runs_;
  bool predicts_sds_ = false, predicts_freedoms_ = false;
  double span_ = 0;
  Trajectory trajectory_;
  Matrix slopes_;
  std::string failure_;
  std::int64_t rhs_evaluations_ = 0;
};

}  // namespace odesmith
