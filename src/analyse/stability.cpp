#include "analyse/stability.hpp"

#include <algorithm>
#include <numbers>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "integrate/methods/fixed_multistep.hpp"

namespace odesmith {
namespace {

using Complex = std::complex<double>;
using MethodFamily = TextbookMethod::Family;

constexpr auto textbook_methods = std::to_array<TextbookMethod>({
    {"euler", 1, MethodFamily::runge_kutta},
    {"heun", 2, MethodFamily::runge_kutta},
    {"midpoint", 2, MethodFamily::runge_kutta},
    {"rk4", 4, MethodFamily::runge_kutta},
    {"implicit-euler", 1, MethodFamily::always_stable},
    {"trapezoid", 2, MethodFamily::always_stable},
    {"ab1", 1, MethodFamily::adams_bashforth},
    {"ab2", 2, MethodFamily::adams_bashforth},
    {"ab3", 3, MethodFamily::adams_bashforth},
    {"ab4", 4, MethodFamily::adams_bashforth},
    {"ab5", 5, MethodFamily::adams_bashforth},
    {"bdf1", 1, MethodFamily::always_stable},
    {"bdf2", 2, MethodFamily::always_stable},
    {"bdf3", 3, MethodFamily::backward_difference},
    {"bdf4", 4, MethodFamily::backward_difference},
    {"bdf5", 5, MethodFamily::backward_difference},
    {"bdf6", 6, MethodFamily::backward_difference},
});

constexpr double weak_damping = 0.1;  // This is a damping ratio.
constexpr double slack = 1e-9;
constexpr int bisections = 44, radius_bisections = 16;
// No explicit method here is stable beyond the first of these sizes of z. Within the second, no
// implicit one has an island of instability.
constexpr double beyond_all_regions = 4, near_origin = 0.05;
constexpr double scan_factor = 0.85, largest_root = 1e6;

bool grows(Complex lambda) { return lambda.real() > slack * std::abs(lambda); }

// Whether all roots lie within `radius`, by the test of Schur and Cohn (Henrici, Applied and
// Computational Complex Analysis I, section 6.8). The coefficients start with the highest power.
bool has_roots_within(std::vector<Complex> c, double radius) {
  double factor = 1;
  for (Complex& one : c) one /= std::exchange(factor, factor * radius);
  for (std::vector<Complex> lower; c.size() > 1; c.swap(lower)) {
    const Complex ratio = c.back() / std::conj(c.front());
    if (!(std::norm(ratio) < 1)) return false;
    lower.clear();
    for (std::size_t j = 0; j + 1 < c.size(); ++j)
      lower.push_back(c[j] - ratio * std::conj(c[c.size() - 1 - j]));
  }
  return true;
}

// What a method does to y' = lambda y along a solution.
class StabilityTest {
 public:
  StabilityTest(std::span<const Spectrum> spectra, const TextbookMethod& method, Oscillations rule)
      : spectra_(spectra), order_(method.order), rule_(rule) {
    if (method.family == MethodFamily::adams_bashforth) formula_ = adams_bashforth_formula(order_);
    if (method.family == MethodFamily::backward_difference)
      formula_ = backward_difference_formula(order_);
  }

  bool passes(double step) const {
    double log_growth = 0;
    for (const Spectrum& spectrum : spectra_) {
      double worst = 1;
      for (const Complex lambda : spectrum.eigenvalues) {
        if (grows(lambda)) continue;
        const double factor = amplification(step * lambda);
        const bool is_weak = -lambda.real() <= weak_damping * std::abs(lambda);
        if (factor > 1 + slack && (!is_weak || rule_ == Oscillations::must_not_grow)) return false;
        worst = std::max(worst, factor);
      }
      log_growth += std::log(worst) * spectrum.duration / step;
      if (rule_ == Oscillations::must_not_double && log_growth > std::numbers::ln2) return false;
    }
    return true;
  }

 private:
  // The factor of one step, with z = h lambda. Where it is below 1, any such number may stand for
  // it.
  double amplification(Complex z) const {
    if (!formula_) {
      Complex series = 1;
      for (int k = order_; k > 0; --k) series = 1.0 + series * z / static_cast<double>(k);
      return std::abs(series);
    }
    std::vector<Complex> polynomial{1.0 - z * formula_->b_next};
    for (std::size_t j = 0; j < formula_->a.size(); ++j)
      polynomial.push_back(-formula_->a[j] - z * formula_->b[j]);
    if (has_roots_within(polynomial, 1 + slack)) return 1;
    double low = slack;
    double high = largest_root;
    for (int k = 0; k < radius_bisections; ++k) {
      const double middle = std::sqrt(low * high);
      (has_roots_within(polynomial, 1 + middle) ? high : low) = middle;
    }
    return 1 + high;
  }

  std::span<const Spectrum> spectra_;
  int order_;
  Oscillations rule_;
  std::optional<FixedFormula> formula_;
};

double fastest_bounded_rate(std::span<const Spectrum> spectra) {
  double rate = 0;
  for (const Spectrum& spectrum : spectra) {
    for (const Complex lambda : spectrum.eigenvalues) {
      if (!grows(lambda)) rate = std::fmax(rate, std::abs(lambda));
    }
  }
  return rate;
}

}  // namespace

const TextbookMethod& textbook_method(std::string_view name) {
  for (const TextbookMethod& method : textbook_methods) {
    if (method.name == name) return method;
  }
  refuse("'converge' needs a " + option("method") + " with a fixed step" +
             (name == "auto" ? "" : ", and " + quote(name) + " is none"),
         "there are euler, heun, midpoint, rk4, implicit-euler, trapezoid, ab1 to ab5, and bdf1 to "
         "bdf6");
}

double stable_step(std::span<const Spectrum> spectra, const TextbookMethod& method, double step,
                   Oscillations rule) {
  const StabilityTest test(spectra, method, rule);
  if (method.family == MethodFamily::always_stable || test.passes(step)) return step;
  // Between two steps at which a BDF fails there may be some at which it does not.
  const double shortest = near_origin / fastest_bounded_rate(spectra);
  for (double trial = step;
       method.family == MethodFamily::backward_difference && trial > shortest;) {
    trial *= scan_factor;
    if (!test.passes(trial)) step = trial;
  }
  double stable = std::min(step, shortest) * std::numeric_limits<double>::epsilon();
  for (int k = 0; k < bisections; ++k) {
    const double middle = std::sqrt(stable) * std::sqrt(step);
    (test.passes(middle) ? stable : step) = middle;
  }
  return stable;
}

double largest_stable_step(std::span<const Spectrum> spectra, const TextbookMethod& method,
                           Oscillations rule) {
  const double step = beyond_all_regions / fastest_bounded_rate(spectra);
  return std::isfinite(step) ? stable_step(spectra, method, step, rule) : infinity;
}

bool has_undamped_oscillation(std::span<const Spectrum> spectra) {
  std::optional<std::ptrdiff_t> growing_before;
  for (const Spectrum& spectrum : spectra) {
    std::ptrdiff_t growing = 0;
    for (const Complex lambda : spectrum.eigenvalues) {
      if (lambda.imag() <= 0) continue;
      if (std::abs(lambda.real()) <= slack * std::abs(lambda)) return true;
      growing += grows(lambda) ? 1 : 0;
    }
    if (std::exchange(growing_before, growing).value_or(growing) != growing) return true;
  }
  return false;
}

std::string stable_step_text(double step) {
  const double digit = std::pow(10, std::floor(std::log10(step)) - 2);
  return rounded(std::floor(step / digit * (1 + slack)) * digit, 3);
}

}  // namespace odesmith
