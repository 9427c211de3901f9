// Small passes over the flat equations.

#include <algorithm>

#include "expr/traverse.hpp"
#include "formats/modelica/flat/flatten.hpp"

namespace odesmith::modelica {
namespace {

using Start = Variable::Start;

constexpr int preference_of_prefer = 10;

// For each variable, those that equal it or its opposite.
using Aliases = std::vector<std::vector<std::pair<std::size_t, bool>>>;

Aliases find_aliases(FlatModel& flat) {
  const std::vector<Variable>& variables = flat.dae.variables;
  Aliases aliases(variables.size());
  for (const auto& [left, right, span] : flat.dae.equations) {
    const Node node = flat.graph[flat.graph.make(Op::sub, left, right)];
    if (node.op != Op::add && node.op != Op::sub) continue;
    const auto a = flat.variable_of(node.args[0]);
    const auto b = flat.variable_of(node.args[1]);
    if (!a || !b || variables[*a].discrete || variables[*b].discrete) continue;
    aliases[*a].emplace_back(*b, node.op == Op::add);
    aliases[*b].emplace_back(*a, node.op == Op::add);
  }
  return aliases;
}

// Goes on from each alias for which `pass` returns true.
void spread(const Aliases& aliases, std::size_t first,
            const std::function<bool(std::size_t from, std::size_t to, bool is_opposite)>& pass) {
  for (std::vector<std::size_t> pending{first}; !pending.empty();) {
    const std::size_t v = pending.back();
    pending.pop_back();
    for (const auto& [other, is_opposite] : aliases[v]) {
      if (pass(v, other, is_opposite)) pending.push_back(other);
    }
  }
}

}  // namespace

// Fixed start values go first, then other variables' own, and last those of types.
void share_start_values(FlatModel& flat) {
  std::vector<Variable>& variables = flat.dae.variables;
  const Aliases aliases = find_aliases(flat);
  std::vector<bool> is_reached(variables.size());
  for (const Start kind : {Start::fixed, Start::guess, Start::none}) {
    for (std::size_t first = 0; first < variables.size(); ++first) {
      const Variable& source = variables[first];
      if (is_reached[first] || source.kind != kind ||
          (kind == Start::none && source.start == Graph::zero))
        continue;
      is_reached[first] = true;
      spread(aliases, first, [&](std::size_t from, std::size_t to, bool is_opposite) {
        Variable& alias = variables[to];
        if (is_reached[to] || alias.kind != Start::none ||
            (kind == Start::none && alias.start != Graph::zero))
          return false;
        alias.start =
            is_opposite ? flat.graph.make(Op::neg, variables[from].start) : variables[from].start;
        is_reached[to] = true;
        return true;
      });
    }
  }
}

// Which variables are states decides which keep their values when `reinit` sets another.
void offer_preferred_states(FlatModel& flat) {
  const auto resets = [](const Event& event) {
    return event.phase == Event::Phase::acting && !event.assignments.empty();
  };
  if (std::ranges::none_of(flat.model.events, resets)) return;
  for (std::size_t v = 0; v < flat.dae.variables.size(); ++v) {
    const Variable& variable = flat.dae.variables[v];
    if (variable.preference >= preference_of_prefer && !variable.discrete)
      derivative_of(flat.dae, v);
  }
}

void fold_pinned_parameters(FlatModel& flat) {
  Equations& model = flat.model;
  Graph& graph = flat.graph;
  std::vector<std::optional<Id>> numbers(model.parameters.size());
  for (const Requirement& requirement : model.requirements) {
    const Node node = graph[requirement.holds];
    for (unsigned side = 0; node.op == Op::equal && side < 2; ++side) {
      const Node own = graph[node.args[side]];
      if (own.op == Op::symbol && graph.constant_value(node.args[1 - side]))
        numbers[own.slot().index] = node.args[1 - side];
    }
  }
  const Binding binding = [&](Slot slot) {
    return slot.argument == Argument::parameter ? numbers[slot.index] : std::nullopt;
  };
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (!model.parameters[i].is_final) continue;
    const Id value = substitute(graph, model.parameters[i].value, binding);
    if (graph.constant_value(value)) numbers[i] = value;
  }
  std::vector<Id> sides;
  for (const Equality& one : flat.dae.equations) sides.insert(sides.end(), {one.left, one.right});
  sides = substitute(graph, sides, binding);
  for (std::size_t k = 0; k < flat.dae.equations.size(); ++k) {
    flat.dae.equations[k].left = sides[2 * k];
    flat.dae.equations[k].right = sides[2 * k + 1];
  }
}

}  // namespace odesmith::modelica
