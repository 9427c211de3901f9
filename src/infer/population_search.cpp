#include "infer/population_search.hpp"

#include <algorithm>
#include <numeric>

#include "base/option_names.hpp"
#include "fit/starts.hpp"

namespace odesmith {
namespace {

using Task = MarginalCost::Task;

constexpr std::size_t default_population_starts = 16, most_population_starts = 100'000;
constexpr std::size_t max_followed = 4, max_rivals = 3, draws_for_a_start = 5;
// These are rises of the cost. The last two are quantiles of chi-square, at 95 % and at 99.9 %.
constexpr double same_cost = 0.1, worth_following = 20, not_ruled_out = 3.84, beyond_doubt = 10.83;
constexpr double same_place = 0.15;  // In the coordinates.
constexpr double jump_length = 3;    // It passes the middle of two rates up to 400 times apart.
constexpr std::size_t max_jumpers = 20, fewest_random_starts = 6;

class PopulationSearch {
 public:
  PopulationSearch(MarginalCost& cost, WorkerPool& pool, const FitOptions& options)
      : cost_(cost),
        pool_(pool),
        options_(options),
        typical_{.unknowns = pool.problem().unknowns},
        guess_(cost.coordinates_of(guesses_of(pool.problem()))) {
    if (options.starts == 0U || options.starts > most_population_starts)
      refuse(option("starts") + " must lie between 1 and 100000 for a population");
    typical_.unknowns.resize(cost.size());
    find_shapers();
    for (std::size_t j = 0; j < shapes_.size() && jumpers_.size() < max_jumpers; ++j) {
      if (shapes_[j]) jumpers_.push_back(j);
    }
    const std::size_t usual =
        std::max(default_population_starts, 2 + 2 * jumpers_.size() + fewest_random_starts);
    starts_.resize(options.starts.value_or(jumpers_.empty() ? 1 : usual));
  }

  // An end holds where the pooled fit ended, that fit's cost, and where the population's did.
  std::vector<Optimum> run_starts() {
    pool_subjects({});
    std::vector<std::size_t> all(starts_.size());
    std::iota(all.begin(), all.end(), 0);
    follow(all, {});
    std::vector<Optimum> ends;
    for (const auto& [pooled, end] : starts_) {
      Optimum& one = ends.emplace_back(Optimum{pooled.x, end.cost});
      one.x.push_back(pooled.cost);
      one.x.insert(one.x.end(), end.x.begin(), end.x.end());
    }
    return ends;
  }

  PopulationOptima run(std::span<const Optimum> known) {
    for (const Optimum& one : known) {
      if (one.x.size() != 2 * cost_.size() + 1) refuse("these starts belong to another fit");
    }
    pool_subjects(known);
    const std::vector<std::size_t> followed = choose_followed();
    follow(followed, known);
    std::vector<CurvedPoint> optima;
    for (const std::size_t k : followed) {
      if (starts_[k].end.cost < infinity) optima.push_back(starts_[k].end);
    }
    if (optima.empty()) return {.best = {guess_}};
    std::ranges::stable_sort(optima, {}, &CurvedPoint::cost);
    PopulationOptima result = choose(distinct(optima));
    for (const Start& start : starts_) {
      const auto twin = std::ranges::find_if(followed, [&](std::size_t k) {
        return &starts_[k] == &start ||
               (k > 0 && start.end.cost == infinity && is_same(starts_[k].pooled, start.pooled));
      });
      const double end = twin == followed.end() ? infinity : starts_[*twin].end.cost;
      result.starts.push_back(end - optima[0].cost);
      result.agreed += std::abs(end - result.best.cost) <= same_cost ? 1 : 0;
    }
    std::ranges::sort(result.starts);
    return result;
  }

 private:
  struct Start {
    CurvedPoint pooled, end;
  };

  // Which unknowns move the typical curves. The others only say how data scatter about those.
  void find_shapers() {
    const Problem& problem = pool_.problem();
    std::vector<double> x = guesses_of(problem);
    for (std::size_t j = 0; j < cost_.size(); ++j) {
      const Unknown& unknown = problem.unknowns[j];
      if (x[j] == 0) x[j] = std::min(typical_size(unknown) / 10, unknown.bounds.high);
    }
    shapes_.resize(cost_.size());
    Cohort& cohort = cost_.solver(0).cohort();
    Query query;
    for (std::size_t c = 0; c < problem.conditions.size(); ++c) {
      cohort.aim(query, c, x);
      cohort.solve(std::array{&query}, cost_.precision());
      for (std::size_t k = 1; const auto& [parameter, j] : problem.conditions[c].setup.unknowns) {
        for (std::size_t i = 0; j < shapes_.size() && i < problem.conditions[c].data.size(); ++i)
          shapes_[j] = shapes_[j] || !query.is_solved || query.argument(i, 0)[k] != 0;
        ++k;
      }
    }
  }

  double distance(std::span<const double> a, std::span<const double> b) const {
    double length = 0;
    for (std::size_t j = 0; j < a.size(); ++j)
      length = std::hypot(length, shapes_[j] ? a[j] - b[j] : 0);
    return length;
  }
  bool is_same(const CurvedPoint& a, const CurvedPoint& b) const {
    return std::abs(a.cost - b.cost) <= same_cost && distance(a.x, b.x) <= same_place;
  }
  std::vector<double> with_guessed_spreads(std::vector<double> x) const {
    for (std::size_t j = 0; j < x.size(); ++j) x[j] = shapes_[j] ? x[j] : guess_[j];
    return x;
  }

  CurvedPoint pooled_from(std::vector<double> x, MarginalCost::Thread thread) {
    CurvedPoint point{with_guessed_spreads(std::move(x))};
    cost_.descend(point, Task::pooled, thread);
    return {point.x, point.cost};
  }

  // Random starts seldom reach a mirror, whose values must all change at once. But the others
  // follow if one value is held far away.
  CurvedPoint pooled_after_jump(std::vector<double> x, std::size_t jump, std::size_t thread) {
    const std::size_t j = jumpers_[jump / 2];
    std::vector<Interval> box = cost_.box();
    x[j] = std::clamp(x[j] + (jump % 2 == 0 ? -jump_length : jump_length), box[j].low, box[j].high);
    box[j] = {x[j], x[j]};
    CurvedPoint point{std::move(x)};
    cost_.descend(point, Task::pooled, thread, false, box);
    return pooled_from(point.x, thread);
  }

  // Start 0 is the guess, and is not pooled. Start 1 is the guess, pooled. Jumps from that follow,
  // and then random starts.
  void pool_subjects(std::span<const Optimum> known) {
    const CurvedPoint first = options_.first_start + starts_.size() > 1
                                  ? pooled_from(guess_, std::nullopt)
                                  : CurvedPoint{};
    pool_.share("starts", starts_.size(), [&](std::size_t thread, std::size_t k) {
      CurvedPoint& pooled = starts_[k].pooled;
      const std::size_t number = options_.first_start + k;
      pooled.x = guess_;
      if (k < known.size()) {
        std::copy_n(known[k].x.begin(), guess_.size(), pooled.x.begin());
        pooled.cost = known[k].x[guess_.size()];
        return;
      }
      if (number == 0) return;
      if (number == 1) pooled = first;
      if (number > 1 && number - 2 < 2 * jumpers_.size() && first.cost < infinity)
        pooled = pooled_after_jump(first.x, number - 2, thread);
      for (std::size_t draw = 0; draw < draws_for_a_start && pooled.cost == infinity; ++draw) {
        const auto values = random_start(
            typical_, options_.seed, number + draw * most_population_starts, guesses_of(typical_));
        pooled = pooled_from(cost_.coordinates_of(values), thread);
      }
    });
  }

  std::vector<std::size_t> choose_followed() const {
    std::vector<std::size_t> order(starts_.size());
    std::iota(order.begin(), order.end(), 0);
    if (options_.starts || starts_.size() == 1) return order;
    const auto pooled_cost = [&](std::size_t k) { return starts_[k].pooled.cost; };
    const double lowest = pooled_cost(std::ranges::min(order, {}, pooled_cost));
    std::ranges::stable_sort(order, {}, [&](std::size_t k) {
      return std::pair{std::floor((pooled_cost(k) - lowest) / same_cost),
                       distance(starts_[k].pooled.x, guess_)};
    });
    std::vector<std::size_t> chosen{0};
    for (const std::size_t k : order) {
      const auto is_twin = [&](std::size_t other) {
        return is_same(starts_[other].pooled, starts_[k].pooled);
      };
      if (k > 0 && chosen.size() <= max_followed && pooled_cost(k) - lowest <= worth_following &&
          std::ranges::none_of(chosen, is_twin))
        chosen.push_back(k);
    }
    return chosen;
  }

  // An end keeps only what another machine would send.
  void follow(std::span<const std::size_t> followed, std::span<const Optimum> known) {
    const auto follow_one = [&](MarginalCost::Thread thread, std::size_t place) {
      const std::size_t k = followed[place];
      CurvedPoint point{with_guessed_spreads(starts_[k].pooled.x)};
      if (k < known.size()) {
        std::ranges::copy(std::span(known[k].x).last(guess_.size()), point.x.begin());
        point.cost = known[k].cost;
      } else if (options_.first_start + k == 0 || starts_[k].pooled.cost < infinity) {
        cost_.descend(point, Task::rough, thread);
      }
      starts_[k].end = {point.x, point.cost};
    };
    if (followed.size() >= pool_.threads() ||
        pool_.problem().conditions.size() < 8 * pool_.threads())
      return pool_.share("fitting", followed.size(), follow_one);
    for (std::size_t place = 0; place < followed.size(); ++place) follow_one(std::nullopt, place);
  }

  // Those that may be the best, and the one that the user will expect.
  std::vector<CurvedPoint> distinct(std::span<const CurvedPoint> optima) const {
    const CurvedPoint& nearest = *std::ranges::min_element(
        optima, {}, [&](const CurvedPoint& one) { return distance(one.x, guess_); });
    std::vector<CurvedPoint> kept;
    for (const CurvedPoint& one : optima) {
      const auto is_near = [&](const CurvedPoint& other) {
        return distance(one.x, other.x) <= same_place;
      };
      if ((one.cost - optima[0].cost <= beyond_doubt || &one == &nearest) &&
          std::ranges::none_of(kept, is_near))
        kept.push_back(one);
    }
    return kept;
  }

  // Two optima are mirrors if pooled fits from them end equally well, at different places.
  PopulationOptima choose(const std::vector<CurvedPoint>& optima) {
    std::vector<CurvedPoint> pooled(optima.size());
    pool_.share(
        "comparing", optima.size() > 1 ? optima.size() : 0,
        [&](std::size_t thread, std::size_t k) { pooled[k] = pooled_from(optima[k].x, thread); });
    const auto are_mirrors = [&](std::size_t a, std::size_t b) {
      return a != b && std::abs(pooled[a].cost - pooled[b].cost) <= same_cost &&
             distance(pooled[a].x, pooled[b].x) > same_place;
    };
    std::size_t best = 0;
    for (std::size_t k = 1; k < optima.size(); ++k) {
      if (optima[k].cost - optima[0].cost <= (are_mirrors(0, k) ? beyond_doubt : same_cost / 10) &&
          distance(optima[k].x, guess_) < distance(optima[best].x, guess_))
        best = k;
    }
    PopulationOptima result{optima[best]};
    for (std::size_t k = 0; k < optima.size() && result.rivals.size() < max_rivals; ++k) {
      if (k != best &&
          (are_mirrors(best, k) || optima[k].cost - optima[best].cost <= not_ruled_out))
        result.rivals.push_back({optima[k], are_mirrors(best, k)});
    }
    return result;
  }

  MarginalCost& cost_;
  WorkerPool& pool_;
  const FitOptions& options_;
  Problem typical_;  // It has only the unknowns, without the deviates.
  std::vector<double> guess_;
  std::vector<bool> shapes_;
  std::vector<std::size_t> jumpers_;
  std::vector<Start> starts_;
};

}  // namespace

PopulationOptima search_population(MarginalCost& cost, WorkerPool& pool, const FitOptions& options,
                                   std::span<const Optimum> known) {
  return PopulationSearch(cost, pool, options).run(known);
}

std::vector<Optimum> run_population_starts(MarginalCost& cost, WorkerPool& pool,
                                           const FitOptions& options) {
  return PopulationSearch(cost, pool, options).run_starts();
}

}  // namespace odesmith
