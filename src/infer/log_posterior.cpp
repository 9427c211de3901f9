#include "infer/log_posterior.hpp"

#include <algorithm>
#include <numeric>

#include "fit/objective.hpp"

namespace odesmith {

Unbounding::Unbounding(const Unknown& unknown)
    : bounds_(unknown.bounds), size_(typical_size(unknown)) {
  if (unknown.prior && unknown.prior->logarithmic) bounds_.low = std::max(bounds_.low, 0.0);
}

Unbounding::Image Unbounding::at(double x) const {
  const auto [low, high] = bounds_;
  if (std::isinf(low) && std::isinf(high)) return {size_ * x, size_, 0, 0};
  if (std::isinf(low) || std::isinf(high)) {
    const double distance = size_ * std::exp(x);
    return std::isinf(high) ? Image{low + distance, distance, x, 1}
                            : Image{high - distance, -distance, x, 1};
  }
  const double share = 1 / (1 + std::exp(-x));
  const double slope = share / (1 + std::exp(x));
  return {std::lerp(low, high, share), (high - low) * slope, std::log(slope), 1 - 2 * share};
}

double Unbounding::coordinate_of(double value) const {
  constexpr double margin = 1e-6;
  const auto [low, high] = bounds_;
  if (std::isinf(low) && std::isinf(high)) return value / size_;
  if (std::isinf(low) || std::isinf(high))
    return std::log(std::max(std::min(value - low, high - value) / size_, margin));
  const double room = margin * std::min(size_, high - low);
  return std::log(std::max(value - low, room) / std::max(high - value, room));
}

LogPosterior::LogPosterior(const Problem& problem, const SolverOptions& options, std::size_t points)
    : problem_(problem),
      cohort_(problem, options,
              (points * problem.conditions.size() > Lanes::block ? 2 : 1) * Lanes::block) {
  for (const Unknown& unknown : problem.unknowns) {
    maps_.emplace_back(unknown);
    std::optional<Prior>& prior = priors_.emplace_back(unknown.prior);
    if (!prior && !unknown.levels.empty())
      prior = {.shape = Shape::uniform, .width = 100, .logarithmic = true};
    if (prior) prior->per_unit_log = false;
  }
}

std::vector<double> LogPosterior::values_at(std::span<const double> x) const {
  std::vector<double> values(maps_.size());
  for (std::size_t j = 0; j < values.size(); ++j) values[j] = maps_[j].at(x[j]).value;
  return values;
}

std::vector<double> LogPosterior::coordinates_of(std::span<const double> values) const {
  std::vector<double> x(maps_.size());
  for (std::size_t j = 0; j < x.size(); ++j) x[j] = maps_[j].coordinate_of(values[j]);
  return x;
}

void LogPosterior::evaluate(std::span<DensityPoint* const> points, const Precision& precision) {
  const std::size_t n = maps_.size();
  const std::size_t conditions = problem_.conditions.size();
  queries_.resize(std::max(queries_.size(), points.size() * conditions));
  images_.resize(points.size() * n);
  values_.resize(n);
  asked_.clear();
  for (std::size_t k = 0; k < points.size(); ++k) {
    for (std::size_t j = 0; j < n; ++j)
      values_[j] = (images_[k * n + j] = maps_[j].at(points[k]->x[j])).value;
    const bool is_finite = std::isfinite(std::reduce(values_.begin(), values_.end()));
    for (std::size_t c = 0; c < conditions; ++c) {
      Query& query = queries_[k * conditions + c];
      cohort_.aim(query, c, values_);
      query.is_solved = false;
      if (is_finite) asked_.push_back(&query);
    }
  }
  cohort_.solve(asked_, precision);
  gradient_.resize(queries_[0].values.size());
  for (std::size_t k = 0; k < points.size(); ++k) {
    auto& [x, gradient, log_density] = *points[k];
    gradient.assign(n, 0);
    log_density = 0;
    for (std::size_t c = 0; c < conditions; ++c) {
      log_density -= cohort_.score(queries_[k * conditions + c], gradient_);
      for (std::size_t l = 0; const auto& [parameter, j] : problem_.conditions[c].setup.unknowns)
        gradient[j] -= gradient_[l++];
    }
    double check = 0;
    for (std::size_t j = 0; j < n; ++j) {
      const Unbounding::Image& image = images_[k * n + j];
      const Prior::Surprise surprise = priors_[j] ? priors_[j]->at(image.value) : Prior::Surprise{};
      log_density += image.log_slope - surprise.value;
      check += gradient[j] = (gradient[j] - surprise.slope) * image.slope + image.log_slope_change;
    }
    if (std::isfinite(log_density + check)) continue;
    log_density = -infinity;
    gradient.assign(n, 0);
  }
}

// Where the data press a value against its bound, the map's own slope is all that curves the
// density.
bool LogPosterior::evaluate(CurvedPoint& point, const Precision& precision) {
  const std::size_t n = maps_.size();
  DensityPoint at{point.x};
  evaluate(std::array{&at}, precision);
  point.cost = -2 * at.log_density;
  if (point.cost == infinity) return false;
  point.gradient.resize(n);
  point.curvature.assign(n * n, 0);
  std::vector<std::size_t> columns(gradient_.size());
  std::iota(columns.begin(), columns.end(), 0);
  for (std::size_t c = 0; c < problem_.conditions.size(); ++c) {
    std::vector<double> own(columns.size() * columns.size());
    cohort_.add_information(queries_[c], columns, own);
    const auto& unknowns = problem_.conditions[c].setup.unknowns;
    for (std::size_t k = 0; const auto& [first, i] : unknowns) {
      for (const auto& [second, j] : unknowns)
        point.curvature[i * n + j] += 2 * own[k++] * images_[i].slope * images_[j].slope;
    }
  }
  for (std::size_t j = 0; j < n; ++j) {
    const Unbounding::Image& image = images_[j];
    point.gradient[j] = -2 * at.gradient[j];
    const double of_prior =
        priors_[j] ? priors_[j]->at(image.value).curvature * image.slope * image.slope : 0;
    point.curvature[j * n + j] +=
        2 * of_prior + (image.log_slope_change != 0 || image.log_slope != 0 ? 1 : 1e-6);
  }
  return true;
}

}  // namespace odesmith
