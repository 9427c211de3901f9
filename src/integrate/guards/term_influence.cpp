#include "integrate/guards/term_influence.hpp"

namespace odesmith {

TermInfluence::TermInfluence(Workspace& workspace)
    : workspace_(workspace), box_(2 * workspace.system.block_size()) {
  Graph& graph = workspace.compiled.graph();
  const std::size_t n = workspace.system.block_size();
  const auto rates = std::span(workspace.system.rhs).first(n);
  const Subgraph nodes(graph, rates);
  // Reverse-mode derivatives, with the sizes of all paths added up.
  std::vector<Id> adjoints(nodes.size(), Graph::zero);
  const auto add = [&](Id id, Id more) {
    Id& adjoint = adjoints[nodes.position(id)];
    adjoint = graph.make(Op::add, adjoint, more);
  };
  for (std::size_t i = 0; i < n; ++i) add(rates[i], graph.symbol(Argument::state, n + i));
  for (std::size_t place = nodes.size(); place-- > 0;) {
    const Node node = graph[nodes[place]];
    for (unsigned k = 0; k < arity(node.op); ++k) {
      if (graph[node.args[k]].is_parameter_only()) continue;
      const Id slope = graph.make(Op::abs, partial(graph, nodes[place], k));
      add(node.args[k], graph.make(Op::mul, adjoints[place], slope));
    }
  }
  std::vector<Id> roots;
  for (const NarrowTerm& term : workspace.compiled.narrow_terms()) {
    for (const Id id : term.functions) {
      if (place_.try_emplace(id, roots.size()).second)
        roots.insert(roots.end(), {id, adjoints[nodes.position(id)]});
    }
  }
  function_ = IntervalFunction(graph, roots);
}

void TermInfluence::bound(const Polynomial& outline, double t, double h) {
  const std::size_t n = box_.size() / 2;
  for (std::size_t i = 0; i < n; ++i) {
    const StepSamples<double> y{outline.start[i], outline.value(i, 1.0 / 3),
                                outline.value(i, 2.0 / 3), workspace_.next[i]};
    const auto [low, high] = std::ranges::minmax(y);
    const double margin = is_nearly_straight(y) ? 0 : bend_of(y) / 2;
    box_[i] = {low - margin, high + margin};
    // Any change of an algebraic equation may matter.
    const double worth =
        workspace_.mass[i] > 0 ? std::abs(h) / workspace_.weight(i) : 1 / min_tolerance;
    box_[n + i] = {worth, worth};
  }
  bounds_ = function_(workspace_.parameters.data(), box_, Interval::between(t, t + h));
}

double TermInfluence::of(const NarrowTerm& term) const {
  double sum = 0;
  for (const Id id : term.functions) {
    const double change = bounds_[place_.at(id)].width();
    const double adjoint = bounds_[place_.at(id) + 1].magnitude();
    if (change != 0 && adjoint != 0) sum += change * adjoint;
  }
  return sum;
}

}  // namespace odesmith
