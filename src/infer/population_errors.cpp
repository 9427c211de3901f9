#include "infer/population_errors.hpp"

#include <algorithm>

#include "numeric/dense.hpp"

namespace odesmith {
namespace {

using Status = Uncertainty::Status;

constexpr double difference_reach = 0.05, longest_difference = 0.02;  // The first is in errors.
constexpr double least_bend = 1e-3;  // With less, a change by a factor of e costs next to nothing.
constexpr double least_eigenvalue = 1e-5, least_part = 0.02;

}  // namespace

MarginalHessian::MarginalHessian(MarginalCost& cost, WorkerPool& pool, const CurvedPoint& point)
    : cost_(cost),
      problem_(pool.problem()),
      point_(point),
      p_(cost.size()),
      status_(p_, Status::determined) {
  for (std::size_t j = 0; j < p_; ++j) {
    if (is_held(point, cost.box(), j)) status_[j] = Status::on_bound;
  }
  std::vector<CurvedPoint> sides(2 * p_, {.x = point.x, .subjects = point.subjects});
  pool.share("errors", sides.size(), [&](std::size_t thread, std::size_t k) {
    const std::size_t j = k / 2;
    if (status_[j] == Status::on_bound || pool.interrupted()) return;
    const double reach = std::min(
        difference_reach / std::sqrt(std::abs(point.curvature[j * p_ + j])), longest_difference);
    sides[k].x[j] = std::clamp(point.x[j] + (k % 2 == 0 ? reach : -reach), cost.box()[j].low,
                               cost.box()[j].high);
    if (!cost.evaluate(sides[k], MarginalCost::Task::fine, false, thread)) sides[k] = point;
    sides[k].subjects.reset();
  });
  std::vector<double> hessian(p_ * p_);
  for (std::size_t j = 0; j < p_ && is_known_; ++j) {
    if (status_[j] == Status::on_bound) continue;
    const CurvedPoint& ahead = sides[2 * j];
    const CurvedPoint& behind = sides[2 * j + 1];
    is_known_ = !pool.interrupted() && ahead.x[j] > behind.x[j];
    for (std::size_t i = 0; i < p_ && is_known_; ++i)
      hessian[j * p_ + i] = (ahead.gradient[i] - behind.gradient[i]) / (ahead.x[j] - behind.x[j]);
    if (std::abs(hessian[j * p_ + j]) < least_bend)
      status_[j] = has_vanished(j) ? Status::on_bound : Status::no_effect;
  }
  if (is_known_) decompose(hessian);
}

bool MarginalHessian::has_vanished(std::size_t j) const {
  return cost_.is_logarithmic(j) && std::exp(point_.x[j]) < problem_.unknowns[j].guess / 20 &&
         (status_[j] == Status::on_bound ? problem_.unknowns[j].bounds.low == 0 : true);
}

// How far the matrix is from symmetric shows how small an eigenvalue can be trusted.
void MarginalHessian::decompose(const std::vector<double>& hessian) {
  std::vector<std::size_t> free;
  positive_.assign(p_ * p_, 0);
  for (std::size_t j = 0; j < p_; ++j) {
    if (status_[j] == Status::determined) free.push_back(j);
    if (status_[j] != Status::determined) positive_[j * p_ + j] = 1;
  }
  const std::size_t n = free.size();
  if (n == 0) return;
  const auto scale = [&](std::size_t a) {
    return std::sqrt(std::abs(hessian[free[a] * (p_ + 1)]));
  };
  Matrix scaled(n, n);
  double noise = least_eigenvalue;
  for (std::size_t k = 0; k < n * n; ++k) {
    const auto [a, b] = std::pair{k / n, k % n};
    const double one = hessian[free[a] * p_ + free[b]] / (scale(a) * scale(b));
    const double other = hessian[free[b] * p_ + free[a]] / (scale(a) * scale(b));
    scaled(a, b) = (one + other) / 2;
    noise = std::max(noise, std::min(2 * std::abs(one - other), 100 * least_eigenvalue));
  }
  const Svd svd(scaled);
  for (std::size_t d = 0; d < n; ++d) {
    std::vector<double> direction(p_);
    double bend = 0;
    for (std::size_t a = 0; a < n; ++a) {
      direction[free[a]] = svd.v(a, d) / scale(a) / std::sqrt(std::max(svd.values[d], noise));
      bend += svd.v(a, d) * dot(scaled.column(a), svd.v.column(d));
      for (std::size_t b = 0; b < n; ++b)
        positive_[free[a] * p_ + free[b]] +=
            std::max(svd.values[d], noise) * svd.v(a, d) * svd.v(b, d) * scale(a) * scale(b);
    }
    if (bend < -noise) way_down_ = direction;
    (bend > noise ? seen_ : unseen_).push_back(std::move(direction));
    for (std::size_t a = 0; a < n && bend <= noise; ++a) {
      if (std::abs(svd.v(a, d)) > least_part) status_[free[a]] = Status::entangled;
    }
  }
}

double MarginalHessian::promise() const {
  double gain = 0;
  for (const std::vector<double>& direction : seen_)
    gain += std::pow(dot(direction, point_.gradient), 2) / 2;
  return gain;
}

Uncertainty MarginalHessian::uncertainty() const {
  Uncertainty result{
      .status = status_, .factor = {seen_.size(), p_}, .unseen = {p_, unseen_.size()}};
  result.freedom = static_cast<double>(problem_.conditions.size()) - 1;
  result.quantile = t_quantile(std::max(result.freedom, 1.0));
  for (std::size_t j = 0; j < p_; ++j) {
    const double slope = cost_.slope(j, point_.x[j]);
    for (std::size_t d = 0; d < seen_.size(); ++d)
      result.factor(d, j) = std::sqrt(2.0) * seen_[d][j] * slope;
    for (std::size_t d = 0; d < unseen_.size(); ++d)
      result.unseen(j, d) = status_[j] == Status::entangled ? unseen_[d][j] * slope : 0;
    result.errors.push_back(status_[j] == Status::determined
                                ? std::optional(norm(result.factor.column(j)))
                                : std::nullopt);
  }
  return result;
}

std::vector<double> MarginalHessian::sandwich_errors() const {
  std::vector<double> errors(p_);
  for (std::size_t s = 0; s < problem_.conditions.size(); ++s) {
    const std::vector<double> gradient = cost_.subject_gradient(point_, s);
    std::vector<double> pull(p_);
    for (const std::vector<double>& direction : seen_) {
      const double along = dot(direction, gradient);
      for (std::size_t j = 0; j < p_; ++j) pull[j] += along * direction[j];
    }
    for (std::size_t j = 0; j < p_; ++j)
      errors[j] = std::hypot(errors[j], pull[j] * cost_.slope(j, point_.x[j]));
  }
  return errors;
}

}  // namespace odesmith
