#pragma once

#include <vector>

#include "fit/predictor.hpp"

namespace odesmith {

/// The variance of a measurement of y is `absolute`^2 + (`relative` y)^2.
struct NoiseLevel {
  double absolute = 0, relative = 0;
  double charge = 0;  // What the cost gains where this level needed evidence.

  double sd(double y) const {
    return relative == 0 ? absolute : std::hypot(absolute, relative * y);
  }
};

/// A prediction less its measurement, on the scale that the observable's noise has.
double misfit(const Observable& observable, double predicted, double measured);

/// The noise levels that a problem leaves open.
class NoiseModel {
 public:
  explicit NoiseModel(const Problem& problem);

  /// Whether all data share one constant level and there is no prior, as in plain least squares.
  bool is_plain() const { return is_plain_; }
  /// Whether the data decide any standard deviation.
  bool is_estimated() const { return is_estimated_; }
  /// Whether any standard deviation changes with the unknowns, even at fixed levels.
  bool varies() const { return varies_; }
  /// How many numbers the levels add to the unknowns.
  std::size_t count() const;

  /// For each observable, the level under which the data of `predictions` are most likely. The
  /// default noise departs from those `as_weights`.
  std::vector<NoiseLevel> most_likely(std::span<const Prediction> predictions,
                                      bool as_weights = true) const;

 private:
  struct OpenLevel {
    std::optional<Observable::Spread> spread;  // It is empty if no datum uses the level.
    double rounding = 0;                       // The deviation that rounding left in the data.
  };

  const Problem& problem_;
  bool may_be_equal_ = false;  // The default levels of variables that have one unit.
  std::vector<OpenLevel> levels_;
  bool is_plain_ = true, is_estimated_ = false, varies_ = false;
};

}  // namespace odesmith
