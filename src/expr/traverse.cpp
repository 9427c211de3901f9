#include "expr/traverse.hpp"

#include <algorithm>
#include <utility>

namespace odesmith {

Subgraph::Subgraph(const Graph& graph, std::span<const Id> roots) {
  if (roots.empty()) return;
  // A reader asks for each equation's few nodes, so the marks are cleared and used again.
  thread_local std::vector<std::uint64_t> spare_marks;
  std::vector<std::uint64_t> marks = std::exchange(spare_marks, {});
  const std::size_t words = std::ranges::max(roots) / 64 + 1;
  if (marks.size() < words) marks.resize(words);
  std::vector<Id> pending(roots.begin(), roots.end());
  while (!pending.empty()) {
    const Id id = pending.back();
    pending.pop_back();
    const std::uint64_t bit = std::uint64_t{1} << (id % 64);
    if ((marks[id / 64] & bit) != 0) continue;
    marks[id / 64] |= bit;
    nodes_.push_back(id);
    const Node node = graph[id];
    for (const Id arg : node.operands()) pending.push_back(arg);
  }
  const bool is_sparse = nodes_.size() < words / 4;
  if (!is_sparse)
    members_.assign(marks.begin(), marks.begin() + static_cast<std::ptrdiff_t>(words));
  for (const Id id : nodes_) marks[id / 64] = 0;
  spare_marks = std::move(marks);
  if (is_sparse) {
    std::ranges::sort(nodes_);
  } else {
    list_members();
  }
}

void Subgraph::list_members() {
  nodes_.clear();
  members_before_.resize(members_.size());
  for (std::size_t word = 0; word < members_.size(); ++word) {
    members_before_[word] = nodes_.size();
    for (std::uint64_t bits = members_[word]; bits != 0; bits &= bits - 1) {
      nodes_.push_back(static_cast<Id>(64 * word) + static_cast<Id>(std::countr_zero(bits)));
    }
  }
}

std::vector<Node> Subgraph::renumbered(const Graph& graph) const {
  std::vector<Node> copies;
  copies.reserve(size());
  for (const Id id : nodes_) {
    Node& node = copies.emplace_back(graph[id]);
    for (unsigned i = 0; i < arity(node.op); ++i) {
      node.args[i] = static_cast<Id>(position(node.args[i]));
    }
  }
  return copies;
}

std::vector<std::size_t> Subgraph::use_counts(const Graph& graph, std::span<const Id> roots) const {
  std::vector<std::size_t> uses(size());
  for (const Id root : roots) ++uses[position(root)];
  for (const Id id : nodes_) {
    const Node node = graph[id];
    for (const Id arg : node.operands()) ++uses[position(arg)];
  }
  return uses;
}

std::vector<Id> rewrite(Graph& graph, std::span<const Id> roots, const Rule& rule) {
  return fold<Id>(graph, roots, [&](Id id, const Node& node, const std::array<Id, 3>& args) {
    const bool unchanged = arity(node.op) == 0 || args == node.args;
    return rule(unchanged ? id : graph.make(node.op, args[0], args[1], args[2]));
  });
}

std::vector<Id> substitute(Graph& graph, std::span<const Id> roots, const Binding& binding) {
  return fold<Id>(graph, roots, [&](Id id, const Node& node, const std::array<Id, 3>& args) {
    if (node.op == Op::symbol) return binding(node.slot()).value_or(id);
    if (node.op == Op::constant || args == node.args) return id;
    return graph.make(node.op, args[0], args[1], args[2]);
  });
}

Id substitute(Graph& graph, Id root, const Binding& binding) {
  return substitute(graph, std::array{root}, binding)[0];
}

std::vector<Id> copy_to(Graph& target, const Graph& graph, std::span<const Id> roots) {
  return fold<Id>(graph, roots, [&](Id, const Node& node, const std::array<Id, 3>& args) {
    if (node.op == Op::constant) return target.constant(node.value());
    if (node.op == Op::symbol) return target.symbol(node.slot().argument, node.slot().index);
    return target.make(node.op, args[0], args[1], args[2]);
  });
}

Id reduce(Graph& graph, Op op, std::span<const Id> terms) {
  if (terms.size() <= 1) return terms.empty() ? Graph::zero : terms[0];
  const Id first = reduce(graph, op, terms.first(terms.size() / 2));
  return graph.make(op, first, reduce(graph, op, terms.subspan(terms.size() / 2)));
}

bool contains(const Graph& graph, std::span<const Id> roots, Op op) {
  return std::ranges::any_of(Subgraph(graph, roots), [&](Id id) { return graph[id].op == op; });
}

std::vector<std::size_t> symbols_in(const Graph& graph, Id root, Argument argument) {
  std::vector<std::size_t> indices;
  if (!graph[root].reads(argument)) return indices;
  for (const Id id : Subgraph(graph, std::array{root})) {
    if (graph[id].is_symbol(argument)) indices.push_back(graph[id].slot().index);
  }
  std::ranges::sort(indices);
  return indices;
}

std::vector<double> evaluate(const Graph& graph, std::span<const Id> roots,
                             const std::function<double(Slot)>& value_of) {
  return fold<double>(graph, roots, [&](Id, const Node& node, const std::array<double, 3>& args) {
    if (node.op == Op::constant) return node.value();
    if (node.op == Op::symbol) return value_of(node.slot());
    return apply(node.op, args[0], args[1], args[2]);
  });
}

}  // namespace odesmith
