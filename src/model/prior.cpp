#include "model/prior.hpp"

#include <cmath>

namespace odesmith {
namespace {

// Of the term x^power in a density.
Prior::Surprise surprise_of_power(double x, double power) {
  if (power == 0) return {0, 0, 0};
  return {-power * std::log(x), -power / x, std::abs(power) / (x * x)};
}

Prior::Surprise surprise_on_own_scale(const Prior& prior, double x) {
  constexpr double flat = 1e-12;  // The share of a curvature that stands for none.
  const double a = prior.centre;
  const double b = prior.width;
  const double z = (x - a) / b;
  switch (prior.shape) {
    case Shape::laplace: return {std::abs(z), std::copysign(1 / b, z), 1 / (b * b)};
    case Shape::cauchy:
      return {std::log1p(z * z), 2 * z / b / (1 + z * z), 2 / (b * b) / (1 + z * z)};
    case Shape::gamma: {
      const auto [value, slope, curvature] = surprise_of_power(x, a - 1);
      return {value + b * x, slope + b, curvature + b * b / a};
    }
    case Shape::beta: {
      const Prior::Surprise low = surprise_of_power(x, a - 1);
      const Prior::Surprise high = surprise_of_power(1 - x, b - 1);
      return {low.value + high.value, low.slope - high.slope,
              low.curvature + high.curvature + flat};
    }
    case Shape::rayleigh: {
      const auto [value, slope, curvature] = surprise_of_power(x, 1);
      return {value + x * x / (2 * b * b), slope + x / (b * b), curvature + 1 / (b * b)};
    }
    case Shape::uniform: return {0, 0, (prior.logarithmic ? 1 : flat) / ((b - a) * (b - a))};
    default: return {z * z / 2, z / b, 1 / (b * b)};
  }
}

}  // namespace

Prior::Surprise Prior::at(double x) const {
  if (!logarithmic) return surprise_on_own_scale(*this, x);
  const auto [value, slope, curvature] = surprise_on_own_scale(*this, std::log(x));
  const double tilt = per_unit_log ? 0 : 1;  // The density's 1 / x.
  return {value + tilt * std::log(x), (slope + tilt) / x, curvature / (x * x)};
}

}  // namespace odesmith
