#include "integrate/recovery.hpp"

#include <algorithm>

#include "integrate/step_control.hpp"

namespace odesmith {
namespace {

constexpr double shortest_hop = 1e-9;  // As a share of the longest.
constexpr double continuous_share =
    0.03;  // An algebraic state that changes by more of its peak has jumped.

}  // namespace

// The size follows from the right-hand side and its change over a short Euler step. Both are
// measured in tolerances, so it does not depend on the units of the states or of time.
double first_step_size(Workspace& workspace, double t, double span, int order) {
  const std::size_t n = workspace.n;
  const double length = std::abs(span);
  const double* y = workspace.now;
  double* probed = workspace.next;
  const auto largest = [&](const auto& value) {
    double result = 0;
    for (std::size_t i = 0; i < n; ++i) {
      const double weight = workspace.weight(i);
      if (weight > min_tolerance)
        result = std::max(result, workspace.mass[i] * std::abs(value(i)) / weight);
    }
    return result;
  };
  const double speed = largest([&](std::size_t i) { return y[n + i]; });
  const double probe = std::min(0.01 * length, 1 / (workspace.rtol() * speed));
  const double h = std::copysign(probe, span);
  for (std::size_t i = 0; i < n; ++i) probed[i] = y[i] + h * workspace.mass[i] * y[n + i];
  workspace.rhs(t + h, probed, probed + n);
  const double bend = largest([&](std::size_t i) { return probed[n + i] - y[n + i]; }) / probe;

  const double rate =
      std::max(1 / length, std::min(bend / speed, std::sqrt(bend * workspace.rtol())));
  const double amplitude = std::max({speed / rate, bend / (rate * rate), 1.0});
  const double size = rough_pow(amplitude, -1.0 / (order + 1)) / rate;
  return size > 0 ? size : length;
}

std::optional<double> hop_to_crossing(Workspace& workspace, Events& events, double t, double h) {
  if (!events.needs_locating()) return std::nullopt;
  std::vector<double> change(workspace.n);
  workspace.rhs(t, workspace.now, change.data());
  for (std::size_t i = 0; i < workspace.n; ++i) change[i] *= h * workspace.mass[i];
  const Polynomial line{workspace.now, change.data(), workspace.n, 1};
  line.evaluate(1, workspace.next);
  const auto theta = events.locate(line, t, h);
  if (!theta) return std::nullopt;
  line.evaluate(*theta, workspace.next);
  std::swap(workspace.now, workspace.next);
  return t + *theta * h;
}

std::optional<double> hop_over_singular_point(Workspace& workspace, Events& events,
                                              std::span<const double> peaks, double t,
                                              double longest) {
  const std::size_t n = workspace.n;
  workspace.update_rhs(t);
  const std::vector<double> start(workspace.now, workspace.now + 2 * n);
  const auto is_accurate = [&](double h) {
    for (std::size_t i = 0; i < n; ++i) {
      const double error = workspace.mass[i] > 0 ? h * (workspace.now[n + i] - start[n + i])
                                                 : workspace.now[i] - start[i];
      const double allowed =
          workspace.mass[i] > 0 ? workspace.weight(i) : continuous_share * peaks[i];
      if (i < workspace.system.block_size() && peaks[i] > 0 && !(std::abs(error) <= allowed))
        return false;
    }
    return true;
  };
  for (double h = longest; std::abs(h) > shortest_hop * std::abs(longest) && t + h != t; h /= 10) {
    for (std::size_t i = 0; i < n; ++i)
      workspace.now[i] = start[i] + h * workspace.mass[i] * start[n + i];
    if (!events.solve_algebraic(t + h)) continue;
    workspace.update_rhs(t + h);
    if (is_accurate(h)) return t + h;
  }
  std::ranges::copy(start, workspace.now);
  return std::nullopt;
}

}  // namespace odesmith
