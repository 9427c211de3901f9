#include "expr/series.hpp"

#include "expr/derivative.hpp"

namespace odesmith {
namespace {

// Each polygamma function needs the next, so their chain is cut far above the order of any method.
bool ends_chain(const Graph& graph, const Node& node) {
  constexpr double highest = 40;
  return node.op == Op::polygamma && graph.constant_value(node.args[1]) >= highest;
}

}  // namespace

// A function's series needs that of its derivative, as sin needs cos. The set soon closes.
TaylorSeries::TaylorSeries(Graph& graph, std::span<const Id> roots) : graph_(graph) {
  std::vector<Id> wanted(roots.begin(), roots.end());
  for (std::size_t known = 0; known < wanted.size();) {
    known = wanted.size();
    nodes_.clear();
    for (const Id id : Subgraph(graph, wanted)) {
      const Node node = graph[id];
      if (node.is_parameter_only() || node.op == Op::symbol) continue;
      nodes_.push_back(id);
      if (!is_elementary(node.op) || partials_.contains(id)) continue;
      auto& by = partials_[id];
      for (unsigned i = 0; i < arity(node.op) && !ends_chain(graph, node); ++i) {
        if (!graph[node.args[i]].is_parameter_only())
          wanted.push_back(by[i] = partial(graph, id, i));
      }
    }
  }
}

Id TaylorSeries::coefficient(Id node, std::size_t k) const {
  if (k == 0) return node;
  const auto place = higher_.find(node);
  return place == higher_.end() || k > place->second.size() ? Graph::zero : place->second[k - 1];
}

void TaylorSeries::extend_symbol(Id symbol, Id coefficient) {
  higher_[symbol].push_back(coefficient);
}

void TaylorSeries::extend() {
  ++order_;
  for (const Id id : nodes_) {
    const Id next = next_coefficient(id).id;
    higher_[id].push_back(next);
  }
}

// The sum of a_j b_(k-j) over j from `first` to `last`. It runs from the middle outwards, because
// the outer terms hold the newest coefficients; a square uses its symmetry.
Expr TaylorSeries::convolution(Id a, Id b, std::size_t first, std::size_t last) const {
  const std::size_t k = order_;
  const auto term = [&](std::size_t j) {
    return j >= first && j <= last ? at(a, j) * at(b, k - j) : at(Graph::zero, 0);
  };
  Expr sum = at(Graph::zero, 0);
  const Expr middle = k % 2 == 0 ? term(k / 2) : sum;
  const bool symmetric = a == b && first + last == k;
  if (!symmetric) sum = middle;
  for (std::size_t j = (k + 1) / 2; j-- > 0;)
    sum = symmetric ? sum + term(j) : sum + term(j) + term(k - j);
  return symmetric ? 2 * sum + middle : sum;
}

Expr TaylorSeries::next_coefficient(Id id) const {
  const std::size_t k = order_;
  const Node node = graph_[id];
  const auto [a, b, c] = node.args;
  const Expr self = at(id, 0);
  const auto root_of = [&](Id square) {
    return graph_[square].op == Op::sqrt ? graph_[square].args[0] : square;
  };
  switch (node.op) {
    case Op::neg: return -at(a, k);
    case Op::add:
    case Op::sub: return call(node.op, at(a, k), at(b, k));
    case Op::mul: return a == b && root_of(a) != a ? at(root_of(a), k) : convolution(a, b, 0, k);
    case Op::div: return (at(a, k) - convolution(id, b, 0, k - 1)) * (1 / at(b, 0));
    case Op::sqrt:
      return (at(a, k) - convolution(id, id, 1, k - 1)) * Expr(graph_, partial(graph_, id, 0));
    case Op::select: return select(at(a, 0), at(b, k), at(c, k));
    default: break;
  }
  // u' = g a' gives k u_k = sum of j a_j g_(k-j). Piecewise linear functions have a constant g.
  Expr sum = self.number(0);
  for (unsigned i = 0; i < arity(node.op); ++i) {
    if (!is_elementary(node.op)) {
      sum = sum + Expr(graph_, partial(graph_, id, i)) * at(node.args[i], k);
      continue;
    }
    for (std::size_t j = 1; j <= k; ++j) {
      sum = sum + (static_cast<double>(j) * at(node.args[i], j)) * at(partials_.at(id)[i], k - j);
    }
  }
  return is_elementary(node.op) ? (1 / static_cast<double>(k)) * sum : sum;
}

std::size_t TaylorSeries::operations(std::size_t order) const {
  std::size_t count = 0;
  for (const Id id : nodes_) {
    const Node node = graph_[id];
    const bool both_vary =
        !graph_[node.args[0]].is_parameter_only() && !graph_[node.args[1]].is_parameter_only();
    const bool is_square =
        node.op == Op::sqrt || (node.op == Op::mul && node.args[0] == node.args[1]);
    const bool is_full =
        is_elementary(node.op) || node.op == Op::div || (node.op == Op::mul && both_vary);
    count += order + (is_square ? order * order / 4 : (is_full ? order * order / 2 : 0));
  }
  return count;
}

}  // namespace odesmith
