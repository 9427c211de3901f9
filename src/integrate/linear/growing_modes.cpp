#include "integrate/linear/growing_modes.hpp"

#include <algorithm>
#include <numeric>

#include "numeric/dense.hpp"
#include "numeric/stability.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_dense_states = 40;
constexpr std::size_t krylov_size = 16, smaller_krylov_size = 12;
constexpr double converged = 0.02;  // A Ritz value moves by less between those two sizes.
constexpr double shift_per_step = 2, farthest_mode = 1e6;
// An eigenvalue that should be zero is off by less than this share of the fastest rate.
constexpr double eigenvalue_noise = 1e-13;
constexpr double circle_noise = 4 * epsilon;
constexpr double least_unit = 1e-100;
constexpr std::size_t absent = SIZE_MAX;

}  // namespace

GrowingModes::GrowingModes(Workspace& workspace) : workspace_(workspace), jacobian_(workspace) {}

void GrowingModes::find_blocks() {
  place_.assign(jacobian_.size(), absent);
  scales_.assign(workspace_.n, 1);
  const std::size_t n = workspace_.system.block_size();
  // The sensitivities, if there are any, stand between the states and the shared sums.
  Adjacency needs(jacobian_.size() > workspace_.n ? jacobian_.size() : n);
  for (std::size_t i = 0; i < needs.size(); ++i) {
    if (i >= n && i < workspace_.n) continue;
    for (const SparseEntry& entry : workspace_.compiled.jacobian()[i])
      needs[i].push_back(entry.column);
    // An algebraic equation may be solved for another state than its own.
    for (std::size_t k = 0; i < n && workspace_.mass[i] == 0 && k < needs[i].size(); ++k) {
      const std::size_t j = needs[i][k];
      if (j != i && j < n && workspace_.mass[j] == 0) needs[j].push_back(i);
    }
  }
  blocks_ = strong_components(needs);
  const auto is_large = [](const auto& one) { return one.size() > max_dense_states; };
  if (std::erase_if(blocks_, is_large) > 0)
    matrix_ = std::make_unique<IterationMatrix<double>>(workspace_, jacobian_);
}

// By Gershgorin's circles, of the rows or of the columns. They settle diffusion and transport.
bool GrowingModes::cannot_grow() {
  const std::size_t n = workspace_.system.block_size();
  if (workspace_.system.has_algebraic || jacobian_.size() > workspace_.n) return false;
  work_.assign(n, 0);
  bool columns_hold = true;
  for (std::size_t j = 0; j < n; ++j) {
    double column = 0;
    const auto last = static_cast<std::size_t>(jacobian_.column_start[j + 1]);
    for (auto entry = static_cast<std::size_t>(jacobian_.column_start[j]); entry < last; ++entry) {
      const auto i = static_cast<std::size_t>(jacobian_.row[entry]);
      if (i >= n) continue;
      const double value = direction_ * jacobian_.values[entry];
      const double reach = i == j ? value - circle_noise * std::abs(value) : std::abs(value);
      column += reach;
      work_[i] += reach;
    }
    columns_hold = columns_hold && column <= least_;
  }
  return columns_hold || std::ranges::all_of(work_, [&](double row) { return row <= least_; });
}

bool GrowingModes::is_costly(const System& system) {
  return system.block_size() > max_dense_states;
}

void GrowingModes::add(std::complex<double> eigenvalue, double least) {
  if (!(eigenvalue.real() > least)) return;
  found_.rate = std::max(found_.rate, eigenvalue.real());
  found_.modulus = std::max(found_.modulus, std::abs(eigenvalue));
}

void GrowingModes::add_block(const std::vector<std::size_t>& block, const StateSet& states) {
  members_.clear();
  for (const std::size_t i : block) {
    if (i < states.size() && workspace_.mass[i] > 0 && states[i]) members_.push_back(i);
  }
  const std::size_t n = members_.size();
  if (n == 0) return;
  for (const std::size_t i : block) {
    if (i >= workspace_.n || workspace_.mass[i] == 0) members_.push_back(i);
  }
  const std::size_t m = members_.size();
  for (std::size_t k = 0; k < m; ++k) place_[members_[k]] = k;
  dense_.assign(m * m, 0);
  for (std::size_t k = 0; k < m; ++k) {
    const auto first = static_cast<std::size_t>(jacobian_.column_start[members_[k]]);
    const auto last = static_cast<std::size_t>(jacobian_.column_start[members_[k] + 1]);
    for (std::size_t entry = first; entry < last; ++entry) {
      const std::size_t row = place_[static_cast<std::size_t>(jacobian_.row[entry])];
      if (row != absent) dense_[k * m + row] = direction_ * jacobian_.values[entry];
    }
  }
  for (const std::size_t i : members_) place_[i] = absent;
  if (m > n && !reduce_to_schur_complement(dense_, m, n)) return;

  double least = least_;
  for (std::size_t k = 0; k < n; ++k)
    least = std::max(least, eigenvalue_noise * std::abs(dense_[k * n + k]));
  if (n == 1) return add(dense_[0], least);
  work_.resize(n);
  for (std::size_t k = 0; k < n; ++k) work_[k] = scales_[members_[k]];
  balance(dense_, work_);
  for (std::size_t k = 0; k < n; ++k) scales_[members_[k]] = work_[k];
  if (has_eigenvalues_left_of(least, dense_, n, work_)) return;
  for (const auto eigenvalue : eigenvalues(dense_, n)) add(eigenvalue, least);
}

// The eigenvalues of (shift M - J)^-1 M that stand out belong to those of J near the shift.
void GrowingModes::add_nearest(const StateSet& states, double shift) {
  const std::size_t n = states.size();
  for (std::size_t j = 0; j < n; ++j) {
    if (states[j] || workspace_.mass[j] == 0) continue;
    std::fill(&jacobian_.values[static_cast<std::size_t>(jacobian_.column_start[j])],
              &jacobian_.values[static_cast<std::size_t>(jacobian_.column_start[j + 1])], 0);
  }
  matrix_->restart();
  if (!matrix_->factor(direction_ * shift)) return;
  const auto unit = [&](std::size_t i) { return std::max(workspace_.weight(i), least_unit); };
  const auto product = [&](const std::vector<double>& v) {
    std::vector<double> x(workspace_.n);
    for (std::size_t i = 0; i < n; ++i) x[i] = states[i] ? workspace_.mass[i] * unit(i) * v[i] : 0;
    matrix_->solve(x.data());
    x.resize(n);
    for (std::size_t i = 0; i < n; ++i) x[i] = states[i] ? x[i] / unit(i) : 0;
    return x;
  };
  const KrylovProjection projection(product, n, krylov_size);
  std::vector<std::complex<double>> rough;
  for (const auto value : projection.ritz_values(krylov_size)) {
    const auto eigenvalue = shift - direction_ / value;
    // States that are left out or algebraic give values that are zero but for rounding.
    if (!(eigenvalue.real() > least_ && std::abs(eigenvalue) < farthest_mode * shift)) continue;
    if (rough.empty()) rough = projection.ritz_values(smaller_krylov_size);
    const auto is_near = [&](auto other) {
      return std::abs(shift - direction_ / other - eigenvalue) < converged * eigenvalue.real();
    };
    if (std::ranges::any_of(rough, is_near)) add(eigenvalue, least_);
  }
}

double GrowingModes::largest_flow(const double* y) {
  const std::size_t n = workspace_.system.block_size();
  work_.assign(workspace_.n, 0);
  for (std::size_t j = 0; j < n; ++j) {
    const auto last = static_cast<std::size_t>(jacobian_.column_start[j + 1]);
    for (auto entry = static_cast<std::size_t>(jacobian_.column_start[j]); entry < last; ++entry) {
      const auto i = static_cast<std::size_t>(jacobian_.row[entry]);
      if (i < n) work_[i] += workspace_.mass[i] * std::abs(jacobian_.values[entry] * y[j]);
    }
  }
  return std::ranges::max(std::span(work_).first(n));
}

GrowingModes::Fastest GrowingModes::find(double t, double* y, const StateSet& states, double least,
                                         double size) {
  direction_ = least < 0 ? -1 : 1;
  least_ = std::abs(least);
  found_ = {};
  jacobian_.update(t, y);
  if (is_costly(workspace_.system) && cannot_grow()) return found_;
  if (place_.empty()) find_blocks();
  for (const auto& block : blocks_) add_block(block, states);
  if (matrix_) add_nearest(states, shift_per_step / size);
  return found_;
}

}  // namespace odesmith
