#include "fit/density.hpp"

#include <algorithm>
#include <numbers>

#include "expr/special.hpp"

namespace odesmith {
namespace {

constexpr Density impossible{.value = HUGE_VAL};

// -ln Phi(z), and the ratio phi / Phi. Far out, that is Laplace's continued fraction.
std::pair<double, double> normal_tail(double z) {
  if (z > -20) {
    const double below = std::erfc(-z / std::numbers::sqrt2) / 2;
    return {-std::log(below), std::exp(-z * z / 2 - log_root_two_pi) / below};
  }
  double ratio = -z;
  for (int k = 12; k > 0; --k) ratio = -z + k / ratio;
  return {z * z / 2 + log_root_two_pi + std::log(ratio), ratio};
}

Density normal_density(const Observable& observable, const Datum& datum, double y, double sd) {
  const bool is_log = observable.log_of_base > 0;
  if (!(sd > 0)) return impossible;
  if (is_log && y <= 0) return datum.censoring == Censoring::below ? Density{} : impossible;
  const double per_sd = 1 / sd;
  const double z = (is_log ? std::log(datum.value / y) : datum.value - y) * per_sd;
  const double by_y = is_log ? per_sd / y : per_sd;
  Density result;
  if (datum.censoring == Censoring::none) {
    result.value = z * z / 2 + std::log(is_log ? sd * datum.value : sd) + log_root_two_pi;
    result.slope = {-z * by_y, (1 - z * z) * per_sd, 0};
    result.information[0][0] = by_y * by_y;
    result.information[1][1] = 2 * per_sd * per_sd;
    return result;
  }
  const double side = datum.censoring == Censoring::below ? 1 : -1;
  const auto [value, ratio] = normal_tail(side * z);
  const std::array by{by_y, z * per_sd};
  result.value = value;
  for (std::size_t a = 0; a < 2; ++a) {
    result.slope[a] = side * ratio * by[a];
    for (std::size_t b = 0; b < 2; ++b)
      result.information[a][b] = ratio * (side * z + ratio) * by[a] * by[b];
  }
  return result;
}

// The information is from Lange, Little and Taylor, J. Am. Stat. Assoc. 84 (1989) 881-896.
Density student_density(double measured, double mean, double scale, double nu) {
  if (!(scale > 0 && nu > 0)) return impossible;
  const double z = (measured - mean) / scale;
  const double weight = (nu + 1) / (nu + z * z);
  const double spread = std::log1p(z * z / nu);
  Density result;
  result.value = log_gamma(nu / 2) - log_gamma((nu + 1) / 2) +
                 std::log(scale * std::sqrt(nu * std::numbers::pi)) + (nu + 1) / 2 * spread;
  result.slope = {
      -weight * z / scale, (1 - weight * z * z) / scale,
      (polygamma(nu / 2, 0) - polygamma((nu + 1) / 2, 0) + spread + (1 - weight * z * z) / nu) / 2};
  auto& information = result.information;
  information[0][0] = (nu + 1) / (nu + 3) / (scale * scale);
  information[1][1] = 2 * nu / (nu + 3) / (scale * scale);
  information[1][2] = information[2][1] = -2 / ((nu + 1) * (nu + 3) * scale);
  information[2][2] = (polygamma(nu / 2, 1) - polygamma((nu + 1) / 2, 1)) / 4 -
                      (nu + 5) / (2 * nu * (nu + 1) * (nu + 3));
  return result;
}

Density poisson_density(double count, double mean) {
  if (mean <= 0) return count == 0 ? Density{} : impossible;
  return {mean - count * std::log(mean) + log_gamma(count + 1), {1 - count / mean}, {{{1 / mean}}}};
}

// Lawless, Can. J. Stat. 15 (1987) 209-225. Where his series is long, counts are as a gamma
// variate.
double information_on_size(double mean, double size) {
  constexpr double longest_series = 1e5;
  const double end = mean + 40 * std::sqrt(mean + mean * mean / size) + 40;
  if (end > longest_series)
    return (polygamma(size, 1) - 1 / size) * std::pow(mean / (mean + size), 2);
  double log_chance = -size * std::log1p(mean / size);
  double above = 1;
  double sum = 0;
  for (int k = 0; k < end; ++k) {
    above -= std::exp(log_chance);
    sum += std::max(above, 0.0) / ((size + k) * (size + k));
    log_chance += std::log((size + k) / (k + 1) * mean / (mean + size));
  }
  return std::max(sum - mean / (size * (mean + size)), 0.0);
}

Density negbin_density(double count, double mean, double size, bool is_exact) {
  if (!(size > 0)) return impossible;
  if (mean <= 0) return count == 0 ? Density{} : impossible;
  // The differences of gamma functions cancel as the distribution nears Poisson's.
  const bool is_huge = size > 1e5 * (count + 1);
  const double pairs = count * (count - 1) / 2;
  const double rising =
      is_huge ? pairs / size : log_gamma(count + size) - log_gamma(size) - count * std::log(size);
  const double by_size = is_huge ? -pairs / (size * size)
                                 : polygamma(count + size, 0) - polygamma(size, 0) - count / size;
  const double thinning = std::log1p(mean / size);
  Density result;
  result.value = log_gamma(count + 1) - rising - count * std::log(mean) + (size + count) * thinning;
  result.slope = {(size + count) / (size + mean) - count / mean,
                  thinning - by_size - (size + count) / (size + mean) * mean / size, 0};
  result.information[0][0] = size / (mean * (mean + size));
  result.information[1][1] = is_exact && size < 1e3 ? information_on_size(mean, size)
                                                    : std::pow(mean / size / (size + mean), 2) / 2;
  return result;
}

Density binomial_density(double count, double p, double n) {
  if (!(count <= n)) return impossible;
  if (!(p > 0 && p < 1)) return count == (p <= 0 ? 0 : n) ? Density{} : impossible;
  Density result;
  result.value = log_gamma(count + 1) + log_gamma(n - count + 1) - log_gamma(n + 1) -
                 count * std::log(p) - (n - count) * std::log1p(-p);
  result.slope = {(n * p - count) / (p * (1 - p)),
                  polygamma(n - count + 1, 0) - polygamma(n + 1, 0) - std::log1p(-p), 0};
  result.information[0][0] = n / (p * (1 - p));
  result.information[0][1] = result.information[1][0] = 1 / (1 - p);
  result.information[1][1] = p / (n * (1 - p)) + 1 / (2 * n * n);
  return result;
}

// Marsaglia and Tsang, ACM Trans. Math. Softw. 26 (2000) 363-372.
double gamma_variate(double shape, RandomStream& random) {
  const double boost = shape < 1 ? std::pow(random.uniform(), 1 / shape) : 1;
  const double d = shape + (shape < 1 ? 1 : 0) - 1. / 3;
  while (true) {
    const double x = random.normal();
    const double v = std::pow(1 + x / std::sqrt(9 * d), 3);
    if (v > 0 && std::log(random.uniform()) < x * x / 2 + d * (1 - v + std::log(v)))
      return boost * d * v;
  }
}

// Both split a large count at one of its order statistics (Knuth, Seminumerical Algorithms, 3.4.1).
double binomial_variate(double n, double p, RandomStream& random) {
  double count = 0;
  while (n > 16) {
    const double a = std::floor(n / 2) + 1;
    const double first = gamma_variate(a, random);
    const double x = first / (first + gamma_variate(n + 1 - a, random));
    count += x < p ? a : 0;
    n = x < p ? n - a : a - 1;
    p = x < p ? (p - x) / (1 - x) : p / x;
  }
  for (int k = 0; k < n; ++k) count += random.uniform() < p ? 1 : 0;
  return count;
}

double poisson_variate(double mean, RandomStream& random) {
  double count = 0;
  while (mean > 16) {
    const double m = std::floor(mean * 7 / 8);
    const double x = gamma_variate(m, random);
    if (x >= mean) return count + binomial_variate(m - 1, mean / x, random);
    count += m;
    mean -= x;
  }
  while ((mean += std::log(random.uniform())) > 0) ++count;
  return count;
}

}  // namespace

Density density_of(const Observable& observable, const Datum& datum, const DensityArguments& given,
                   bool is_exact) {
  const auto [centre, spread, freedom] = given;
  switch (observable.shape) {
    case Shape::student: return student_density(datum.value, centre, spread, freedom);
    case Shape::poisson: return poisson_density(datum.value, centre);
    case Shape::negbin: return negbin_density(datum.value, centre, spread, is_exact);
    case Shape::binomial: return binomial_density(datum.value, centre, spread);
    default: return normal_density(observable, datum, centre, spread);
  }
}

double expected_value(Shape shape, const DensityArguments& given) {
  return shape == Shape::binomial ? given[0] * given[1] : given[0];
}

double scatter(Shape shape, const DensityArguments& given) {
  const double centre = std::max(given[0], 0.0);
  switch (shape) {
    case Shape::poisson: return std::sqrt(centre);
    case Shape::negbin: return std::sqrt(centre + centre * centre / given[1]);
    case Shape::binomial: return std::sqrt(given[1] * centre * std::max(1 - centre, 0.0));
    default: return given[1];
  }
}

double standardised_residual(const Observable& observable, double measured,
                             const DensityArguments& given) {
  const double predicted = expected_value(observable.shape, given);
  if (measured == predicted) return 0;
  return (observable.log_of_base > 0 ? std::log(measured / predicted) / observable.log_of_base
                                     : measured - predicted) /
         scatter(observable.shape, given);
}

double draw_measurement(Shape shape, bool logarithmic, const DensityArguments& given,
                        RandomStream& random) {
  const auto [centre, spread, freedom] = given;
  if (!std::isfinite(centre + spread + freedom) || spread < 0 ||
      (shape == Shape::student && freedom <= 0) || (shape == Shape::negbin && spread == 0))
    return std::numeric_limits<double>::quiet_NaN();
  switch (shape) {
    case Shape::student:
      return centre +
             spread * random.normal() / std::sqrt(2 * gamma_variate(freedom / 2, random) / freedom);
    case Shape::poisson: return poisson_variate(centre, random);
    case Shape::negbin:
      return poisson_variate(centre * gamma_variate(spread, random) / spread, random);
    case Shape::binomial: return binomial_variate(std::round(spread), centre, random);
    default:
      return logarithmic ? centre * std::exp(spread * random.normal())
                         : centre + spread * random.normal();
  }
}

}  // namespace odesmith
