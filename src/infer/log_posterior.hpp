#pragma once

#include "infer/cohort.hpp"
#include "infer/nuts.hpp"
#include "infer/scoring.hpp"

namespace odesmith {

/// Maps all numbers to those within some bounds.
class Unbounding {
 public:
  struct Image {
    double value, slope;
    double log_slope, log_slope_change;  // The last is the derivative of the one before it.
  };

  explicit Unbounding(const Unknown& unknown);

  Image at(double x) const;
  /// A value on a bound is first moved within it.
  double coordinate_of(double value) const;

 private:
  Interval bounds_;
  double size_;
};

/// The logarithm of a problem's posterior density, over the coordinates of `Unbounding`. A noise
/// level without a prior is uniform in its logarithm, and any other unknown in its value.
class LogPosterior {
 public:
  /// `points` is how many are usually asked for at once.
  LogPosterior(const Problem& problem, const SolverOptions& options, std::size_t points);

  void evaluate(std::span<DensityPoint* const> points, const Precision& precision);
  /// Gives -2 times that, with the expected curvature.
  bool evaluate(CurvedPoint& point, const Precision& precision);

  std::vector<double> values_at(std::span<const double> x) const;
  std::vector<double> coordinates_of(std::span<const double> values) const;
  Cohort& cohort() { return cohort_; }

 private:
  const Problem& problem_;
  Cohort cohort_;
  std::vector<Unbounding> maps_;
  std::vector<std::optional<Prior>> priors_;
  std::vector<Query> queries_;
  std::vector<Query*> asked_;
  std::vector<Unbounding::Image> images_;
  std::vector<double> values_, gradient_;
};

}  // namespace odesmith
