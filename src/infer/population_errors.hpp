#pragma once

#include "fit/uncertainty.hpp"
#include "infer/marginal.hpp"

namespace odesmith {

/// The Hessian of a population's cost at a point, from differences of its gradient.
class MarginalHessian {
 public:
  /// `point` must have a curvature, which sets the size of the differences.
  MarginalHessian(MarginalCost& cost, WorkerPool& pool, const CurvedPoint& point);

  /// False if the cost could not be found all round the point.
  bool is_known() const { return is_known_; }
  /// Whether a positive value has sunk so far that the cost no longer feels it.
  bool has_vanished(std::size_t j) const;
  /// A move along which the cost bends down, if the point is a saddle.
  const std::vector<double>& way_down() const { return way_down_; }
  /// The Hessian with the signs of its eigenvalues dropped.
  const std::vector<double>& positive() const { return positive_; }
  /// What Newton's step would gain.
  double promise() const;

  /// In the units of the values.
  Uncertainty uncertainty() const;
  /// From the scatter of the subjects' gradients, so they hold even if the model is not quite
  /// right.
  std::vector<double> sandwich_errors() const;

 private:
  void decompose(const std::vector<double>& hessian);

  MarginalCost& cost_;
  const Problem& problem_;
  CurvedPoint point_;
  std::size_t p_;
  std::vector<Uncertainty::Status> status_;
  std::vector<std::vector<double>> seen_, unseen_;  // The inverse is the sum of seen * seen'.
  std::vector<double> positive_, way_down_;
  bool is_known_ = true;
};

}  // namespace odesmith
