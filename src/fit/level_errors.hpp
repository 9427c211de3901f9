#pragma once

// A noise level that comes from the residuals is too low, by the unknowns that its data have
// fitted, and is itself uncertain. Priors and known levels are neither.

#include <span>
#include <vector>

#include "fit/noise_model.hpp"
#include "numeric/linearisation.hpp"

namespace odesmith {

class LevelErrors {
 public:
  /// What the uncertain levels do to one estimate.
  struct Effect {
    double inflation = 1;       // Of its variance.
    double freedom = infinity;  // The degrees of freedom of its standard error.
  };

  LevelErrors(const Problem& problem, const Linearisation& point);

  /// Whether one level weighs all residuals, so that it only scales the covariance.
  bool is_single() const { return is_single_; }

  /// The blocks at unbiased levels. F'F is the covariance at the most likely ones, for `factor` F.
  std::vector<ResidualBlock> unbiased(const Matrix& factor);
  /// `factor` is that of the `blocks` that `unbiased` gave.
  std::vector<Effect> effects(std::span<const ResidualBlock> blocks, const Matrix& factor) const;

 private:
  static constexpr std::size_t known = SIZE_MAX;

  std::size_t level_of(std::size_t block, std::size_t row) const;

  const Linearisation& point_;
  std::vector<std::vector<std::size_t>> levels_;  // Of each datum of each condition.
  std::vector<double> counts_, freedoms_;
  std::vector<double>
      scatters_;  // Mean squared residuals. The default weights may leave them off 1.
  bool is_single_ = true;
};

}  // namespace odesmith
