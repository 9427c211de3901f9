#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "expr/op.hpp"

namespace odesmith {

/// A node's place in its graph. Arguments come before their users, so no pass needs recursion.
using Id = std::uint32_t;

/// Where a symbol's value lives: in one of four arrays, or in one of two scalars.
enum class Argument : std::uint8_t { parameter, state, result, work, time, step };

struct Slot {
  Argument argument;
  std::size_t index = 0;

  auto operator<=>(const Slot&) const = default;
};

struct Assignment {
  Slot slot;
  Id value;

  bool operator==(const Assignment&) const = default;
};

/// Adds assignments of `values` to consecutive slots from `first` on.
inline void assign_all(std::vector<Assignment>& list, Slot first, std::span<const Id> values) {
  for (const Id value : values) list.push_back({{first.argument, first.index++}, value});
}

struct Node {
  Op op = Op::constant;
  std::uint8_t read_mask = 0;  // A bit for each argument that the value depends on.
  std::array<Id, 3> args{};    // A constant keeps its bits here, and a symbol its slot.

  std::span<const Id> operands() const { return {args.data(), arity(op)}; }
  double value() const;
  Slot slot() const { return {static_cast<Argument>(args[0]), args[1]}; }
  bool is_symbol(Argument argument) const {
    return op == Op::symbol && slot().argument == argument;
  }
  bool reads(Argument argument) const {
    return (read_mask & (1U << static_cast<unsigned>(argument))) != 0;
  }
  /// Whether it is made of numbers and parameters only.
  bool is_parameter_only() const { return read_mask <= 1; }
  bool operator==(const Node& other) const {
    return args[0] == other.args[0] && args[1] == other.args[1] && args[2] == other.args[2] &&
           op == other.op;
  }
};

/// Expressions with equal subexpressions shared. Nodes are simplified as they are made, and sums
/// are never reordered.
class Graph {
 public:
  static constexpr Id zero = 0;
  static constexpr Id one = 1;

  Graph();

  Id constant(double value);
  Id symbol(Argument argument, std::size_t index = 0);
  Id make(Op op, Id a, Id b = zero, Id c = zero);

  /// The node is copied, since making a node may move the others.
  Node operator[](Id id) const { return nodes_[id]; }
  std::optional<double> constant_value(Id id) const;
  std::size_t size() const { return nodes_.size(); }

  /// Frees what a large graph needs only to grow. It is made again with the next node.
  void shrink();

 private:
  std::optional<Id> simplify(Op op, Id a, Id b, Id c);
  std::optional<Id> simplify_product(Id a, Id b);
  std::optional<Id> expand_power(Id base, double exponent);
  Id intern(const Node& node);
  std::size_t bucket(const Node& node) const;

  std::vector<Node> nodes_;
  std::vector<Id> table_;  // A hash table with open addressing, of 2^n places.
};

/// A node with its graph, so that formulas can be written as formulas.
struct Expr {
  Graph* graph;
  Id id;

  Expr(Graph& owner, Id node) : graph(&owner), id(node) {}
  Expr number(double value) const { return {*graph, graph->constant(value)}; }
};

inline Expr call(Op op, Expr a) { return {*a.graph, a.graph->make(op, a.id)}; }
inline Expr call(Op op, Expr a, Expr b) { return {*a.graph, a.graph->make(op, a.id, b.id)}; }
inline Expr select(Expr condition, Expr a, Expr b) {
  return {*a.graph, a.graph->make(Op::select, condition.id, a.id, b.id)};
}
inline Expr operator-(Expr a) { return call(Op::neg, a); }
inline Expr operator+(Expr a, Expr b) { return call(Op::add, a, b); }
inline Expr operator-(Expr a, Expr b) { return call(Op::sub, a, b); }
inline Expr operator*(Expr a, Expr b) { return call(Op::mul, a, b); }
inline Expr operator/(Expr a, Expr b) { return call(Op::div, a, b); }
inline Expr operator+(double a, Expr b) { return b.number(a) + b; }
inline Expr operator-(double a, Expr b) { return b.number(a) - b; }
inline Expr operator*(double a, Expr b) { return b.number(a) * b; }
inline Expr operator/(double a, Expr b) { return b.number(a) / b; }

}  // namespace odesmith
