#include "expr/special.hpp"

#include <boost/math/special_functions/polygamma.hpp>

#include <cmath>

namespace odesmith {

double log_gamma(double x) {
  int sign = 0;
  return ::lgamma_r(x, &sign);
}

double polygamma(double x, int n) {
  using namespace boost::math::policies;
  using Quiet =
      policy<domain_error<ignore_error>, pole_error<ignore_error>, overflow_error<ignore_error>,
             evaluation_error<ignore_error>, rounding_error<ignore_error>, promote_double<false>>;
  if (x == HUGE_VAL) return n == 0 ? x : 0;
  if (!std::isfinite(x) || (x <= 0 && x == std::floor(x))) return std::nan("");
  return boost::math::polygamma(n, x, Quiet());
}

}  // namespace odesmith
