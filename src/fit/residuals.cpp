#include "fit/residuals.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "fit/density.hpp"

namespace odesmith {
namespace {

constexpr double drowning_ratio = 100;  // A variable this much larger hides another.
constexpr double surprise = 3.5;        // Chance passes so many deviations once in 4000.
constexpr double notable_correlation = 0.4;
constexpr double notable_excess = 1.5;  // The scatter may be this many times the given noise.
constexpr double outlying = 5;          // An outlier lies beyond so many deviations.
constexpr double exact_share = 1e-5;    // Residuals below this share may be the solver's.

struct Tally {
  double count = 0, squares = 0, size = 0;
  double standardised_squares = 0;
  double pairs = 0, products = 0;  // These sum over neighbours in time.
  bool has_level = false, is_known = true;
  double worst = 0;
  const Datum* worst_datum = nullptr;
  const Condition* worst_condition = nullptr;
};

std::vector<Tally> tally(const Problem& problem, const Objective& objective,
                         const Assessment& assessment) {
  std::vector<Tally> tallies(problem.observables.size());
  std::size_t row = 0;
  for (std::size_t c = 0; c < problem.conditions.size(); ++c) {
    const Condition& condition = problem.conditions[c];
    std::vector<std::optional<double>> last(tallies.size());
    for (std::size_t i = 0; i < condition.data.size(); ++i) {
      const Datum& datum = condition.data[i];
      const Observable& observable = problem.observables[datum.observable];
      const double residual =
          expected_value(observable.shape, objective.predictions()[c].arguments(i)) - datum.value;
      const double z = assessment.standardised[row++];
      if (datum.censoring != Censoring::none) continue;
      Tally& one = tallies[datum.observable];
      const bool known = datum.sd || observable.shape == Shape::poisson ||
                         (observable.has_known_spread && observable.shape != Shape::student);
      one.count += 1;
      one.squares += residual * residual;
      one.size = std::max(one.size, std::abs(datum.value));
      one.standardised_squares += z * z;
      one.has_level |= !known && !datum.sd_output;
      one.is_known &= known;
      one.pairs += last[datum.observable] ? 1 : 0;
      one.products += z * last[datum.observable].value_or(0);
      last[datum.observable] = z;
      if (std::abs(z) > one.worst)
        std::tie(one.worst, one.worst_datum, one.worst_condition) =
            std::tuple{std::abs(z), &datum, &condition};
    }
  }
  return tallies;
}

}  // namespace

void add_scores(const Problem& problem, const Objective& objective, const Assessment& assessment,
                Fit& fit) {
  const std::vector<Tally> tallies = tally(problem, objective, assessment);
  fit.measurements = data_count(problem);
  fit.nllh = assessment.nllh;
  fit.aic =
      2 * (fit.nllh + static_cast<double>(problem.unknowns.size() + objective.noise().count()));
  for (std::size_t c = 0; c < tallies.size(); ++c) {
    const Observable& observable = problem.observables[c];
    if (tallies[c].count == 0) continue;
    fit.rss += tallies[c].squares;
    fit.rmse[observable.name] = std::sqrt(tallies[c].squares / tallies[c].count);
    if (!tallies[c].has_level) continue;
    const NoiseLevel level = assessment.levels[c];
    if (level.absolute > 0)
      fit.noise[observable.name][observable.log_of_base > 0 ? "sd_log" : "sd"] = level.absolute;
    if (level.relative > 0) fit.noise[observable.name]["cv"] = level.relative;
  }
}

std::vector<std::string> residual_notes(const Problem& problem, const Objective& objective,
                                        const Assessment& assessment) {
  const std::vector<Tally> tallies = tally(problem, objective, assessment);
  std::vector<std::string> notes;
  std::vector<std::string> wandering;
  std::vector<std::string> scattered;
  for (std::size_t c = 0; c < tallies.size(); ++c) {
    const Tally& one = tallies[c];
    const Observable& observable = problem.observables[c];
    const std::string name = quote(observable.name);
    if (std::sqrt(one.squares / one.count) <= exact_share * one.size) continue;
    const double correlation = one.products / one.standardised_squares;
    if (correlation > notable_correlation && correlation * std::sqrt(one.pairs) > surprise)
      wandering.push_back(fmt::format("{} ({:.2f})", name, correlation));
    const double variance =
        one.standardised_squares / one.count / (observable.shape == Shape::laplace ? 2 : 1);
    if (one.is_known && variance > notable_excess * notable_excess &&
        variance - 1 > surprise * std::sqrt(2 / one.count))
      scattered.push_back(fmt::format("{} ({} times)", name, rounded(std::sqrt(variance), 2)));
    if (observable.shape == Shape::normal &&
        one.worst > outlying * std::max(1.0, std::sqrt(variance))) {
      notes.push_back(fmt::format(
          "{} = {} at {} = {}{} lies {:.1f} standard deviations from the fit; check that value",
          name, one.worst_datum->value, problem.model->time.name, one.worst_datum->time,
          one.worst_condition->where, one.worst));
    }
  }
  if (!wandering.empty()) {
    notes.push_back(
        "successive residuals are correlated for " + in_words(wandering) +
        ": the model misses something or the noise drifts, so the intervals are too narrow");
  }
  if (!scattered.empty()) {
    notes.push_back("the residuals exceed the given noise for " + in_words(scattered) +
                    ": the model or the noise is wrong, so the intervals are too narrow");
  }
  const auto small = static_cast<std::size_t>(std::ranges::min_element(tallies, {}, &Tally::size) -
                                              tallies.begin());
  const auto large = static_cast<std::size_t>(std::ranges::max_element(tallies, {}, &Tally::size) -
                                              tallies.begin());
  if (tallies[small].has_level && tallies[large].has_level &&
      problem.observables[small].level == problem.observables[large].level &&
      problem.observables[small].least_level == 0 &&
      tallies[large].size > drowning_ratio * tallies[small].size) {
    notes.push_back(
        fmt::format("{} is so much larger than {} that it drowns it in the sum of squares; give "
                    "each its own level with {}",
                    quote(problem.observables[large].name), quote(problem.observables[small].name),
                    option("noise", "separate")));
  }
  return notes;
}

}  // namespace odesmith
