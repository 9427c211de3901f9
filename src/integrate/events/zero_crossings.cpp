#include "integrate/events/zero_crossings.hpp"

#include <algorithm>
#include <utility>

#include "integrate/events/changes.hpp"

namespace odesmith {
namespace {

constexpr double beyond_rounding = 1024 * epsilon;  // Of the size of an event function's terms.

double sign(double x) { return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x); }

}  // namespace

ZeroCrossings::ZeroCrossings(Workspace& workspace)
    : workspace_(workspace),
      list_(workspace.system.zero_crossings),
      functions_(workspace.compiled.graph(), workspace.system),
      values_(2 * size()),
      seen_(size()),
      surface_(size()),
      pins_(size()),
      locked_(size()),
      turns_(size()) {
  std::vector<Id> roots = functions_.values;
  for (std::size_t i = 0; i < size(); ++i) {
    roots.push_back(list_[i].rate);
    if (list_[i].is_timed) timed_.push_back(i);
  }
  measure_ = workspace.compiled.kernel(roots);
}

void ZeroCrossings::begin(double t, double direction) {
  direction_ = direction;
  next_time_ = direction * infinity;
  planned_.clear();
  if (size() == 0) return;
  for (std::size_t i = 0; i < size(); ++i) held(i) = turns_[i] = 0;
  std::ranges::fill(pins_, std::nullopt);
  workspace_.refresh();
  measure(t, workspace_.now);
  for (std::size_t i = 0; i < size(); ++i) classify(t, i);
  follow(t);
}

void ZeroCrossings::measure_alone(std::size_t i, double t, double* y) {
  alone_.resize(size());
  if (!alone_[i]) alone_[i] = workspace_.compiled.kernel(std::span(&functions_.values[i], 1));
  alone_[i](workspace_.parameters.data(), y, &values_[i], t);
}

void ZeroCrossings::put_on_surface(std::size_t i, std::optional<double> boundary) {
  surface_[i] = boundary;
  if (!boundary) return;
  const auto place = std::ranges::lower_bound(touched_, i);
  if (place == touched_.end() || *place != i) touched_.insert(place, i);
}

double ZeroCrossings::heading(std::size_t i) const {
  return sign(direction_ * values_[size() + i]);
}

double ZeroCrossings::value_beyond(std::size_t i, double boundary, double heading) const {
  if (!list_[i].is_floor) return heading;
  return heading < 0 ? boundary - 1 : boundary;
}

// Takes the held value from the event function. True if it changes.
bool ZeroCrossings::classify(double t, std::size_t i) {
  const double event_function = seen_[i] = values_[i];
  const double boundary = list_[i].is_floor ? std::round(event_function) : 0;
  const double slack = list_[i].is_timed ? 4 * epsilon * std::abs(t * values_[size() + i]) : 0;
  const bool on_surface = std::abs(event_function - boundary) <= slack;
  put_on_surface(i, on_surface ? std::optional(boundary) : std::nullopt);
  pins_[i].reset();
  set_offset(i, 0);
  const double off_surface = list_[i].is_floor ? std::floor(event_function) : sign(event_function);
  const double value = on_surface ? boundary : off_surface;
  return !identical(std::exchange(held(i), value), value);
}

double ZeroCrossings::term_size(double t, std::size_t i) {
  if (sizes_.empty()) {
    std::vector<Id> functions(size());
    std::ranges::transform(list_, functions.begin(), &ZeroCrossing::event_function);
    term_sizes_ = workspace_.compiled.kernel(term_sizes(workspace_.compiled.graph(), functions));
    sizes_.resize(size());
  }
  if (!std::exchange(has_sizes_, true))
    term_sizes_(workspace_.parameters.data(), workspace_.now, sizes_.data(), t);
  return sizes_[i];
}

// Whether an event has changed the function by rounding alone, as one does that scales both parts
// of a ratio. The switch must not cross again for that.
bool ZeroCrossings::stays_on_surface(double t, std::size_t i) {
  const auto boundary = pins_[i] ? pins_[i] : surface_[i];
  if (!boundary || list_[i].is_timed) return false;
  const double distance = values_[i] - *boundary;
  if (!(std::abs(distance) <= std::abs(seen_[i] - *boundary) + 8 * epsilon * term_size(t, i)))
    return false;
  seen_[i] = values_[i];
  set_offset(i, distance);
  return true;
}

bool ZeroCrossings::follow(double t) {
  bool any = false;
  // An event function may use the held values of earlier switches, so this ends within their
  // number.
  for (bool changed = true; changed;) {
    workspace_.refresh();
    if (size() == 0) return false;
    measure(t, workspace_.now);
    changed = has_sizes_ = false;
    for_each_change(seen_, values_.data(), [&](std::size_t i) {
      if (!locked_[i] && !stays_on_surface(t, i)) changed |= classify(t, i);
    });
    any |= changed;
  }
  return any;
}

void ZeroCrossings::lock(std::size_t i, double value) {
  locked_[i] = true;
  held(i) = value;
}

void ZeroCrossings::unlock(std::size_t i, bool is_near) {
  locked_[i] = false;
  seen_[i] = values_[i];
  const double boundary = list_[i].is_floor ? std::round(values_[i]) : 0;
  const bool is_on = is_near || !identical(held(i), literal_value(i));
  put_on_surface(i, is_on ? std::optional(boundary) : std::nullopt);
  set_offset(i, is_on ? values_[i] - boundary : 0);
}

void ZeroCrossings::widen(std::size_t i, double band) {
  if (list_[i].is_floor || pins_[i] || !std::isfinite(band) || std::abs(held(i)) != 1) return;
  set_offset(i, held(i) * std::min(held(i) * offset(i), -band));
}

double ZeroCrossings::literal_value(std::size_t i) const {
  return list_[i].is_floor ? std::floor(values_[i]) : sign(values_[i]);
}

bool ZeroCrossings::is_near_boundary(double t, std::size_t i) {
  const double boundary = list_[i].is_floor ? std::round(values_[i]) : 0;
  return std::abs(values_[i] - boundary) <= beyond_rounding * term_size(t, i);
}

void ZeroCrossings::touch(double t, std::span<const Crossing> crossings) {
  if (size() == 0) return;
  measure(t, workspace_.now);
  std::copy_n(values_.begin(), size(), seen_.begin());
  for (const std::size_t i : touched_) {
    surface_[i].reset();
    turns_[i] = 0;
  }
  touched_.clear();
  for (const auto& [i, boundary, heading] : crossings) {
    if (std::isnan(boundary)) {
      classify(t, i);
      continue;
    }
    held(i) = boundary;
    put_on_surface(i, boundary);
    set_offset(i, values_[i] - boundary);
  }
  follow(t);
}

void ZeroCrossings::pass(double t, std::span<const Crossing> crossings) {
  for (const auto& [i, boundary, heading] : crossings) {
    if (surface_[i] == boundary) held(i) = value_beyond(i, boundary, heading);
  }
  if (!crossings.empty()) follow(t);
}

bool ZeroCrossings::any_on_surface() const {
  return std::ranges::any_of(touched_, [&](std::size_t i) { return is_on_surface(i); });
}

// At a kink, the rate may be that of the side which the solution leaves. So a point just ahead
// tells whether the event function stays on its boundary.
double ZeroCrossings::course(double t, std::size_t i) {
  if (!functions_.may_be_flat[i] || std::abs(heading(i)) != 1) return heading(i);
  const std::size_t n = workspace_.n;
  const double ahead =
      direction_ * std::max(beyond_rounding * term_size(t, i), min_tolerance) / std::abs(rate(i));
  std::vector<double> point(workspace_.now, workspace_.now + 2 * n), values(2 * size());
  for (std::size_t k = 0; k < n; ++k) point[k] += ahead * point[n + k];
  measure_(workspace_.parameters.data(), point.data(), values.data(), t + ahead);
  return values[i] == surface_[i] ? 0 : heading(i);
}

std::optional<std::size_t> ZeroCrossings::find_misaimed(double t) {
  measure(t, workspace_.now);
  for (const std::size_t i : touched_) {
    const auto boundary = surface_[i];
    if (boundary && std::abs(heading(i)) == 1 &&
        held(i) != value_beyond(i, *boundary, course(t, i)))
      return i;
  }
  return std::nullopt;
}

void ZeroCrossings::aim(double t, std::size_t i) {
  held(i) = value_beyond(i, surface_[i].value_or(0), ++turns_[i] == 2 ? 0 : course(t, i));
  follow(t);
}

double ZeroCrossings::side(std::size_t i) const {
  if (!list_[i].is_floor) return held(i);
  return held(i) < (pins_[i] ? pins_[i] : surface_[i]) ? -1 : 1;
}

void ZeroCrossings::pin(double t, std::size_t i, double side) {
  pins_[i] = std::exchange(surface_[i], std::nullopt);
  held(i) = value_beyond(i, pins_[i].value_or(0), side);
  follow(t);
}

void ZeroCrossings::unpin(double t, std::size_t i, std::optional<double> side) {
  if (const auto boundary = std::exchange(pins_[i], std::nullopt)) {
    // The solution has followed the surface only within its tolerance.
    set_offset(i, seen_[i] - *boundary);
    if (side) held(i) = value_beyond(i, *boundary, *side);
    put_on_surface(i, side ? std::nullopt : boundary);
    turns_[i] = 0;
  }
  follow(t);
}

void ZeroCrossings::plan_timed_crossings(double t) {
  planned_.clear();
  next_time_ = direction_ * infinity;
  if (timed_.empty()) return;
  // From the event function at time zero, `t > 7.3` gives 7.3 to the last bit.
  measure(0, workspace_.now);
  for (const std::size_t i : timed_) {
    if (std::abs(heading(i)) != 1) continue;
    const double boundary = heading(i) > 0 ? region(i).high : region(i).low;
    const double time = (boundary - values_[i]) / values_[size() + i];
    if (!std::isfinite(time)) continue;
    const double ahead = direction_ * (time - t) > 0 ? time : t;
    planned_.push_back({ahead, {i, boundary, heading(i)}});
    if (direction_ * (ahead - next_time_) < 0) next_time_ = ahead;
  }
}

void ZeroCrossings::add_timed_crossings(double t, std::vector<Crossing>& crossings) const {
  for (const auto& [time, crossing] : planned_) {
    if (same_instant(t, time)) crossings.push_back(crossing);
  }
}

}  // namespace odesmith
