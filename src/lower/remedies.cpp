#include "lower/remedies.hpp"

#include "expr/derivative.hpp"
#include "lower/system.hpp"

namespace odesmith {
namespace {

bool is_root(const Node& node) {
  return !node.is_parameter_only() &&
         (node.op == Op::sqrt || node.op == Op::pow || node.op == Op::asin || node.op == Op::acos ||
          node.op == Op::acosh);
}

// A sum as it is rounded, and what the rounding has lost.
struct CompensatedSum {
  Id value = Graph::zero, error = Graph::zero;
};

}  // namespace

Id rate_along(Graph& graph, std::span<const Id> rhs, Id function) {
  return tangents(graph, std::array{function}, [&](Slot slot) {
    if (slot.argument == Argument::state) return rhs[slot.index];
    return slot.argument == Argument::time ? Graph::one : Graph::zero;
  })[0];
}

bool reads_algebraic(const System& system, Id function) {
  return std::ranges::any_of(symbols_in(system.graph, function, Argument::state),
                             [&](std::size_t i) { return system.state(i).algebraic; });
}

bool has_roots(const System& system) {
  return std::ranges::any_of(Subgraph(system.graph, system.rhs),
                             [&](Id id) { return is_root(system.graph[id]); });
}

void floor_roots(System& system) {
  Graph& graph = system.graph;
  const Slot slot{Argument::parameter, system.slots++};
  system.root_floor = slot.index;
  system.setup.push_back({slot, Graph::zero});
  const Expr floor(graph, graph.symbol(slot.argument, slot.index));
  system.rhs = rewrite(graph, system.rhs, [&](Id id) {
    const Node node = graph[id];
    if (!is_root(node)) return id;
    const Expr a(graph, node.args[0]);
    const Expr b(graph, node.args[1]);
    const Expr zero = a.number(0);
    const auto floored = [&](Expr argument, Expr at_edge) {
      return select(call(Op::less_equal, argument, floor), at_edge, {graph, id});
    };
    if (node.op == Op::sqrt) return floored(a, zero).id;
    if (node.op == Op::acosh) return floored(-1 + a, zero).id;
    if (node.op != Op::pow) {
      const Expr side = select(call(Op::less, a, zero), a.number(-1), a.number(1));
      return floored(1 - a * a, call(node.op, side)).id;
    }
    const Expr root = floored(a, call(Op::pow, zero, b));
    if (!graph[b.id].is_parameter_only()) return root.id;
    return select(call(Op::equal, b, call(Op::floor, b)), {graph, id}, root).id;
  });
}

// The error of each sum is Knuth's TwoSum (The Art of Computer Programming 2, section 4.2.2).
void compensate_sums(System& system) {
  Graph& graph = system.graph;
  const auto total = [&](const CompensatedSum& sum) {
    return graph.make(Op::add, sum.value, sum.error);
  };
  const auto visit = [&](Id id, const Node& node, const std::array<CompensatedSum, 3>& args) {
    if (node.is_parameter_only() || node.op == Op::symbol) return CompensatedSum{id};
    if (node.op == Op::neg)
      return CompensatedSum{graph.make(Op::neg, args[0].value), graph.make(Op::neg, args[0].error)};
    if (node.op != Op::add && node.op != Op::sub)
      return CompensatedSum{graph.make(node.op, total(args[0]), total(args[1]), total(args[2]))};
    const auto second = [&](Id part) { return (node.op == Op::sub ? -1 : 1) * Expr(graph, part); };
    const Expr a(graph, args[0].value);
    const Expr b = second(args[1].value);
    const Expr sum = a + b;
    const Expr kept = sum - a;
    const Expr lost = (a - (sum - kept)) + (b - kept);
    // Past an overflow the loss is NaN.
    const Expr error = select(call(Op::equal, lost, lost), lost, a.number(0));
    return CompensatedSum{sum.id,
                          (error + (Expr(graph, args[0].error) + second(args[1].error))).id};
  };
  std::ranges::transform(fold<CompensatedSum>(graph, system.rhs, visit), system.rhs.begin(), total);
}

}  // namespace odesmith
