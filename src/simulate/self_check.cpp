#include "simulate/self_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "integrate/diagnosis.hpp"

namespace odesmith {
namespace {

constexpr double tightening = 100;
// The difference is the looser solve's error. The tighter one is credited with a tenth of it, since
// errors fall less evenly than tolerances do.
constexpr double credited_gain = 10;
// Two solves agree within so many accuracies. That is less than the credited gain, since solves by
// different methods can err alike.
constexpr double agreement = 3;
constexpr double best_accuracy = 1e-12;  // Beyond it, rounding decides whether two solves agree.
constexpr double same_breakdown = 1e-3;  // Two failed solves end within this share of the time.

constexpr double blow_up_margin =
    1e-10;  // The time of a blow-up is known to this share of the run.

// Two solves that are both held to one longest step would take the same steps, and check nothing.
constexpr double tighter_step_share = 0.8;
constexpr double min_step_gain = 1.1;  // Tightening gains 1.3 times the steps even at order 16.

// This rtol tells whether a state grows back. At a much looser one, a step could lose the state.
constexpr double rough_following = 1e-8;
// A sunken state is given up where it cannot be followed down, as one that hits zero.
constexpr std::int64_t following_step_factor = 20, following_extra_steps = 20'000;

// A tighter solve may exceed the limit on the first by its usual gain. Far beyond it, it is stuck.
constexpr std::int64_t usual_step_gain = 4;
constexpr std::int64_t tighter_step_factor = 1000, tighter_extra_steps = 1'000'000;

bool end_alike(const Trajectory& a, const Trajectory& b, double start) {
  if (a.row_count() != b.row_count() || a.breakdown.has_value() != b.breakdown.has_value())
    return false;
  return !a.breakdown || !b.breakdown ||
         std::abs(a.breakdown->time - b.breakdown->time) <=
             same_breakdown * std::abs(b.breakdown->time - start);
}

// A tighter solve would only take longer to give up.
bool ran_out_of_steps(const Trajectory& trajectory) {
  if (!trajectory.breakdown) return false;
  const Breakdown::Cause cause = trajectory.breakdown->cause;
  return cause == Breakdown::Cause::too_many_steps || cause == Breakdown::Cause::no_steady_state ||
         cause == Breakdown::Cause::no_steady_start || cause == Breakdown::Cause::bad_dose;
}

// Where samples or doses dictate the steps, a tighter solve repeats the looser one and its errors.
bool has_many_instants(const Trajectory& solve) { return 3 * solve.instants > solve.counts.steps; }

bool is_held_by_instants(const Trajectory& tighter, const Trajectory& looser) {
  const auto steps = static_cast<double>(tighter.counts.steps);
  return !tighter.breakdown && has_many_instants(tighter) &&
         steps < min_step_gain * static_cast<double>(looser.counts.steps);
}

// Returns true if the tolerance has changed, so that the solve must be repeated.
bool heed_samples(Tolerance& tolerance, const Trajectory& solve) {
  const bool follows = solve.may_hide_growth && !std::exchange(tolerance.follows_growth, true);
  const bool compensates = solve.may_drift && !std::exchange(tolerance.compensates_sums, true);
  return follows || compensates;
}

bool has_room(const Tolerance& tolerance) {
  return tolerance.rtol >= credited_gain * tightest_rtol;
}

// The second solve keeps the methods of the first, which are built already.
Tolerance second(const Tolerance& first, const Trajectory& solved) {
  Tolerance tolerance = tightened(first);
  tolerance.method_rtol = first.rtol;
  tolerance.splits_gaps = first.splits_gaps != has_many_instants(solved);
  return tolerance;
}

// A problem that needs more solves gives up its slack, or it would run out of room.
Tolerance later(Tolerance last, const Trajectory& solved) {
  last.row_rtol = 0;
  if (solved.counts.factorizations > 0)
    last.scale_to(last.rtol * std::exchange(last.stiff_slack, 1));
  return tightened(std::move(last));
}

}  // namespace

Tolerance tightened(Tolerance tolerance) {
  tolerance.scale_to(std::max(tolerance.rtol / tightening, tightest_rtol));
  tolerance.row_rtol /= credited_gain;
  tolerance.max_step *= tighter_step_share;
  tolerance.method_rtol = 0;
  return tolerance;
}

SelfCheck::SelfCheck(const Equations& model, std::span<const std::string> names, double accuracy,
                     std::span<const double> negligible)
    : model_(model),
      names_(names),
      negligible_(negligible),
      accuracy_(accuracy),
      allowed_(std::max(agreement * accuracy, credited_gain * best_accuracy)) {}

Disagreement SelfCheck::differ(const Trajectory& other, const Trajectory& better) const {
  Disagreement worst = compare(other, better, names_.size(), negligible_);
  compare_firings(other, better, run_, worst);
  return worst;
}

bool SelfCheck::agree(const Trajectory& other, const Trajectory& better) {
  last_ = differ(other, better);
  return !better.lost_growth && end_alike(other, better, start_) && last_.size <= allowed_;
}

SelfCheck::Solves SelfCheck::solves(Job& job, CheckedSolve& result) {
  Tolerance& tolerance = job.tolerance;
  Trajectory& best = result.trajectory;
  start_ = job.experiment->start;
  run_ = {std::min(job.from, start_), std::max(job.to, start_)};
  max_steps_ = job.max_steps.value_or(step_limit);
  is_second_done_ = false;
  const double head_start = std::max(1.0, accuracy_ / (tolerance.rtol * tolerance.stiff_slack));
  job.survey = true;
  result.tolerance = tolerance;
  result.verified = false;
  result.error_estimate.reset();
  result.warnings.clear();
  // Multiple shooting has bounded the growth between its nodes.
  job.samples_growth = !model_.boundary;
  co_yield &best;
  if (heed_samples(tolerance, best)) {
    result.tolerance = tolerance;
    co_yield &best;
  }
  job.samples_growth = false;
  if (ran_out_of_steps(best)) co_return;
  const Trajectory first{.counts = best.counts,
                         .first_method = best.first_method,
                         .method_changes = best.method_changes};

  if (!best.sunk.empty()) {
    for (Solves part = follow_sunken(job, result); const auto next = part.next();) co_yield *next;
  }
  for (Solves part = tighten(job, result); const auto next = part.next();) co_yield *next;

  // A peak between the rows can excuse an error that is large beside all that the rows show.
  if (result.verified && has_room(tolerance) && last_.size_in_rows > head_start * allowed_) {
    tolerance = later(tolerance, best);
    co_yield &other_;
    if (agree(best, other_)) {
      std::swap(best, other_);
      result.tolerance = tolerance;
      result.error_estimate = last_.size / credited_gain;
    }
  }
  if (const auto lost = best.lost_growth) {
    result.verified = false;
    result.error_estimate.reset();
    result.warnings = {fmt::format(
        "{} is not reliable from {} = {:.6g} on: it has come within rounding of an equilibrium "
        "that is unstable there; write the model in its distance from that equilibrium",
        quote(model_.states[lost->state].name), model_.time.name, lost->time)};
  }
  best.counts = first.counts;
  best.first_method = first.first_method;
  best.method_changes = first.method_changes;
}

// Two solves can lose a sunken state in the same way. So the second follows such states down,
// roughly. If it disagrees, a probe shows whether they are the cause and need close following.
SelfCheck::Solves SelfCheck::follow_sunken(Job& job, CheckedSolve& result) {
  Trajectory& best = result.trajectory;
  const Tolerance given = job.tolerance;
  Tolerance close = given;
  for (const std::size_t state : best.sunk) {
    if (!std::ranges::binary_search(given.relative, state)) close.relative.push_back(state);
  }
  Tolerance rough = close;
  rough.sunken_rtol = rough_following;
  job.max_steps = following_step_factor * best.counts.steps + following_extra_steps;
  if (has_room(given)) {
    job.tolerance = second(rough, best);
    co_yield &other_;
    is_second_done_ = !other_.breakdown;
  }
  job.tolerance = given;
  if (is_second_done_ && agree(best, other_)) co_return;

  const double gap = last_.size;
  job.tolerance = close;
  co_yield &probe_;
  const bool explains_gap = !is_second_done_ || !end_alike(best, other_, start_) ||
                            credited_gain * differ(probe_, other_).size < gap;
  if (!probe_.breakdown && explains_gap && !agree(best, probe_)) {
    std::swap(best, probe_);
    is_second_done_ = false;
  } else {
    job.tolerance = is_second_done_ ? rough : given;
  }
  result.tolerance = job.tolerance;
}

SelfCheck::Solves SelfCheck::tighten(Job& job, CheckedSolve& result) {
  Tolerance& tolerance = job.tolerance;
  Trajectory& best = result.trajectory;
  if (!has_room(tolerance)) {
    tolerance.scale_to(tolerance.rtol * tightening);
    co_yield &other_;
    tolerance = result.tolerance;
    result.verified = agree(other_, best);
  }
  for (bool is_second = true; !result.verified && has_room(tolerance); is_second = false) {
    tolerance = is_second ? second(tolerance, best) : later(tolerance, best);
    const std::int64_t attempts = best.counts.steps + best.counts.rejected;
    job.max_steps = std::min({std::max(max_steps_, usual_step_gain * attempts), step_limit,
                              tighter_step_factor * attempts + tighter_extra_steps});
    // A solve that agrees with a sampled one needs no samples of its own.
    job.samples_growth = !is_second && !model_.boundary;
    if (!(is_second && is_second_done_)) co_yield &other_;
    if (heed_samples(tolerance, other_)) co_yield &other_;
    if (!is_second && is_held_by_instants(other_, best)) {
      tolerance.splits_gaps = !tolerance.splits_gaps;
      co_yield &other_;
    }
    // A failure that only the last and tightest solve meets is more likely that solve's own.
    if (other_.breakdown && !best.breakdown && (ran_out_of_steps(other_) || !has_room(tolerance))) {
      result.warnings.push_back("the result could not be checked, since at a tighter tolerance " +
                                describe(*other_.breakdown, model_));
      co_return;
    }
    std::swap(best, other_);
    result.tolerance = tolerance;
    // Two solves can end alike after growth that set in at quite different times, or after
    // both have missed a pulse.
    const bool is_doubtful = other_.lost_growth || best.has_blurred_pulse;
    result.verified = agree(other_, best) && !(is_doubtful && has_room(tolerance));
  }
  if (best.lost_growth) co_return;
  if (!result.verified) {
    for (Solves part = trim_blow_up(job, result); const auto next = part.next();) co_yield *next;
  }
  result.error_estimate = result.verified ? last_.size / credited_gain : last_.size;
  if (!result.verified) result.warnings.push_back(doubt(other_, best));
}

// Errors can move a blow-up to just past a row, whose values then mean nothing.
SelfCheck::Solves SelfCheck::trim_blow_up(Job& job, CheckedSolve& result) {
  Trajectory& best = result.trajectory;
  const double blur = blow_up_margin * run_.width();
  if (best.stopped || best.times.empty() || other_.times.empty()) co_return;
  if (!best.breakdown) {
    const auto doubted = first_disagreement(other_, best, names_.size(), allowed_);
    if (doubted != run_.low && doubted != run_.high && !other_.breakdown) co_return;
    const double from = std::exchange(job.from, job.from < start_ ? job.from - blur : job.from);
    const double to = std::exchange(job.to, job.to + blur);
    co_yield &probe_;
    job.from = from;
    job.to = to;
    if (!probe_.breakdown || ran_out_of_steps(probe_)) co_return;
    best.breakdown = probe_.breakdown;
  }
  if (!other_.breakdown) other_.breakdown = best.breakdown;
  best.drop_rows_near(best.breakdown->time, 2 * blur);
  other_.drop_rows_near(best.breakdown->time, 2 * blur);
  result.verified = agree(other_, best);
}

std::string SelfCheck::doubt(const Trajectory& other, const Trajectory& better) const {
  if (last_.size <= allowed_)
    return "solves at different tolerances end at different times, so the end is not to be trusted";
  if (const auto firing = last_.firing) {
    return fmt::format(
        "the time of the event on line {} is not reliable: near {} = {:.6g}, solves at the "
        "tightest "
        "tolerances differ in it by {:.2g} of the run's length",
        model_.events[firing->event].span.line(), model_.time.name, firing->time, last_.size);
  }
  return fmt::format(
      "{} is not reliable from {} = {:.6g} on: solves at the tightest tolerances differ by up to "
      "{} of its size; the problem may be chaotic or ill-conditioned",
      quote(names_[last_.column]), model_.time.name,
      first_disagreement(other, better, names_.size(), allowed_), rounded(last_.size, 2));
}

void solve_checked(Solver& solver, Job job, std::span<const std::string> names, double accuracy,
                   CheckedSolve& result, std::span<const double> negligible) {
  SelfCheck check(*solver.system().model, names, accuracy, negligible);
  for (auto solves = check.solves(job, result); const auto trajectory = solves.next();)
    solver.run(job, **trajectory);
}

}  // namespace odesmith
