#include "ensemble/lane_step.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "integrate/error_weights.hpp"
#include "integrate/methods/plan_fused.hpp"
#include "integrate/step_control.hpp"

namespace odesmith {
namespace {

// Past these, the lanes' numbers no longer fit in the caches.
constexpr std::size_t max_states = 48, max_operations = 1500;
constexpr int max_order_by_roots = 4;
constexpr double root_scale = 0.957;  // With it, the roots aim at the same error as the power.
constexpr double least_telling_share = 0.5;  // Of the wanted size.

// Truth is 0 or 1, so a product is "and".
Expr operator<(Expr a, Expr b) { return call(Op::less, a, b); }
Expr operator<=(Expr a, Expr b) { return call(Op::less_equal, a, b); }

// The change of an event function for `changes` of the states, and for `span` of time.
Id event_change(Graph& graph, Id event_function, std::span<const Id> changes, Id span) {
  return tangents(graph, std::array{event_function}, [&](Slot slot) {
    if (slot.argument == Argument::state) return changes[slot.index];
    return slot.argument == Argument::time ? span : Graph::zero;
  })[0];
}

class LaneStep {
 public:
  LaneStep(Workspace& workspace, const Plan& plan)
      : workspace_(workspace),
        graph_(workspace.compiled.graph()),
        plan_(plan),
        n_(workspace.n),
        at_(workspace),
        t_(steady(LaneLayout::origin) + now(at_.travelled)),
        left_(steady(LaneLayout::target) - now(at_.travelled)),
        reach_(min(now(at_.size), steady(LaneLayout::longest))),
        lands_(left_ <= stretch * reach_),
        h_(select(lands_, left_, reach_)) {}

  std::vector<Assignment> write() {
    const auto [step, dense] = fuse(workspace_, plan_);
    const Expr error = inline_program(step);
    const Expr reached = select(lands_, steady(LaneLayout::target), now(at_.travelled) + h_);
    const Expr passes = error <= number(1);
    const Expr is_plain = is_ordinary(dense) * are_terms_smooth();
    const Expr accepted = passes * is_plain;
    // A first rejection is routine. After a second one, or a NaN, the scales may need mending.
    const Expr rejected =
        (number(1) < error) * (number(1) < now(at_.max_growth)) * are_pivots_sound();
    const Expr steps = now(at_.steps) + accepted;
    const Expr is_over = max(accepted * lands_, steady(LaneLayout::max_steps) <= steps);

    advance_states(accepted);
    control_size(error, accepted, rejected);
    store(at_.travelled, select(accepted, reached, now(at_.travelled)));
    store(at_.steps, steps);
    store(at_.rejected, now(at_.rejected) + rejected);
    store(at_.attention, select(accepted + rejected, LaneLayout::segment_is_over * is_over,
                                number(LaneLayout::step_is_special)));
    return std::move(stores_);
  }

 private:
  Expr number(double value) { return {graph_, graph_.constant(value)}; }
  Expr now(std::size_t slot) { return {graph_, graph_.symbol(Argument::state, slot)}; }
  Expr steady(std::size_t slot) { return {graph_, graph_.symbol(Argument::work, slot)}; }
  Expr computed(Argument argument, std::size_t index) {
    return {graph_, computed_.at({argument, index})};
  }
  void store(std::size_t slot, Expr value) {
    stores_.push_back({{Argument::result, slot}, value.id});
  }

  std::vector<Id> in_this_step(std::span<const Id> roots) {
    return substitute(graph_, roots, [&](Slot slot) -> std::optional<Id> {
      if (slot.argument == Argument::time) return t_.id;
      if (slot.argument == Argument::step) return h_.id;
      const auto place = computed_.find(slot);
      return place != computed_.end() ? std::optional(place->second) : std::nullopt;
    });
  }

  // Keeps what the program would store, and returns its error.
  Expr inline_program(const FusedProgram& program) {
    std::vector<Id> roots;
    roots.reserve(program.stores.size() + 1);
    for (const Assignment& one : program.stores) roots.push_back(one.value);
    roots.push_back(program.error);
    roots = in_this_step(roots);
    for (std::size_t k = 0; k < program.stores.size(); ++k) {
      computed_[program.stores[k].slot] = roots[k];
    }
    return {graph_, roots.back()};
  }

  Expr are_pivots_sound() {
    if (plan_.shift == 0) return number(1);
    return computed(Argument::work, (plan_.vectors - Plan::first_scratch) * n_) <= number(0);
  }

  // The step moves time on, keeps the signs that are watched, and cannot hold a crossing.
  Expr is_ordinary(const FusedProgram& dense) {
    std::vector<Id> room{(h_ - (8 * epsilon) * now(at_.travelled)).id};
    for (std::size_t i = 0; i < n_; ++i)
      room.push_back((computed(Argument::result, i) - steady(at_.floor + i)).id);
    Expr result = (number(0) <= Expr(graph_, reduce(graph_, Op::min, room))) * are_pivots_sound();

    const std::vector<ZeroCrossing>& zero_crossings = workspace_.system.zero_crossings;
    if (std::ranges::all_of(zero_crossings, &ZeroCrossing::is_timed)) return result;
    result = result * (inline_program(dense) <= number(1));
    for (std::size_t s = 0; s < zero_crossings.size(); ++s) {
      if (!zero_crossings[s].is_timed)
        result = result * stays_clear(zero_crossings[s].event_function, at_.region + 2 * s);
    }
    return result;
  }

  // That of theta^(k + 1), for state `i`.
  Expr coefficient(Plan::Part part, std::size_t k, std::size_t i) {
    const Plan::Vector vector = plan_.polynomials[part].first + k;
    return computed(Argument::work, (vector - Plan::first_scratch) * n_ + i);
  }

  Expr outline_at(double theta, std::size_t i) {
    if (theta == 1) return computed(Argument::result, i);
    Expr sum = number(0);
    for (std::size_t k = plan_.polynomials[Plan::outline].degree; k-- > 0;)
      sum = theta * (sum + coefficient(Plan::outline, k, i));
    return now(i) + sum;
  }

  // No term would be a suspect of the `TermGuard`.
  Expr are_terms_smooth() {
    const std::vector<NarrowTerm>& terms = workspace_.compiled.narrow_terms();
    if (terms.empty()) return number(1);
    inline_program(fuse_outline(workspace_, plan_));
    std::vector<Id> arguments;
    arguments.reserve(terms.size());
    for (const NarrowTerm& term : terms) arguments.push_back(term.argument);
    StepSamples<std::vector<Id>> samples;
    for (std::size_t k = 0; k < samples.size(); ++k) {
      const double theta = static_cast<double>(k) / 3;
      samples[k] = substitute(graph_, arguments, [&](Slot slot) -> std::optional<Id> {
        if (slot.argument == Argument::state) return outline_at(theta, slot.index).id;
        return slot.argument == Argument::time ? std::optional((t_ + theta * h_).id) : std::nullopt;
      });
    }
    std::vector<Id> suspects;
    for (std::size_t k = 0; k < terms.size(); ++k) {
      const auto at = [&](std::size_t sample) { return Expr(graph_, samples[sample][k]); };
      suspects.push_back(
          (number(0) < excess_of<Expr>(terms[k].kind, {at(0), at(1), at(2), at(3)})).id);
    }
    return 1 - Expr(graph_, reduce(graph_, Op::max, suspects));
  }

  // An event function is linear in the states, so over the step it is a polynomial, bounded term by
  // term.
  Expr stays_clear(Id event_function, std::size_t region) {
    Expr low(graph_, in_this_step(std::array{event_function})[0]);
    Expr high = low;
    std::vector<Id> coefficients(n_);
    for (std::size_t k = 0; k < plan_.polynomials[Plan::dense].degree; ++k) {
      for (std::size_t i = 0; i < n_; ++i) coefficients[i] = coefficient(Plan::dense, k, i).id;
      const Expr term(
          graph_, event_change(graph_, event_function, coefficients, k == 0 ? h_.id : Graph::zero));
      low = low + min(term, number(0));
      high = high + max(term, number(0));
    }
    return (steady(region) < low) * (high < steady(region + 1));
  }

  // The tolerances follow the states as in `ErrorWeights::after_step`.
  void advance_states(Expr accepted) {
    for (std::size_t i = 0; i < n_; ++i) {
      const Expr y = select(accepted, computed(Argument::result, i), now(i));
      store(i, y);
      const bool has_rhs = computed_.contains({Argument::result, n_ + i});
      store(n_ + i, has_rhs ? select(accepted, computed(Argument::result, n_ + i), now(n_ + i))
                            : now(n_ + i));
      const Expr peak = max(now(at_.peak + i), call(Op::abs, y));
      store(at_.peak + i, peak);
      store(at_.lowest + i, min(now(at_.lowest + i), call(Op::abs, y)));
      const Slot atol{Argument::parameter, workspace_.system.slots + 1 + i};
      const Expr scale = state_scale(peak, steady(at_.base + i));
      const Expr follow = steady(LaneLayout::follow + i);
      const Expr usual = max({graph_, graph_.symbol(atol.argument, atol.index)}, follow * scale);
      const Expr share = atol_per_scale *
                         Expr(graph_, graph_.symbol(Argument::parameter, workspace_.system.slots));
      const Expr relative = sunken_atol(call(Op::abs, y), steady(at_.relative + i), share * scale);
      const Expr sunken = select(number(0) < relative, max(relative, number(min_tolerance)), usual);
      const Expr at_peak = select(number(0) < follow, usual, sunken);
      stores_.push_back({atol, select(call(Op::abs, y) < peak, sunken, at_peak).id});
    }
  }

  // The error to the power of `error_exponent`. At a low order, three square roots come near
  // enough, and spare the kernel its calls.
  Expr change_for(Expr error) {
    if (plan_.order <= max_order_by_roots)
      return root_scale / call(Op::sqrt, call(Op::sqrt, call(Op::sqrt, error)));
    return call(Op::exp, error_exponent(plan_.order) * call(Op::log, error));
  }

  // A lane has no branches, so it follows the rule both ways and then selects. Rows cut many steps
  // short. Such a step is judged as if it had had the wanted size; a very short one tells nothing.
  void control_size(Expr error, Expr accepted, Expr rejected) {
    const Expr change = change_for(error);
    const Expr size = now(at_.size);
    StepRule<Expr> passed{now(at_.last_ideal), now(at_.max_growth)};
    StepRule<Expr> failed = passed;
    const Expr tells = accepted * (least_telling_share * size <= h_);
    const Expr next = size * passed.after_success(size, change * (h_ / size));
    store(at_.size, select(tells, next, select(rejected, h_ * failed.after_failure(change), size)));
    store(at_.last_ideal, select(tells, passed.last_ideal, failed.last_ideal));
    store(at_.max_growth, select(accepted, passed.max_growth, failed.max_growth));
  }

  Workspace& workspace_;
  Graph& graph_;
  const Plan& plan_;
  std::size_t n_;
  LaneLayout at_;
  Expr t_, left_, reach_, lands_, h_;
  std::map<Slot, Id> computed_;
  std::vector<Assignment> stores_;
};

}  // namespace

LaneLayout::LaneLayout(const Workspace& workspace)
    : peak(2 * workspace.n),
      lowest(peak + workspace.n),
      travelled(lowest + workspace.n),
      size(travelled + 1),
      steps(size + 1),
      rejected(steps + 1),
      last_ideal(rejected + 1),
      max_growth(last_ideal + 1),
      attention(max_growth + 1),
      changing(attention + 1),
      base(follow + workspace.n),
      relative(base + workspace.n),
      floor(relative + workspace.n),
      region(floor + workspace.n),
      steady(region + 2 * workspace.system.zero_crossings.size()) {}

bool suits_lanes(Workspace& workspace) {
  if (workspace.n == 0 || workspace.n > max_states || !workspace.system.delays.empty() ||
      workspace.compiled.rhs_size() > max_operations || workspace.compiled.elimination() == nullptr)
    return false;
  Graph& graph = workspace.compiled.graph();
  std::vector<Id> anything;
  anything.reserve(workspace.n);
  for (std::size_t i = 0; i < workspace.n; ++i) anything.push_back(graph.symbol(Argument::work, i));
  return std::ranges::all_of(workspace.system.zero_crossings, [&](const ZeroCrossing& one) {
    const Node change = graph[event_change(graph, one.event_function, anything, Graph::one)];
    return !change.reads(Argument::state) && !change.reads(Argument::time);
  });
}

std::vector<Assignment> lane_step(Workspace& workspace, const Plan& plan) {
  return LaneStep(workspace, plan).write();
}

}  // namespace odesmith
