#include "formats/petab/priors.hpp"

#include <boost/math/special_functions/gamma.hpp>

#include <algorithm>
#include <numbers>

namespace odesmith::petab {
namespace {

constexpr double endless = std::numeric_limits<double>::infinity();

// One of the distributions of PEtab 2, for the value or for its logarithm.
class Density {
 public:
  enum Kind : std::uint8_t { uniform, normal, laplace, cauchy, gamma, rayleigh };

  Density(const Record& record, Interval bounds) : a(bounds.low), b(bounds.high), ends_(bounds) {
    const Field name = record["priorDistribution"], cell = record["priorParameters"];
    if (name.is_empty() && cell.is_empty()) return;
    const std::vector<std::string> names{"uniform",     "normal",    "laplace",     "cauchy",
                                         "gamma",       "rayleigh",  "log-uniform", "log-normal",
                                         "log-laplace", "chisquare", "exponential"};
    const std::size_t index = record.required("priorDistribution").choice(names);
    const std::string& word = names[index];
    logarithmic = word.starts_with("log-");
    kind = index >= 9 ? gamma : static_cast<Kind>(index % 6);
    const std::vector<Field> parts = cell.parts();
    const bool takes_one = index >= 9 || kind == rayleigh;
    if (parts.size() != (takes_one ? 1 : 2))
      cell.fail(
          "the prior " + quote(word) + (takes_one ? " needs one number" : " needs two numbers"),
          takes_one ? "" : "write them as in 0;1");
    a = takes_one ? 1 : parts[0].number();
    b = parts.back().number();
    ends_ = {a, b};
    if (word == "chisquare") std::tie(a, b) = std::pair{b / 2, 2.0};
    if (word == "log-uniform") std::tie(a, b) = std::pair{std::log(a), std::log(b)};
    if (!std::isfinite(a + b) || !(kind == uniform ? a < b : b > 0 && (kind != gamma || a > 0)))
      cell.fail("these numbers give no prior of the kind " + quote(word));
  }

  Interval support() const {
    if (kind == uniform) return ends_;
    return {logarithmic || kind == gamma || kind == rayleigh ? 0 : -endless, endless};
  }

  double log_at(double value) const {
    if (logarithmic && value <= 0) return -endless;
    const double x = logarithmic ? std::log(value) : value;
    return log_of_own(x) - (logarithmic ? x : 0);
  }

  // The smaller tails keep their digits.
  double mass_within(Interval range) const {
    const auto own = [&](double x) { return logarithmic ? std::log(std::max(x, 0.0)) : x; };
    const double low = own(range.low), high = own(range.high);
    return tail(low, false) < 0.5 ? tail(high, false) - tail(low, false)
                                  : tail(low, true) - tail(high, true);
  }

  Kind kind = uniform;
  bool logarithmic = false;
  double a, b;  // The ends; or else the centre or the shape, and the scale.

 private:
  double log_of_own(double x) const {
    const double z = (x - a) / b;
    if (x < 0 && (kind == gamma || kind == rayleigh)) return -endless;
    switch (kind) {
      case uniform: return x < a || x > b ? -endless : -std::log(b - a);
      case normal: return -z * z / 2 - std::log(b * std::sqrt(2 * std::numbers::pi));
      case laplace: return -std::abs(z) - std::log(2 * b);
      case cauchy: return -std::log(std::numbers::pi * b * (1 + z * z));
      case gamma:
        return (a == 1 ? 0 : (a - 1) * std::log(x / b)) - x / b - boost::math::lgamma(a) -
               std::log(b);
      case rayleigh: return std::log(x / (b * b)) - x * x / (2 * b * b);
    }
    return 0;
  }

  // The mass below `x`, or above it.
  double tail(double x, bool above) const {
    const double z = (above ? a - x : x - a) / b, y = std::max(x / b, 0.0);
    if (std::isinf(x)) return (x > 0) == above ? 0 : 1;
    switch (kind) {
      case uniform: return std::clamp((above ? b - x : x - a) / (b - a), 0.0, 1.0);
      case normal: return std::erfc(-z / std::numbers::sqrt2) / 2;
      case laplace: return z < 0 ? std::exp(z) / 2 : 1 - std::exp(-z) / 2;
      case cauchy: return std::atan2(1, -z) / std::numbers::pi;
      case gamma: return above ? boost::math::gamma_q(a, y) : boost::math::gamma_p(a, y);
      case rayleigh: return above ? std::exp(-y * y / 2) : -std::expm1(-y * y / 2);
    }
    return 0;
  }

  Interval ends_;  // Of a uniform one, as they were given.
};

}  // namespace

bool is_estimated(const Record& record) {
  const Field cell = record.required("estimate");
  const std::string word = lower_case(cell.text());
  if (word == "true" || cell.as_number() == 1) return true;
  if (word != "false" && cell.as_number() != 0) cell.fail("'estimate' is true or false, or 1 or 0");
  return false;
}

void add_prior(const Record& record, Unknown& unknown) {
  if (const Field old = record["objectivePriorType"]; !old.is_empty())
    old.fail("this column belongs to version 1 of PEtab", "version 2 has 'priorDistribution'");
  const Density density(record, unknown.bounds);
  const auto [low, high] = density.support();
  unknown.bounds = {std::max(unknown.bounds.low, low), std::min(unknown.bounds.high, high)};
  if (density.kind == Density::uniform && !density.logarithmic) return;
  constexpr std::array shapes{Shape::uniform, Shape::normal, Shape::laplace,
                              Shape::cauchy,  Shape::gamma,  Shape::rayleigh};
  const double width = density.kind == Density::gamma ? 1 / density.b : density.b;  // A rate.
  unknown.prior = Prior{shapes[density.kind], density.a, width, density.logarithmic};
}

Values log_priors(const Files& files, const Values& values) {
  Values logs;
  const auto has_prior = [](const Record& one) { return !one["priorDistribution"].is_empty(); };
  if (files.version == 1 || std::ranges::none_of(files.parameters, has_prior)) return logs;
  for (const Record& record : files.parameters) {
    if (!is_estimated(record)) continue;
    const Interval bounds{record.required("lowerBound").number(),
                          record.required("upperBound").number()};
    const Density density(record, bounds);
    const std::string id = record["parameterId"].text();
    const double value = values.at(id);
    // A flat prior without bounds has no constant.
    const bool is_improper = !has_prior(record) && !std::isfinite(bounds.width());
    logs[id] = !bounds.contains(value) ? -endless
               : is_improper           ? 0
                             : density.log_at(value) - std::log(density.mass_within(bounds));
  }
  return logs;
}

}  // namespace odesmith::petab
