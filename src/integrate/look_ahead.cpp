// The size that a state is about to have, where it climbs from zero.

#include <utility>

#include "integrate/error_weights.hpp"

namespace odesmith {
namespace {

constexpr double look_ahead_share = 0.01;  // Of the time since the start.
constexpr double nearest_share = 1e-9;     // Of that. Any nearer, rounding hides the rise.
constexpr double look_ahead_gap = 0.125;   // Between two points, as a share of their distance.
constexpr double own_share = 0.5;          // Of a rate.
constexpr double notable_rise = 10;        // Over the size that is known so far.
constexpr int max_links = 12;

}  // namespace

bool ErrorWeights::after_stall(double t, double h) {
  look_ahead(t, h);
  return std::exchange(has_foreseen_, false);
}

// Drops from `fresh_` the states whose rates depend much on themselves, directly or in a cycle.
// Those that feed themselves need their small values right, and those that damp themselves stay
// small.
void ErrorWeights::keep_those_fed(double t) {
  std::copy_n(workspace_.now, workspace_.n, point_.begin());
  std::vector<std::size_t> open = std::exchange(fresh_, {});
  for (const std::size_t i : open) point_[i] = 0;
  for (int link = 0; link < max_links && !open.empty(); ++link) {
    workspace_.rhs(t, point_.data(), rhs_at_point_.data());
    const auto fed = std::erase_if(open, [&](std::size_t i) {
      if (!(std::abs(rhs_at_point_[i] - rhs_[i]) <= own_share * std::abs(rhs_[i]))) return false;
      point_[i] = workspace_.now[i];
      fresh_.push_back(i);
      return true;
    });
    if (fed == 0) return;
  }
}

// A state that climbs from zero in the tail of a pulse, or from a kink, is far below the size that
// it is about to have. This sums its rate along a straight line, for as long as that rate rises.
void ErrorWeights::look_ahead(double t, double h) {
  const std::size_t n = workspace_.n;
  const double reach = look_ahead_share * std::abs(t - start_);
  const double nearest = nearest_share * reach;
  const double* y = workspace_.now;
  workspace_.rhs(t, workspace_.now, rhs_.data());
  fresh_.clear();
  for (std::size_t i = 0; i < n; ++i) {
    const bool climbs = y[i] == 0 ? workspace_.next[i] != 0 || std::abs(h) < nearest
                                  : std::abs(y[i]) < reach * std::abs(rhs_[i]);
    if (climbs && std::abs(y[i]) == peak_[i] && base_[i] == infinity &&
        follow_[i] * workspace_.mass[i] > 0)
      fresh_.push_back(i);
  }
  keep_those_fed(t);
  if (fresh_.empty()) return;
  std::vector<double> sums(n), last(rhs_);
  for (double ahead = std::max(std::abs(h), nearest); !fresh_.empty() && ahead < reach;
       ahead *= 1 + look_ahead_gap) {
    const double span = std::copysign(ahead, h);
    for (std::size_t i = 0; i < n; ++i) point_[i] = y[i] + span * workspace_.mass[i] * rhs_[i];
    workspace_.rhs(t + span, point_.data(), rhs_at_point_.data());
    std::erase_if(fresh_, [&](std::size_t i) {
      const double rate = rhs_at_point_[i];
      const double before = std::exchange(last[i], rate);
      if (!(std::isfinite(rate) && (before == 0 || rate / before >= 1))) return true;
      sums[i] += look_ahead_gap * ahead * std::abs(rate);
      return false;
    });
  }
  for (std::size_t i = 0; i < n; ++i) {
    if (!(sums[i] > notable_rise * std::max(peak_[i], estimate_[i]))) continue;
    estimate_[i] = sums[i];
    is_foreseen_[i] = has_foreseen_ = true;
    workspace_.atol()[i] =
        std::max(workspace_.atol()[i], follow_[i] * std::min(sums[i], ceiling_[i]));
  }
}

}  // namespace odesmith
