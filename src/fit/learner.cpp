#include "fit/learner.hpp"

#include <algorithm>
#include <utility>

#include "numeric/quasi_newton.hpp"

namespace odesmith {
namespace {

constexpr double first_decay = 0.3;  // It suits weights of about 2, on values of size 1.
constexpr double min_decay = 1e-4;
constexpr double first_damping = 100;
constexpr int max_rejections = 8;  // After so many in a row, the damping is 65,000 times larger.
constexpr int steps_before_evidence = 20, steps_per_check = 5;
constexpr double min_gain = 0.05;  // The cost is level if it gains less between two checks.
constexpr double settled_decay = 0.1;
constexpr double flat_prior = 1e3;  // A prior of so many typical sizes stands for none.
constexpr int gradients_per_step = 10;
constexpr std::int64_t max_solver_steps = 100'000;

}  // namespace

Learner::Learner(const Problem& problem, Objective& objective, std::size_t first_weight,
                 const std::vector<bool>& held_out, std::optional<double> decay)
    : problem_(problem),
      objective_(objective),
      first_weight_(first_weight),
      held_out_(held_out),
      given_decay_(decay),
      likelihood_(problem),
      units_(problem.unknowns.size(), 1),
      evaluation_{.max_steps = max_solver_steps} {
  for (std::size_t j = 0; j < first_weight; ++j) units_[j] = typical_size(problem.unknowns[j]);
}

// The predictions of the data that are held out, or of the others.
std::span<const Prediction> Learner::select(bool held_out) {
  if (held_out_.empty()) return all_;
  part_.resize(all_.size());
  auto is_held_out = held_out_.begin();
  for (std::size_t c = 0; c < all_.size(); ++c) {
    const Prediction& whole = all_[c];
    Prediction& part = part_[c];
    std::vector<std::size_t> rows;
    part.data.clear();
    part.values.clear();
    for (std::size_t i = 0; i < whole.data.size(); ++i) {
      if (*is_held_out++ != held_out) continue;
      rows.push_back(i);
      part.data.push_back(whole.data[i]);
      part.values.push_back(whole.values[i]);
    }
    part.unknowns = whole.unknowns;
    part.jacobian.reset(rows.size(), part.unknowns.size());
    for (std::size_t j = 0; j < part.unknowns.size(); ++j) {
      for (std::size_t k = 0; k < rows.size(); ++k)
        part.jacobian(k, j) = whole.jacobian(rows[k], j);
    }
  }
  return part_;
}

// Even a plain problem is scored at its most likely level, since the decay is added to a
// chi-square.
bool Learner::score(bool held_out, Linearisation& point) {
  const std::span<const Prediction> predictions = select(held_out);
  return likelihood_.linearise(predictions, likelihood_.noise().most_likely(predictions),
                               held_out ? Derivatives::none : Derivatives::gradient, point);
}

bool Learner::evaluate(Linearisation& point) {
  return objective_.predictor().predict(point.x, evaluation_, all_) && score(false, point);
}

double Learner::squared_weights(const Linearisation& point) const {
  const auto weights = std::span(point.x).subspan(first_weight_);
  return dot(weights, weights);
}

// An unknown that presses against its bound takes no part in the step.
void Learner::linearise() {
  gradient_ = point_.gradient();
  std::vector<double> units = units_;
  for (std::size_t j = 0; j < units.size(); ++j) {
    const auto [low, high] = problem_.unknowns[j].bounds;
    const double x = point_.x[j];
    if ((x <= low && gradient_[j] > 0) || (x >= high && gradient_[j] < 0)) units[j] = 0;
    gradient_[j] *= units[j];
  }
  // All experiments share the weights, so their blocks are joined.
  scaled_.reset(point_.residual_count(), units.size());
  std::size_t first = 0;
  for (const auto& [unknowns, residuals, jacobian] : point_.blocks) {
    for (std::size_t k = 0; k < unknowns.size(); ++k) {
      const double unit = units[unknowns[k]];
      for (std::size_t i = 0; i < residuals.size(); ++i)
        scaled_(first + i, unknowns[k]) = unit * jacobian(i, k);
    }
    first += residuals.size();
  }
  ridge_.reset(scaled_);
}

// Returns false if no step lowers the cost, so that only the solver's roughness is left.
bool Learner::step() {
  std::vector<double> gradient = gradient_;
  for (std::size_t j = first_weight_; j < gradient.size(); ++j) gradient[j] += decay_ * point_.x[j];
  const double cost = point_.cost + decay_ * squared_weights(point_);
  for (int rejections = 0; rejections < max_rejections; ++rejections, damping_ *= 4) {
    ridge_.factor(decay_ + damping_);
    const std::vector<double> move = ridge_.solve(gradient);
    trial_.x = point_.x;
    for (std::size_t j = 0; j < move.size(); ++j) {
      const Interval bounds = problem_.unknowns[j].bounds;
      trial_.x[j] = std::clamp(point_.x[j] - units_[j] * move[j], bounds.low, bounds.high);
    }
    if (!evaluate(trial_)) continue;
    const double fall = cost - trial_.cost - decay_ * squared_weights(trial_);
    if (!(fall > 0)) continue;
    // Nielsen's rule (report IMM-REP-1999-05, Technical University of Denmark).
    const double ratio = fall / (dot(gradient, move) + damping_ * dot(move, move));
    damping_ = std::max(damping_ * std::max(1.0 / 3, 1 - std::pow(2 * ratio - 1, 3)), decay_ / 10);
    gain_ += fall;
    std::swap(point_, trial_);
    linearise();
    return true;
  }
  return false;
}

// A level of noise that comes from the residuals is too low by the directions that they have
// fitted. Making up for that keeps a large network from passing through every datum.
void Learner::follow_evidence() {
  ridge_.factor(decay_);
  const double determined = ridge_.determined();
  const auto n = static_cast<double>(data_count(problem_)) -
                 static_cast<double>(std::ranges::count(held_out_, true));
  const double excess = likelihood_.noise().is_estimated() ? n / std::max(n - determined, 1.0) : 1;
  const double wanted = excess * std::max(determined - static_cast<double>(first_weight_), 1.0) /
                        squared_weights(point_);
  decay_ = std::max(std::clamp(wanted, decay_ / 3, decay_ * 3), min_decay);
}

TrainingState Learner::descend(TrainingState from, int max_steps,
                               const std::function<bool()>& go_on) {
  point_.x = from.x;
  if (!evaluate(point_)) return {std::move(from.x)};
  const int first_evidence = from.decay > 0 ? 0 : steps_before_evidence;
  decay_ = given_decay_.value_or(from.decay > 0 ? from.decay : first_decay);
  damping_ = first_damping;
  gain_ = 0;
  linearise();
  TrainingState result;
  for (int steps = 1; steps <= max_steps && !result.converged && go_on(); ++steps) {
    const bool stalled = !step();
    if (stalled) damping_ = first_damping;
    if (!stalled && steps % steps_per_check != 0) continue;
    const bool is_level = std::exchange(gain_, 0) < min_gain || stalled;
    const double earlier = decay_;
    if (!given_decay_ && (is_level || steps >= first_evidence)) follow_evidence();
    result.converged = is_level && std::abs(decay_ - earlier) <= settled_decay * earlier;
  }
  result.x = point_.x;
  result.decay = decay_;
  result.cost = result.held_out_cost = point_.cost;
  ridge_.factor(decay_);
  result.determined = ridge_.determined();
  if (!held_out_.empty()) score_held_out(result);
  return result;
}

// Half that of the cost at `point_`, which has been scored. Data that are held out weigh nothing.
bool Learner::find_gradient(std::vector<double>& gradient) {
  const std::vector<NoiseLevel> levels = likelihood_.noise().most_likely(select(false));
  std::size_t datum = 0;
  const auto weigh = [&](const Prediction& prediction, std::span<double> by_value,
                         std::span<double> by_sd) {
    if (!likelihood_.weigh(prediction, levels, by_value, by_sd)) return false;
    for (std::size_t i = 0; i < by_value.size() && !held_out_.empty(); ++i) {
      if (held_out_[datum++]) by_value[i] = by_sd[i] = 0;
    }
    return true;
  };
  gradient = point_.gradient();  // So far it has only the priors.
  if (objective_.predictor().adjoint(point_.x, evaluation_, weigh, all_, gradient)) return true;
  if (!objective_.predictor().predict(point_.x, {.max_steps = max_solver_steps}, all_) ||
      !score(false, point_))
    return false;
  gradient = point_.gradient();
  return true;
}

TrainingState Learner::descend_by_gradient(TrainingState from, int max_steps,
                                           const std::function<bool()>& go_on) {
  evaluation_.values_only = true;
  decay_ = given_decay_.value_or(first_decay);
  const std::size_t p = from.x.size();
  const GradientFunction in_units = [&](SlopedPoint& at) {
    point_.x = at.x;
    for (std::size_t j = 0; j < p; ++j) point_.x[j] *= units_[j];
    if (!evaluate(point_) || !find_gradient(at.gradient)) return false;
    for (std::size_t j = 0; j < p; ++j)
      at.gradient[j] =
          2 * (units_[j] * at.gradient[j] + (j < first_weight_ ? 0 : decay_ * at.x[j]));
    at.cost = point_.cost + decay_ * squared_weights(point_);
    at.least_gain = 10 * min_gain;
    return true;
  };
  SlopedPoint point{from.x};
  std::vector<Interval> box = bounds_of(problem_);
  for (std::size_t j = 0; j < p; ++j) {
    point.x[j] /= units_[j];
    box[j] = {box[j].low / units_[j], box[j].high / units_[j]};
  }
  if (!in_units(point)) return {std::move(from.x)};
  TrainingState result{.decay = decay_};
  result.converged =
      minimise_by_gradient(in_units, box, gradients_per_step * max_steps, go_on, point);
  for (std::size_t j = 0; j < p; ++j) result.x.push_back(point.x[j] * units_[j]);
  point_.x = result.x;
  if (evaluate(point_)) result.cost = result.held_out_cost = point_.cost;
  result.determined = static_cast<double>(std::min(p, data_count(problem_)));
  if (!held_out_.empty()) score_held_out(result);
  return result;
}

void Learner::score_held_out(TrainingState& result) {
  trial_.x = result.x;
  result.held_out_cost = evaluate(trial_) && score(true, trial_) ? trial_.cost : infinity;
  std::vector<double> counts(problem_.observables.size());
  result.held_out_squares = counts;
  for (const Prediction& part : part_) {
    for (std::size_t i = 0; i < part.data.size(); ++i) {
      const Datum& datum = *part.data[i];
      counts[datum.observable] += 1;
      result.held_out_squares[datum.observable] += std::pow(part.values[i] - datum.value, 2);
    }
  }
  for (std::size_t c = 0; c < counts.size(); ++c) result.held_out_squares[c] /= counts[c];
}

// The decay acts as a prior on the weights, and the other unknowns get one that is all but flat.
std::vector<std::optional<double>> Learner::errors() {
  const double stretch = flat_prior * std::sqrt(decay_);
  for (std::size_t j = 0; j < first_weight_; ++j) {
    for (std::size_t i = 0; i < scaled_.rows(); ++i) scaled_(i, j) *= stretch;
  }
  ridge_.reset(scaled_);
  ridge_.factor(decay_);
  const auto n = static_cast<double>(data_count(problem_));
  const double variance =
      likelihood_.noise().is_estimated() ? n / std::max(n - ridge_.determined(), 1.0) : 1;
  std::vector<std::optional<double>> result(first_weight_);
  for (std::size_t j = 0; j < first_weight_; ++j) {
    std::vector<double> unit(units_.size());
    unit[j] = 1;
    const double error = stretch * std::sqrt(variance * ridge_.solve(unit)[j]);
    if (error < flat_prior / 10) result[j] = error * units_[j];
  }
  return result;
}

}  // namespace odesmith
