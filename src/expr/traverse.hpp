#pragma once

#include <algorithm>
#include <bit>
#include <functional>
#include <span>
#include <vector>

#include "expr/graph.hpp"

namespace odesmith {

/// The nodes that some roots need, arguments first, numbered without gaps.
class Subgraph {
 public:
  Subgraph(const Graph& graph, std::span<const Id> roots);

  auto begin() const { return nodes_.begin(); }
  auto end() const { return nodes_.end(); }
  std::size_t size() const { return nodes_.size(); }
  Id operator[](std::size_t position) const { return nodes_[position]; }

  std::size_t position(Id id) const {
    if (members_.empty())
      return static_cast<std::size_t>(std::ranges::lower_bound(nodes_, id) - nodes_.begin());
    const std::uint64_t earlier = members_[id / 64] & ((std::uint64_t{1} << (id % 64)) - 1);
    return members_before_[id / 64] + static_cast<std::size_t>(std::popcount(earlier));
  }

  /// Copies of the nodes, whose arguments are positions.
  std::vector<Node> renumbered(const Graph& graph) const;

  /// For each position, how often the node is an argument or one of the `roots`.
  std::vector<std::size_t> use_counts(const Graph& graph, std::span<const Id> roots) const;

 private:
  void list_members();

  std::vector<Id> nodes_;
  std::vector<std::uint64_t> members_;  // A bit for each node of the graph, unless few are in.
  std::vector<std::size_t> members_before_;
};

/// Computes a value for each node from its arguments' values, and returns those of the roots.
template <class Value, class Visitor>
std::vector<Value> fold(const Graph& graph, std::span<const Id> roots, const Visitor& visit) {
  const Subgraph nodes(graph, roots);
  std::vector<Value> values;
  values.reserve(nodes.size());
  for (const Id id : nodes) {
    const Node node = graph[id];
    std::array<Value, 3> args{};
    for (unsigned i = 0; i < arity(node.op); ++i) args[i] = values[nodes.position(node.args[i])];
    values.push_back(visit(id, node, args));
  }
  std::vector<Value> result;
  result.reserve(roots.size());
  for (const Id root : roots) result.push_back(values[nodes.position(root)]);
  return result;
}

/// Given a node whose arguments are already rewritten, returns what stands in its place.
using Rule = std::function<Id(Id)>;

/// Applies `rule` once to each node under `roots`, from the leaves up.
std::vector<Id> rewrite(Graph& graph, std::span<const Id> roots, const Rule& rule);

/// Gives the expression for a symbol, or nothing to leave it.
using Binding = std::function<std::optional<Id>(Slot)>;

std::vector<Id> substitute(Graph& graph, std::span<const Id> roots, const Binding& binding);
Id substitute(Graph& graph, Id root, const Binding& binding);

/// The same expressions as nodes of `target`.
std::vector<Id> copy_to(Graph& target, const Graph& graph, std::span<const Id> roots);

/// Combines `terms` by `op` in a balanced tree, whose branches a processor can overlap.
Id reduce(Graph& graph, Op op, std::span<const Id> terms);

bool contains(const Graph& graph, std::span<const Id> roots, Op op);

/// The indices of the symbols of `argument` under `root`, in increasing order.
std::vector<std::size_t> symbols_in(const Graph& graph, Id root, Argument argument);

/// Computes the values of `roots` once. What is evaluated often becomes a `Kernel`.
std::vector<double> evaluate(const Graph& graph, std::span<const Id> roots,
                             const std::function<double(Slot)>& value_of);

}  // namespace odesmith
