#pragma once

// The profile of one experiment's own unknown hardly moves the shared ones, if many experiments
// determine those. So the other experiments need not be solved again: their least cost is a
// quadratic in the shared unknowns.

#include <memory>
#include <optional>
#include <vector>

#include "fit/search.hpp"
#include "fit/uncertainty.hpp"

namespace odesmith {

/// What each experiment says about the shared unknowns at the best fit, once its own are refitted.
struct SharedInformation {
  /// Gives nothing where experiments are few, the cost is no sum over them, or a shared unknown is
  /// poorly determined.
  static std::optional<SharedInformation> find(WorkerPool& pool, const MultistartResult& findings,
                                               const Uncertainty& uncertainty);

  std::vector<std::size_t> shared;                      // In increasing order.
  std::vector<double> scales;                           // Of those.
  std::vector<std::optional<std::size_t>> experiments;  // Of each unknown, unless it is shared.
  /// C'C, where C has a scaled column for each shared unknown and then the residuals.
  std::vector<Matrix> own;
  Matrix total;
  double cost_unit = 1;
  bool is_plain = false;
};

/// The cost of a whole fit, in the shared unknowns and then those of one experiment.
class ExperimentCost {
 public:
  ExperimentCost(WorkerPool& pool, const MultistartResult& findings,
                 const SharedInformation& information, std::size_t experiment);
  ExperimentCost(const ExperimentCost&) = delete;
  ExperimentCost& operator=(const ExperimentCost&) = delete;
  ~ExperimentCost();

  const Problem& problem() const { return problem_; }
  const std::vector<double>& best() const { return best_; }
  /// The place here of one of the whole problem's unknowns.
  std::size_t place_of(std::size_t unknown) const;

  Optimum descend(std::vector<double> x, std::span<const Interval> bounds,
                  const OptimiserOptions& optimiser);
  /// False once a descent has failed, or has ended beyond the reach of the quadratic.
  bool is_trusted() const { return is_trusted_; }

 private:
  void set_others(const Matrix& own);
  bool evaluate(Linearisation& point);
  double shared_rise(std::span<const double> x) const;

  WorkerPool& pool_;
  const SharedInformation& information_;
  std::vector<std::size_t> unknowns_;
  std::vector<double> best_;
  Problem problem_;
  std::unique_ptr<Objective> objective_;
  EvaluationOptions evaluation_;
  ResidualBlock others_;  // At the best fit.
  double offset_ = 0;     // It makes the cost that of the whole fit.
  bool is_trusted_ = true;
};

}  // namespace odesmith
