#include "expr/graph.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "base/source.hpp"

namespace odesmith {
namespace {

constexpr Id vacant = std::numeric_limits<Id>::max();
constexpr std::size_t max_nodes = 30'000'000;  // They take about 750 MB.
// The hash table grows fast while its memory is no concern.
constexpr std::size_t quick_growth_below = 1 << 20;
constexpr double max_expanded_power = 16;  // Longer products are less accurate than pow.

bool is_commutative(Op op) { return op == Op::add || op == Op::mul || op == Op::equal; }

// How many nodes a table of so many places takes. A huge one is filled further.
std::size_t room_in(std::size_t places) {
  return places <= quick_growth_below ? places / 2 : places / 4 * 3;
}

std::size_t hash_of(const Node& node) {
  const auto [a, b, c] = node.args;
  const std::uint64_t first = std::uint64_t{a} << 32U | b;
  const std::uint64_t second = std::uint64_t{c} << 8U | static_cast<std::uint64_t>(node.op);
  const std::uint64_t hash =
      (first ^ first >> 29U) * 0x9E3779B97F4A7C15U + second * 0xC2B2AE3D27D4EB4FU;
  return hash >> 32U;
}

}  // namespace

double Node::value() const { return std::bit_cast<double>(std::array{args[0], args[1]}); }

Graph::Graph() : table_(256, vacant) {
  constant(0);
  constant(1);
}

Id Graph::constant(double value) {
  const auto bits = std::bit_cast<std::array<Id, 2>>(value == 0 ? 0.0 : value);
  return intern({.op = Op::constant, .args = {bits[0], bits[1], 0}});
}

Id Graph::symbol(Argument argument, std::size_t index) {
  return intern({.op = Op::symbol,
                 .read_mask = static_cast<std::uint8_t>(1U << static_cast<unsigned>(argument)),
                 .args = {static_cast<Id>(argument), static_cast<Id>(index), 0}});
}

std::optional<double> Graph::constant_value(Id id) const {
  if (nodes_[id].op != Op::constant) return std::nullopt;
  return nodes_[id].value();
}

Id Graph::make(Op op, Id a, Id b, Id c) {
  const auto read_mask =
      static_cast<std::uint8_t>(nodes_[a].read_mask | nodes_[b].read_mask | nodes_[c].read_mask);
  if (read_mask == 0) {
    return constant(apply(op, nodes_[a].value(), nodes_[b].value(), nodes_[c].value()));
  }
  if (is_commutative(op) && a > b) std::swap(a, b);
  if (const auto simpler = simplify(op, a, b, c)) return *simpler;
  return intern({.op = op, .read_mask = read_mask, .args = {a, b, c}});
}

// Signs move outwards, where a sum absorbs them. None of these rules changes a finite value.
std::optional<Id> Graph::simplify(Op op, Id a, Id b, Id c) {
  const Node left = nodes_[a];
  const Node right = nodes_[b];
  switch (op) {
    case Op::neg:
      if (left.op == Op::neg) return left.args[0];
      break;
    case Op::add:
      if (a == zero) return b;
      if (right.op == Op::neg) return make(Op::sub, a, right.args[0]);
      if (left.op == Op::neg) return make(Op::sub, b, left.args[0]);
      break;
    case Op::sub:
      if (b == zero) return a;
      if (a == zero) return make(Op::neg, b);
      if (right.op == Op::neg) return make(Op::add, a, right.args[0]);
      break;
    case Op::mul: return simplify_product(a, b);
    case Op::div:
      if (a == zero || b == one) return a;
      if (left.op == Op::neg) return make(Op::neg, make(Op::div, left.args[0], b));
      break;
    case Op::pow:
      if (right.op == Op::constant) return expand_power(a, right.value());
      break;
    case Op::select:
      if (left.op == Op::constant) return a == zero ? c : b;
      if (b == c) return b;
      break;
    default: break;
  }
  return std::nullopt;
}

std::optional<Id> Graph::simplify_product(Id a, Id b) {
  if (a == zero) return zero;
  if (a == one) return b;
  for (const auto& [factor, other] : {std::pair{a, b}, std::pair{b, a}}) {
    const Node node = nodes_[factor];
    if (constant_value(factor) == -1) return make(Op::neg, other);
    if (node.op == Op::neg) return make(Op::neg, make(Op::mul, node.args[0], other));
  }
  return std::nullopt;
}

// Small whole and half powers become products and a square root, many times cheaper than pow.
std::optional<Id> Graph::expand_power(Id base, double exponent) {
  if (!(std::abs(exponent) <= max_expanded_power) || 2 * exponent != std::floor(2 * exponent)) {
    return std::nullopt;
  }
  const auto halves = static_cast<unsigned>(2 * std::abs(exponent));
  Id product = halves % 2 == 1 ? make(Op::sqrt, base) : one;
  for (unsigned rest = halves / 2; rest > 0; rest /= 2) {
    if (rest % 2 == 1) product = make(Op::mul, product, base);
    if (rest > 1) base = make(Op::mul, base, base);
  }
  return exponent < 0 ? make(Op::div, one, product) : product;
}

inline std::size_t Graph::bucket(const Node& node) const {
  std::size_t place = hash_of(node) & (table_.size() - 1);
  while (table_[place] != vacant && nodes_[table_[place]] != node) {
    place = (place + 1) & (table_.size() - 1);
  }
  return place;
}

void Graph::shrink() {
  if (nodes_.size() >= quick_growth_below) table_ = std::vector<Id>();
}

Id Graph::intern(const Node& node) {
  if (nodes_.size() >= room_in(table_.size())) {
    std::size_t places = (table_.size() < quick_growth_below ? 4 : 2) * table_.size();
    for (places = std::max<std::size_t>(places, 1); nodes_.size() >= room_in(places);) places *= 2;
    table_ = std::vector<Id>();
    table_.assign(places, vacant);
    nodes_.reserve(std::min(room_in(places), max_nodes));
    for (Id id = 0; id < nodes_.size(); ++id) {
      std::size_t place = hash_of(nodes_[id]) & (table_.size() - 1);
      while (table_[place] != vacant) place = (place + 1) & (table_.size() - 1);
      table_[place] = id;
    }
  }
  Id& entry = table_[bucket(node)];
  if (entry == vacant) {
    if (nodes_.size() == max_nodes) {
      refuse("the model and its derivatives take more than 30 million operations");
    }
    entry = static_cast<Id>(nodes_.size());
    nodes_.push_back(node);
  }
  return entry;
}

}  // namespace odesmith
