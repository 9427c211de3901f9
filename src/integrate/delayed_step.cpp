// The driver's part in a step of a run with delays.

#include "integrate/integrator.hpp"

namespace odesmith {
namespace {

constexpr int free_reviews = 4, max_reviews = 40;
constexpr double hopeful_error = 1e4;  // As a mean square: a better guess may yet mend this much.
constexpr double placed_share = 1e-9;  // Of the run: how well a look into the future is located.

}  // namespace

// An explicit textbook method has only a straight line, which would cost it its order.
Polynomial Integrator::polynomial_to_store(const Polynomial& own, double t, double size) {
  if (!is_fixed() || own.degree > 1 || !selector_.stepper().is_explicit()) return own;
  const std::size_t n = workspace_.n;
  cubic_.resize(3 * n);
  workspace_.rhs(t, workspace_.now, cubic_.data());
  workspace_.rhs(t + size, workspace_.next, cubic_.data() + n);
  for (std::size_t i = 0; i < n; ++i) {
    const double first = size * cubic_[i], last = size * cubic_[n + i];
    const double rise = workspace_.next[i] - workspace_.now[i];
    cubic_[i] = first;
    cubic_[n + i] = 3 * rise - 2 * first - last;
    cubic_[2 * n + i] = first + last - 2 * rise;
  }
  return {workspace_.now, cubic_.data(), n, 3};
}

Attempt Integrator::attempt_with_delays(Step& step) {
  if (const double size = past_->prepare(step.t, step.size, !is_fixed()); size < step.size)
    step = {.t = step.t, .size = size, .is_plain = false};
  Stepper& stepper = selector_.stepper();
  double last = infinity;
  for (int reviews = 0;; ++reviews) {
    const Attempt attempt = stepper.attempt(step.t, step.size);
    if (!past_->is_guessed() || !(attempt.error <= (reviews == 0 ? hopeful_error : 1)))
      return attempt;
    if (attempt.size < step.size) step = {.t = step.t, .size = attempt.size, .is_plain = false};
    solution_ = stepper.interpolate(step.t, step.size);
    const double change =
        past_->review(polynomial_to_store(solution_, step.t, step.size), step.t, step.size);
    step.has_solution = change <= 1;
    if (step.has_solution) return attempt;
    // The first iterations may stray, but later ones must come in within the limit.
    const bool is_hopeless =
        !(change < infinity) || reviews == max_reviews ||
        (reviews >= free_reviews && change * std::pow(change / last, max_reviews - reviews) > 1);
    if (is_hopeless) return is_fixed() ? attempt : Attempt{step.size, infinity, step.size / 2};
    last = change;
  }
}

// Returns false if the step has read the future, and is not kept.
bool Integrator::remember(const Step& step) {
  const auto ahead = past_->is_guessed()
                         ? past_->read_ahead(solution_, step.t, step.size, step.theta)
                         : std::nullopt;
  if (!ahead) {
    past_->record(polynomial_to_store(solution_, step.t, step.size), step.t, step.size, end_);
    return true;
  }
  if (is_fixed() || step.size < placed_share * (end_ - job_->experiment->start)) {
    trajectory_->breakdown = {Breakdown::Cause::future_value, step.t, *ahead};
  } else {
    reject(step.size, step.size / 4);
  }
  return false;
}

}  // namespace odesmith
