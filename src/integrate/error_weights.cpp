#include "integrate/error_weights.hpp"

#include <deque>
#include <utility>

#include "integrate/linear/iteration_matrix.hpp"
#include "lower/rounding.hpp"

namespace odesmith {
namespace {

// A first guess that is this many times too long or too large is made again, but only once.
constexpr double far_overshoot = 10;
constexpr int max_turns = 2;
constexpr int max_probes = 12;  // Each reaches one link further along a chain of states at zero.

// An estimate this many times the size reached allows an error of rtol times that size.
constexpr double largest_overestimate = 1 / atol_per_scale;
// A state that stays far below what feeds it, as ahead of a diffusion front, is not chased further.
constexpr double deepest_correction = 1e-12;

constexpr double algebraic_share = 1e-3;  // Of the terms of its equation.
constexpr double rounding_margin = 10 * epsilon;
constexpr double cancelling_terms = 1e5, noise_steps = 100;
constexpr int rejections_of_a_power = 6;
constexpr double explosive_growth = 1e3;  // In one step.
constexpr std::int64_t rejections_per_noise_check = 8;

}  // namespace

ErrorWeights::ErrorWeights(Workspace& workspace)
    : workspace_(workspace),
      follow_(workspace.n),
      peak_(workspace.n),
      base_(workspace.n),
      estimate_(workspace.n),
      ceiling_(workspace.n),
      noise_(workspace.n),
      point_(workspace.n),
      rhs_(workspace.n),
      rhs_at_point_(workspace.n) {}

void ErrorWeights::begin(const Tolerance& tolerance, double t, double span, bool repeat) {
  tolerance_ = &tolerance;
  workspace_.rtol() = tolerance.rtol;
  workspace_.stiff_slack = tolerance.stiff_slack;
  share_ = tolerance.rtol * atol_per_scale;
  sunken_share_ = std::max(share_, tolerance.sunken_rtol);
  provisional_.clear();
  start_ = t;
  is_repeat_ = repeat;
  has_foreseen_ = false;
  allowances_.clear();
  is_foreseen_.assign(workspace_.n, false);
  for (std::size_t i = 0; i < workspace_.n; ++i) {
    const double given = tolerance.given_atol(i);
    workspace_.atol()[i] = std::max(given, min_tolerance);
    follow_[i] = given > 0 ? 0 : share_;
    peak_[i] = estimate_[i] = noise_[i] = 0;
    base_[i] = workspace_.now[i] != 0 ? base_per_start * std::abs(workspace_.now[i]) : infinity;
    if (!repeat) ceiling_[i] = infinity;
  }
  after_event(t, span);
}

void ErrorWeights::after_event(double t, double span) {
  // The event has cut short the step that they were made for.
  if (workspace_.counts.steps == allowed_at_.steps + 1) revoke_allowances();
  after_step();
  const double* rhs = workspace_.now + workspace_.n;
  bool any_stirs = false;
  for (std::size_t i = 0; i < workspace_.n; ++i)
    any_stirs |= is_unscaled(i) && (rhs[i] != 0 || workspace_.system.has_algebraic);
  if (!any_stirs) return;
  // States at zero are followed for as long as it takes another state to change by its own size.
  double reach = std::abs(span);
  for (std::size_t i = 0; i < workspace_.n; ++i) {
    if (peak_[i] > 0 && workspace_.mass[i] > 0)
      reach = std::min(reach, peak_[i] / std::abs(rhs[i]));
  }
  list_unscaled(unscaled_);
  estimate(t, std::copysign(reach, span));

  // A state at rest, as at the top of an orbit, is changed by those that have just been moved.
  double sooner = reach;
  for (std::size_t i = 0; i < workspace_.n; ++i) {
    if (peak_[i] > 0 && workspace_.mass[i] > 0 && rhs[i] == 0)
      sooner = std::min(sooner, std::sqrt(2 * peak_[i] * reach / std::abs(rhs_[i])));
  }
  if (sooner > 0 && far_overshoot * sooner < reach) {
    for (const std::size_t i : unscaled_) estimate_[i] = 0;
    estimate(t, std::copysign(sooner, span));
  }
  for (const std::size_t i : unscaled_) apply_estimate(i);
}

void ErrorWeights::after_rejection(double t, double next_h, bool undefined) {
  // If steps go on failing, rounding was not the cause. A narrow pulse has large terms, but
  // briefly.
  if (!allowances_.empty() && allowed_at_.steps == workspace_.counts.steps &&
      std::abs(next_h) < allowed_at_.size / 4)
    allow_for_noise(t, next_h, 0);

  // What is stirred only within the step is judged by the size that it may reach in the next
  // attempt.
  for (const std::size_t i : provisional_) {
    if (peak_[i] > 0 || !undefined) continue;
    estimate_[i] = 0;
    workspace_.atol()[i] = min_tolerance;
  }
  list_unscaled(provisional_);
  if (!provisional_.empty()) estimate(t + next_h, next_h);
  for (const std::size_t i : provisional_) apply_estimate(i);

  // A state that leaves zero at a kink, or as a high power of time, has the same relative error in
  // any step.
  const bool may_be_power =
      workspace_.counts.rejected % rejections_of_a_power == 0 && !has_exploded();
  for (std::size_t i = 0; may_be_power && i < workspace_.n; ++i) {
    const double reached = std::abs(workspace_.next[i]);
    if (peak_[i] == 0 && reached > estimate_[i] && reached < infinity) estimate_[i] = reached;
    apply_estimate(i);
  }

  // A sensitivity that is zero but for rounding has no size of its own. It need not be resolved
  // below what, for a doubling of its parameter, would be the tolerance of its state.
  const std::size_t states = workspace_.system.block_size();
  for (std::size_t k = 0; k < tolerance_->varied_sizes.size(); ++k) {
    const double size = tolerance_->varied_sizes[k];
    double* atol = workspace_.atol();
    for (std::size_t i = 0; size > 0 && i < states; ++i)
      atol[(k + 1) * states + i] = std::max(atol[(k + 1) * states + i], atol[i] / size);
  }

  if (workspace_.counts.rejected % rejections_per_noise_check != 0) return;
  look_ahead(t, next_h);
  allow_for_noise(t, next_h, 0);
}

void ErrorWeights::after_many_steps(double t, double h) {
  look_ahead(t, h);
  allow_for_noise(t, noise_steps * h, cancelling_terms);
}

// Raises tolerances to what rounding does in `h`, where the terms exceed the state by `excess`.
void ErrorWeights::allow_for_noise(double t, double h, double excess) {
  std::copy_n(workspace_.now, workspace_.n, point_.begin());
  evaluate_term_effects(t, h);
  if (allowed_at_.steps == workspace_.counts.steps) revoke_allowances();
  allowances_.clear();
  allowed_at_ = {workspace_.counts.steps, std::abs(h)};
  for (std::size_t i = 0; i < workspace_.n; ++i) {
    const double noise = rounding_margin * rhs_at_point_[i];
    if (!(noise > workspace_.weight(i) && noise < infinity && rhs_at_point_[i] > excess * peak_[i]))
      continue;
    allowances_.push_back({i, std::exchange(workspace_.atol()[i], noise), noise_[i]});
    noise_[i] = std::max(noise_[i], noise);
  }
}

void ErrorWeights::revoke_allowances() {
  for (const auto& [i, atol, noise] : allowances_) {
    workspace_.atol()[i] = atol;
    noise_[i] = noise;
  }
  allowances_.clear();
}

// The values of an unstable attempt say nothing about sizes.
bool ErrorWeights::has_exploded() const {
  for (std::size_t i = 0; i < workspace_.n; ++i) {
    if (peak_[i] > 0 && std::abs(workspace_.next[i]) > explosive_growth * peak_[i]) return true;
  }
  return false;
}

void ErrorWeights::list_unscaled(std::vector<std::size_t>& list) const {
  list.clear();
  for (std::size_t i = 0; i < workspace_.n; ++i) {
    if (is_unscaled(i)) list.push_back(i);
  }
}

bool ErrorWeights::any_unscaled() const {
  for (std::size_t i = 0; i < workspace_.n; ++i) {
    if (is_unscaled(i)) return true;
  }
  return false;
}

// How far the terms of each equation at `point_`, all pulling one way, would move its state in `h`.
void ErrorWeights::evaluate_term_effects(double t, double h) {
  if (!term_effects_) {
    const auto effects_of = [&](const CompiledSystem::Rows& rows) {
      Graph& graph = rows.graph;
      std::vector<Id> effects = term_sizes(graph, rows.rates);
      for (std::size_t k = 0; k < effects.size(); ++k) {
        const Expr inertia =
            workspace_.mass[rows.first + k] / Expr(graph, graph.symbol(Argument::step));
        const Expr damping = inertia + call(Op::abs, {graph, rows.diagonal[k]});
        effects[k] = (Expr(graph, effects[k]) / damping).id;
      }
      return effects;
    };
    term_effects_ = workspace_.compiled.kernel_by_rows(effects_of, true);
  }
  (*term_effects_)(workspace_.parameters.data(), point_.data(), rhs_at_point_.data(), t, nullptr,
                   std::abs(h));
}

// Moves the unscaled states that have a slope at `point_` along it. False if there is none.
bool ErrorWeights::probe(double t, double reach) {
  fresh_.clear();
  for (std::size_t i = 0; i < workspace_.n; ++i) {
    const double size = reach * rhs_[i];
    if (!is_unscaled(i) || workspace_.mass[i] == 0 || size == 0 || !std::isfinite(size)) continue;
    point_[i] = size;
    fresh_.push_back(i);
  }
  if (fresh_.empty()) return false;

  // Where the slope has turned, the state would have stopped earlier. A straight line between the
  // two slopes errs towards too small a size, which costs a few steps and no accuracy.
  // A state that overshoots can hide the turn of those that it feeds, so they are judged again.
  bool moved = true;
  for (int round = 0; moved; ++round) {
    workspace_.rhs(t, point_.data(), rhs_at_point_.data());
    moved = false;
    for (const std::size_t i : fresh_) {
      const double ratio = rhs_at_point_[i] / rhs_[i];
      if (round < max_turns && !(ratio >= (round == 0 ? 0 : -far_overshoot))) {
        point_[i] *= std::isfinite(ratio) ? 1 / (1 - ratio) : deepest_correction;
        moved = true;
      }
      estimate_[i] = std::abs(point_[i]);
    }
  }
  rhs_.swap(rhs_at_point_);
  return true;
}

// For chains too long to probe. Two states that feed each other balance at the square root of the
// ratio of their couplings; one that is only fed, where its own damping matches the feed.
void ErrorWeights::spread_along_couplings(double t, double reach) {
  Jacobian jacobian(workspace_);
  jacobian.update(t, point_.data());
  const auto coupling = [&](std::size_t i, std::size_t j) {
    const auto first = jacobian.row.begin() + jacobian.column_start[j];
    const auto last = jacobian.row.begin() + jacobian.column_start[j + 1];
    const auto place = std::lower_bound(first, last, static_cast<int>(i));
    if (place == last || *place != static_cast<int>(i)) return 0.0;
    return std::abs(jacobian.values[static_cast<std::size_t>(place - jacobian.row.begin())]);
  };
  std::deque<std::size_t> sources(fresh_.begin(), fresh_.end());
  for (; !sources.empty(); sources.pop_front()) {
    const std::size_t j = sources.front();
    for (int k = jacobian.column_start[j]; k < jacobian.column_start[j + 1]; ++k) {
      const auto i = static_cast<std::size_t>(jacobian.row[static_cast<std::size_t>(k)]);
      if (i >= workspace_.n) continue;
      const double back = coupling(j, i);
      const double ratio = back > 0
                               ? std::sqrt(coupling(i, j) / back)
                               : coupling(i, j) / std::max(coupling(i, i), 1 / std::abs(reach));
      const double size = ratio * estimate_[j];
      if (!is_unscaled(i) || !(size > 0 && size < infinity)) continue;
      estimate_[i] = size;
      sources.push_back(i);
    }
  }
}

void ErrorWeights::estimate(double t, double span) {
  const std::size_t n = workspace_.n;
  std::copy_n(workspace_.now, n, point_.begin());
  const auto estimate_algebraic = [&] {
    if (!workspace_.system.has_algebraic) return false;
    evaluate_term_effects(t, span);
    bool found = false;
    for (std::size_t i = 0; i < n; ++i) {
      if (is_unscaled(i) && workspace_.mass[i] == 0 && std::isfinite(rhs_at_point_[i])) {
        estimate_[i] = algebraic_share * rhs_at_point_[i];
        found |= estimate_[i] > 0;
      }
    }
    return found;
  };
  estimate_algebraic();
  workspace_.rhs(t, point_.data(), rhs_.data());
  // Algebraic variables follow the states that have moved, and may move others in turn.
  const auto move_algebraic = [&] {
    if (!estimate_algebraic()) return false;
    for (std::size_t i = 0; i < n; ++i) {
      if (workspace_.mass[i] == 0 && point_[i] == 0) point_[i] = estimate_[i];
    }
    workspace_.rhs(t, point_.data(), rhs_.data());
    return true;
  };
  int probes = 0;
  while (probes < max_probes && (probe(t, span) || (probes > 0 && move_algebraic()))) ++probes;
  if (probes == max_probes && any_unscaled()) spread_along_couplings(t, span);
}

void ErrorWeights::apply_estimate(std::size_t i) {
  double& atol = workspace_.atol()[i];
  if (peak_[i] == 0) atol = std::max(atol, follow_[i] * std::min(estimate_[i], ceiling_[i]));
}

bool ErrorWeights::lower_estimates() {
  bool lowered = false;
  for (std::size_t i = 0; i < workspace_.n; ++i) {
    if (peak_[i] == 0 || !(estimate_[i] > largest_overestimate * peak_[i])) continue;
    // Only a look ahead can call for a second repeat, and only once for each state.
    if (is_repeat_ && !(is_foreseen_[i] && ceiling_[i] == infinity)) continue;
    ceiling_[i] = std::max(peak_[i], is_foreseen_[i] ? 0 : deepest_correction * estimate_[i]);
    lowered = true;
  }
  return lowered;
}

}  // namespace odesmith
