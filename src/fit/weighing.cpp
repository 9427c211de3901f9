#include "fit/weighing.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/option_names.hpp"
#include "fit/objective.hpp"

namespace odesmith {
namespace {

constexpr double least_spare_data = 3;  // Beyond the unknowns, for a level of a variable's own.
// A variable that is fitted more closely gains no more weight, or the solver's errors in it would
// decide the fit.
constexpr double least_level = 1e-3;

}  // namespace

void drop_known_zeros(Problem& problem, const SolverOptions& options) {
  const auto is_zero = [&](const Datum& datum) {
    return datum.value == 0 && problem.observables[datum.observable].log_of_base > 0;
  };
  const auto has_zero = [&](const Condition& one) {
    return std::ranges::any_of(one.data, is_zero);
  };
  if (std::ranges::none_of(problem.conditions, has_zero)) return;
  std::vector<Prediction> predictions;
  const bool is_solved = Predictor(problem, options).predict(guesses_of(problem), {}, predictions);
  for (std::size_t c = 0; c < problem.conditions.size(); ++c) {
    Condition& condition = problem.conditions[c];
    for (std::size_t i = 0; i < condition.data.size(); ++i) {
      const Datum& datum = condition.data[i];
      if (!is_zero(datum) || (is_solved && predictions[c].values[i] == 0)) continue;
      const std::string& name = problem.observables[datum.observable].name;
      refuse(fmt::format("{} cannot explain {} = 0 at {} = {}{}",
                         datum.sd_output ? "lognormal noise" : option("noise", "log"), name,
                         problem.model->time.name, datum.time, condition.where),
             fmt::format("use {}, or leave the value out with {}", option("noise", "combined"),
                         option("missing", name + "=0")));
    }
    std::erase_if(condition.data, is_zero);
  }
  std::erase_if(problem.conditions, [](const Condition& one) { return one.data.empty(); });
  for (std::size_t k = 0; k < problem.observables.size(); ++k) {
    const auto measures_it = [&](const Condition& one) {
      return std::ranges::count(one.data, k, &Datum::observable) > 0;
    };
    if (std::ranges::none_of(problem.conditions, measures_it))
      refuse(fmt::format("{} cannot use {}, whose values are all 0", option("noise", "log"),
                         problem.observables[k].name));
  }
}

void note_sizes(Problem& problem) {
  std::vector<double> counts(problem.observables.size());
  for (const Condition& condition : problem.conditions) {
    for (const Datum& datum : condition.data) {
      double& size = problem.observables[datum.observable].size;
      size = std::hypot(size, datum.value);
      ++counts[datum.observable];
    }
  }
  for (std::size_t k = 0; k < counts.size(); ++k)
    problem.observables[k].size /= std::sqrt(counts[k]);
}

void choose_levels(Problem& problem) {
  if (problem.observables.size() == 1) return;
  std::vector<double> counts(problem.observables.size());
  for (const Condition& condition : problem.conditions) {
    for (const Datum& datum : condition.data) counts[datum.observable] += datum.sd ? 0 : 1;
  }
  const auto best = static_cast<std::size_t>(std::ranges::max_element(counts) - counts.begin());
  const double size = problem.observables[best].size;
  for (std::size_t k = 0; k < counts.size(); ++k) {
    Observable& observable = problem.observables[k];
    observable.least_level = least_level;
    const bool is_sparse =
        counts[k] < static_cast<double>(problem.unknowns.size()) + least_spare_data;
    if (!is_sparse && observable.size > 0) continue;
    observable.level = best;
    if (counts[k] > 0 && observable.size > 0 && size > 0) observable.share = observable.size / size;
  }
}

}  // namespace odesmith
