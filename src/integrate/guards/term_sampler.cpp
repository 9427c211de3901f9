#include "integrate/guards/term_sampler.hpp"

namespace odesmith {

TermSampler::TermSampler(Workspace& workspace)
    : workspace_(workspace), terms_(workspace.compiled.narrow_terms()) {
  if (terms_.empty()) return;
  std::vector<Id> roots;
  roots.reserve(terms_.size());
  for (const NarrowTerm& term : terms_) roots.push_back(term.argument);
  for (const NarrowTerm& term : terms_) {
    quotients_.push_back(roots.size());
    if (term.quotient != Graph::zero) roots.push_back(term.quotient);
  }
  const Graph& graph = workspace.compiled.graph();
  for (const Id id : Subgraph(graph, roots)) {
    if (graph[id].is_symbol(Argument::state)) states_.push_back(graph[id].slot().index);
  }
  arguments_ = compile(roots);
  points_.resize(4 * (workspace.system.block_size() + 1));
  values_.resize(4 * roots.size());
}

Kernel TermSampler::compile(std::span<const Id> roots) {
  Graph& graph = workspace_.compiled.graph();
  const Id time = graph.symbol(Argument::state, workspace_.system.block_size());
  std::vector<Assignment> stores;
  assign_all(stores, {Argument::result}, substitute(graph, roots, [&](Slot slot) {
               return slot.argument == Argument::time ? std::optional(time) : std::nullopt;
             }));
  return workspace_.compiled.kernel(stores, Graph::zero,
                                    Lanes(4, {Argument::state, Argument::result}));
}

void TermSampler::sample(double from, double to) {
  const Vec4 theta = from + (to - from) * Vec4{0, 1.0 / 3, 2.0 / 3, 1};
  for (const std::size_t i : states_) {
    Vec4 sum{};
    for (std::size_t k = outline_.degree; k > 0; --k)
      sum = (sum + outline_.coefficient(k, i)) * theta;
    sum += outline_.start[i];
    if (to == 1) sum[3] = workspace_.next[i];
    store_vec4(sum, &points_[4 * i]);
  }
  store_vec4(t_ + h_ * theta, &points_[points_.size() - 4]);
  arguments_(workspace_.parameters.data(), points_.data(), values_.data(), 0);
}

void TermSampler::find_noise(double tolerances) {
  if (!noise_of_arguments_) {
    Graph& graph = workspace_.compiled.graph();
    std::vector<Id> roots;
    roots.reserve(terms_.size());
    for (const NarrowTerm& term : terms_) roots.push_back(term.argument);
    const auto propagate = [&](Id id, const Node& node, const std::array<Id, 3>& noise) {
      if (node.is_parameter_only()) return Graph::zero;
      Expr sum = (2 * epsilon) * call(Op::abs, {graph, id});
      if (node.is_symbol(Argument::state))
        sum = sum + Expr(graph, graph.symbol(Argument::work, node.slot().index));
      for (unsigned k = 0; k < arity(node.op); ++k) {
        if (noise[k] == Graph::zero) continue;
        sum = sum + call(Op::abs, {graph, partial(graph, id, k)}) * Expr(graph, noise[k]);
      }
      return node.op == Op::select ? graph.make(Op::select, node.args[0], noise[1], noise[2])
                                   : sum.id;
    };
    noise_of_arguments_ = compile(fold<Id>(graph, roots, propagate));
    noise_.resize(4 * terms_.size());
    state_noise_.resize(workspace_.n);
  }
  for (const std::size_t i : states_) state_noise_[i] = tolerances * workspace_.weight(i);
  (*noise_of_arguments_)(workspace_.parameters.data(), points_.data(), noise_.data(), 0,
                         state_noise_.data());
}

StepSamples<double> TermSampler::noise(std::size_t term) const {
  StepSamples<double> result = samples_at(noise_, term);
  for (double& one : result) one = one < infinity ? one : 0;
  return result;
}

}  // namespace odesmith
