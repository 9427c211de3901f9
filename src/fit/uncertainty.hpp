#pragma once

#include <optional>
#include <span>
#include <vector>

#include "fit/likelihood.hpp"

namespace odesmith {

inline constexpr double normal_quantile = 1.959963984540054;  // 95 % lie within it.

/// As many lie within this, for Student's distribution.
double t_quantile(double freedom);

/// What the linearised model says about the estimates at an optimum.
struct Uncertainty {
  enum class Status : std::uint8_t { determined, on_bound, no_effect, entangled };

  std::vector<Status> status;
  std::vector<std::optional<double>> errors;  // The standard errors, where the data give them.
  Matrix factor;  // F'F is the covariance, with the directions that the data do not see held.
  Matrix unseen;  // Its columns are those directions.
  std::vector<std::vector<std::size_t>> rows_of;  // Where each column of `factor` is not zero.
  double freedom = 0;
  double variance = 1;  // How far the cost rises one standard error away.
  double quantile = 0;  // How many standard errors the 95 % interval reaches.
  /// The same for each unknown, which may rest on a prior or on one variable's level. Its interval
  /// ends where the cost has risen by its variance times the square of the common quantile.
  std::vector<double> quantiles, variances;
  bool has_errors = false;

  std::size_t rank() const { return factor.rows(); }
  /// An entry is NaN unless both unknowns have an error.
  std::vector<std::vector<double>> correlations() const;
  /// The standard error of one predicted value.
  double error_of(const Prediction& prediction, std::size_t row) const;
};

/// `point` must hold the expected information.
Uncertainty find_uncertainty(const Problem& problem, const NoiseModel& noise,
                             const Linearisation& point);

}  // namespace odesmith
