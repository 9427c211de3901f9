#include "lower/varying_loop.hpp"

#include <algorithm>
#include <bit>

namespace odesmith {
namespace {

constexpr std::size_t max_pivoted_loop = 30, max_moving_loop = 12, max_loop_by_minors = 4;
// Rows are exchanged only for a clear gain, and at a ratio that no model is likely to have.
constexpr double pivot_gain = 0.27;
constexpr double least_row_size = 1e-140;

// Each row ends in its right-hand side.
using Augmented = std::vector<std::vector<Expr>>;

// Gaussian elimination with scaled partial pivoting.
std::vector<Id> solve_by_pivoting(Augmented a) {
  const std::size_t n = a.size();
  for (auto& row : a) {
    Expr largest = row[0].number(least_row_size);
    for (std::size_t j = 0; j < n; ++j) largest = call(Op::max, largest, call(Op::abs, row[j]));
    row.push_back(largest);
  }
  for (std::size_t k = 0; k < n; ++k) {
    for (std::size_t i = k + 1; i < n; ++i) {
      if (a[i][k].id == Graph::zero) continue;
      const Expr is_better = a[k][k].id == Graph::zero
                                 ? a[k][k].number(1)
                                 : call(Op::less, call(Op::abs, a[k][k]) * a[i].back(),
                                        pivot_gain * call(Op::abs, a[i][k]) * a[k].back());
      for (std::size_t j = k; j < a[k].size(); ++j) {
        const Expr upper = a[k][j];
        a[k][j] = select(is_better, a[i][j], upper);
        a[i][j] = select(is_better, upper, a[i][j]);
      }
    }
    for (std::size_t i = k + 1; i < n; ++i) {
      const Expr factor = a[i][k] / a[k][k];
      for (std::size_t j = k + 1; j <= n; ++j) a[i][j] = a[i][j] - factor * a[k][j];
    }
  }
  std::vector<Id> solution(n);
  for (std::size_t k = n; k-- > 0;) {
    Expr sum = a[k][n];
    for (std::size_t j = k + 1; j < n; ++j) sum = sum - a[k][j] * Expr(*sum.graph, solution[j]);
    solution[k] = (sum / a[k][k]).id;
  }
  return solution;
}

// The determinant of the last rows, in the `columns` whose bits are set.
Expr minor_of(const Augmented& a, unsigned columns) {
  if (columns == 0) return a[0][0].number(1);
  const std::vector<Expr>& row = a[a.size() - static_cast<std::size_t>(std::popcount(columns))];
  Expr sum = row[0].number(0);
  bool is_odd = false;
  for (unsigned j = 0; j < row.size(); ++j) {
    if ((columns >> j & 1U) == 0) continue;
    const Expr term = row[j] * minor_of(a, columns & ~(1U << j));
    sum = is_odd ? sum - term : sum + term;
    is_odd = !is_odd;
  }
  return sum;
}

// Cramer's rule needs no choice, so it stays smooth where the coefficients follow the states.
std::vector<Id> solve_by_minors(const Augmented& a) {
  const std::size_t n = a.size();
  const unsigned all = (2U << n) - 1;
  const Expr determinant = minor_of(a, all >> 1U);
  std::vector<Id> solution;
  for (std::size_t k = 0; k < n; ++k) {
    const Expr quotient = minor_of(a, all & ~(1U << k)) / determinant;
    solution.push_back(((n - k) % 2 == 1 ? quotient : -quotient).id);
  }
  return solution;
}

}  // namespace

std::vector<Id> solve_varying_loop(Graph& graph, const SparseRows& rows, std::vector<Id> right,
                                   const std::function<bool(Id)>& is_stepwise) {
  const std::size_t n = rows.size();
  if (n > max_pivoted_loop) return {};
  Augmented a(n, std::vector(n + 1, Expr(graph, Graph::zero)));
  bool is_piecewise = true;
  bool switches = false;
  for (std::size_t i = 0; i < n; ++i) {
    a[i][n].id = right[i];
    for (const auto& [j, value] : rows[i]) {
      a[i][j].id = value;
      switches |= contains(graph, std::array{value}, Op::select);
      is_piecewise &= is_stepwise(value);
    }
  }
  if (!is_piecewise && !switches && n <= max_loop_by_minors) return solve_by_minors(a);
  return is_piecewise || n <= max_moving_loop ? solve_by_pivoting(std::move(a)) : std::vector<Id>();
}

}  // namespace odesmith
