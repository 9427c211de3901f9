#include "fit/search.hpp"

#include <algorithm>

#include "base/option_names.hpp"
#include "fit/scan.hpp"
#include "fit/starts.hpp"
#include "fit/uncertainty.hpp"

namespace odesmith {
namespace {

// Without --starts, rounds go on until enough starts end at one point, or a limit is reached.
constexpr std::size_t round_size = 16, enough_agreed = 3, max_default_starts = 128;
constexpr double max_default_work = 5e8;  // So many single equations take some seconds.
constexpr std::size_t max_starts = 1'000'000;
constexpr std::size_t max_draws = 20;  // A start is drawn again where the model fails.

// These are rises of the cost, as chi-squares.
constexpr double agreeing = 0.05;
constexpr double equal = 1e-3;
constexpr double plausible = 3.84;  // The 95 % quantile for one degree of freedom.

constexpr std::size_t max_polished = 4;
constexpr std::size_t max_exchanges = 28;
constexpr std::array horizons{1. / 16, 1. / 8, 1. / 4, 1. / 2};

// A wild point may take this many steps, plus this many times those of a known good one.
constexpr std::int64_t rough_steps = 2000, rough_step_factor = 10;
constexpr std::int64_t fine_steps = 100'000, fine_step_factor = 100;

OptimiserOptions rough_descent(bool unit_scales, int max_evaluations) {
  return {.converged_share = 1e-4,
          .min_gain = 1e-2,
          .max_evaluations = max_evaluations,
          .unit_scales = unit_scales};
}

// The distance of two values is about the logarithm of their ratio. A change of sign counts as far.
double separation(double a, double b, double size) {
  if (a == 0 || b == 0) return std::log1p(std::abs(a - b) / size);
  return std::abs(std::log(std::abs(a / b))) + ((a < 0) == (b < 0) ? 0 : 10);
}

class Search {
 public:
  Search(WorkerPool& pool, const FitOptions& options)
      : pool_(pool),
        options_(options),
        problem_(pool.problem()),
        bounds_(bounds_of(problem_)),
        p_(bounds_.size()),
        is_wide_(descent_for(problem_) != Descent::trust_region) {}

  MultistartResult prepare() {
    if (options_.starts == 0U || options_.starts > max_starts)
      refuse(option("starts") + " must lie between 1 and 1000000");
    if (options_.first_start > max_starts - options_.starts.value_or(max_default_starts))
      refuse(option("first_start") + ": the starts are numbered up to 1000000");
    Linearisation guess{guesses_of(problem_)};
    const bool solved = pool_.objective().evaluate({.rough = true, .values_only = is_wide_}, guess);
    const std::int64_t steps =
        solved ? std::ranges::max_element(pool_.objective().predictions(), {}, &Prediction::steps)
                     ->steps
               : rough_steps;
    rough_ = {.rough = true, .max_steps = rough_steps + rough_step_factor * steps};
    MultistartResult findings{.evaluation = {.max_steps = fine_steps + fine_step_factor * steps}};
    patient_ = {.rough = true, .max_steps = findings.evaluation.max_steps};
    if (options_.first_start + options_.starts.value_or(round_size) > 2)
      distant_ = distant_guess(
          problem_, pool_.objective(),
          {.rough = true,
           .max_steps = rough_steps + rough_step_factor * std::min(steps, rough_steps / 10)});
    return findings;
  }

  std::vector<Optimum> run_starts() {
    prepare();
    add_round(options_.starts.value_or(round_size));
    return found_;
  }

  MultistartResult run(std::span<const Optimum> known) {
    known_ = known;
    MultistartResult findings = prepare();
    do add_round(options_.starts.value_or(round_size));
    while (!options_.starts && wants_more());
    const std::vector<Optimum> starts = found_;
    findings.best = lowest();
    if (findings.best.cost == infinity) return findings;
    if (starts.size() > 1 && !pool_.interrupted()) add_exchanges();
    if (!pool_.interrupted()) choose(findings);
    for (const Optimum& start : starts) {
      if (!start.x.empty()) findings.starts.push_back(excess(start, findings.best));
    }
    std::ranges::sort(findings.starts);
    findings.agreed = static_cast<std::size_t>(std::ranges::upper_bound(findings.starts, agreeing) -
                                               findings.starts.begin());
    return findings;
  }

 private:
  Optimum lowest() const { return *std::ranges::min_element(found_, {}, &Optimum::cost); }

  double excess(const Optimum& other, const Optimum& best) const {
    return std::max(0.0, other.cost - best.cost - other.slack - best.slack) /
           cost_unit(pool_, best);
  }

  double distance(std::span<const double> a, std::span<const double> b) const {
    double length = 0;
    for (std::size_t j = 0; j < p_; ++j)
      length = std::hypot(length, separation(a[j], b[j], typical_size(problem_.unknowns[j])));
    return length;
  }

  // An oscillation that is out of step fits no better than a flat line, however near its period
  // is. Over a short span it is still in step, and the span can then grow.
  void follow_horizon(Objective& objective, std::vector<double>& x) {
    EvaluationOptions evaluation = rough_;
    for (const double horizon : horizons) {
      if (horizon * static_cast<double>(data_count(problem_)) < static_cast<double>(p_ + 3))
        continue;
      evaluation.horizon = horizon;
      x = objective.descend(x, bounds_, evaluation, pool_.watched(rough_descent(true, 12))).x;
    }
  }

  // The first two starts are the guess; every second one grows its horizon. A distant guess takes
  // half of the starts.
  Optimum run_start(Objective& objective, std::size_t index) {
    if (index == 0) {
      std::vector<double> x = guesses_of(problem_);
      // Many rates have long valleys, which are far straighter in their logarithms.
      if (is_wide_ && !problem_.unknowns[0].logarithmic)
        x = objective.descend(x, bounds_, patient_, pool_.watched(rough_descent(true, 300))).x;
      return objective.descend(x, bounds_, patient_, pool_.watched(rough_descent(false, 300)));
    }
    Optimum end;
    for (std::size_t draw = 0; draw < max_draws && end.cost == infinity && !pool_.interrupted();
         ++draw) {
      const bool is_distant = distant_ && index % 4 >= 2;
      std::vector<double> x = is_distant ? *distant_ : guesses_of(problem_);
      if (draw > 0 || index > (is_distant ? 3 : 1))
        x = random_start(problem_, options_.seed, index + draw * max_starts, x);
      if (index % 2 == 1) follow_horizon(objective, x);
      end = objective.descend(x, bounds_, rough_,
                              pool_.watched(rough_descent(
                                  true, 100 + 10 * static_cast<int>(independent_draws(problem_)))));
    }
    // A logarithm can neither reach zero nor pass it.
    if (end.cost == infinity || problem_.unknowns[0].logarithmic) return end;
    return objective.descend(end.x, bounds_, rough_, pool_.watched(rough_descent(false, 20)));
  }

  void add_round(std::size_t count) {
    const std::size_t first = found_.size();
    found_.resize(first + count);
    pool_.run("starts", count, [&](Objective& objective, std::size_t k) {
      const std::size_t index = first + k;
      found_[index] = index < known_.size() ? known_[index]
                                            : run_start(objective, options_.first_start + index);
    });
  }

  // Starts that agree in cost but not in place lie on a plateau, and say little about the rest.
  bool wants_more() const {
    const auto equations = static_cast<double>(problem_.model->states.size() * (p_ + 1));
    if (pool_.interrupted() || found_.size() >= max_default_starts ||
        static_cast<double>(pool_.rhs_evaluations()) * equations > max_default_work)
      return false;
    const Optimum best = lowest();
    std::vector<const Optimum*> ties;
    for (const Optimum& one : found_) {
      if (one.cost < infinity && one.converged && excess(one, best) <= agreeing)
        ties.push_back(&one);
    }
    return std::ranges::none_of(ties, [&](const Optimum* a) {
      const auto is_near = [&](const Optimum* b) { return distance(a->x, b->x) < 0.05; };
      return static_cast<std::size_t>(std::ranges::count_if(ties, is_near)) >= enough_agreed;
    });
  }

  // The rates of a chain can often change places, with the other values making up for it.
  void add_exchanges() {
    const Optimum best = lowest();
    std::vector<std::pair<std::size_t, std::size_t>> pairs;
    for (std::size_t j = 0; j < p_ && pairs.size() <= max_exchanges; ++j) {
      for (std::size_t i = 0; i < j; ++i) {
        if (problem_.unknowns[i].unit == problem_.unknowns[j].unit && best.x[i] * best.x[j] > 0 &&
            bounds_[i].contains(best.x[j]) && bounds_[j].contains(best.x[i]))
          pairs.emplace_back(i, j);
      }
    }
    if (pairs.size() > max_exchanges) return;
    const std::size_t first = found_.size();
    found_.resize(first + pairs.size());
    pool_.run("exchanges", pairs.size(), [&](Objective& objective, std::size_t k) {
      const auto [i, j] = pairs[k];
      std::vector<double> x = best.x;
      std::swap(x[i], x[j]);
      std::vector<Interval> held = bounds_;
      held[i] = {x[i], x[i]};
      held[j] = {x[j], x[j]};
      found_[first + k] =
          objective.descend(x, held, rough_, pool_.watched(rough_descent(false, 15)));
    });
  }

  // Those as good as the lowest come first, by their distance from the guess; then the plausible.
  void rank(std::vector<Optimum>& list, double tie) const {
    const Optimum best = *std::ranges::min_element(list, {}, &Optimum::cost);
    const std::vector<double> guess = guesses_of(problem_);
    std::erase_if(list, [&](const Optimum& one) { return excess(one, best) > plausible; });
    std::ranges::stable_sort(list, {}, [&](const Optimum& one) {
      const double rise = excess(one, best);
      return rise <= tie ? std::pair{one.converged ? 0.0 : tie, distance(one.x, guess)}
                         : std::pair{rise, 0.0};
    });
  }

  // Drops the repeats. Values that the data do not determine tell no optima apart.
  void keep_distinct(std::vector<Optimum>& list) {
    Linearisation point{list[0].x};
    if (list.size() == 1 || descent_for(problem_) == Descent::by_gradient ||
        !pool_.objective().evaluate(patient_, point, Derivatives::information))
      return list.resize(1);
    const Uncertainty uncertainty = find_uncertainty(problem_, pool_.objective().noise(), point);
    const auto is_same = [&](const Optimum& a, const Optimum& b) {
      for (std::size_t j = 0; j < p_; ++j) {
        const double gap = std::abs(a.x[j] - b.x[j]);
        if (gap > 0.2 * uncertainty.errors[j].value_or(infinity) && gap > 0.01 * std::abs(a.x[j]))
          return false;
      }
      return true;
    };
    std::vector<Optimum> kept;
    for (const Optimum& one : list) {
      if (kept.size() < max_polished &&
          std::ranges::none_of(kept, [&](const Optimum& other) { return is_same(one, other); }))
        kept.push_back(one);
    }
    list = std::move(kept);
  }

  void choose(MultistartResult& findings) {
    const Optimum leader = lowest();
    std::vector<Optimum> list = found_;
    rank(list, agreeing);
    keep_distinct(list);
    if (std::ranges::none_of(list,
                             [&](const Optimum& one) { return excess(one, leader) <= equal; }))
      list.push_back(leader);
    pool_.run("refining", list.size(), [&](Objective& objective, std::size_t k) {
      list[k] = objective.descend(list[k].x, bounds_, findings.evaluation, pool_.watched({}));
    });
    if (std::ranges::all_of(list, [](const Optimum& one) { return one.cost == infinity; })) return;
    rank(list, equal);
    keep_distinct(list);
    findings.best = list[0];
    std::copy_if(list.begin() + 1, list.end(), std::back_inserter(findings.rivals),
                 [](const Optimum& one) { return one.converged; });
  }

  WorkerPool& pool_;
  const FitOptions& options_;
  const Problem& problem_;
  std::vector<Interval> bounds_;
  std::size_t p_;
  bool is_wide_;
  EvaluationOptions rough_, patient_;
  std::span<const Optimum> known_;
  std::optional<std::vector<double>> distant_;
  std::vector<Optimum> found_;
};

}  // namespace

double cost_unit(WorkerPool& pool, const Optimum& best) {
  if (!pool.objective().noise().is_plain()) return 1;
  const double freedom =
      static_cast<double>(data_count(pool.problem())) - static_cast<double>(best.x.size());
  return std::max({best.cost / std::max(freedom, 1.0), best.slack, min_tolerance});
}

MultistartResult search(WorkerPool& pool, const FitOptions& options,
                        std::span<const Optimum> known) {
  return Search(pool, options).run(known);
}

std::vector<Optimum> run_starts(WorkerPool& pool, const FitOptions& options) {
  return Search(pool, options).run_starts();
}

}  // namespace odesmith
