#pragma once

#include <array>

#include "base/random.hpp"
#include "model/problem.hpp"

namespace odesmith {

inline constexpr double log_root_two_pi = 0.9189385332046727;

/// A distribution's centre, spread and degrees of freedom, as an `ObservationModel` orders them.
using DensityArguments = std::array<double, 3>;

/// How unlikely one measurement is, and how that changes with the arguments.
struct Density {
  double value = 0;  // The negative logarithm of the density. It is not finite where there is none.
  DensityArguments slope{};
  /// The expected information. For a censored value it is the curvature in its deviation.
  std::array<DensityArguments, 3> information{};
};

/// Without `is_exact`, the information on a negative binomial's size is only good enough to steer.
Density density_of(const Observable& observable, const Datum& datum, const DensityArguments& given,
                   bool is_exact = false);

/// Whether the datum has a normal density, of its value or of its logarithm.
inline bool is_normal(const Observable& observable, const Datum& datum) {
  return observable.shape == Shape::normal && datum.censoring == Censoring::none;
}
inline bool is_count(Shape shape) {
  return shape == Shape::poisson || shape == Shape::negbin || shape == Shape::binomial;
}

/// The value that is predicted, and the scatter about it; of the logarithm where the noise is that.
double expected_value(Shape shape, const DensityArguments& given);
double scatter(Shape shape, const DensityArguments& given);
/// The measurement less its prediction, in units of that scatter.
double standardised_residual(const Observable& observable, double measured,
                             const DensityArguments& given);

/// A new measurement. It is NaN if the arguments allow none.
double draw_measurement(Shape shape, bool logarithmic, const DensityArguments& given,
                        RandomStream& random);

}  // namespace odesmith
