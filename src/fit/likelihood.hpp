#pragma once

#include <string>
#include <vector>

#include "fit/noise_model.hpp"
#include "numeric/linearisation.hpp"

namespace odesmith {

/// Which Jacobian J comes with the residuals r.
enum class Derivatives : std::uint8_t {
  none,
  gradient,     // The log density has the gradient -J'r, and J'J steers a search well.
  information,  // J'J is the information that the data are expected to hold.
};

/// How well a prediction explains the data of one experiment.
struct Score {
  double log_density = 0;
  double cost = 0;           // It is -2 `log_density` less constants, with corners rounded off.
  double squared_noise = 0;  // See `Linearisation::noise`.
  std::vector<double> standardised;  // Each measurement less its prediction, in deviations.
  ResidualBlock block;
};

/// The density of the data, given their predictions and the noise levels. After a call has returned
/// false, `failure` says why.
class Likelihood {
 public:
  explicit Likelihood(const Problem& problem) : problem_(problem), noise_(problem) {}

  const NoiseModel& noise() const { return noise_; }
  const std::string& failure() const { return failure_; }

  bool score(const Prediction& prediction, std::span<const NoiseLevel> levels,
             Derivatives derivatives, Score& result);

  /// Gives half the cost's derivative by each value and by each standard deviation.
  bool weigh(Prediction prediction, std::span<const NoiseLevel> levels, std::span<double> by_value,
             std::span<double> by_sd);

  /// Fills in `point` at its `x`, with a block for each experiment and then one for each prior.
  bool linearise(std::span<const Prediction> predictions, std::span<const NoiseLevel> levels,
                 Derivatives derivatives, Linearisation& point);
  /// At the point that was linearised last. The priors lack their constants.
  double negative_log_posterior() const { return negative_log_posterior_; }

 private:
  bool add_count(const Prediction& prediction, std::size_t i, Derivatives derivatives,
                 Score& result);
  bool add_datum(const Prediction& prediction, std::size_t i, NoiseLevel level,
                 Derivatives derivatives, Score& result);
  bool add_density(const Prediction& prediction, std::size_t i, Derivatives derivatives,
                   Score& result);
  bool fail(const Prediction& prediction, std::size_t i, std::string_view why);

  const Problem& problem_;
  NoiseModel noise_;
  Score scratch_;
  double negative_log_posterior_ = 0;
  std::string failure_;
};

}  // namespace odesmith
