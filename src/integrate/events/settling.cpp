// How an instant ends: each switch takes a side, or the solution slides or comes to rest.

#include <algorithm>
#include <utility>

#include "integrate/events/events.hpp"

namespace odesmith {
namespace {

constexpr double crowded_share = 1e-10;  // Of the time since the start.
constexpr int max_crowded = 100;
constexpr double dense_share = 1e-3;  // Only instants this close are looked at for a pile-up.

}  // namespace

// It follows the tolerance, so that the self-check sees what depends on the count of bounces.
double Events::rest_share() { return std::min(crowded_share, 0.01 * workspace_.rtol()); }

void Events::watch_for_accumulation(double t) {
  const double gap = std::abs(t - std::exchange(last_instant_, t));
  const bool crowded = gap <= rest_share() * std::abs(t - start_) + 16 * epsilon * std::abs(t);
  crowded_ = crowded ? crowded_ + 1 : 0;
  if (crowded_ <= max_crowded || trajectory_->breakdown) return;
  fail(Breakdown::Cause::accumulating_events, t,
       located_.empty() ? std::nullopt : std::optional(located_[0].index));
}

// Whether the bounces of `event` have piled up, so that the rest of them would change nothing.
bool Events::comes_to_rest(std::size_t crossing, std::size_t event, double t, double blur) {
  const double elapsed = std::abs(t - start_);
  const bool is_halted = crossings_.heading(crossing) == 0;
  if (!is_halted && (was_true(event) || std::abs(t - last_instant_) > dense_share * elapsed + blur))
    return false;
  const auto bounce = contacts_.bounce(crossing, t);
  if (!bounce || bounce->acceleration == 0 || bounce->speed * bounce->acceleration > 0)
    return false;
  const System& system = workspace_.system;
  if (is_halted && was_true(event)) {
    if (!(bounce->acceleration * crossings_.side(crossing) > 0)) return false;
    // An event that puts the position back would fire again at once.
    const auto read =
        symbols_in(system.graph, system.zero_crossings[crossing].event_function, Argument::state);
    const bool puts_back =
        std::ranges::any_of(system.events[event].assignments, [&](const Assignment& one) {
          return one.slot.argument == Argument::state &&
                 std::ranges::count(read, one.slot.index) > 0;
        });
    if (!puts_back) trajectory_->dead_landing = event;
    return puts_back;
  }
  const double flight = 2 * std::abs(bounce->speed / bounce->acceleration);
  return flight <= rest_share() * elapsed + 16 * epsilon * std::abs(t) + blur ||
         flight * std::abs(bounce->speed) <= bounce->rounding;
}

// Turns one switch, or begins or ends one contact. Returns false if all have settled.
bool Events::settle_switches(double t, double blur, bool is_exhausted) {
  if (contacts_.release_one(t)) return true;
  if (!crossings_.any_on_surface()) return false;
  consistency_.find_rates(t);
  if (const auto misaimed = crossings_.find_misaimed(t)) {
    if (t == start_) shift_sensitivities(t, misaimed);
    if (iteration_ && !is_exhausted && crossings_.was_turned(*misaimed) &&
        iteration_->jump(t, *misaimed))
      return true;
    if (is_exhausted) {
      fail(Breakdown::Cause::sliding, t, misaimed, Contact{*misaimed});
    } else if (crossings_.is_turned_twice(*misaimed) && contacts_.enter({*misaimed}, t)) {
      return true;
    }
    crossings_.aim(t, *misaimed);
    return true;
  }
  for (const Crossing& one : located_) {
    if (!crossings_.is_on_surface(one.index)) continue;
    for (const std::size_t event : fired_) {
      if (!is_set_off_by(event, one.index) || !comes_to_rest(one.index, event, t, blur)) continue;
      last_fired_ = event;
      const Contact rest{one.index, event};
      if (!contacts_.enter(rest, t))
        fail(Breakdown::Cause::accumulating_events, t, one.index, rest);
      return true;
    }
  }
  return false;
}

}  // namespace odesmith
