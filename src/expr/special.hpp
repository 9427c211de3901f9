#pragma once

namespace odesmith {

/// The logarithm of the size of the gamma function. Unlike `std::lgamma`, it writes to no global.
double log_gamma(double x);

/// The derivative of that of order `n + 1`. It is not finite at a pole.
double polygamma(double x, int n);

}  // namespace odesmith
