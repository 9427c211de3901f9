#include "fit/uncertainty.hpp"

#include <boost/math/distributions/students_t.hpp>

#include <algorithm>

#include "fit/level_errors.hpp"
#include "fit/objective.hpp"
#include "numeric/normal_equations.hpp"

namespace odesmith {
namespace {

using Status = Uncertainty::Status;

constexpr double confidence = 0.95;
constexpr double all_but_normal = 1e8;  // Degrees of freedom.

// A direction this weak, beside the strongest, is below the accuracy of the sensitivities.
constexpr double min_singular_value = 1e-7;
// An unknown takes part in such a direction if it has this share of it.
constexpr double min_part = 1e-4;

// A noise level that comes from the same data is too small by the unknowns that they have fitted.
void set_variance(const Problem& problem, const NoiseModel& noise, double cost, std::size_t rank,
                  Uncertainty& result) {
  const auto n = static_cast<double>(data_count(problem));
  result.freedom = n - static_cast<double>(rank);
  result.has_errors = result.freedom >= 1 || !noise.is_estimated();
  result.quantile = normal_quantile;
  if (!noise.is_estimated() || !result.has_errors) return;
  result.variance = (noise.is_plain() ? cost : n) / result.freedom;
  result.quantile = t_quantile(result.freedom);
}

// Sets the factor, the unseen directions and the errors, all for a variance of 1.
void invert(std::span<const ResidualBlock> blocks, std::span<const double> scales,
            Uncertainty& result) {
  auto [seen, unseen] = NormalEquations(blocks, scales, min_singular_value).directions();
  result.errors.assign(scales.size(), std::nullopt);
  result.rows_of.assign(scales.size(), {});
  for (std::size_t j = 0; j < scales.size(); ++j) {
    if (scales[j] == 0) continue;
    double part = 0;
    for (std::size_t d = 0; d < unseen.columns(); ++d) part += unseen(j, d) * unseen(j, d);
    const bool is_entangled = std::sqrt(part) > min_part;
    result.status[j] = is_entangled ? Status::entangled : Status::determined;
    for (std::size_t d = 0; d < seen.rows(); ++d) {
      if (seen(d, j) == 0) continue;
      seen(d, j) /= scales[j];
      result.rows_of[j].push_back(d);
    }
    if (!is_entangled) result.errors[j] = norm(seen.column(j));
    for (std::size_t d = 0; d < unseen.columns(); ++d)
      unseen(j, d) = is_entangled ? unseen(j, d) / scales[j] : 0;
  }
  result.factor = std::move(seen);
  result.unseen = std::move(unseen);
}

void inflate(std::size_t j, double variance, Uncertainty& result) {
  for (const std::size_t d : result.rows_of[j]) result.factor(d, j) *= std::sqrt(variance);
  if (auto& error = result.errors[j]) *error *= std::sqrt(variance);
}

void weigh_levels(LevelErrors& levels, std::span<const double> scales, Uncertainty& result) {
  const std::vector<std::optional<double>> plain = result.errors;
  const std::vector<ResidualBlock> blocks = levels.unbiased(result.factor);
  invert(blocks, scales, result);
  const std::vector<LevelErrors::Effect> effects = levels.effects(blocks, result.factor);
  for (std::size_t j = 0; j < effects.size(); ++j) {
    inflate(j, effects[j].inflation, result);
    result.quantiles[j] = t_quantile(effects[j].freedom);
    const auto& before = plain[j];
    const auto& now = result.errors[j];
    if (before && now)
      result.variances[j] = std::pow(*now / *before * result.quantiles[j] / result.quantile, 2);
  }
}

}  // namespace

double t_quantile(double freedom) {
  if (freedom > all_but_normal) return normal_quantile;
  using Policy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  return quantile(boost::math::students_t_distribution<double, Policy>(freedom),
                  (1 + confidence) / 2);
}

// Most directions move only the unknowns of one experiment, so zeros are passed over.
std::vector<std::vector<double>> Uncertainty::correlations() const {
  const std::size_t p = errors.size();
  std::vector matrix(p, std::vector<double>(p));
  std::vector<std::pair<std::size_t, double>> parts;
  for (std::size_t d = 0; d < rank(); ++d) {
    parts.clear();
    for (std::size_t j = 0; j < p; ++j) {
      if (errors[j] && factor(d, j) != 0) parts.emplace_back(j, factor(d, j) / *errors[j]);
    }
    for (const auto& [i, a] : parts) {
      for (const auto& [j, b] : parts) matrix[i][j] += a * b;
    }
  }
  for (std::size_t i = 0; i < p; ++i) {
    matrix[i][i] = 1;
    for (std::size_t j = 0; j < p; ++j) {
      if (!errors[i] || !errors[j]) matrix[i][j] = std::numeric_limits<double>::quiet_NaN();
    }
  }
  return matrix;
}

double Uncertainty::error_of(const Prediction& prediction, std::size_t row) const {
  std::vector<std::size_t> directions;
  for (const std::size_t j : prediction.unknowns) {
    if (directions.size() == rank()) break;
    const auto middle = directions.insert(directions.end(), rows_of[j].begin(), rows_of[j].end());
    std::inplace_merge(directions.begin(), middle, directions.end());
    directions.erase(std::ranges::unique(directions).begin(), directions.end());
  }
  std::vector<double> sums(directions.size());
  for (std::size_t k = 0; k < prediction.unknowns.size(); ++k) {
    const double derivative = prediction.jacobian(row, k);
    const auto column = factor.column(prediction.unknowns[k]);
    for (std::size_t d = 0; d < sums.size(); ++d) sums[d] += derivative * column[directions[d]];
  }
  return norm(sums);
}

Uncertainty find_uncertainty(const Problem& problem, const NoiseModel& noise,
                             const Linearisation& point) {
  const std::size_t p = point.x.size();
  Uncertainty result{.status = std::vector(p, Status::determined)};
  std::vector<double> scales = point.column_norms();
  for (std::size_t j = 0; j < p; ++j) {
    const Interval bounds = problem.unknowns[j].bounds;
    if (point.x[j] <= bounds.low || point.x[j] >= bounds.high) result.status[j] = Status::on_bound;
    if (scales[j] == 0) result.status[j] = Status::no_effect;
    if (result.status[j] != Status::determined) scales[j] = 0;
  }
  invert(point.blocks, scales, result);
  set_variance(problem, noise, point.cost, result.rank(), result);
  result.quantiles.assign(p, result.quantile);
  result.variances.assign(p, result.variance);
  if (!result.has_errors) {
    result.errors.assign(p, std::nullopt);
  } else if (LevelErrors levels(problem, point); noise.is_estimated() && !levels.is_single()) {
    weigh_levels(levels, scales, result);
  } else {
    for (std::size_t j = 0; j < p; ++j) inflate(j, result.variance, result);
  }
  return result;
}

}  // namespace odesmith
