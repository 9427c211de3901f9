#include "infer/nuts.hpp"

#include <algorithm>

#include "numeric/matrix.hpp"

namespace odesmith {
namespace {

// These are Hoffman and Gelman's, with the usual aim.
constexpr double aimed_acceptance = 0.8, averaging_gamma = 0.05, averaging_delay = 10,
                 averaging_decay = 0.75;
constexpr double diverging_energy = 1000;
// The warm-up's windows end at these shares of it. Each but the first and the last sets the metric.
constexpr std::array window_ends{0.08, 0.18, 0.38, 0.72, 0.85};
// The rest of it is a rehearsal. While that diverges, it is repeated with shorter steps.
constexpr int max_rehearsals = 4;
constexpr double rehearsal_shortening = 0.6;

}  // namespace

Chain::Chain(std::vector<double> centre, const LowerFactor& precision, RandomStream random)
    : n_(centre.size()),
      centre_(std::move(centre)),
      axes_(n_ * n_),
      random_(random),
      parts_(max_depth + 1) {
  for (std::size_t j = 0; j < n_; ++j) {
    std::vector<double> axis(n_);
    axis[j] = 1;
    precision.solve_upper(axis);
    for (std::size_t i = 0; i < n_; ++i) axes_[i * n_ + j] = axis[i];
  }
  point_.x = point_.gradient = now_.q = now_.p = now_.gradient = std::vector<double>(n_);
}

DensityPoint* Chain::ask(const Phase& at) {
  multiply(axes_, at.q, point_.x);
  for (std::size_t i = 0; i < n_; ++i) point_.x[i] += centre_[i];
  return &point_;
}

void Chain::take_answer(Phase& at) {
  at.log_density = point_.log_density;
  std::ranges::fill(at.gradient, 0);
  for (std::size_t i = 0; i < n_; ++i) {
    for (std::size_t j = 0; j < n_; ++j) at.gradient[j] += axes_[i * n_ + j] * point_.gradient[i];
  }
}

// The guess may be far too wide in some direction, so a start must be about as likely as it says.
Generator<DensityPoint*> Chain::start() {
  co_yield ask(now_);
  const double lowest = point_.log_density - 4 * static_cast<double>(n_) - 10;
  for (double reach = 1.5; true; reach = reach < 1e-3 ? 0 : reach / 2) {
    for (double& q : now_.q) q = reach * random_.normal();
    co_yield ask(now_);
    take_answer(now_);
    if (now_.log_density > lowest || reach == 0) break;
  }
}

double Chain::energy_of(const Phase& at) { return dot(at.p, at.p) / 2 - at.log_density; }

void Chain::add_leaf(const Phase& edge, double log_weight) {
  Tree& leaf = parts_[open_++];
  leaf.first = leaf.last = leaf.sum = edge.p;
  leaf.chosen.q = edge.q;
  leaf.chosen.p = edge.p;
  leaf.chosen.gradient = edge.gradient;
  leaf.chosen.log_density = edge.log_density;
  leaf.log_weight = log_weight;
  leaf.height = 0;
}

// Returns false if the two together, or either with the nearest point of the other, turn back.
bool Chain::join(Tree& earlier, Tree& later, bool favours_later) {
  const auto goes_on = [](const auto& a, const auto& b, const auto& sum, const auto& more) {
    return dot(a, sum) + dot(a, more) > 0 && dot(b, sum) + dot(b, more) > 0;
  };
  const bool is_straight =
      goes_on(earlier.first, later.last, earlier.sum, later.sum) &&
      (earlier.height == 0 || (goes_on(earlier.first, later.first, earlier.sum, later.first) &&
                               goes_on(earlier.last, later.last, later.sum, earlier.last)));
  const auto [low, high] = std::minmax(earlier.log_weight, later.log_weight);
  const double total = high + std::log1p(std::exp(low - high));
  if (random_.uniform() < std::exp(later.log_weight - (favours_later ? earlier.log_weight : total)))
    std::swap(earlier.chosen, later.chosen);
  for (std::size_t i = 0; i < n_; ++i) earlier.sum[i] += later.sum[i];
  earlier.last.swap(later.last);
  earlier.log_weight = total;
  ++earlier.height;
  return is_straight;
}

// The subtrees are joined like the digits of a binary counter, so there is no recursion.
Generator<DensityPoint*> Chain::transition() {
  for (double& p : now_.p) p = random_.normal();
  const double first_energy = energy_of(now_);
  left_ = right_ = now_;
  open_ = 0;
  add_leaf(now_, 0);
  std::swap(whole_, parts_[0]);
  last_ = {};
  double heading = 1;
  for (bool goes_on = true; goes_on && whole_.height < max_depth;) {
    if (const double sign = random_.sign(); std::exchange(heading, sign) != sign)
      whole_.first.swap(whole_.last);
    Phase& edge = heading > 0 ? right_ : left_;
    const double h = heading * step_;
    open_ = 0;
    while (goes_on && (open_ != 1 || parts_[0].height < whole_.height)) {
      for (std::size_t i = 0; i < n_; ++i) edge.q[i] += h * (edge.p[i] += h / 2 * edge.gradient[i]);
      co_yield ask(edge);
      take_answer(edge);
      for (std::size_t i = 0; i < n_; ++i) edge.p[i] += h / 2 * edge.gradient[i];
      const double log_weight = first_energy - energy_of(edge);
      ++last_[leapfrogs];
      goes_on = log_weight > -diverging_energy;
      last_[diverged] = goes_on ? 0 : 1;
      if (!goes_on) break;
      last_[acceptance] += std::min(1.0, std::exp(log_weight));
      add_leaf(edge, log_weight);
      for (; goes_on && open_ > 1 && parts_[open_ - 1].height == parts_[open_ - 2].height; --open_)
        goes_on = join(parts_[open_ - 2], parts_[open_ - 1], false);
    }
    goes_on = goes_on && join(whole_, parts_[0], true);
  }
  std::swap(now_, whole_.chosen);
  last_[log_density] = now_.log_density;
  last_[acceptance] /= last_[leapfrogs];
  last_[step_size] = step_;
  last_[depth] = whole_.height;
  last_[energy] = energy_of(now_);
  ++iterations_;
}

void Chain::adapt_step() {
  auto& [aim, error, log_step, count] = averaging_;
  if (count++ == 0) aim = std::log(2 * step_);
  error += (aimed_acceptance - last_[acceptance] - error) / (count + averaging_delay);
  const double next = aim - std::sqrt(count) / averaging_gamma * error;
  log_step = std::lerp(log_step, next, std::pow(count, -averaging_decay));
  step_ = std::exp(next);
}

// Few draws say little of many correlations, so those are shrunk towards the present metric's.
void Chain::adapt_metric(std::span<const double> window) {
  const std::size_t rows = window.size() / n_;
  const auto count = static_cast<double>(rows);
  std::vector<double> mean(n_), covariance(n_ * n_);
  for (std::size_t k = 0; k < window.size(); ++k) mean[k % n_] += window[k] / count;
  const double trust = count / (count + 5 * static_cast<double>(n_));
  for (std::size_t i = 0; i < n_; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      double sum = 0;
      for (std::size_t r = 0; r < rows; ++r)
        sum += (window[r * n_ + i] - mean[i]) * (window[r * n_ + j] - mean[j]);
      covariance[i * n_ + j] = i == j ? (sum + 1) / (count + 1) : trust * sum / (count + 1);
    }
  }
  LowerFactor factor;
  if (!factor.factor(covariance, n_)) return;
  for (std::size_t i = 0; i < n_; ++i) {
    for (std::size_t j = 0; j < n_; ++j) {
      double sum = 0;
      for (std::size_t k = j; k < n_; ++k) sum += axes_[i * n_ + k] * factor(k, j);
      axes_[i * n_ + j] = sum;
    }
  }
  factor.solve_lower(now_.q);
}

void Chain::record() {
  const std::vector<double>& x = ask(now_)->x;
  draws_.insert(draws_.end(), x.begin(), x.end());
  draws_.insert(draws_.end(), last_.begin(), last_.end());
}

Generator<DensityPoint*> Chain::run(std::size_t warmup, std::size_t samples) {
  for (auto steps = start(); const auto point = steps.next();) co_yield *point;
  if (!std::isfinite(now_.log_density)) co_return;
  for (std::size_t w = 0; w < window_ends.size(); ++w) {
    std::vector<double> window;
    while (static_cast<double>(iterations_) < window_ends.at(w) * static_cast<double>(warmup)) {
      for (auto steps = transition(); const auto point = steps.next();) co_yield *point;
      adapt_step();
      window.insert(window.end(), now_.q.begin(), now_.q.end());
    }
    if (averaging_.count > 0) step_ = std::exp(averaging_.log_step);
    if (w == 0 || w + 1 == window_ends.size() || window.size() < 10 * n_) continue;
    adapt_metric(window);
    co_yield ask(now_);
    take_answer(now_);
    averaging_ = {};
  }
  const std::size_t rehearsal = warmup - iterations_;
  for (std::size_t done = 0, repeats = 0; done < rehearsal; ++done) {
    for (auto steps = transition(); const auto point = steps.next();) co_yield *point;
    if (last_[diverged] == 0 || ++repeats > max_rehearsals) continue;
    step_ *= rehearsal_shortening;
    done = 0;
  }
  iterations_ = warmup;
  for (std::size_t k = 0; k < samples; ++k) {
    for (auto steps = transition(); const auto point = steps.next();) co_yield *point;
    record();
  }
}

}  // namespace odesmith
