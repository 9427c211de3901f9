#include "integrate/linear/krylov.hpp"

#include <algorithm>
#include <numeric>

#include "numeric/vec4.hpp"

namespace odesmith {
namespace {

constexpr std::size_t restart_length = 16;
constexpr double compensated_share = 0.98;  // All of it could leave a pivot near zero.
constexpr double least_pivot_share = 0.25;  // What compensation may leave of a pivot.
constexpr double least_unit_share = 1e-100;

double dot(const double* a, const double* b, std::size_t n) {
  Vec4 first{}, second{};
  std::size_t i = 0;
  for (; i + 8 <= n; i += 8) {
    first += load_vec4(a + i) * load_vec4(b + i);
    second += load_vec4(a + i + 4) * load_vec4(b + i + 4);
  }
  double sum = sum_of(first + second);
  for (; i < n; ++i) sum += a[i] * b[i];
  return sum;
}

void add_multiple(double factor, const double* __restrict x, double* __restrict sum,
                  std::size_t n) {
  for (std::size_t i = 0; i < n; ++i) sum[i] += factor * x[i];
}

// An order with the same incomplete factors as the model's own, in which a row seldom needs the one
// just before it. So a processor can overlap the rows of a substitution.
std::vector<std::uint32_t> in_wavefronts(const Jacobian& jacobian) {
  std::vector<std::uint32_t> level(jacobian.size()), order(level);
  for (std::size_t j = 0; j < level.size(); ++j) {
    const std::span rows(jacobian.row.begin() + jacobian.column_start[j],
                         jacobian.row.begin() + jacobian.column_start[j + 1]);
    for (const int row : rows) {
      const auto i = static_cast<std::size_t>(row);
      if (i < j) level[j] = std::max(level[j], level[i] + 1);
      if (i > j) level[i] = std::max(level[i], level[j] + 1);
    }
  }
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t i) { return level[i]; });
  return order;
}

}  // namespace

KrylovSolver::KrylovSolver(Workspace& workspace, const Jacobian& jacobian, int max_iterations)
    : workspace_(workspace),
      jacobian_(jacobian),
      n_(jacobian.size()),
      max_iterations_(max_iterations),
      order_(in_wavefronts(jacobian)),
      row_start_(n_ + 1),
      diagonal_(n_),
      column_(jacobian.row.size()),
      source_(column_),
      entries_(column_.size()),
      factors_(column_.size()),
      shifted_mass_(n_),
      ones_(n_, 1),
      per_pivot_(n_),
      units_(n_),
      per_unit_(n_),
      mass_(n_),
      right_(n_),
      solution_(n_) {
  std::vector<std::uint32_t> place(n_);
  for (std::uint32_t i = 0; i < n_; ++i) place[order_[i]] = i;
  for (std::size_t i = 0; i < workspace.n; ++i) mass_[place[i]] = workspace.mass[i];
  for (const int i : jacobian.row) ++row_start_[place[static_cast<std::size_t>(i)] + 1];
  std::partial_sum(row_start_.begin(), row_start_.end(), row_start_.begin());
  std::vector<std::uint32_t> next(row_start_);
  for (std::uint32_t j = 0; j < n_; ++j) {
    for (int k = jacobian.column_start[order_[j]]; k < jacobian.column_start[order_[j] + 1]; ++k) {
      const std::uint32_t i =
          place[static_cast<std::size_t>(jacobian.row[static_cast<std::size_t>(k)])];
      if (i == j) diagonal_[i] = next[i];
      column_[next[i]] = j;
      source_[next[i]++] = static_cast<std::uint32_t>(k);
    }
  }
  const auto row_end = std::span(row_start_).subspan(1);
  for (std::size_t i = 0; i < n_; ++i) next[i] = diagonal_[i] + 1;
  matrix_ = {StripedRows::Use::product, row_start_, row_end, column_};
  lower_ = {StripedRows::Use::forward, row_start_, diagonal_, column_};
  upper_ = {StripedRows::Use::backward, next, row_end, column_};
}

bool KrylovSolver::factor(double shift) {
  ++workspace_.counts.factorizations;
  for (std::size_t i = 0; i < n_; ++i) {
    const bool is_sum = order_[i] >= workspace_.n;
    double unit = is_sum ? 0 : workspace_.weight(order_[i]);
    // A shared sum may err as its terms do.
    for (std::uint32_t k = row_start_[i]; is_sum && k < diagonal_[i]; ++k)
      unit += std::abs(jacobian_.values[source_[k]]) * units_[column_[k]];
    units_[i] = std::max(unit, least_unit_share);
    per_unit_[i] = 1 / units_[i];
  }
  std::vector<std::uint32_t> place(n_);  // Of each column in the row at hand, plus one.
  for (std::size_t i = 0; i < n_; ++i) {
    const std::uint32_t first = row_start_[i], last = row_start_[i + 1];
    for (std::uint32_t k = first; k < last; ++k) {
      factors_[k] = entries_[k] = -jacobian_.values[source_[k]] * units_[column_[k]] * per_unit_[i];
      place[column_[k]] = k + 1;
    }
    factors_[diagonal_[i]] += shift * mass_[i];
    double dropped = 0;
    for (std::uint32_t k = first; k < diagonal_[i]; ++k) {
      const std::uint32_t j = column_[k];
      for (std::uint32_t m = diagonal_[j] + 1; m < row_start_[j + 1]; ++m) {
        const std::uint32_t own = place[column_[m]];
        (own > first ? factors_[own - 1] : dropped) -= factors_[k] * factors_[m];
      }
      factors_[k] *= factors_[diagonal_[j]];
    }
    const double plain = factors_[diagonal_[i]];
    const double per_pivot =
        1 / (plain * std::clamp(1 + compensated_share * dropped / plain, least_pivot_share, 2.0));
    if (!std::isfinite(per_pivot)) return false;
    factors_[diagonal_[i]] = per_pivot_[i] = per_pivot;
    for (std::uint32_t k = diagonal_[i] + 1; k < last; ++k) factors_[k] *= per_pivot;
  }
  matrix_.set(entries_, 1);
  lower_.set(factors_, -1);
  upper_.set(factors_, -1);
  return true;
}

void KrylovSolver::precondition(double* x) const {
  lower_.apply(ones_.data(), x, x);
  upper_.apply(per_pivot_.data(), x, x);
}

void KrylovSolver::multiply(const double* x, double* result) const {
  matrix_.apply(shifted_mass_.data(), x, result);
}

double* KrylovSolver::basis(std::size_t k) {
  if (k == basis_.size()) basis_.emplace_back(n_);
  return basis_[k].data();
}

// Improves the solution, whose residual of this `length` is the first vector of the basis. Returns
// the length that is left.
double KrylovSolver::cycle(double length, double allowed, int& iterations_left) {
  std::array<std::array<double, restart_length + 1>, restart_length> columns{};
  std::array<double, restart_length + 1> cosines{}, sines{}, right{length};
  std::size_t count = 0;
  for (double norm = length;
       count < restart_length && std::abs(right[count]) > allowed && iterations_left-- > 0;
       ++count) {
    double* last = basis(count);
    const double per_norm = 1 / norm;
    for (std::size_t i = 0; i < n_; ++i) last[i] *= per_norm;
    double* next = basis(count + 1);
    multiply(last, next);
    precondition(next);
    auto& column = columns[count];
    for (std::size_t j = 0; j <= count; ++j) {
      column[j] = dot(basis(j), next, n_);
      add_multiple(-column[j], basis(j), next, n_);
    }
    norm = std::sqrt(dot(next, next, n_));
    for (std::size_t j = 0; j < count; ++j) {
      const double upper = cosines[j] * column[j] + sines[j] * column[j + 1];
      column[j + 1] = cosines[j] * column[j + 1] - sines[j] * column[j];
      column[j] = upper;
    }
    const double diagonal = std::hypot(column[count], norm);
    cosines[count] = column[count] / diagonal;
    sines[count] = norm / diagonal;
    column[count] = diagonal;
    right[count + 1] = -sines[count] * right[count];
    right[count] *= cosines[count];
  }
  for (std::size_t j = count; j-- > 0;) {
    right[j] /= columns[j][j];
    for (std::size_t i = 0; i < j; ++i) right[i] -= columns[j][i] * right[j];
    add_multiple(right[j], basis(j), solution_.data(), n_);
  }
  return std::abs(right[count]);
}

bool KrylovSolver::solve(double shift, const double* b, double* x, double allowed) {
  const std::size_t states = workspace_.n;
  allowed *= std::sqrt(static_cast<double>(states));
  for (std::size_t i = 0; i < n_; ++i) shifted_mass_[i] = shift * mass_[i];
  for (std::size_t i = 0; i < n_; ++i)
    right_[i] = order_[i] < states ? b[order_[i]] * per_unit_[i] : 0;
  std::ranges::fill(solution_, 0);
  double length = infinity;
  for (int iterations_left = max_iterations_; length > allowed && iterations_left > 0;) {
    double* residual = basis(0);
    if (length == infinity) {
      std::ranges::copy(right_, residual);
    } else {
      multiply(solution_.data(), residual);
      for (std::size_t i = 0; i < n_; ++i) residual[i] = right_[i] - residual[i];
    }
    precondition(residual);
    length = std::sqrt(dot(residual, residual, n_));
    if (!(length < infinity)) return false;
    if (length <= allowed) add_multiple(1, residual, solution_.data(), n_);
    if (length > allowed) length = cycle(length, allowed, iterations_left);
  }
  for (std::size_t i = 0; i < n_; ++i) {
    if (order_[i] < states) x[order_[i]] = solution_[i] * units_[i];
  }
  return length <= allowed;
}

}  // namespace odesmith
