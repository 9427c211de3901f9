#include "integrate/guards/term_guard.hpp"

#include <utility>

namespace odesmith {
namespace {

constexpr double negligible_influence = 0.03;  // In tolerances.
constexpr double density_without_stages = 3;
constexpr double edge_tolerances = 30;  // Errors of many steps may add up beyond an edge.
// Within a step, an algebraic state is known less well than the others.
constexpr double pulse_tolerances = 10, algebraic_pulse_tolerances = 1000;
constexpr int passes_to_forget = 8;

bool runs_one_way(const StepSamples<double>& a) {
  return std::ranges::is_sorted(a) || std::ranges::is_sorted(a, std::greater());
}

}  // namespace

TermGuard::TermGuard(Workspace& workspace)
    : workspace_(workspace), sampler_(workspace), kink_search_(sampler_) {
  for (const NarrowTerm& term : sampler_.terms()) kinds_.push_back(term.kind);
}

void TermGuard::begin() {
  free_size_ = 0;
  passes_ = 0;
}

[[gnu::always_inline]] inline bool TermGuard::is_suspect(std::size_t term) const {
  const NarrowTerm::Kind kind = kinds_[term];
  if (kind == NarrowTerm::Kind::kink || kind == NarrowTerm::Kind::edge)
    return excess_of(kind, sampler_.argument(term)) > 0;
  const Vec4 a = sampler_.argument_lanes(term);
  return largest_of(excess_between(kind, a, Vec4{a[1], a[0], a[1], a[2]}, density_)) > 0;
}

TermGuard::Verdict TermGuard::judge(Stepper& stepper, double t, double h, double shortest) {
  sampler_.set_step(stepper.outline(t, h), t, h);
  sampler_.sample(0, 1);
  density_ = stepper.has_stages() ? 1 : density_without_stages;
  suspects_.clear();
  for (std::size_t k = 0; k < kinds_.size(); ++k) {
    if (is_suspect(k)) [[unlikely]]
      suspects_.push_back(k);
  }
  if (!suspects_.empty()) {
    if (leaves_domain()) return {1.0 / 3, true};
    if (Verdict verdict = std::abs(h) > shortest ? examine(stepper, t, h) : Verdict{};
        verdict.share < 1) {
      passes_ = 0;
      if (free_size_ == 0) free_size_ = std::abs(h);
      verdict.share = std::max(verdict.share, 0.5 * shortest / std::abs(h));
      return verdict;
    }
  }
  if (++passes_ >= passes_to_forget) begin();
  return {};
}

bool TermGuard::leaves_domain() {
  const auto is_edge = [&](std::size_t k) {
    return sampler_.terms()[k].kind == NarrowTerm::Kind::edge;
  };
  if (std::ranges::none_of(suspects_, is_edge)) return false;
  sampler_.find_noise(edge_tolerances);
  const bool leaves = std::ranges::any_of(suspects_, [&](std::size_t k) {
    return is_edge(k) && sampler_.argument(k)[3] < -sampler_.noise(k)[3];
  });
  std::erase_if(suspects_, is_edge);
  return leaves;
}

// The share of the step before the first third in which the term could hide something.
double TermGuard::smooth_share(std::size_t k) const {
  const NarrowTerm& term = sampler_.terms()[k];
  const StepSamples<double> a = sampler_.argument(k);
  const StepSamples<double> noise = sampler_.noise(k);
  if (term.kind == NarrowTerm::Kind::pole) {
    // No step from a zero is short enough, and the next ones will be judged.
    if (a[0] == 0 && runs_one_way(a)) return 1;
    // A simple zero of a divisor cancels if the quotient takes no notice, as in x / (1 - exp(-x)).
    if (term.quotient != Graph::zero && is_nearly_straight(a) &&
        excess_of(NarrowTerm::Kind::pole, sampler_.quotient(k)) <= 0)
      return 1;
  }
  for (std::size_t third = 0; third < 3; ++third) {
    if (excess_between(term.kind, a[third], a[third + 1], density_) >
        density_ * (noise[third] + noise[third + 1]))
      return third < 2 ? 1.0 / 3 : 2.0 / 3;
  }
  return 1;
}

TermGuard::Verdict TermGuard::examine(Stepper& stepper, double t, double h) {
  // A state that moves only within its tolerance is taken to be at rest. But one that was moving
  // when this guard began to shorten the steps is followed further.
  const double tolerances = free_size_ > 0 ? std::min(1.0, std::abs(h) / free_size_) : 1;
  sampler_.find_noise(tolerances);
  kinks_.clear();
  double share = 1;
  bool is_bounded = false;
  for (const std::size_t k : suspects_) {
    if (sampler_.terms()[k].kind == NarrowTerm::Kind::kink) {
      kinks_.push_back(k);
    } else if (const double own = smooth_share(k); own < share) {
      if (!influence_) influence_.emplace(workspace_);
      if (!std::exchange(is_bounded, true)) influence_->bound(sampler_.outline(), t, h);
      if (!(influence_->of(sampler_.terms()[k]) <= negligible_influence)) share = own;
    }
  }
  if (share < 1) is_cornering_ = false;
  if (share < 1 || kinks_.empty()) return {share};
  // An outline is too rough to place a corner.
  sampler_.set_step(stepper.interpolate(t, h), t, h);
  sampler_.sample(0, 1);
  sampler_.find_noise(tolerances);
  share = kink_search_.find(kinks_, tolerances);
  if (share < 1) is_cornering_ = true;
  const double blur =
      workspace_.system.has_algebraic ? algebraic_pulse_tolerances : pulse_tolerances;
  return {.share = share, .is_blurred = kink_search_.narrowness() < blur * workspace_.rtol()};
}

}  // namespace odesmith
