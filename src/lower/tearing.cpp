#include "lower/tearing.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "lower/linear.hpp"
#include "lower/rounding.hpp"
#include "lower/system.hpp"

namespace odesmith {
namespace {

constexpr double pivot_cancellation = 1e-12;
constexpr std::size_t alias_nodes = 4;  // An alias is no larger than -(a + b).

class Tearing {
 public:
  Tearing(Graph& graph, Sample& sample, std::size_t max_chain, Block& block)
      : graph_(graph),
        sample_(sample),
        max_chain_(max_chain),
        residuals_(block.residuals),
        chains_(residuals_.size()),
        used_(residuals_.size()) {
    for (std::size_t row = 0; row < residuals_.size(); ++row) note_symbols(residuals_[row], row);
  }

  bool is_used(std::size_t row) const { return used_[row]; }

  std::optional<Id> eliminate(std::size_t unknown) {
    std::vector<std::size_t> rows = rows_with_[unknown];
    std::ranges::sort(rows);
    rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
    std::erase_if(rows, [&](std::size_t row) { return used_[row]; });
    std::optional<std::tuple<std::size_t, std::size_t, Id>> best;
    for (const std::size_t row : rows) {
      const auto factor = safe_factor(row, unknown);
      if (!factor) continue;
      const std::tuple choice(Subgraph(graph_, {&residuals_[row], 1}).size(), row, *factor);
      if (!best || choice < *best) best = choice;
    }
    if (!best) return std::nullopt;
    const auto [nodes, source, factor] = *best;
    const Expr rest(graph_, with_values(graph_, {&residuals_[source], 1}, {&unknown, 1})[0]);
    const Id value = (graph_.constant_value(factor) == -1 ? rest : -rest / Expr(graph_, factor)).id;
    used_[source] = true;
    for (const std::size_t row : rows) {
      if (row == source) continue;
      residuals_[row] = with_values(graph_, {&residuals_[row], 1}, {&unknown, 1}, {&value, 1})[0];
      chains_[row] = std::max(chains_[row], chains_[source] + (nodes > alias_nodes ? 1 : 0));
      note_symbols(value, row);
    }
    return value;
  }

 private:
  void note_symbols(Id expression, std::size_t row) {
    for (const std::size_t v : symbols_in(graph_, expression, Argument::state))
      rows_with_[v].push_back(row);
  }

  std::optional<Id> safe_factor(std::size_t row, std::size_t unknown) {
    const std::array residual{residuals_[row]};
    if (chains_[row] >= max_chain_ || !is_linear(graph_, residual, {&unknown, 1}))
      return std::nullopt;
    const Id factor = tangents(graph_, residual, [&](Slot slot) {
      return slot == Slot{Argument::state, unknown} ? Graph::one : Graph::zero;
    })[0];
    if (!sample_.is_invariant(factor)) return std::nullopt;
    const double terms = sample_(term_sizes(graph_, std::array{factor})[0]);
    return std::abs(sample_(factor)) > pivot_cancellation * terms ? std::optional(factor)
                                                                  : std::nullopt;
  }

  Graph& graph_;
  Sample& sample_;
  std::size_t max_chain_;
  std::vector<Id>& residuals_;
  std::vector<std::size_t> chains_;
  std::vector<bool> used_;
  std::map<std::size_t, std::vector<std::size_t>> rows_with_;
};

}  // namespace

void tear(Graph& graph, const Dae& dae, Sample& sample, std::size_t max_chain, Block& block,
          Definitions& definitions) {
  std::vector<std::size_t> order = block.unknowns;
  std::ranges::sort(order, {}, [&](std::size_t v) {
    const Variable& variable = dae.variables[v];
    return std::tuple(!variable.discrete, variable.preference, variable.kind,
                      variable.start != Graph::zero, SIZE_MAX - v);
  });
  Tearing tearing(graph, sample, max_chain, block);
  for (const std::size_t v : order) definitions[v] = tearing.eliminate(v);

  Block rest;
  for (const std::size_t v : block.unknowns) {
    if (!definitions[v]) rest.unknowns.push_back(v);
  }
  for (std::size_t row = 0; row < block.rows.size(); ++row) {
    if (tearing.is_used(row)) continue;
    rest.rows.push_back(block.rows[row]);
    rest.residuals.push_back(block.residuals[row]);
  }
  block = std::move(rest);
}

// The projection is z - G^T (G G^T)^-1 g(z), where G is the Jacobian of the constraints g.
std::vector<Id> project(Graph& graph, Sample& sample, const Block& constraints,
                        std::span<const Id> point) {
  const auto& [residuals, rows, unknowns] = constraints;
  const SparseRows columns = transposed(jacobian_by(graph, residuals, unknowns), unknowns.size());
  std::vector<std::map<std::size_t, Id>> products(residuals.size());
  for (const auto& column : columns) {
    for (const auto& [i, a] : column) {
      for (const auto& [j, b] : column)
        products[i][j] = graph.make(Op::add, products[i][j], graph.make(Op::mul, a, b));
    }
  }
  SparseRows gram(products.size());
  for (std::size_t i = 0; i < gram.size(); ++i) {
    for (const auto& [j, value] : products[i]) gram[i].push_back({j, value});
  }
  const SymbolicElimination elimination(graph, sample, gram, gram.size(), true);
  if (!elimination.is_regular()) return {};
  const std::vector<Id> multipliers = elimination.solve(residuals);
  std::vector<Id> projected;
  for (std::size_t k = 0; k < unknowns.size(); ++k) {
    Id value = graph.symbol(Argument::state, unknowns[k]);
    for (const auto& [i, entry] : columns[k])
      value = graph.make(Op::sub, value, graph.make(Op::mul, entry, multipliers[i]));
    projected.push_back(value);
  }
  return with_values(graph, projected, unknowns, point);
}

}  // namespace odesmith
