// A run backwards undoes the events that it meets.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "integrate/events/events.hpp"
#include "numeric/dense.hpp"

namespace odesmith {
namespace {

constexpr double singular_pivot = 1e-12;

// Whether `roots` are linear in the slots that `is_unknown`.
template <class Predicate>
bool is_linear(const Graph& graph, std::span<const Id> roots, Predicate is_unknown) {
  constexpr int nonlinear = 2;
  const auto degrees =
      fold<int>(graph, roots, [&](Id, const Node& node, const std::array<int, 3>& d) {
        const int highest = std::ranges::max(d);
        switch (node.op) {
          case Op::symbol: return is_unknown(node.slot()) ? 1 : 0;
          case Op::neg:
          case Op::add:
          case Op::sub: return highest;
          case Op::mul: return std::min(d[0] + d[1], nonlinear);
          case Op::div: return d[1] == 0 ? highest : nonlinear;
          case Op::select: return d[0] == 0 ? highest : nonlinear;
          default: return highest == 0 ? 0 : nonlinear;
        }
      });
  return std::ranges::count(degrees, nonlinear) == 0;
}

// Sets what `event` assigns to the values from before it acted. Returns false, and changes nothing,
// unless the assignments are linear in those values and lose none of them.
// The model's own assignments come first, and then as many for each sensitivity. All have the same
// matrix, and the later ones read the earlier values.
bool undo_event(Workspace& workspace, std::size_t event, double t) {
  Graph& graph = workspace.compiled.graph();
  const std::span<const Assignment> all = workspace.system.events[event].assignments;
  const std::size_t m = workspace.system.model->events[event].assignments.size();
  const auto value_in = [&](Slot slot) -> double& {
    if (slot.argument == Argument::time) return t;
    return slot.argument == Argument::state ? workspace.now[slot.index]
                                            : workspace.parameters[slot.index];
  };
  const auto values_of = [&](std::span<const Assignment> block) {
    std::vector<Id> values(m);
    std::ranges::transform(block, values.begin(), &Assignment::value);
    return values;
  };
  const auto own = all.first(m);
  if (workspace.system.events[event].queued || !is_linear(graph, values_of(own), [&](Slot slot) {
        return std::ranges::count(own, slot, &Assignment::slot) > 0;
      }))
    return false;

  std::vector<Id> slopes;
  for (const Assignment& one : own) {
    const auto seed = [&](Slot slot) { return slot == one.slot ? Graph::one : Graph::zero; };
    std::ranges::copy(tangents(graph, values_of(own), seed), std::back_inserter(slopes));
  }
  const LeastNorm matrix(evaluate(graph, slopes, value_in), m, singular_pivot);
  if (!(matrix.pivot_ratio() > singular_pivot)) return false;

  for (std::size_t first = 0; first < all.size(); first += m) {
    const auto block = all.subspan(first, m);
    std::vector<double> right(m);
    for (std::size_t k = 0; k < m; ++k) right[k] = std::exchange(value_in(block[k].slot), 0);
    const std::vector<double> offsets = evaluate(graph, values_of(block), value_in);
    for (std::size_t k = 0; k < m; ++k) right[k] -= offsets[k];
    const std::vector<double> earlier = matrix.solve(right);
    for (std::size_t k = 0; k < m; ++k) value_in(block[k].slot) = earlier[k];
  }
  return true;
}

}  // namespace

// Going forwards, an event has acted where its condition turns false in this run. One whose
// condition turns true has acted only if it turned the motion round, as a bounce does.
void Events::undo(std::size_t event, double t, double blur) {
  const System& system = workspace_.system;
  const bool is_conditional = std::holds_alternative<Event::When>(system.events[event].trigger);
  const auto crossing = std::ranges::find_if(
      located_, [&](const Crossing& one) { return is_set_off_by(event, one.index); });
  const auto heading = [&] {
    make_consistent(t);
    consistency_.find_rates(t);
    crossings_.measure(t, workspace_.now);
    return crossing == located_.end() ? 0 : crossings_.heading(crossing->index);
  };
  // A row at an event holds the values from after it.
  recorder_.record_due(t, blur, SIZE_MAX);
  undone_[event] = true;
  const bool has_risen = was_true(event);
  const double before = heading();
  const bool is_undone = undo_event(workspace_, event, t);
  const bool turns = heading() * before < 0;
  if (!is_undone || (is_conditional &&
                     (crossing == located_.end() || !crossings_.is_on_surface(crossing->index)))) {
    refuse(system.events[event].span,
           fmt::format("this event cannot be undone when solving backwards: at time {:.6g} the "
                       "values after it do not tell those before it",
                       t),
           "give the initial values at the earliest time");
  }
  if (is_conditional && has_risen && !turns) {
    actions_[event](workspace_.parameters.data(), workspace_.now, nullptr, t);
    return;
  }
  ++workspace_.counts.events;
  if (is_conditional) recorder_.note_firing(event, t);
}

}  // namespace odesmith
