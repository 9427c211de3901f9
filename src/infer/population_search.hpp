#pragma once

#include "infer/marginal.hpp"

namespace odesmith {

/// What a search from several starts found for a population.
struct PopulationOptima {
  struct Rival {
    CurvedPoint point;
    bool is_mirror;  // It has the same typical curves as the best.
  };

  CurvedPoint best{};  // Its cost is infinite if no start could be solved.
  std::vector<Rival> rivals{};
  std::vector<double> starts{};  // How far above the lowest each start ended.
  std::size_t agreed = 0;
};

/// Descends from the guess. Each other start first fits all subjects as one, which is cheap, and by
/// default only those that end at a new and plausible place go on.
///
/// Some optima differ in nothing but which rate is which, as absorption and elimination may. Only
/// the spread between subjects tells those apart, and weakly. So the one nearest the guess is the
/// best, unless another is better beyond doubt.
PopulationOptima search_population(MarginalCost& cost, WorkerPool& pool, const FitOptions& options,
                                   std::span<const Optimum> known);

/// Where each of the starts that `options` name ends, for `known`.
std::vector<Optimum> run_population_starts(MarginalCost& cost, WorkerPool& pool,
                                           const FitOptions& options);

}  // namespace odesmith
