#include "integrate/singular_start.hpp"

#include <algorithm>

namespace odesmith {
namespace {

constexpr double first_moment = 1e-30, shortest_moment = 1e-270;  // As shares of the span.
// Away from zero, a moment must stand out from the rounding of the time.
constexpr double moment_per_time = 1e-8, least_moment_per_time = 4096 * epsilon;
constexpr double longest_moment = 1e-6;  // As a share of the span.
constexpr double sooner_share = 0.125;
constexpr double least_power = 0.01;
constexpr int max_power_iterations = 300;
constexpr double settled_change = 1e-9, nearly_settled_change = 1e-3;
constexpr double seed_per_state = 1e-9, seed_at_zero = 1e-60;

// Finds each state's change after a moment, on the premise that it is a power of the time since the
// singular point. Then the change is the moment times the rate, over that power.
class PowerLaw {
 public:
  PowerLaw(Workspace& workspace, double t)
      : workspace_(workspace),
        n_(workspace.n),
        t_(t),
        y_(workspace.now),
        start_rates_(y_ + n_),
        point_(n_) {}

  bool fit(double moment) {
    at_[0].time = t_ + sooner_share * moment;
    at_[1].time = t_ + moment;
    for (Point& one : at_) {
      one.rise.resize(n_);
      one.change.resize(n_);
      for (std::size_t i = 0; i < n_; ++i)
        one.change[i] = std::isfinite(start_rates_[i])
                            ? (one.time - t_) * workspace_.mass[i] * start_rates_[i]
                            : 0;
    }
    if (!evaluate() && !(seed(moment) && evaluate())) return false;
    // Rates that stay bounded change nothing within a moment that is short enough.
    if (is_bounded()) return true;
    double largest = infinity;
    for (int iteration = 0; iteration < max_power_iterations && largest > settled_change;
         ++iteration) {
      largest = 0;
      for (std::size_t i = 0; i < n_; ++i) largest = std::max(largest, improve(i));
      if (!evaluate()) return false;
    }
    return largest < nearly_settled_change;
  }

  // Whether the changes are small enough for their squares to be neglected.
  bool is_slight() const {
    const double share = 0.1 * std::sqrt(workspace_.rtol());
    for (std::size_t i = 0; i < n_; ++i) {
      if (y_[i] != 0 && std::abs(at_[1].change[i]) > share * std::abs(y_[i])) return false;
    }
    return true;
  }

  double move() {
    for (std::size_t i = 0; i < n_; ++i) workspace_.now[i] += at_[1].change[i];
    workspace_.update_rhs(at_[1].time);
    return std::abs(at_[1].time - t_);
  }

 private:
  struct Point {
    double time = 0;
    std::vector<double> change, rise;  // A rise is the rate times the moment.
  };

  bool evaluate() {
    for (Point& one : at_) {
      for (std::size_t i = 0; i < n_; ++i) point_[i] = y_[i] + one.change[i];
      workspace_.rhs(one.time, point_.data(), one.rise.data());
      for (std::size_t i = 0; i < n_; ++i) one.rise[i] *= workspace_.mass[i] * (one.time - t_);
      if (!std::ranges::all_of(one.rise, [](double rise) { return std::isfinite(rise); }))
        return false;
    }
    return true;
  }

  // Where the pole lies in a state, that must move first, and it goes the way of its infinite rate.
  bool seed(double moment) {
    bool any = false;
    for (std::size_t i = 0; i < n_; ++i) {
      if (std::isfinite(start_rates_[i]) || workspace_.mass[i] == 0) continue;
      const double size = std::max(seed_per_state * std::abs(y_[i]), seed_at_zero);
      const double sign = start_rates_[i] * moment < 0 ? -1 : 1;
      at_[0].change[i] = sooner_share * sign * size;
      at_[1].change[i] = sign * size;
      any = true;
    }
    return is_seeded_ = any;
  }

  bool is_negligible(std::size_t i) const {
    return std::abs(at_[1].rise[i]) <= 64 * epsilon * std::abs(y_[i]) &&
           std::abs(at_[0].rise[i]) <= 64 * epsilon * std::abs(y_[i]);
  }

  bool is_bounded() const {
    for (std::size_t i = 0; i < n_; ++i) {
      if (std::abs(at_[0].rise[i]) > 1.01 * sooner_share * std::abs(at_[1].rise[i]) &&
          !is_negligible(i))
        return false;
    }
    return !is_seeded_;
  }

  // Returns the relative correction. The geometric mean converges where a rate falls with its
  // state.
  double improve(std::size_t i) {
    if (is_negligible(i)) return 0;
    const double stretch = std::log((at_[1].time - t_) / (at_[0].time - t_));
    const double power = std::log(at_[1].rise[i] / at_[0].rise[i]) / stretch;
    const bool is_integrable = power > least_power;
    double correction = is_integrable ? 0 : infinity;
    for (Point& one : at_) {
      const double target = one.rise[i] / (is_integrable ? power : 1);
      const double last = one.change[i];
      one.change[i] =
          target * last > 0 || (target > 0) == (last > 0)
              ? std::copysign(std::sqrt(std::abs(target)) * std::sqrt(std::abs(last)), target)
              : (target + last) / 2;
      if (last == 0) one.change[i] = target;
      correction = std::max(correction, std::abs(last / target - 1));
    }
    // A sensitivity's change has logarithms, and is lost in what follows.
    return i < workspace_.system.block_size() ? correction : 0;
  }

  Workspace& workspace_;
  std::size_t n_;
  double t_;
  const double* y_;
  const double* start_rates_;
  std::vector<double> point_;
  std::array<Point, 2> at_;
  bool is_seeded_ = false;
};

}  // namespace

std::optional<double> leave_singular_point(Workspace& workspace, double t, double span) {
  workspace.update_rhs(t);
  const double* rhs = workspace.now + workspace.n;
  if (std::all_of(rhs, rhs + workspace.n, [](double rate) { return std::isfinite(rate); }))
    return std::nullopt;

  // The moment depends on the tolerance, so that the self-check sees its error.
  const double length = std::abs(span);
  const double shortest =
      std::max({shortest_moment * length, least_moment_per_time * std::abs(t),
                std::min(moment_per_time * std::pow(workspace.rtol(), 0.25) * std::abs(t),
                         longest_moment * length)});
  const double usual = std::max(first_moment * length, shortest);
  for (double moment = usual; moment < length; moment = std::max(moment * first_moment, shortest)) {
    PowerLaw law(workspace, t);
    if (!law.fit(std::copysign(moment, span))) break;
    if (law.is_slight() || moment == shortest) return law.move();
  }
  // A state that starts on a pole away from zero must move by more than its rounding.
  for (double moment = 1e3 * usual; moment < longest_moment * length; moment *= 1e3) {
    if (PowerLaw law(workspace, t); law.fit(std::copysign(moment, span)) && law.is_slight())
      return law.move();
  }
  return std::nullopt;
}

}  // namespace odesmith
