#pragma once

#include "base/random.hpp"
#include "model/equations.hpp"
#include "odesmith/options.hpp"

namespace odesmith {

bool draws(const SweepOptions& options, std::string_view what);

/// What a sweep draws from a fit for each run: the estimates, and then the random effects.
class FitDraws {
 public:
  /// The parameters that are `varied` are not drawn. `model` and `options` must outlive it.
  FitDraws(const Equations& model, const SweepOptions& options, std::vector<std::size_t> varied);

  const std::vector<std::size_t>& parameters() const { return parameters_; }
  /// `values` begin with those that are varied, and get those of `parameters` after them.
  void fill(RandomStream& random, std::span<double> values) const;

 private:
  struct Drawn {
    std::size_t place;  // In the fit.
    Interval bounds;
    bool is_logarithmic;
    std::vector<double> factor{};  // Its row of the correlations' Cholesky factor.
  };

  void add_estimates();
  void draw_estimates(RandomStream& random, std::span<double> values) const;

  const Equations& model_;
  const FitSpread& spread_;
  std::vector<std::size_t> varied_, parameters_;
  std::vector<double> given_;
  std::vector<Drawn> estimates_;
  std::vector<Id> effects_;
};

}  // namespace odesmith
