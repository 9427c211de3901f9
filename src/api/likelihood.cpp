#include <fmt/core.h>

#include <mutex>

#include "fit/objective.hpp"
#include "odesmith/fit.hpp"

namespace odesmith {
namespace {

constexpr std::int64_t max_likelihood_steps = 1'000'000;  // An optimiser may try wild points.

void require_point(std::span<const double> values, std::size_t count) {
  if (values.size() != count)
    refuse(fmt::format("this likelihood takes {} values, and was given {}", count, values.size()));
}

bool is_finite_point(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

}  // namespace

struct NegativeLogLikelihood::State {
  State(std::shared_ptr<const Problem> given, const SolverOptions& options)
      : problem(std::move(given)), objective(*problem, options) {
    objective.use_likeliest_levels();
  }

  std::shared_ptr<const Problem> problem;
  Objective objective;
  EvaluationOptions evaluation{.max_steps = max_likelihood_steps};
  std::mutex mutex;
};

NegativeLogLikelihood::NegativeLogLikelihood(const FitProblem& problem) {
  if (!problem.problem_->networks.empty())
    refuse("a likelihood by the weights of a network is not supported", "train it with a fit");
  if (!problem.problem_->effects.empty())
    refuse("a likelihood with random effects is not supported",
           "a fit with 'evaluate' gives its value");
  state_ = std::make_shared<State>(problem.problem_, problem.options_.solver);
  for (const Unknown& one : state_->problem->unknowns) {
    unknowns_.push_back({one.name, one.guess, one.bounds.low, one.bounds.high,
                         one.logarithmic.value_or(one.guess > 0)});
  }
}

const std::vector<std::string>& NegativeLogLikelihood::warnings() const {
  return state_->problem->warnings;
}

NegativeLogLikelihood::Result NegativeLogLikelihood::operator()(
    std::span<const double> values) const {
  require_point(values, unknowns_.size());
  const std::lock_guard lock(state_->mutex);
  Objective& objective = state_->objective;
  Linearisation point{{values.begin(), values.end()}};
  Result result{infinity};
  if (!is_finite_point(values)) {
    result.failure = "a value is not a finite number";
  } else if (!objective.evaluate_with_gradient(state_->evaluation, point, result.gradient)) {
    result.failure = objective.failure();
  }
  if (result.failure) {
    result.gradient.assign(values.size(), std::numeric_limits<double>::quiet_NaN());
    return result;
  }
  result.value = objective.negative_log_posterior();
  for (double& slope : result.gradient) slope /= 2;
  return result;
}

std::vector<std::string> NegativeLogLikelihood::verify(std::span<const double> values) {
  require_point(values, unknowns_.size());
  if (!is_finite_point(values)) refuse("only finite values can be checked");
  const std::lock_guard lock(state_->mutex);
  EvaluationOptions evaluation = state_->evaluation;
  std::vector<std::string> doubts = state_->objective.predictor().verify(values, evaluation);
  state_->evaluation = std::move(evaluation);
  return doubts;
}

}  // namespace odesmith
