#include "integrate/events/time_events.hpp"

#include <algorithm>

namespace odesmith {
namespace {

constexpr double count_slack = 1e-9;  // So that `every 0.1 to 0.3` includes its end.

}  // namespace

TimeEvents::TimeEvents(Workspace& workspace)
    : workspace_(workspace),
      cursors_(workspace.system.model->inputs.size()),
      piece_ends_(cursors_.size()) {
  std::vector<Id> roots;
  for (std::size_t e = 0; e < workspace.system.events.size(); ++e) {
    if (const auto* every = std::get_if<Event::Every>(&workspace.system.events[e].trigger)) {
      schedules_.push_back({e});
      roots.insert(roots.end(), {every->period, every->from, every->to});
    }
  }
  values_.resize(roots.size());
  schedule_values_ = workspace.compiled.kernel(roots);
}

std::optional<std::size_t> TimeEvents::begin(double t, double direction, const Forcing& forcing) {
  direction_ = direction;
  forcing_ = &forcing;
  // Going backwards, the doses at and after the start have no part.
  next_dose_ = direction > 0 ? 0 : forcing.doses.size();
  for (std::size_t k = 0; k < cursors_.size(); ++k) {
    cursors_[k] = direction > 0 ? 0 : forcing.inputs[k].times.size() - 1;
    piece_ends_[k] = t;
  }
  advance_inputs(t);

  if (!schedules_.empty())
    schedule_values_(workspace_.parameters.data(), nullptr, values_.data(), t);
  for (std::size_t k = 0; k < schedules_.size(); ++k) {
    Schedule& schedule = schedules_[k];
    schedule.period = values_[3 * k];
    schedule.from = values_[3 * k + 1];
    if (!(schedule.period > 0) || !std::isfinite(schedule.from + schedule.period))
      return schedule.event;
    schedule.last =
        std::floor((values_[3 * k + 2] - schedule.from) / schedule.period + count_slack);
    const double passed = (t - schedule.from) / schedule.period;
    schedule.count = direction > 0 ? std::max(std::ceil(passed - count_slack), 0.0)
                                   : std::min(std::ceil(passed - count_slack) - 1, schedule.last);
  }
  return std::nullopt;
}

double TimeEvents::next_time() const {
  double earliest = infinity;
  for (const Schedule& schedule : schedules_) {
    if (!schedule.is_over()) earliest = std::min(earliest, direction_ * schedule.time());
  }
  for (const double end : piece_ends_) earliest = std::min(earliest, direction_ * end);
  if (next_dose_ < forcing_->doses.size()) earliest = std::min(earliest, dose(next_dose_).time);
  return direction_ * earliest;
}

void TimeEvents::advance_inputs(double t) {
  const auto reached = [&](double time) {
    return direction_ * (time - t) <= 0 || same_instant(t, time);
  };
  const auto after = [&](std::size_t i) {
    return direction_ > 0 ? i + 1 : i - 1;
  };  // May wrap around.
  for (std::size_t k = 0; k < cursors_.size(); ++k) {
    if (!reached(piece_ends_[k])) continue;
    const auto& [times, values, held] = forcing_->inputs[k];
    std::size_t& first = cursors_[k];
    while (after(first) < times.size() && reached(times[after(first)])) first = after(first);
    const bool is_last = after(first) >= times.size();
    std::size_t last = is_last ? first : after(first);

    const Input& input = workspace_.system.model->inputs[k];
    const std::size_t earlier = std::min(first, last);
    workspace_.parameters[input.level] = values[held ? earlier : first];
    workspace_.parameters[input.since] = times[first];
    workspace_.parameters[input.slope] =
        held || is_last ? 0 : (values[last] - values[first]) / (times[last] - times[first]);
    // A run of equal samples is one piece.
    while (after(last) < times.size() && values[last] == values[first] &&
           values[after(last)] == values[first]) {
      last = after(last);
    }
    piece_ends_[k] = is_last ? direction_ * infinity : times[last];
  }
}

std::optional<double> TimeEvents::take_scheduled(std::size_t k, double t) {
  Schedule& schedule = schedules_[k];
  if (schedule.is_over()) return std::nullopt;
  if (direction_ * (schedule.time() - t) > 0 && !same_instant(t, schedule.time()))
    return std::nullopt;
  schedule.count += direction_;
  return schedule.count - direction_;
}

std::optional<std::size_t> TimeEvents::take_dose(double t) {
  if (next_dose_ == forcing_->doses.size()) return std::nullopt;
  const double time = dose(next_dose_).time;
  if (time > t && !same_instant(t, time)) return std::nullopt;
  return next_dose_++;
}

}  // namespace odesmith
