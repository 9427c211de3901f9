#include "infer/chain_checks.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "numeric/matrix.hpp"

namespace odesmith {
namespace {

// Newton's method from a guess nearby.
double normal_score(double share, double z) {
  for (double step = 1; std::abs(step) > 1e-9; z -= step) {
    const double density = std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    step = std::clamp((std::erfc(-z / std::numbers::sqrt2) / 2 - share) / density, -1.0, 1.0);
  }
  return z;
}

// Chains of one length, each less its mean.
class CentredChains {
 public:
  CentredChains(std::vector<double> values, std::size_t length)
      : values_(std::move(values)), length_(length), count_(values_.size() / length) {
    const auto n = static_cast<double>(length);
    const double mean =
        std::reduce(values_.begin(), values_.end()) / static_cast<double>(values_.size());
    double between = 0;
    for (std::size_t c = 0; c < count_; ++c) {
      const auto chain = std::span(values_).subspan(c * length, length);
      const double own = std::reduce(chain.begin(), chain.end()) / n;
      for (double& value : chain) value -= own;
      between += (own - mean) * (own - mean) / static_cast<double>(count_ - 1);
    }
    within_ = autocovariance(0) * n / (n - 1);
    total_ = autocovariance(0) + between;
  }

  double rhat() const { return std::sqrt(total_ / within_); }

  // The sum ends by Geyer's initial monotone sequence.
  double ess() const {
    const auto correlation = [&](std::size_t lag) {
      return lag == 0 ? 1 : 1 - (within_ - autocovariance(lag)) / total_;
    };
    double time = -1;
    double last = HUGE_VAL;
    for (std::size_t lag = 0; lag + 3 < length_; lag += 2) {
      const double even = correlation(lag);
      last = std::min(last, even + correlation(lag + 1));
      time += last > 0 ? 2 * last : std::max(even, 0.0);
      if (!(last > 0)) break;
    }
    const auto all = static_cast<double>(values_.size());
    return all / std::max(time, 1 / std::log10(all));
  }

 private:
  double autocovariance(std::size_t lag) const {
    double sum = 0;
    for (std::size_t c = 0; c < count_; ++c) {
      const auto chain = std::span(values_).subspan(c * length_, length_);
      sum += dot(chain.first(length_ - lag), chain.subspan(lag));
    }
    return sum / static_cast<double>(values_.size());
  }

  std::vector<double> values_;
  std::size_t length_, count_;
  double within_ = 0, total_ = 0;
};

}  // namespace

double quantile_of(std::span<const double> sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   place - std::floor(place));
}

ChainChecks::ChainChecks(std::size_t chains, std::size_t samples)
    : samples_(samples), length_(samples / 2) {
  const std::size_t count = 2 * chains * length_;
  for (std::size_t rank = 0; rank < count; ++rank) {
    const double share = (static_cast<double>(rank) + 0.625) / (static_cast<double>(count) + 0.25);
    scores_.push_back(normal_score(share, rank == 0 ? 0 : scores_.back()));
  }
}

// Equal values get the score of their middle rank.
std::vector<double> ChainChecks::normal_scores(std::span<const double> values) const {
  std::vector<std::pair<double, std::size_t>> order;
  for (const double value : values) order.emplace_back(value, order.size());
  std::ranges::sort(order);
  std::vector<double> result(values.size());
  for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
    while (end < order.size() && order[end].first == order[first].first) ++end;
    for (std::size_t k = first; k < end; ++k)
      result[order[k].second] = scores_[(first + end - 1) / 2];
  }
  return result;
}

ChainChecks::Result ChainChecks::check(std::span<const double> draws) const {
  std::vector<double> halves;
  for (std::size_t first = 0; first < draws.size(); first += samples_) {
    const auto chain = draws.subspan(first, samples_);
    for (const auto half : {chain.first(length_), chain.last(length_)})
      halves.insert(halves.end(), half.begin(), half.end());
  }
  std::vector<double> sorted = halves;
  std::ranges::sort(sorted);
  const auto changed = [&](const auto& change) {
    std::vector<double> values(halves.size());
    std::ranges::transform(halves, values.begin(), change);
    return values;
  };
  const auto tail = [&](double share) {
    const double limit = quantile_of(sorted, share);
    return CentredChains(changed([&](double value) { return value <= limit ? 1.0 : 0.0; }), length_)
        .ess();
  };
  const double median = quantile_of(sorted, 0.5);
  const CentredChains bulk(normal_scores(halves), length_);
  const CentredChains folded(
      normal_scores(changed([&](double value) { return std::abs(value - median); })), length_);
  return {std::max(bulk.rhat(), folded.rhat()), bulk.ess(), std::min(tail(0.05), tail(0.95))};
}

}  // namespace odesmith
