#include "expr/gradient.hpp"

#include "expr/derivative.hpp"

namespace odesmith {

std::vector<Assignment> reverse_gradient(Graph& graph, Id root,
                                         const std::function<bool(Slot)>& wanted) {
  const Subgraph nodes(graph, std::array{root});
  std::vector<bool> leads(nodes.size());  // To a wanted symbol.
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const Node node = graph[nodes[i]];
    leads[i] = node.op == Op::symbol && wanted(node.slot());
    for (const Id arg : node.operands()) leads[i] = leads[i] || leads[nodes.position(arg)];
  }
  std::vector<Id> adjoints(nodes.size(), Graph::zero);
  std::vector<bool> in_branch(nodes.size()), in_divisor(nodes.size());
  adjoints.back() = Graph::one;
  std::vector<Assignment> result;
  for (std::size_t i = nodes.size(); i-- > 0;) {
    const Node node = graph[nodes[i]];
    const Expr adjoint(graph, adjoints[i]);
    if (!leads[i] || adjoint.id == Graph::zero) continue;
    if (node.op == Op::symbol) result.push_back({node.slot(), adjoint.id});
    for (unsigned k = 0; k < arity(node.op); ++k) {
      const std::size_t place = nodes.position(node.args[k]);
      if (!leads[place]) continue;
      const bool is_square = node.op == Op::mul && node.args[0] == node.args[1];
      const Expr own(graph, is_square ? node.args[0] : partial(graph, nodes[i], k));
      Expr term = adjoint * own;
      // The branch that is not taken may be undefined, and a steep sigmoid's divisor may overflow.
      const bool may_overflow = in_divisor[i] && (node.op == Op::exp || node.op == Op::pow);
      if ((in_branch[i] || may_overflow) && !graph.constant_value(own.id))
        term = select(adjoint, term, term.number(0));
      in_branch[place] = in_branch[place] || in_branch[i] || node.op == Op::select ||
                         node.op == Op::min || node.op == Op::max;
      in_divisor[place] = in_divisor[place] || in_divisor[i] || (node.op == Op::div && k == 1);
      adjoints[place] = (Expr(graph, adjoints[place]) + term).id;
    }
  }
  return result;
}

}  // namespace odesmith
