#pragma once

#include <vector>

#include "simulate/self_check.hpp"
#include "simulate/solver_cache.hpp"

namespace odesmith {

/// A model, data and options, checked against each other and ready to be solved.
class Simulation {
 public:
  /// `columns` are what every row holds, and then their derivatives by each of `varied`.
  Simulation(std::shared_ptr<const Equations> model, Study study, const SimulateOptions& options,
             std::vector<Output> columns, std::vector<std::size_t> varied = {});

  const Study& study() const { return study_; }
  const Overrides& overrides() const { return overrides_; }
  const std::vector<std::string>& names() const& { return names_; }
  std::vector<std::string> names() && { return std::move(names_); }

  /// The span and the rows that the options ask for.
  Job job(const Experiment& experiment);

  /// Experiments that set the same parameters share a solver.
  Solver& solver(const Experiment& experiment) { return solvers_.get(request(experiment)); }

  /// With the self-check, unless the options turn it off. Reuses the memory of `result`.
  void solve(const Job& job, Solver& with, CheckedSolve& result);

  /// What is left of `solve` after the self-check.
  void conclude(const Job& job, Solver& with, CheckedSolve& result);

 private:
  std::pair<double, double> span(const Experiment& experiment,
                                 std::span<const double> parameters) const;
  SystemRequest request(const Experiment& experiment) const;
  std::vector<double> state_sizes(const Job& job, const Trajectory& trajectory);
  void correct_nominals(Job job, Solver& with, CheckedSolve& result);
  void check_fixed_step(const Job& job, CheckedSolve& result);

  std::shared_ptr<const Equations> model_;
  Study study_;
  const SimulateOptions& options_;
  std::vector<Output> columns_;
  std::vector<std::size_t> varied_;
  std::vector<std::string> names_;
  Overrides overrides_;
  SolverCache solvers_;
};

/// The relative tolerance where the options give none: the default, or a tighter one in the file.
double model_rtol(const Equations& model);

/// The columns that `names` asks for; with none, all variables.
std::vector<Output> choose_columns(const Equations& model, std::span<const std::string> names);

}  // namespace odesmith
