#include "fit/steady_state.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "integrate/diagnosis.hpp"

namespace odesmith {
namespace {

constexpr std::array settling_times{1e2, 1e4, 1e7, 1e10};  // In spans.
// Shares of the horizon: early rows give each state's size, and the last two are compared.
constexpr std::array row_shares{0.0, 1e-8, 1e-6, 1e-4, 1e-2, 0.55, 1.0};
constexpr double beyond_any_run = 1e60;
constexpr double resting_change = 10;  // In tolerances.

std::optional<std::size_t> find_moving(const Job& job, std::span<const std::size_t> varied,
                                       std::size_t n, const Trajectory& trajectory) {
  const std::size_t width = n * (1 + varied.size());
  const double* last = trajectory.values.data() + (row_shares.size() - 1) * width;
  const double* earlier = last - width;
  for (std::size_t i = 0; i < n; ++i) {
    double size = 0;
    for (std::size_t row = 0; row < row_shares.size(); ++row)
      size = std::max(size, std::abs(trajectory.values[row * width + i]));
    const double given = job.tolerance.given_atol(i);
    const double floor = given > 0 ? given : job.tolerance.rtol * atol_per_scale * size;
    const auto rests = [&](std::size_t at, double factor, double allowed) {
      return factor * std::abs(last[at] - earlier[at]) <=
             allowed *
                 (job.tolerance.rtol * (std::abs(last[i]) + factor * std::abs(last[at])) + floor);
    };
    if (!rests(i, 1, resting_change)) return i;
    for (std::size_t k = 0; k < varied.size() && size > 0; ++k) {
      if (!rests((k + 1) * n + i, std::abs(job.parameters[varied[k]]), resting_sensitivity_change))
        return i;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> run_to_rest(const Equations& model, const std::function<void()>& solve,
                                       Job& job, std::span<const std::size_t> varied, double span,
                                       Trajectory& trajectory) {
  std::optional<std::size_t> moving;
  static const Experiment from_zero;  // The run that follows may start at another time.
  job.experiment = &from_zero;
  double switch_ahead = 0;
  for (const double horizon : settling_times) {
    const double end = std::max(horizon * span, settling_times[0] * switch_ahead);
    job.from = 0;
    job.times.clear();
    for (const double share : row_shares) job.times.push_back(share * end);
    job.to = job.times.back();
    solve();
    if (trajectory.breakdown)
      return "no steady state is reached: " + describe(*trajectory.breakdown, model);
    if (trajectory.stopped) return "an event stops the run before a steady state is reached";
    moving = find_moving(job, varied, model.states.size(), trajectory);
    switch_ahead = trajectory.next_instant < beyond_any_run ? trajectory.next_instant : 0;
    if (!moving && switch_ahead == 0) return std::nullopt;
  }
  if (!moving) {
    return fmt::format("no steady state is reached: events or switches still act at {} = {:.3g}",
                       model.time.name, job.to);
  }
  return fmt::format("no steady state is reached: {} still changes at {} = {:.3g}",
                     quote(model.states[moving.value_or(0)].name), model.time.name, job.to);
}

}  // namespace odesmith
