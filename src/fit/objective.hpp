#pragma once

#include <vector>

#include "fit/likelihood.hpp"
#include "numeric/least_squares.hpp"

namespace odesmith {

/// Where a descent ended. The cost is infinite if it could not begin.
struct Optimum {
  std::vector<double> x;
  double cost = infinity;
  double slack = 0;  // How far the solver's error may have moved the cost.
  bool converged = false;
};

/// How well one point explains all data, at the noise levels that are most likely there.
struct Assessment {
  std::vector<NoiseLevel> levels;
  double nllh = 0;                     // The negative log-likelihood, without priors.
  std::vector<double> standardised{};  // The residuals, in the order of conditions and their data.
};

/// How a fit goes downhill.
enum class Descent : std::uint8_t {
  trust_region,  // On orthogonal factors of the Jacobian, by blocks.
  wide,          // On the normal equations, for hundreds of unknowns that one experiment reads.
  by_gradient,   // By quasi-Newton steps, where the Jacobian would be too large.
};
Descent descent_for(const Problem& problem);

/// A problem's cost as a function of its unknowns. One thread at a time may use it.
///
/// The cost is -2 ln(likelihood times prior) less constants, at the noise levels that are most
/// likely at each point. A plain problem has the same optimum at any level. It is scored at the
/// level 1, which makes its cost the sum of squares and keeps that smooth where the fit is exact.
class Objective {
 public:
  Objective(const Problem& problem, const SolverOptions& options);

  /// Fills in `point` at its `x`. If it returns false, `failure` says why.
  bool evaluate(const EvaluationOptions& evaluation, Linearisation& point,
                Derivatives derivatives = Derivatives::none);
  /// Fills in the cost of `point`, and gives its gradient. The blocks get no Jacobians where the
  /// adjoint method finds that, which it does if it can and `by_adjoint` or the predictor asks.
  bool evaluate_with_gradient(const EvaluationOptions& evaluation, Linearisation& point,
                              std::vector<double>& gradient, std::optional<bool> by_adjoint = {});
  /// Makes the cost that at the levels of `assess`, whatever the problem.
  void use_likeliest_levels() { is_at_level_one_ = levels_are_weights_ = false; }
  const std::string& failure() const { return failure_; }

  /// Goes downhill from `x` within `bounds`. With `OptimiserOptions::unit_scales` it moves on the
  /// logarithms of the values, which keep their signs. A problem that names its scales always moves
  /// on those.
  Optimum descend(std::vector<double> x, std::span<const Interval> bounds,
                  const EvaluationOptions& evaluation, OptimiserOptions optimiser);

  Predictor& predictor() { return predictor_; }
  const NoiseModel& noise() const { return likelihood_.noise(); }

  // These describe the point that was evaluated last.
  std::span<const Prediction> predictions() const { return predictions_; }
  Assessment assess();
  /// At the levels of the cost. The priors lack their constants.
  double negative_log_posterior() const { return likelihood_.negative_log_posterior(); }

 private:
  struct Coordinate;
  struct Coordinates;

  Optimum descend_by_gradient(const Coordinates& coordinates, std::vector<double> u,
                              const EvaluationOptions& evaluation,
                              const OptimiserOptions& optimiser);
  bool evaluate_by_adjoint(EvaluationOptions evaluation, Linearisation& point,
                           std::vector<double>& gradient);

  const Problem& problem_;
  Predictor predictor_;
  Likelihood likelihood_;
  std::vector<Prediction> predictions_;
  std::vector<NoiseLevel> levels_;
  bool is_at_level_one_, levels_are_weights_ = true;
  Descent descent_;
  std::string failure_;
};

std::vector<double> guesses_of(const Problem& problem);
std::vector<Interval> bounds_of(const Problem& problem);
std::size_t data_count(const Problem& problem);

/// The size of a large change in an unknown, where its value gives no hint.
double typical_size(const Unknown& unknown);

}  // namespace odesmith
