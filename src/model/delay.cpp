#include "model/delay.hpp"

#include "expr/traverse.hpp"

namespace odesmith {

Id at_time(Graph& graph, Id formula, Id time) {
  return substitute(graph, formula, [&](Slot slot) {
    return slot.argument == Argument::time ? std::optional(time) : std::nullopt;
  });
}

std::vector<Id> without_delays(Equations& model, std::span<const Id> roots) {
  Graph& graph = model.graph;
  return rewrite(graph, roots, [&](Id id) {
    const Node node = graph[id];
    if (node.op != Op::past) return id;
    return substitute(graph, node.args[0], [&](Slot slot) -> std::optional<Id> {
      if (slot.argument == Argument::time) return node.args[1];
      if (slot.argument != Argument::state) return std::nullopt;
      const auto history = model.states[slot.index].history;
      return history ? std::optional(at_time(graph, *history, node.args[1])) : std::nullopt;
    });
  });
}

}  // namespace odesmith
