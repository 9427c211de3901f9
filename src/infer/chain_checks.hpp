#pragma once

#include <span>
#include <vector>

namespace odesmith {

/// The value below which a `share` of the sorted values lie, between neighbours by a straight line.
double quantile_of(std::span<const double> sorted, double share);

/// Judges draws by their ranks, with each chain split in two (Vehtari, Gelman, Simpson, Carpenter
/// and Bürkner, Bayesian Anal. 16 (2021) 667-718).
class ChainChecks {
 public:
  struct Result {
    double rhat, ess;
    double tail_ess;  // The lesser of those for the quantiles at 5 and 95 %.
  };

  /// A chain needs at least 8 samples.
  ChainChecks(std::size_t chains, std::size_t samples);
  /// `draws` are those of one chain after another.
  Result check(std::span<const double> draws) const;

 private:
  std::vector<double> normal_scores(std::span<const double> values) const;

  std::size_t samples_, length_;
  std::vector<double> scores_;  // Of each rank.
};

}  // namespace odesmith
