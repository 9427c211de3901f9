#include "fit/profile.hpp"

#include <algorithm>

#include "fit/experiment_cost.hpp"

namespace odesmith {
namespace {

constexpr int max_samples = 60;
constexpr double samples_to_limit = 5;  // A parabola reaches the limit in so many.
constexpr double limit_accuracy = 1e-4;
constexpr double farthest = 1e6;    // A side is open beyond this many times the value.
constexpr double max_log_step = 1;  // Longer steps lose the valley.

const OptimiserOptions profile_descent{
    .converged_share = 1e-5, .min_gain = 1e-4, .max_evaluations = 100};

// The unknowns that a profile refits, and how.
struct Refit {
  const Problem& problem;
  const std::vector<double>& best;
  std::size_t held;  // The place of the profile's unknown among them.
  std::function<Optimum(std::vector<double>, std::span<const Interval>)> descend;
};

// One side of a profile. It is followed in tau, the root of the rise, which is nearly linear.
class Side {
 public:
  Side(WorkerPool& pool, const MultistartResult& findings, const Uncertainty& uncertainty,
       std::size_t unknown, Refit refit)
      : pool_(pool),
        findings_(findings),
        uncertainty_(uncertainty),
        refit_(std::move(refit)),
        unknown_(unknown),
        j_(refit_.held),
        bounds_(bounds_of(refit_.problem)),
        centre_(refit_.best[j_]) {}

  std::optional<double> follow(double direction) {
    const Unknown& unknown = refit_.problem.unknowns[j_];
    const bool logarithmic = unknown.bounds.low >= 0 && centre_ > 0;
    const double size = centre_ != 0 ? std::abs(centre_) : typical_size(unknown);
    const double wanted = uncertainty_.quantile / samples_to_limit;
    const double error = uncertainty_.errors[unknown_].value_or(size / 10);
    double step = std::min(wanted * error, size / 2) / (logarithmic ? centre_ : 1);
    const double reach = farthest * std::max(size, std::min(error, typical_size(unknown)));
    double end = direction < 0 ? std::max(unknown.bounds.low, centre_ - reach)
                               : std::min(unknown.bounds.high, centre_ + reach);
    if (logarithmic) end = std::max(end, centre_ / farthest);

    Probe inside{refit_.best, 0};
    for (int k = 0; k < max_samples && inside.x[j_] != end && !pool_.interrupted(); ++k) {
      const double last = inside.x[j_];
      const double next = logarithmic ? last * std::exp(direction * step) : last + direction * step;
      const Probe outside = probe(inside, direction * (next - end) > 0 ? end : next);
      if (outside.tau == infinity) {
        step /= 4;
        continue;
      }
      if (outside.tau >= uncertainty_.quantile) return narrow(inside, outside);
      step *= std::clamp(wanted / std::abs(outside.tau - inside.tau), 0.5, 2.0);
      if (logarithmic) step = std::min(step, max_log_step);
      inside = outside;
    }
    return std::nullopt;
  }

  std::vector<Profile::Sample> samples;

 private:
  struct Probe {
    std::vector<double> x;
    double tau;
  };

  Probe probe(const Probe& from, double value) {
    std::vector<double> x = from.x;
    x[j_] = value;
    bounds_[j_] = {value, value};
    const Optimum end = refit_.descend(std::move(x), bounds_);
    const double change = end.cost - findings_.best.cost;
    const double slack = end.slack + findings_.best.slack;
    const double rise = std::abs(change) <= slack ? 0 : change / uncertainty_.variances[unknown_];
    if (rise < infinity) samples.push_back({value, rise});
    return {end.x, std::sqrt(std::max(rise, 0.0))};
  }

  double narrow(Probe inside, Probe outside) {
    const double goal = uncertainty_.quantile;
    double value = outside.x[j_];
    for (int k = 0; k < 20; ++k) {
      const double share = k % 3 == 2 || outside.tau == infinity
                               ? 0.5
                               : (goal - inside.tau) / (outside.tau - inside.tau);
      value = inside.x[j_] + share * (outside.x[j_] - inside.x[j_]);
      const Probe middle = probe(inside, value);
      if (std::abs(middle.tau - goal) <= limit_accuracy * goal) break;
      (middle.tau < goal ? inside : outside) = middle;
    }
    return value;
  }

  WorkerPool& pool_;
  const MultistartResult& findings_;
  const Uncertainty& uncertainty_;
  Refit refit_;
  std::size_t unknown_, j_;  // Its places among all unknowns, and among those of the refit.
  std::vector<Interval> bounds_;
  double centre_;
};

Refit whole_refit(WorkerPool& pool, Objective& objective, const MultistartResult& findings,
                  std::size_t j) {
  return {pool.problem(), findings.best.x, j,
          [&, j](std::vector<double> x, std::span<const Interval> bounds) {
            // Logarithms follow a ridge such as a product in one step; the values can then reach
            // zero.
            OptimiserOptions optimiser = pool.watched(profile_descent);
            optimiser.unit_scales = true;
            Optimum end = objective.descend(std::move(x), bounds, findings.evaluation, optimiser);
            if (pool.problem().unknowns[j].logarithmic) return end;
            return objective.descend(end.x, bounds, findings.evaluation,
                                     pool.watched(profile_descent));
          }};
}

Refit experiment_refit(WorkerPool& pool, ExperimentCost& cost, std::size_t j) {
  return {cost.problem(), cost.best(), cost.place_of(j),
          [&](std::vector<double> x, std::span<const Interval> bounds) {
            return cost.descend(std::move(x), bounds, pool.watched(profile_descent));
          }};
}

}  // namespace

std::vector<Profile> find_profiles(WorkerPool& pool, const MultistartResult& findings,
                                   const Uncertainty& uncertainty,
                                   std::span<const std::size_t> unknowns) {
  const std::size_t p = unknowns.size();
  std::vector<Profile> profiles(p);
  std::vector<std::vector<Profile::Sample>> sides(2 * p);
  const auto shared = SharedInformation::find(pool, findings, uncertainty);
  pool.run("profiles", 2 * p, [&](Objective& objective, std::size_t k) {
    const std::size_t j = unknowns[k / 2];
    const auto follow = [&](Refit refit) {
      Side side(pool, findings, uncertainty, j, std::move(refit));
      (k % 2 == 0 ? profiles[k / 2].lower : profiles[k / 2].upper) =
          side.follow(k % 2 == 0 ? -1 : 1);
      sides[k] = std::move(side.samples);
    };
    if (const auto experiment = shared ? shared->experiments[j] : std::nullopt) {
      ExperimentCost cost(pool, findings, *shared, *experiment);
      follow(experiment_refit(pool, cost, j));
      if (cost.is_trusted()) return;
    }
    follow(whole_refit(pool, objective, findings, j));
  });
  for (std::size_t j = 0; j < p; ++j) {
    auto& samples = profiles[j].samples = std::move(sides[2 * j]);
    samples.push_back({findings.best.x[unknowns[j]], 0});
    std::ranges::copy(sides[2 * j + 1], std::back_inserter(samples));
    std::ranges::sort(samples, {}, &Profile::Sample::value);
  }
  return profiles;
}

}  // namespace odesmith
