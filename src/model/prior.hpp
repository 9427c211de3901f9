#pragma once

#include <cstdint>

namespace odesmith {

/// The family of a distribution, of a measurement or of a prior.
enum class Shape : std::uint8_t {
  normal,
  laplace,
  poisson,
  student,
  negbin,
  binomial,
  cauchy,
  gamma,
  beta,
  uniform,
  rayleigh,
};

/// What is believed of a parameter before the data are seen. For `gamma` the two numbers are the
/// shape and the rate, for `beta` the two shapes, and for `uniform` the ends. `rayleigh` has only a
/// width.
struct Prior {
  Shape shape = Shape::normal;
  double centre = 0, width = 1;
  bool logarithmic = false;   // The centre and the width are those of its natural logarithm,
  bool per_unit_log = false;  // and so is the density, which otherwise is that of the value.

  /// The negative logarithm of the density without its constant, with its derivative by the value.
  struct Surprise {
    double value, slope;
    double curvature;  // It is above zero, so that it can steer a search.
  };
  Surprise at(double x) const;
};

}  // namespace odesmith
