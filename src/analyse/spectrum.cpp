#include "analyse/spectrum.hpp"

#include <algorithm>

#include "expr/derivative.hpp"
#include "numeric/dense.hpp"
#include "numeric/stability.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_eigenvalues = 40;
constexpr std::size_t points_of_small_model = 1000, points_of_large_model = 100;
constexpr std::size_t largest_small_model = 10;
constexpr double negligible = 1e-14, ritz_shortfall = 1.01;

using Vector = std::vector<double>;

// For x' = f(x, z) and 0 = g(x, z), the matrix f_x - f_z g_z^-1 g_x, in units of `sizes`.
class ReducedJacobian {
 public:
  ReducedJacobian(const Equations& model, const SparseRows& rows, const Vector& entries,
                  const Vector& sizes)
      : rows_(rows), entries_(entries), sizes_(sizes), place_(rows.size()) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      auto& list = model.states[i].algebraic ? algebraic_ : differential_;
      place_[i] = list.size();
      list.push_back(i);
    }
    const std::size_t m = algebraic_.size();
    if (m == 0) return;
    Vector matrix(m * m);
    row_sizes_.resize(m);
    for_each_entry([&](std::size_t i, std::size_t j, double value) {
      if (!model.states[i].algebraic || !model.states[j].algebraic) return;
      matrix[place_[j] * m + place_[i]] = value * sizes[j];
      row_sizes_[place_[i]] += std::abs(value * sizes[j]);
    });
    for (std::size_t k = 0; k < matrix.size(); ++k) matrix[k] /= row_sizes_[k % m];
    constraints_.emplace(matrix, m, negligible);
  }

  std::size_t size() const { return differential_.size(); }

  Vector operator()(const Vector& v) const {
    Vector change(rows_.size());
    for (std::size_t k = 0; k < size(); ++k) change[differential_[k]] = v[k] * scale(k);
    if (constraints_) {
      Vector right = product(change, algebraic_);
      for (std::size_t k = 0; k < right.size(); ++k) right[k] /= -row_sizes_[k];
      const Vector z = constraints_->solve(right);
      for (std::size_t k = 0; k < z.size(); ++k)
        change[algebraic_[k]] = z[k] * sizes_[algebraic_[k]];
    }
    Vector result = product(change, differential_);
    for (std::size_t k = 0; k < size(); ++k) result[k] /= scale(k);
    return result;
  }

  Vector column(std::size_t j) const {
    Vector unit(size());
    unit[j] = 1;
    return (*this)(unit);
  }

  // The norm is in the model's own units.
  double norm() const {
    Vector sums(size());
    if (!constraints_) {
      for_each_entry([&](std::size_t i, std::size_t, double value) { sums[i] += std::abs(value); });
    }
    for (std::size_t j = 0; constraints_ && j < size(); ++j) {
      const Vector values = column(j);
      for (std::size_t i = 0; i < size(); ++i) sums[i] += std::abs(values[i]) * scale(i) / scale(j);
    }
    return std::ranges::max(sums);
  }

 private:
  double scale(std::size_t k) const { return sizes_[differential_[k]]; }

  template <class Visitor>
  void for_each_entry(const Visitor& visit) const {
    std::size_t next = 0;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      for (const SparseEntry& entry : rows_[i]) visit(i, entry.column, entries_[next++]);
    }
  }

  Vector product(const Vector& v, const std::vector<std::size_t>& wanted) const {
    Vector all(rows_.size());
    for_each_entry([&](std::size_t i, std::size_t j, double value) { all[i] += value * v[j]; });
    Vector result;
    result.reserve(wanted.size());
    for (const std::size_t i : wanted) result.push_back(all[i]);
    return result;
  }

  const SparseRows& rows_;
  const Vector& entries_;
  const Vector& sizes_;
  std::vector<std::size_t> place_, differential_, algebraic_;
  Vector row_sizes_;
  std::optional<LeastNorm> constraints_;
};

// Ritz values fall a little short of the spectrum's edge, and no eigenvalue exceeds the norm. Where
// the two nearly meet, as in diffusion, the norm is the safer one for a stable step.
std::vector<std::complex<double>> outermost_eigenvalues(const ReducedJacobian& matrix,
                                                        double norm) {
  auto values = KrylovProjection(std::cref(matrix), matrix.size(), max_eigenvalues)
                    .ritz_values(max_eigenvalues);
  double radius = 0;
  for (const auto value : values) radius = std::max(radius, std::abs(value));
  if (radius < norm && norm < ritz_shortfall * radius) {
    for (auto& value : values) value *= norm / radius;
  }
  return values;
}

std::vector<std::complex<double>> eigenvalues_of(const ReducedJacobian& matrix) {
  Vector dense;
  for (std::size_t j = 0; j < matrix.size(); ++j)
    std::ranges::copy(matrix.column(j), std::back_inserter(dense));
  return eigenvalues(dense, matrix.size());
}

std::vector<Id> entries_of(const SparseRows& rows) {
  std::vector<Id> entries;
  for (const auto& row : rows) {
    for (const SparseEntry& entry : row) entries.push_back(entry.value);
  }
  return entries;
}

}  // namespace

std::vector<std::complex<double>> all_eigenvalues(const Equations& model, double t,
                                                  const std::vector<double>& point,
                                                  const std::vector<double>& sizes) {
  Graph graph = model.graph;
  const SparseRows rows = jacobian(graph, right_hand_sides(model));
  const Vector values = PointFunction(graph, entries_of(rows), rows.size())(t, point);
  return eigenvalues_of(ReducedJacobian(model, rows, values, sizes));
}

std::vector<Spectrum> spectra_along(const Equations& model, const Path& path) {
  Graph graph = model.graph;
  const SparseRows rows = jacobian(graph, right_hand_sides(model));
  PointFunction entries_at(graph, entries_of(rows), rows.size());

  const std::vector<std::size_t> chosen = path.some_rows(
      rows.size() <= largest_small_model ? points_of_small_model : points_of_large_model);
  std::vector<Spectrum> spectra;
  for (std::size_t k = 0; k < chosen.size(); ++k) {
    const double t = path.time(chosen[k]);
    const double earlier = path.time(chosen[k == 0 ? 0 : k - 1]);
    const double later = path.time(chosen[std::min(k + 1, chosen.size() - 1)]);
    const Vector values = entries_at(t, path.point(chosen[k]));
    const ReducedJacobian matrix(model, rows, values, path.sizes());
    const double norm = matrix.norm();
    spectra.push_back({t, (later - earlier) / 2, norm,
                       matrix.size() > max_eigenvalues ? outermost_eigenvalues(matrix, norm)
                                                       : eigenvalues_of(matrix)});
  }
  return spectra;
}

}  // namespace odesmith
