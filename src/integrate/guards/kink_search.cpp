#include "integrate/guards/kink_search.hpp"

#include <utility>

namespace odesmith {
namespace {

// In shares of the step. A corner this near an end changes the step's error by little.
constexpr double end_margin = 0.01;
constexpr double corner_part = 0.05;  // A chord this short places a corner well within that margin.
// With more corners in one step, as in a discretised field, ending on each would cost more than it
// gains. The error estimate sees those that the ends of the step straddle.
constexpr std::ptrdiff_t max_corners = 3;
constexpr int max_kink_parts = 600, max_crowded_parts = 12;

// Whether the corner at `theta` is the only one near an end, and so needs no further step.
bool lies_at_an_end(const StepSamples<double>& whole, double theta) {
  const bool is_early = theta < 0.5;
  const double distance = is_early ? theta : 1 - theta;
  const double outer = whole[is_early ? 0 : 3];
  const double by_chord = outer / (outer - whole[is_early ? 1 : 2]) / 3;
  return distance < end_margin && by_chord > distance / 2 && by_chord < 2 * distance;
}

}  // namespace

double KinkSearch::find(std::span<const std::size_t> suspects, double tolerances) {
  kinks_.clear();
  for (const std::size_t term : suspects) kinks_.push_back({term, sampler_.argument(term)});
  const auto is_straddled = [](const Kink& kink) { return kink.whole[0] * kink.whole[3] < 0; };
  const bool is_crowded = std::ranges::count_if(kinks_, is_straddled) > max_corners;
  if (is_crowded) std::erase_if(kinks_, is_straddled);
  tolerances_ = tolerances;
  narrowness_ = 1;
  parts_left_ = is_crowded ? max_crowded_parts : max_kink_parts;
  return search(0, 1);
}

// Whether the present samples leave open where the argument changes its sign.
bool KinkSearch::is_unclear(const Kink& kink, double width) const {
  const StepSamples<double> a = sampler_.argument(kink.term);
  const double bend = bend_of(a);
  const double clearance = clearance_of(a);
  if (!(dip_per_bend * bend > clearance && bend > 4 * std::ranges::max(sampler_.noise(kink.term))))
    return false;
  // Beside a sample near zero, a corner of the argument can hide two more zeros.
  const bool may_turn = sampler_.terms()[kink.term].has_corners &&
                        std::ranges::any_of(a, [&](double one) { return std::abs(one) < bend; });
  const bool is_straight = is_nearly_straight(a) && !may_turn;
  return clearance > 0 || !is_straight || width > corner_part;
}

double KinkSearch::first_corner(Kink& kink, double from, double to) const {
  const StepSamples<double> a = sampler_.argument(kink.term);
  const StepSamples<double> noise = sampler_.noise(kink.term);
  for (std::size_t k = 0; k < a.size(); ++k) {
    if (!(std::abs(a[k]) > noise[k])) continue;
    const double side = std::copysign(1.0, a[k]);
    if (std::exchange(kink.side, side) != -side || k == 0) continue;
    const double within = std::clamp(a[k - 1] / (a[k - 1] - a[k]), 0.0, 1.0);
    const double theta = from + (to - from) * (static_cast<double>(k - 1) + within) / 3;
    if (!lies_at_an_end(kink.whole, theta)) return theta;
  }
  return 1;
}

// The part must have been sampled.
double KinkSearch::search(double from, double to) {
  const double width = to - from;
  if (parts_left_ <= 0 ||
      std::ranges::none_of(kinks_, [&](const Kink& kink) { return is_unclear(kink, width); })) {
    double first = 1;
    for (Kink& kink : kinks_) {
      const double theta = first_corner(kink, from, to);
      first = std::min(first, theta);
      if (theta < 1 && clearance_of(kink.whole) > 0) narrowness_ = width;
    }
    return first;
  }
  parts_left_ -= 3;
  const std::array ends{from, from + width / 3, to - width / 3, to};
  for (std::size_t k = 0; k < 3; ++k) {
    sampler_.sample(ends[k], ends[k + 1]);
    // An argument that moves by more than its noise in the whole step does so in each part.
    sampler_.find_noise(tolerances_ * width / 3);
    if (const double theta = search(ends[k], ends[k + 1]); theta < 1) return theta;
  }
  return 1;
}

}  // namespace odesmith
