#include "numeric/quasi_newton.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "numeric/matrix.hpp"

namespace odesmith {
namespace {

constexpr std::size_t kept_secants = 30;
constexpr std::size_t steps_of_a_plateau = 20;
constexpr double sufficient_fall = 1e-4;  // Armijo's share of the fall that the slope promises.
constexpr double longest_secant_move = 3;
constexpr int max_backtracks = 30;

// A step, and the change of the gradient along it.
struct Secant {
  std::vector<double> s, y;
};

void add_scaled(std::vector<double>& sum, double factor, std::span<const double> term) {
  for (std::size_t j = 0; j < sum.size(); ++j) sum[j] += factor * term[j];
}

// The two-loop recursion, on the unknowns that do not press against a bound.
std::vector<double> secant_direction(const SlopedPoint& point, std::span<const Interval> bounds,
                                     std::deque<Secant> secants) {
  std::vector<double> q = point.gradient;
  for (std::size_t j = 0; j < q.size(); ++j) {
    const bool is_held =
        (point.x[j] <= bounds[j].low && q[j] >= 0) || (point.x[j] >= bounds[j].high && q[j] <= 0);
    q[j] = is_held ? 0 : -q[j];
    for (std::size_t k = 0; is_held && k < secants.size(); ++k)
      secants[k].s[j] = secants[k].y[j] = 0;
  }
  std::erase_if(secants, [](const Secant& one) {
    return !(dot(one.s, one.y) > 1e-10 * norm(one.s) * norm(one.y));
  });
  std::vector<double> alpha(secants.size());
  for (std::size_t k = secants.size(); k-- > 0;) {
    alpha[k] = dot(secants[k].s, q) / dot(secants[k].s, secants[k].y);
    add_scaled(q, -alpha[k], secants[k].y);
  }
  const double length = norm(q);
  const double scale = secants.empty() ? (length > 0 ? 1 / length : 0)
                                       : dot(secants.back().s, secants.back().y) /
                                             dot(secants.back().y, secants.back().y);
  for (double& one : q) one *= scale;
  for (std::size_t k = 0; k < secants.size(); ++k)
    add_scaled(q, alpha[k] - dot(secants[k].y, q) / dot(secants[k].s, secants[k].y), secants[k].s);
  return q;
}

// Shortens the step until it lowers the cost enough. Leaves its end in `trial`.
bool backtrack(const GradientFunction& evaluate, std::span<const Interval> bounds,
               const SlopedPoint& point, std::span<const double> direction, int& evaluations,
               SlopedPoint& trial) {
  double share = 1;
  for (const double move : direction) share = std::min(share, longest_secant_move / std::abs(move));
  for (int tries = 0; tries < max_backtracks; ++tries) {
    trial.x = point.x;
    double slope = 0;
    for (std::size_t j = 0; j < trial.x.size(); ++j) {
      trial.x[j] = std::clamp(point.x[j] + share * direction[j], bounds[j].low, bounds[j].high);
      slope += point.gradient[j] * (trial.x[j] - point.x[j]);
    }
    if (trial.x == point.x) return false;
    ++evaluations;
    const bool is_solved = slope < 0 && evaluate(trial);
    if (is_solved && trial.cost < point.cost + sufficient_fall * slope) return true;
    // The minimum of the parabola through what is known.
    share *=
        is_solved ? std::clamp(slope / (2 * (slope + point.cost - trial.cost)), 0.1, 0.5) : 0.25;
  }
  return false;
}

}  // namespace

bool minimise_by_gradient(const GradientFunction& evaluate, std::span<const Interval> bounds,
                          int max_evaluations, const std::function<bool()>& go_on,
                          SlopedPoint& point) {
  std::deque<Secant> secants;
  std::vector<double> costs{point.cost};
  SlopedPoint trial;
  for (int evaluations = 0; evaluations < max_evaluations && (!go_on || go_on());) {
    const std::vector<double> direction = secant_direction(point, bounds, secants);
    if (norm(direction) == 0) return true;
    if (!backtrack(evaluate, bounds, point, direction, evaluations, trial)) {
      if (secants.empty()) return false;
      if (-dot(direction, point.gradient) <= point.least_gain) return true;
      secants.clear();
      continue;
    }
    Secant& last = secants.emplace_back(Secant{trial.x, trial.gradient});
    add_scaled(last.s, -1, point.x);
    add_scaled(last.y, -1, point.gradient);
    if (secants.size() > kept_secants) secants.pop_front();
    std::swap(point, trial);
    costs.push_back(point.cost);
    if (costs.size() > steps_of_a_plateau &&
        costs[costs.size() - 1 - steps_of_a_plateau] - point.cost <= point.least_gain)
      return true;
  }
  return false;
}

}  // namespace odesmith
