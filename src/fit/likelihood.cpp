#include "fit/likelihood.hpp"

#include <fmt/core.h>

#include <numbers>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "fit/density.hpp"

namespace odesmith {
namespace {

const double log_two_pi = std::log(2 * std::numbers::pi);
constexpr double corner = 1e-3;       // The cost rounds off |z| within this of zero.
constexpr double close_count = 1e-4;  // Nearer than this share, the deviance has few digits.

// A standardised residual's share of the cost, and the weight of its row (iteratively reweighted
// least squares).
struct Penalty {
  double cost, weight;
};

Penalty penalty(Shape shape, double z, Derivatives derivatives) {
  if (shape == Shape::normal) return {z * z, 1};
  const double size = std::hypot(z, corner);
  return {2 * size, derivatives == Derivatives::information ? 1 : 1 / size};
}

// std::lgamma writes a global, so threads cannot share it.
double log_factorial(double n) {
  if (n < 100) return std::log(std::tgamma(n + 1));
  return n * std::log(n) - n + (log_two_pi + std::log(n)) / 2 + (1 - 1 / (30 * n * n)) / (12 * n);
}

// Fills in the block of a prior on the unknown `j`, and returns its cost.
double score_prior(const Prior& prior, std::size_t j, double x, Derivatives derivatives,
                   ResidualBlock& block) {
  block.unknowns = {j};
  block.jacobian.reset(1, 1);
  if (prior.shape != Shape::normal && prior.shape != Shape::laplace) {
    const auto [surprise, slope, curvature] = prior.at(x);
    // Some of these densities are level, or have no curvature, and then they hold no information.
    const bool is_straight =
        prior.shape == Shape::uniform || (prior.shape == Shape::gamma && prior.centre == 1);
    const double root = is_straight && (slope == 0 || derivatives == Derivatives::information)
                            ? 0
                            : std::sqrt(curvature);
    block.jacobian(0, 0) = root;
    block.residuals = {root > 0 ? slope / root : 0};
    return 2 * surprise;
  }
  const double value = prior.logarithmic ? std::log(x) : x;
  const double z = (value - prior.centre) / prior.width;
  const auto [cost, weight] = penalty(prior.shape, z, derivatives);
  const double tilt = prior.logarithmic && !prior.per_unit_log ? 1 : 0;  // The density's 1 / x.
  block.residuals = {(weight * z + tilt * prior.width) / std::sqrt(weight)};
  block.jacobian(0, 0) = std::sqrt(weight) / prior.width / (prior.logarithmic ? x : 1);
  return cost + 2 * tilt * value;
}

}  // namespace

bool Likelihood::fail(const Prediction& prediction, std::size_t i, std::string_view why) {
  const Datum& datum = *prediction.data[i];
  failure_ = fmt::format("the model gives {} = {:.6g} at {} = {}, {}",
                         printable(problem_.observables[datum.observable].name),
                         prediction.values[i], problem_.model->time.name, datum.time, why);
  return false;
}

// The residual is the root of the deviance. Pearson's has no bound where the model nears zero, and
// would make the cost seem too uncertain to tell any two fits apart.
bool Likelihood::add_count(const Prediction& prediction, std::size_t i, Derivatives derivatives,
                           Score& result) {
  const double y = prediction.values[i];
  const double count = prediction.data[i]->value;
  if (y <= 0) return count <= 0 || fail(prediction, i, "where a count above zero is impossible");
  const double term = y - count * std::log(y) + log_factorial(count);
  const double sd = std::sqrt(y);
  result.log_density -= term;
  result.cost += 2 * term;
  result.squared_noise += prediction.rtol * prediction.rtol * y;
  result.standardised[i] = (count - y) / sd;
  ResidualBlock& block = result.block;
  const double excess = count > 0 ? y / count - 1 : 0;
  const double deviance =
      2 * (count > 0 ? count * (excess -
                                (std::abs(excess) < 0.5 ? std::log1p(excess) : std::log(y / count)))
                     : y);
  const bool is_close = count > 0 && std::abs(excess) < close_count;
  block.residuals[i] = is_close ? (y - count) / sd : std::copysign(std::sqrt(deviance), y - count);
  const double by_y = is_close || derivatives == Derivatives::information
                          ? 1 / sd
                          : (1 - count / y) / block.residuals[i];
  for (std::size_t j = 0; j < block.unknowns.size(); ++j)
    block.jacobian(i, j) = by_y * prediction.jacobian(i, j);
  return true;
}

// With z = misfit / sd, the cost is z^2 + 2 ln sd. Its gradient comes from a row for z, and a row
// for ln sd whose residual is 1.
bool Likelihood::add_datum(const Prediction& prediction, std::size_t i, NoiseLevel level,
                           Derivatives derivatives, Score& result) {
  const Datum& datum = *prediction.data[i];
  const Observable& observable = problem_.observables[datum.observable];
  const double y = prediction.values[i];
  const bool is_proportional = observable.spread == Observable::Spread::proportional;
  if (observable.log_of_base > 0 && y <= 0) return fail(prediction, i, "which has no logarithm");
  if (is_proportional && y == 0)
    return fail(prediction, i,
                "where proportional noise is none; use " + option("noise", "combined"));
  if (datum.sd) level = is_proportional ? NoiseLevel{0, *datum.sd} : NoiseLevel{*datum.sd, 0};
  if (datum.sd_output) level = {prediction.sds[i], 0};
  const double sd = level.sd(y);
  if (!(sd > 0)) return fail(prediction, i, "with a noise level that is not above zero");

  const double z = misfit(observable, y, datum.value) / sd;
  const double log_sd = std::log(sd);
  const bool is_gaussian = observable.shape == Shape::normal;
  result.standardised[i] = -z;
  result.log_density -=
      log_sd + (is_gaussian ? (z * z + log_two_pi) / 2 : std::abs(z) + std::numbers::ln2);
  if (observable.log_of_base > 0)
    result.log_density -= std::log(datum.value * observable.log_of_base);

  const auto [cost, weight] = penalty(observable.shape, z, derivatives);
  const double root = std::sqrt(weight);
  const double by_y =
      (observable.log_of_base > 0 ? 1 / (y * observable.log_of_base) : 1) * (root / sd);
  result.cost += cost + 2 * log_sd;
  result.squared_noise += (prediction.rtol * y * by_y) * (prediction.rtol * y * by_y);
  auto& [unknowns, residuals, jacobian] = result.block;
  residuals[i] = root * z;
  for (std::size_t j = 0; j < unknowns.size(); ++j)
    jacobian(i, j) = by_y * prediction.jacobian(i, j);
  if (!noise_.varies()) return true;

  const std::size_t second = prediction.data.size() + i;
  const bool expected = derivatives == Derivatives::information;
  residuals[second] = 1;
  for (std::size_t j = 0; j < unknowns.size(); ++j) {
    const double d_log_sd = datum.sd_output ? prediction.sd_jacobian(i, j) / sd
                                            : level.relative * y / sd *
                                                  (level.relative * prediction.jacobian(i, j) / sd);
    jacobian(second, j) = expected && is_gaussian ? std::numbers::sqrt2 * d_log_sd : d_log_sd;
    if (!expected) jacobian(i, j) -= residuals[i] * d_log_sd;
  }
  return true;
}

// Any density has a row for each argument: those of the Cholesky factor of its information.
bool Likelihood::add_density(const Prediction& prediction, std::size_t i, Derivatives derivatives,
                             Score& result) {
  constexpr double negligible = 1e-12;
  const Datum& datum = *prediction.data[i];
  const Observable& observable = problem_.observables[datum.observable];
  const DensityArguments given = prediction.arguments(i);
  auto [value, slope, information] =
      density_of(observable, datum, given, derivatives == Derivatives::information);
  if (!std::isfinite(value))
    return fail(prediction, i, "where its noise cannot give the measurement");
  result.log_density -= value;
  result.cost += 2 * value;
  result.squared_noise += std::pow(prediction.rtol * given[0], 2) * information[0][0];
  if (datum.censoring == Censoring::none)
    result.standardised[i] = standardised_residual(observable, datum.value, given);
  const std::array jacobians{&prediction.jacobian, &prediction.sd_jacobian,
                             &prediction.freedom_jacobian};
  const std::size_t count = datum.freedom_output ? 3 : datum.sd_output ? 2 : 1;
  const auto original = information;
  auto& [unknowns, residuals, jacobian] = result.block;
  for (std::size_t a = 0; a < count; ++a) {
    if (!(information[a][a] > negligible * original[a][a])) continue;
    const double root = std::sqrt(information[a][a]);
    const std::size_t row = a * prediction.data.size() + i;
    residuals[row] = slope[a] / root;
    for (std::size_t b = a; b < count; ++b) {
      const double entry = information[a][b] / root;
      for (std::size_t j = 0; j < unknowns.size(); ++j)
        jacobian(row, j) += entry * (*jacobians[b])(i, j);
      if (b == a) continue;
      slope[b] -= entry * residuals[row];
      for (std::size_t c = b; c < count; ++c) information[b][c] -= entry * information[a][c] / root;
    }
  }
  return true;
}

bool Likelihood::score(const Prediction& prediction, std::span<const NoiseLevel> levels,
                       Derivatives derivatives, Score& result) {
  const std::size_t n = prediction.data.size();
  result.log_density = result.cost = result.squared_noise = 0;
  result.standardised.assign(n, 0);
  ResidualBlock& block = result.block;
  block.unknowns.clear();
  if (derivatives != Derivatives::none) block.unknowns = prediction.unknowns;
  block.residuals.assign((noise_.varies() ? 2 * n : n) + prediction.freedoms.size(), 0);
  block.jacobian.reset(block.residuals.size(), block.unknowns.size());
  for (std::size_t i = 0; i < n; ++i) {
    const Observable& observable = problem_.observables[prediction.data[i]->observable];
    const bool is_usual =
        is_normal(observable, *prediction.data[i]) || observable.shape == Shape::laplace;
    const bool added =
        observable.shape == Shape::poisson ? add_count(prediction, i, derivatives, result)
        : !is_usual
            ? add_density(prediction, i, derivatives, result)
            : add_datum(prediction, i, levels[prediction.data[i]->observable], derivatives, result);
    if (!added) return false;
  }
  return true;
}

// All values move with a first unknown, and all deviations with a second. A row is of one datum.
bool Likelihood::weigh(Prediction prediction, std::span<const NoiseLevel> levels,
                       std::span<double> by_value, std::span<double> by_sd) {
  const std::size_t n = prediction.data.size();
  prediction.unknowns = {0, 1};
  prediction.jacobian.reset(n, 2);
  prediction.sd_jacobian.reset(n, 2);
  for (std::size_t i = 0; i < n; ++i) prediction.jacobian(i, 0) = prediction.sd_jacobian(i, 1) = 1;
  if (!score(prediction, levels, Derivatives::gradient, scratch_)) return false;
  const auto& [unknowns, residuals, jacobian] = scratch_.block;
  std::ranges::fill(by_value, 0);
  std::ranges::fill(by_sd, 0);
  for (std::size_t row = 0; row < residuals.size(); ++row) {
    by_value[row % n] += residuals[row] * jacobian(row, 0);
    by_sd[row % n] += residuals[row] * jacobian(row, 1);
  }
  return true;
}

bool Likelihood::linearise(std::span<const Prediction> predictions,
                           std::span<const NoiseLevel> levels, Derivatives derivatives,
                           Linearisation& point) {
  std::size_t count = predictions.size();
  for (const Unknown& unknown : problem_.unknowns) count += unknown.prior ? 1 : 0;
  point.blocks.resize(count);
  point.cost = 0;
  for (const NoiseLevel& level : levels) point.cost += level.charge;
  double squared_noise = 0;
  negative_log_posterior_ = 0;
  auto block = point.blocks.begin();
  for (const Prediction& prediction : predictions) {
    if (!score(prediction, levels, derivatives, scratch_)) return false;
    point.cost += scratch_.cost;
    negative_log_posterior_ -= scratch_.log_density;
    squared_noise += scratch_.squared_noise;
    std::swap(*block++, scratch_.block);
  }
  point.noise = std::sqrt(squared_noise);
  for (std::size_t j = 0; j < point.x.size(); ++j) {
    const auto& prior = problem_.unknowns[j].prior;
    if (!prior) continue;
    const double cost = score_prior(*prior, j, point.x[j], derivatives, *block++);
    point.cost += cost;
    negative_log_posterior_ += cost / 2;
  }
  double size = point.cost;
  for (const double column : point.column_norms()) size += column;
  if (!std::isfinite(size)) failure_ = "the likelihood is not a finite number";
  return std::isfinite(size);
}

}  // namespace odesmith
