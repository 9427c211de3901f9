#include "expr/derivative.hpp"

#include <algorithm>
#include <numbers>
#include <utility>

namespace odesmith {
namespace {

Expr power_rule(Expr power, Expr base, Expr exponent, Expr d_base, Expr d_exponent) {
  const Expr zero = power.number(0);
  const Expr at_zero = call(Op::equal, base, zero);
  const Expr by_base =
      select(at_zero, call(Op::equal, exponent, power.number(1)), exponent * power / base);
  const Expr by_exponent = select(at_zero, zero, power * call(Op::log, base));
  return by_base * d_base + by_exponent * d_exponent;
}

// The slopes of the rarer functions, in forms that neither cancel nor overflow early.
Expr rare_slope(Op op, Expr self, Expr a, Expr b) {
  const Expr zero = a.number(0);
  const Expr one = a.number(1);
  switch (op) {
    case Op::asinh: return 1 / call(Op::hypot, one, a);
    case Op::acosh: return 1 / (call(Op::sqrt, a - one) * call(Op::sqrt, a + one));
    case Op::atanh: return 1 / ((1 - a) * (1 + a));
    case Op::log2: return std::numbers::log2e / a;
    case Op::log1p: return 1 / (1 + a);
    case Op::expm1: return call(Op::exp, a);
    case Op::cbrt: return select(call(Op::equal, a, zero), zero, (1. / 3) / (self * self));
    case Op::erf: return 2 * std::numbers::inv_sqrtpi * call(Op::exp, -(a * a));
    case Op::erfc: return -2 * std::numbers::inv_sqrtpi * call(Op::exp, -(a * a));
    case Op::gamma: return self * call(Op::polygamma, a, zero);
    case Op::lgamma: return call(Op::polygamma, a, zero);
    default: return call(Op::polygamma, a, 1 + b);
  }
}

// The change of node `id`, given the changes `d` of its arguments.
Id chain_rule(Graph& graph, Id id, const std::array<Id, 3>& d) {
  if (d == std::array{Graph::zero, Graph::zero, Graph::zero}) return Graph::zero;
  const Node node = graph[id];
  const Expr zero(graph, Graph::zero);
  const Expr self(graph, id);
  const Expr a(graph, node.args[0]);
  const Expr b(graph, node.args[1]);
  const Expr da(graph, d[0]);
  const Expr db(graph, d[1]);
  switch (node.op) {
    case Op::before:
    case Op::neg: return call(node.op, da).id;
    case Op::abs: return select(call(Op::less, a, zero), -da, da).id;
    case Op::sqrt: return (select(call(Op::equal, a, zero), zero, 0.5 / self) * da).id;
    case Op::exp: return (self * da).id;
    case Op::log: return (1 / a * da).id;
    case Op::log10: return (std::numbers::log10e / a * da).id;
    case Op::sin: return (call(Op::cos, a) * da).id;
    case Op::cos: return (-call(Op::sin, a) * da).id;
    case Op::tan: return ((1 + self * self) * da).id;
    case Op::asin: return (1 / call(Op::sqrt, 1 - a * a) * da).id;
    case Op::acos: return (-1 / call(Op::sqrt, 1 - a * a) * da).id;
    case Op::atan: return (1 / (1 + a * a) * da).id;
    case Op::sinh: return (call(Op::cosh, a) * da).id;
    case Op::cosh: return (call(Op::sinh, a) * da).id;
    case Op::tanh: return ((1 - self * self) * da).id;
    case Op::add: return (da + db).id;
    case Op::sub: return (da - db).id;
    case Op::mul: return (a.id == b.id ? 2 * a * da : da * b + a * db).id;
    case Op::div: {
      // A denominator whose slope overflows, as in a steep sigmoid, has flattened the quotient.
      const Expr slope = (da - self * db) * (1 / b);
      const bool may_overflow = db.id != Graph::zero && graph[b.id].op != Op::symbol;
      if (!may_overflow) return slope.id;
      return select(call(Op::less, call(Op::abs, db), a.number(HUGE_VAL)), slope, zero).id;
    }
    case Op::min: return select(call(Op::less, a, b), da, db).id;
    case Op::max: return select(call(Op::less, b, a), da, db).id;
    case Op::pow: return power_rule(self, a, b, da, db).id;
    case Op::atan2: return ((b * da - a * db) / (a * a + b * b)).id;
    case Op::hypot:
      return select(call(Op::equal, self, zero), zero, a / self * da + b / self * db).id;
    case Op::select: return select(a, db, Expr(graph, d[2])).id;
    default:  // What is not a function is piecewise constant.
      return is_elementary(node.op) ? (rare_slope(node.op, self, a, b) * da).id : Graph::zero;
  }
}

using Row = std::vector<SparseEntry>;

// The row of node `id` from the rows of its arguments.
Row merge_rows(Graph& graph, Id id, std::array<std::span<const SparseEntry>, 3> rows) {
  Row merged;
  merged.reserve(rows[0].size() + rows[1].size() + rows[2].size());
  while (true) {
    std::optional<std::size_t> column;
    for (const auto row : rows) {
      if (!row.empty() && (!column || row[0].column < *column)) column = row[0].column;
    }
    if (!column) return merged;
    std::array<Id, 3> d{};
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (rows[i].empty() || rows[i][0].column != *column) continue;
      d[i] = rows[i][0].value;
      rows[i] = rows[i].subspan(1);
    }
    if (const Id value = chain_rule(graph, id, d); value != Graph::zero) {
      merged.push_back({*column, value});
    }
  }
}

// Adds a term to the row of a long sum in place, which keeps the work linear in its length.
void accumulate(Graph& graph, Op op, Row& sum, const Row& term) {
  for (const SparseEntry& entry : term) {
    auto place = std::ranges::lower_bound(sum, entry.column, {}, &SparseEntry::column);
    if (place == sum.end() || place->column != entry.column) {
      place = sum.insert(place, {entry.column, Graph::zero});
    }
    place->value = graph.make(op, place->value, entry.value);
    if (place->value == Graph::zero) sum.erase(place);
  }
}

}  // namespace

std::vector<Id> tangents(Graph& graph, std::span<const Id> roots, const Binding& seed) {
  return fold<Id>(graph, roots, [&](Id id, const Node& node, const std::array<Id, 3>& d) {
    if (node.op == Op::symbol) return seed(node.slot()).value_or(Graph::zero);
    return chain_rule(graph, id, d);
  });
}

std::vector<Id> time_derivatives(Graph& graph, std::span<const Id> roots) {
  return tangents(graph, roots, [](Slot slot) {
    return slot.argument == Argument::time ? Graph::one : Graph::zero;
  });
}

Id partial(Graph& graph, Id node, unsigned argument) {
  std::array<Id, 3> d{};
  d[argument] = Graph::one;
  return chain_rule(graph, node, d);
}

namespace {

constexpr std::size_t min_shared_terms = 32, min_spared_entries = 400;

SparseRows differentiate_rows(Graph& graph, std::span<const Id> roots, bool has_border) {
  SparseRows border;
  const Subgraph nodes(graph, roots);
  std::vector<std::size_t> uses = nodes.use_counts(graph, roots);
  SparseRows rows(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const Node node = graph[nodes[i]];
    if (node.is_symbol(Argument::state)) rows[i] = {{node.slot().index, Graph::one}};
    if (!node.reads(Argument::state) || node.op == Op::symbol) continue;

    std::array<std::size_t, 3> args{};
    std::array<std::span<const SparseEntry>, 3> arg_rows;
    for (unsigned k = 0; k < arity(node.op); ++k) {
      args[k] = nodes.position(node.args[k]);
      arg_rows[k] = rows[args[k]];
    }
    const std::size_t longer =
        node.op == Op::add && arg_rows[1].size() > arg_rows[0].size() ? 1 : 0;
    if ((node.op == Op::add || node.op == Op::sub) && uses[args[longer]] == 1) {
      rows[i].swap(rows[args[longer]]);
      accumulate(graph, node.op, rows[i], rows[args[1 - longer]]);
    } else {
      rows[i] = merge_rows(graph, nodes[i], arg_rows);
    }
    if (has_border && rows[i].size() >= min_shared_terms &&
        rows[i].size() * (uses[i] - 1) >= min_spared_entries) {
      const std::size_t column = roots.size() + border.size();
      border.push_back(std::exchange(rows[i], {{column, Graph::one}}));
      border.back().push_back({column, graph.constant(-1)});
    }
    for (unsigned k = 0; k < arity(node.op); ++k) {
      if (--uses[args[k]] == 0) rows[args[k]] = Row();
    }
  }
  SparseRows result;
  result.reserve(roots.size() + border.size());
  for (const Id root : roots) {
    const std::size_t place = nodes.position(root);
    result.push_back(--uses[place] == 0 ? std::move(rows[place]) : rows[place]);
  }
  std::ranges::move(border, std::back_inserter(result));
  return result;
}

}  // namespace

SparseRows jacobian(Graph& graph, std::span<const Id> roots) {
  return differentiate_rows(graph, roots, false);
}

SparseRows bordered_jacobian(Graph& graph, std::span<const Id> roots) {
  return differentiate_rows(graph, roots, true);
}

}  // namespace odesmith
