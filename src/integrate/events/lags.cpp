// What an instant does for a system with delays, beyond what it does for any.

#include <algorithm>

#include "integrate/events/events.hpp"

namespace odesmith {
namespace {

constexpr int max_prehistories = 1000;

}  // namespace

// The default history of an algebraic state is its consistent value, which may read that history.
void Events::settle_prehistory(double t, const Forcing& forcing) {
  // One more round than the states need is for their sensitivities.
  for (int round = 0; !trajectory_->breakdown; ++round) {
    const bool has_changed = past_->retake_start(t, forcing);
    make_consistent(t);
    if (!has_changed && round > 0) return;
    if (round == max_prehistories) fail(Breakdown::Cause::no_algebraic_solution, t, std::nullopt);
  }
}

// An instant moves with the parameters in only one way. So where a lag meets a jump at the very
// time of something else, as of a dose, the lag gets an instant of its own just before.
void Events::pass_breaks_first(double t) {
  past_->open_instant(t);
  const auto is_lag = [&](const Crossing& one) { return past_->owns(one.index); };
  const double planned = time_events_.next_time();
  is_passed_on_ = std::ranges::all_of(located_, is_lag) && planned > t && !same_instant(t, planned);
  if (is_passed_on_ || (workspace_.system.directions == 0 && workspace_.log == nullptr)) return;
  std::vector<Crossing> lags;
  std::ranges::copy_if(located_, std::back_inserter(lags), is_lag);
  for (const Crossing& crossing : lags) shift_sensitivities(t, crossing.index);
  if (!shifted_) return;
  std::erase_if(located_, is_lag);
  crossings_.touch(t, lags);
  crossings_.pass(t, lags);
  make_consistent(t);
  unshift_sensitivities(t);
}

}  // namespace odesmith
