#include "infer/marginal.hpp"

#include <algorithm>

namespace odesmith {
namespace {

constexpr double fine_rtol = 1e-8, rough_marginal_rtol = 1e-6, pooled_rtol = 1e-4;
constexpr double allowed_solver_error = 1e-4;  // In standard deviations, over all data.
constexpr double lowest_logarithm = -25;       // Below that of the guess.
constexpr double largest_correlation = 0.999;
constexpr std::size_t subjects_in_task = 16;
constexpr double distant_deviate = 2, better_mode = 1e-3;
constexpr std::size_t pooled_subjects = 12;  // So many show where a pooled fit has its optima.

// At most `limit` of them, evenly spread.
std::vector<SubjectFit> blank_subjects(std::size_t count, std::size_t limit) {
  std::vector<SubjectFit> fits(std::min(count, limit));
  for (std::size_t k = 0; k < fits.size(); ++k) fits[k].condition = k * count / fits.size();
  return fits;
}

}  // namespace

MarginalCost::MarginalCost(WorkerPool& pool)
    : pool_(pool), problem_(pool.problem()), solvers_(pool.threads()) {
  const std::size_t p = fixed_count(problem_);
  std::vector<double> lows, highs;
  for (const Unknown& unknown : std::span(problem_.unknowns).first(p)) {
    const bool is_positive = unknown.guess > 0 && unknown.bounds.low >= 0;
    const bool is_correlation = unknown.name.ends_with(".correlation");
    const double limit = is_correlation ? largest_correlation : infinity;
    scales_.push_back(is_positive ? 0 : is_correlation ? 0.5 : typical_size(unknown) / 2);
    lows.push_back(std::max(unknown.bounds.low,
                            is_positive ? unknown.guess * std::exp(lowest_logarithm) : -limit));
    highs.push_back(std::min(unknown.bounds.high, limit));
  }
  lows = coordinates_of(lows);
  highs = coordinates_of(highs);
  for (std::size_t j = 0; j < p; ++j) box_.push_back({lows[j], highs[j]});
  for (const Condition& condition : problem_.conditions) {
    auto& own = unknowns_.emplace_back();
    for (const auto& [parameter, unknown] : condition.setup.unknowns) {
      if (unknown < p) own.push_back(unknown);
    }
  }
  fine_ = rough_ = pooled_ = solver(0).cohort().calibrate(guesses_of(problem_), fine_rtol);
  pooled_.is_patient = false;
  if (pool.solver_options().rtol) return;
  // An `Integrator`'s errors are not smooth in the parameters, so differences need more digits.
  rough_.rtol = fine_.uses_lanes ? rough_marginal_rtol : fine_rtol;
  pooled_.rtol = fine_.uses_lanes ? pooled_rtol : rough_marginal_rtol;
  if (!fine_.uses_lanes) fine_.rtol /= 100;
}

SubjectSolver& MarginalCost::solver(std::size_t thread) {
  auto& own = solvers_[thread];
  if (!own) own = std::make_unique<SubjectSolver>(problem_, pool_.solver_options());
  return *own;
}

std::int64_t MarginalCost::rhs_evaluations() const {
  std::int64_t sum = 0;
  for (const auto& one : solvers_) sum += one ? one->cohort().rhs_evaluations() : 0;
  return sum;
}

std::vector<double> MarginalCost::values_at(std::span<const double> x) const {
  std::vector<double> values;
  for (std::size_t j = 0; j < x.size(); ++j) {
    const auto [low, high] = problem_.unknowns[j].bounds;
    values.push_back(
        std::clamp(is_logarithmic(j) ? std::exp(x[j]) : scales_[j] * std::sinh(x[j]), low, high));
  }
  return values;
}

std::vector<double> MarginalCost::coordinates_of(std::span<const double> values) const {
  std::vector<double> x;
  for (std::size_t j = 0; j < scales_.size(); ++j) {
    x.push_back(is_logarithmic(j) ? std::log(values[j]) : std::asinh(values[j] / scales_[j]));
    if (!box_.empty()) x[j] = std::clamp(x[j], box_[j].low, box_[j].high);
  }
  return x;
}

double MarginalCost::slope(std::size_t j, double x) const {
  return is_logarithmic(j) ? std::exp(x) : scales_[j] * std::cosh(x);
}

std::vector<double> MarginalCost::joint_values(const CurvedPoint& point) const {
  std::vector<double> values = values_at(point.x);
  for (const SubjectFit& fit : *point.subjects)
    values.insert(values.end(), fit.deviates.begin(), fit.deviates.end());
  values.resize(problem_.unknowns.size());
  return values;
}

std::vector<double> MarginalCost::subject_gradient(const CurvedPoint& point,
                                                   std::size_t subject) const {
  std::vector<double> gradient(size());
  for (std::size_t l = 0; const std::size_t j : unknowns_[subject])
    gradient[j] = (*point.subjects)[subject].gradient[l++] * slope(j, point.x[j]);
  return gradient;
}

void MarginalCost::solve(std::span<const double> values, std::vector<SubjectFit>& fits, Task task,
                         bool wants_curvature, Thread thread) {
  const Precision& precision = task == Task::fine ? fine_ : task == Task::pooled ? pooled_ : rough_;
  const std::size_t size = precision.uses_lanes ? subjects_in_task : 2;
  const std::size_t tasks = (fits.size() + size - 1) / size;
  const auto solve_part = [&](std::size_t on, std::size_t k) {
    solver(on).solve(values,
                     std::span(fits).subspan(k * size, std::min(size, fits.size() - k * size)),
                     task, wants_curvature, precision);
  };
  if (!thread) return pool_.share("subjects", tasks, solve_part);
  for (std::size_t k = 0; k < tasks; ++k) solve_part(*thread, k);
}

bool MarginalCost::evaluate(CurvedPoint& point, Task task, bool wants_curvature, Thread thread) {
  const std::size_t p = size();
  const std::vector<double> values = values_at(point.x);
  const bool is_pooled = task == Task::pooled;
  const auto fits = std::make_shared<std::vector<SubjectFit>>(
      point.subjects && !is_pooled
          ? *point.subjects
          : blank_subjects(unknowns_.size(), is_pooled ? pooled_subjects : SIZE_MAX));
  solve(values, *fits, task, wants_curvature, thread);
  point.subjects = fits;
  point.cost = infinity;
  if (std::ranges::any_of(*fits, [](const SubjectFit& one) { return !one.failure.empty(); }))
    return false;
  double cost = 0;
  point.gradient.assign(p, 0);
  if (wants_curvature) point.curvature.assign(p * p, 0);
  for (const SubjectFit& fit : *fits) {
    const std::vector<std::size_t>& own = unknowns_[fit.condition];
    cost += fit.cost;
    for (std::size_t l = 0; l < own.size(); ++l) {
      point.gradient[own[l]] += fit.gradient[l];
      for (std::size_t k = 0; k < own.size() && wants_curvature; ++k)
        point.curvature[own[l] * p + own[k]] += fit.curvature[l * own.size() + k];
    }
  }
  for (std::size_t j = 0; j < p; ++j) {
    if (const auto& prior = problem_.unknowns[j].prior) {
      const Prior::Surprise surprise = prior->at(values[j]);
      cost += 2 * surprise.value;
      point.gradient[j] += 2 * surprise.slope;
      if (wants_curvature) point.curvature[j * p + j] += 2 * surprise.curvature;
    }
    const double by_coordinate = slope(j, point.x[j]);
    point.gradient[j] *= by_coordinate;
    for (std::size_t k = 0; k < p && wants_curvature; ++k) {
      point.curvature[j * p + k] *= by_coordinate;
      point.curvature[k * p + j] *= by_coordinate;
    }
  }
  if (std::isfinite(cost + norm(point.gradient) + norm(point.curvature))) point.cost = cost;
  return point.cost < infinity;
}

bool MarginalCost::descend(CurvedPoint& point, Task task, Thread thread, bool keeps_curvature,
                           std::span<const Interval> narrower) {
  const CurvedFunction cost = [&](CurvedPoint& at, bool wants_curvature) {
    return evaluate(at, task, wants_curvature, thread);
  };
  const int room = 10 * static_cast<int>(size());
  const ScoringOptions options{.min_gain = task == Task::fine    ? 1e-6
                                           : task == Task::rough ? 2e-3
                                                                 : 1e-3,
                               .max_evaluations = room + (task == Task::pooled ? 30 : 200),
                               .go_on = [&] { return pool_.go_on(); }};
  return cost(point, !keeps_curvature) &&
         descend_by_scoring(cost, narrower.empty() ? box_ : narrower, options, point);
}

bool MarginalCost::find_better_modes(CurvedPoint& point) {
  const std::vector<double> values = values_at(point.x);
  const std::size_t q = problem_.effects.size();
  std::vector<SubjectFit> best = *point.subjects;
  solve(values, best, Task::modes, false, std::nullopt);
  bool is_better = false;
  for (std::size_t start = 0; start <= 2 * q && pool_.go_on(); ++start) {
    std::vector<SubjectFit> others = blank_subjects(best.size(), SIZE_MAX);
    for (SubjectFit& one : others) {
      one.deviates.resize(q);
      if (start < 2 * q) one.deviates[start % q] = start < q ? distant_deviate : -distant_deviate;
    }
    solve(values, others, Task::modes, false, std::nullopt);
    for (std::size_t s = 0; s < best.size(); ++s) {
      if (!others[s].failure.empty() ||
          (best[s].failure.empty() && others[s].joint >= best[s].joint - better_mode))
        continue;
      best[s] = std::move(others[s]);
      is_better = true;
    }
  }
  if (is_better) point.subjects = std::make_shared<std::vector<SubjectFit>>(std::move(best));
  return is_better;
}

std::vector<std::string> MarginalCost::verify(const CurvedPoint& point) {
  const Precision before = fine_;
  auto warnings = solver(0).cohort().verify(joint_values(point), allowed_solver_error, fine_);
  if (before.uses_lanes != fine_.uses_lanes) rough_ = pooled_ = fine_;
  rough_.rtol = std::min(rough_.rtol, 1000 * fine_.rtol);
  return warnings;
}

}  // namespace odesmith
