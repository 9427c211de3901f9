#include "fit/scan.hpp"

#include <algorithm>

namespace odesmith {
namespace {

constexpr int scanned_decades = 24, near_decades = 2;
constexpr std::size_t max_scanned = 12;  // Unknowns.
constexpr double early_share = 0.25;     // Of the data. Early ones tell a rate's size most plainly.
constexpr std::size_t few_data = 4;
constexpr double clear_gain = 0.5;    // Of the sum of squares.
constexpr double near_enough = 1.05;  // Of the least.

class Scan {
 public:
  Scan(const Problem& problem, Objective& objective, EvaluationOptions evaluation)
      : problem_(problem), objective_(objective), evaluation_(std::move(evaluation)) {
    evaluation_.horizon = std::clamp(
        static_cast<double>(few_data) / static_cast<double>(data_count(problem)), early_share, 1.0);
  }

  // Distances on a scale that is logarithmic beyond the data's size, so that far values still
  // differ.
  double squares(const std::vector<double>& x) {
    if (!objective_.predictor().predict(x, evaluation_, predictions_)) return infinity;
    double sum = 0;
    for (const Prediction& prediction : predictions_) {
      for (std::size_t i = 0; i < prediction.data.size(); ++i) {
        const Datum& datum = *prediction.data[i];
        const double size =
            std::abs(datum.value) + 1e-3 * problem_.observables[datum.observable].size;
        sum += std::pow(std::asinh((prediction.values[i] - datum.value) / size), 2);
      }
    }
    return sum < infinity ? sum : infinity;
  }

  // The nearest value of unknown `j` that does about as well as any, with its sum of squares.
  std::pair<double, double> best_along(std::vector<double> x, std::size_t j) {
    const double guess = x[j];
    std::vector<std::pair<double, double>> tried{{squares(x), guess}};
    for (const int direction : {-1, 1}) {
      double last = tried[0].first;
      for (int decades = 1, level = 0; decades <= scanned_decades && level < 3; ++decades) {
        x[j] = guess * std::pow(10, direction * decades);
        if (!problem_.unknowns[j].bounds.contains(x[j])) break;
        const double own = tried.emplace_back(squares(x), x[j]).first;
        // Far above the best, a plateau may still end.
        const bool is_good = own <= near_enough * std::ranges::min(tried).first;
        const bool has_left = own > near_enough * std::ranges::min(tried).first && own >= last;
        level =
            has_left || (is_good && own < clear_gain * tried[0].first && own >= last / near_enough)
                ? level + 1
                : 0;
        last = own;
      }
    }
    const double least = std::ranges::min(tried).first;
    std::erase_if(tried, [&](const auto& one) { return one.first > near_enough * least; });
    return std::ranges::min(
        tried, {}, [&](const auto& one) { return std::abs(std::log(one.second / guess)); });
  }

 private:
  const Problem& problem_;
  Objective& objective_;
  EvaluationOptions evaluation_;
  std::vector<Prediction> predictions_;
};

}  // namespace

std::optional<std::vector<double>> distant_guess(const Problem& problem, Objective& objective,
                                                 EvaluationOptions evaluation) {
  const std::vector<double> guess = guesses_of(problem);
  if (guess.size() > max_scanned || problem.unknowns[0].logarithmic) return std::nullopt;
  std::vector<double> x = guess;
  bool is_distant = false;
  for (std::size_t j = 0; j < x.size(); ++j) {
    const Unknown& unknown = problem.unknowns[j];
    if (!unknown.measured || !unknown.bounds.contains(*unknown.measured)) continue;
    x[j] = *unknown.measured;
    is_distant |= x[j] * guess[j] < 0 ||
                  (x[j] * guess[j] > 0 && std::abs(std::log10(x[j] / guess[j])) > near_decades);
  }
  Scan scan(problem, objective, std::move(evaluation));
  // Each round moves the one value that gains most.
  for (std::size_t round = 0; round < x.size(); ++round) {
    std::pair<double, double> best{clear_gain * scan.squares(x), 0};
    std::optional<std::size_t> moved;
    for (std::size_t j = 0; j < x.size(); ++j) {
      if (x[j] == 0) continue;
      if (const auto own = scan.best_along(x, j); own.first < best.first)
        std::tie(best, moved) = std::pair(own, j);
    }
    if (!moved || std::abs(std::log10(best.second / x[*moved])) <= near_decades + 0.5) break;
    x[*moved] = best.second;
    is_distant = true;
  }
  return is_distant ? std::optional(x) : std::nullopt;
}

}  // namespace odesmith
