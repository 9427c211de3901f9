#include "fit/noise_model.hpp"

#include <algorithm>
#include <numbers>

namespace odesmith {
namespace {

using Spread = Observable::Spread;

constexpr double min_level = 1e-10;  // An exact fit gets this share of the data's size.
constexpr int knee_range = 16;       // ln(absolute / relative) lies this near the data's size.

// The data that one level is estimated from.
struct LevelData {
  std::vector<double> predicted, misfits;
  double size = min_tolerance / min_level;

  // The multiple of `form` that is most likely.
  double multiple(NoiseLevel form, double floor) const {
    double squares = 0;
    for (std::size_t i = 0; i < misfits.size(); ++i) {
      const double z = misfits[i] / form.sd(predicted[i]);
      squares += z * z;
    }
    return std::max(std::sqrt(squares / static_cast<double>(misfits.size())), floor);
  }
};

bool has_open_level(const Observable& observable, const Datum& datum) {
  return !datum.sd && !datum.sd_output && observable.shape != Shape::poisson;
}

// Finds the best whole number within `range` of zero, and goes on by golden sections.
template <class Function>
double argmin(const Function& f, int range) {
  constexpr int sections = 40;
  double best = -range;
  double lowest = f(best);
  const auto improves = [&](double trial) {
    const double value = f(trial);
    if (!(value < lowest)) return false;
    best = trial;
    lowest = value;
    return true;
  };
  for (int k = 1 - range; k <= range; ++k) improves(k);
  double width = 1;
  for (int k = 0; k < sections; ++k)
    width *= (improves(best + width * (2 - std::numbers::phi)) ? 1 : -1) * (std::numbers::phi - 1);
  return best;
}

// The standard deviation that rounding to their last decimal place has left in some values.
double rounding_level(std::span<const double> values) {
  double size = min_tolerance / min_level;
  for (const double value : values) size = std::max(size, std::abs(value));
  for (double place = std::min(1.0, std::pow(10, std::floor(std::log10(size))));
       place > min_level * size; place /= 10) {
    const auto is_rounded = [&](double value) {
      return std::abs(std::remainder(value, place)) <= 1e-4 * place;
    };
    if (std::ranges::all_of(values, is_rounded)) return place / std::sqrt(12.0);
  }
  return 0;
}

// The absolute part is at least `rounding`. Otherwise values that were rounded to zero would pass
// for exact, and decide the whole fit.
NoiseLevel combined_level(const LevelData& data, double rounding) {
  const auto cost = [&](double knee) {
    const NoiseLevel form{data.size * std::exp(knee), 1};
    const double best = data.multiple(form, min_level);
    const double multiple = std::max(best, rounding / form.absolute);
    double sum = static_cast<double>(data.misfits.size()) *
                 (std::log(multiple) + (best / multiple) * (best / multiple) / 2);
    for (const double y : data.predicted) sum += std::log(form.sd(y));
    return sum;
  };
  const double absolute = data.size * std::exp(argmin(cost, knee_range));
  const double multiple = std::max(data.multiple({absolute, 1}, min_level), rounding / absolute);
  return {multiple * absolute, multiple};
}

// Plain least squares stands unless a likelihood-ratio test at 5 % tells the levels apart. The
// limit of that test is charged, so that the cost does not jump.
void prefer_equal_levels(const Problem& problem, std::span<const Prediction> predictions,
                         std::vector<NoiseLevel>& levels) {
  double count = 0, squares = 0, cost_apart = 0, floor = 0;
  for (const Prediction& prediction : predictions) {
    for (std::size_t i = 0; i < prediction.data.size(); ++i) {
      const Datum& datum = *prediction.data[i];
      const Observable& observable = problem.observables[datum.observable];
      if (!has_open_level(observable, datum)) continue;
      const double difference = prediction.values[i] - datum.value;
      const double level = levels[datum.observable].absolute;
      ++count;
      squares += difference * difference;
      cost_apart += std::pow(difference / level, 2) + 2 * std::log(level);
      floor = std::max(floor, observable.least_level * std::abs(datum.value));
    }
  }
  // Wilson and Hilferty's quantile of chi-square (Proc. Natl. Acad. Sci. 17 (1931) 684).
  const auto freedom = static_cast<double>(levels.size() - 1);
  const double limit =
      freedom * std::pow(1 - 2 / (9 * freedom) + 1.645 * std::sqrt(2 / (9 * freedom)), 3);
  const double level = std::max(std::sqrt(squares / count), floor);
  if (squares / level / level + 2 * count * std::log(level) <= cost_apart + limit) {
    std::ranges::fill(levels, NoiseLevel{level});
  } else {
    levels[0].charge = limit;
  }
}

}  // namespace

double misfit(const Observable& observable, double predicted, double measured) {
  return observable.log_of_base > 0 ? std::log(predicted / measured) / observable.log_of_base
                                    : predicted - measured;
}

NoiseModel::NoiseModel(const Problem& problem)
    : problem_(problem), levels_(problem.observables.size()) {
  std::vector<std::vector<double>> combined(levels_.size());
  for (const Condition& condition : problem.conditions) {
    for (const Datum& datum : condition.data) {
      const Observable& observable = problem.observables[datum.observable];
      const bool is_open = has_open_level(observable, datum);
      if (is_open) levels_[observable.level].spread = observable.spread;
      if (observable.spread == Spread::combined) combined[observable.level].push_back(datum.value);
      is_estimated_ |= is_open || (datum.sd_output && !observable.has_known_spread);
      varies_ |= datum.sd_output || observable.spread != Spread::constant;
      is_plain_ &= is_open && observable.level == 0 && observable.least_level == 0;
    }
  }
  for (std::size_t k = 0; k < levels_.size(); ++k) {
    if (!combined[k].empty()) levels_[k].rounding = rounding_level(combined[k]);
  }
  for (const Unknown& unknown : problem.unknowns) is_plain_ &= !unknown.prior;
  is_plain_ &= !varies_;
  may_be_equal_ = std::ranges::all_of(problem.observables, [&](const Observable& one) {
    return one.least_level > 0 && one.unit == problem.observables[0].unit;
  });
}

std::size_t NoiseModel::count() const {
  std::size_t count = 0;
  for (const OpenLevel& level : levels_)
    count += (level.spread ? 1 : 0) + (level.spread == Spread::combined ? 1 : 0);
  return count;
}

std::vector<NoiseLevel> NoiseModel::most_likely(std::span<const Prediction> predictions,
                                                bool as_weights) const {
  std::vector<LevelData> all(levels_.size());
  for (const Prediction& prediction : predictions) {
    for (std::size_t i = 0; i < prediction.data.size(); ++i) {
      const Datum& datum = *prediction.data[i];
      const Observable& observable = problem_.observables[datum.observable];
      if (!has_open_level(observable, datum)) continue;
      const double y = prediction.values[i];
      const double difference = misfit(observable, y, datum.value) / observable.share;
      // A prediction that no level explains is left for the likelihood to name.
      if (!std::isfinite(difference) || (observable.spread == Spread::proportional && y == 0))
        continue;
      LevelData& data = all[observable.level];
      data.predicted.push_back(y);
      data.misfits.push_back(difference);
      data.size = std::max(
          data.size, observable.log_of_base > 0 ? 1 : std::abs(datum.value) / observable.share);
    }
  }
  std::vector<NoiseLevel> found(levels_.size());
  for (std::size_t k = 0; k < levels_.size(); ++k) {
    const LevelData& data = all[k];
    const double least = as_weights ? problem_.observables[k].least_level : 0;
    const double floor = is_plain_ ? min_tolerance / data.size : std::max(min_level, least);
    if (levels_[k].spread == Spread::constant)
      found[k].absolute = data.size * data.multiple({data.size, 0}, floor);
    if (levels_[k].spread == Spread::proportional) found[k].relative = data.multiple({0, 1}, floor);
    if (levels_[k].spread == Spread::combined) found[k] = combined_level(data, levels_[k].rounding);
  }
  std::vector<NoiseLevel> own;
  own.reserve(found.size());
  for (const Observable& observable : problem_.observables) {
    own.push_back(found[observable.level]);
    own.back().absolute *= observable.share;
  }
  if (as_weights && may_be_equal_) prefer_equal_levels(problem_, predictions, own);
  return own;
}

}  // namespace odesmith
