#include "integrate/linear/iteration_matrix.hpp"

#include <klu.h>

#include <algorithm>
#include <new>
#include <numeric>
#include <utility>

#include "integrate/linear/tridiagonal.hpp"

namespace odesmith {
namespace {

// A pivot order is reused, which spares the search and all allocation, while the matrix is similar.
constexpr int pivot_reuses = 50;
constexpr double pivot_shift_range = 1e3, lost_quality = 0.01;
constexpr std::size_t min_chain = 64;

bool is_long_chain(const Jacobian& jacobian) {
  for (std::size_t j = 0; j < jacobian.size(); ++j) {
    const auto at = [&](int k) {
      return static_cast<std::size_t>(jacobian.row[static_cast<std::size_t>(k)]);
    };
    if (at(jacobian.column_start[j]) + 1 < j || at(jacobian.column_start[j + 1] - 1) > j + 1)
      return false;
  }
  return jacobian.size() >= min_chain;
}

}  // namespace

Jacobian::Jacobian(Workspace& workspace) : workspace_(workspace) {
  const SparseRows& rows = workspace.compiled.jacobian();
  const auto for_each_entry = [&](const auto& visit) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      for (const SparseEntry& entry : rows[i]) visit(i, entry.column, entry.value);
      if (std::ranges::count(rows[i], i, &SparseEntry::column) == 0) visit(i, i, Graph::zero);
    }
  };
  column_start.resize(rows.size() + 1);
  for_each_entry([&](std::size_t, std::size_t j, Id) { ++column_start[j + 1]; });
  std::partial_sum(column_start.begin(), column_start.end(), column_start.begin());
  std::vector<int> next(column_start);
  row.resize(static_cast<std::size_t>(column_start.back()));
  diagonal.resize(rows.size());
  std::vector<Id> entries(row.size());
  for_each_entry([&](std::size_t i, std::size_t j, Id value) {
    const auto place = static_cast<std::size_t>(next[j]++);
    if (i == j) diagonal[i] = place;
    row[place] = static_cast<int>(i);
    entries[place] = value;
  });
  std::ranges::copy(workspace.compiled.time_derivative(), std::back_inserter(entries));
  values.resize(entries.size());
  kernel_ = workspace.compiled.kernel(entries);
}

void Jacobian::update(double t, double* y) {
  ++workspace_.counts.jacobians;
  kernel_(workspace_.parameters.data(), y, values.data(), t);
}

template <class Scalar>
struct IterationMatrix<Scalar>::Factors {
  Tridiagonal<Scalar> chain;
  bool is_chain = false, uses_chain = false;
  klu_common common{};
  klu_symbolic* symbolic = nullptr;
  klu_numeric* numeric = nullptr;
};

template <class Scalar>
IterationMatrix<Scalar>::IterationMatrix(Workspace& workspace, Jacobian& jacobian)
    : workspace_(workspace), jacobian_(jacobian), factors_(std::make_unique<Factors>()) {
  klu_defaults(&factors_->common);
  factors_->is_chain = jacobian.size() == workspace.n && is_long_chain(jacobian);
  if (!factors_->is_chain) analyse();
}

template <class Scalar>
void IterationMatrix<Scalar>::analyse() {
  factors_->symbolic =
      klu_analyze(static_cast<int>(jacobian_.size()), jacobian_.column_start.data(),
                  jacobian_.row.data(), &factors_->common);
}

template <class Scalar>
bool IterationMatrix<Scalar>::factor_chain(Scalar shift) {
  auto& rows = factors_->chain.rows;
  rows.assign(workspace_.n, {});
  for (std::size_t j = 0; j < rows.size(); ++j) {
    const std::size_t own = jacobian_.diagonal[j];
    rows[j].diagonal = shift * workspace_.mass[j] - jacobian_.values[own];
    if (std::cmp_greater(own, jacobian_.column_start[j]))
      rows[j - 1].upper = -jacobian_.values[own - 1];
    if (std::cmp_less(own + 1, jacobian_.column_start[j + 1]))
      rows[j + 1].lower = -jacobian_.values[own + 1];
  }
  return factors_->chain.factor();
}

template <class Scalar>
IterationMatrix<Scalar>::~IterationMatrix() {
  klu_free_numeric(&factors_->numeric, &factors_->common);
  klu_free_symbolic(&factors_->symbolic, &factors_->common);
}

template <class Scalar>
double IterationMatrix<Scalar>::predicted_fill() const {
  const klu_symbolic* symbolic = factors_->symbolic;
  return symbolic == nullptr ? 1 : (symbolic->lnz + symbolic->unz) / symbolic->nz;
}

template <class Scalar>
bool IterationMatrix<Scalar>::factor(Scalar shift) {
  constexpr bool real = std::is_same_v<Scalar, double>;
  ++workspace_.counts.factorizations;
  factors_->uses_chain = factors_->is_chain && factor_chain(shift);
  if (factors_->uses_chain) return true;
  if (factors_->symbolic == nullptr) analyse();
  entries_.resize(jacobian_.row.size());
  for (std::size_t k = 0; k < entries_.size(); ++k) entries_[k] = -jacobian_.values[k];
  for (std::size_t i = 0; i < workspace_.n; ++i)
    entries_[jacobian_.diagonal[i]] += shift * workspace_.mass[i];

  auto& [chain, is_chain, uses_chain, common, symbolic, numeric] = *factors_;
  int* starts = jacobian_.column_start.data();
  int* rows = jacobian_.row.data();
  auto* entries = reinterpret_cast<double*>(entries_.data());
  // The reciprocal of the entries' growth in the elimination.
  const auto pivot_quality = [&] {
    auto& klu = *factors_;
    (real ? klu_rgrowth : klu_z_rgrowth)(starts, rows, entries, klu.symbolic, klu.numeric,
                                         &klu.common);
    return klu.common.rgrowth;
  };
  const double size = std::abs(std::real(shift));
  const bool similar =
      size < pivot_shift_range * pivoted_at_ && pivoted_at_ < pivot_shift_range * size;
  if (numeric != nullptr && similar && reuses_left_-- > 0 &&
      (real ? klu_refactor : klu_z_refactor)(starts, rows, entries, symbolic, numeric, &common) !=
          0 &&
      pivot_quality() > lost_quality * first_quality_) {
    return true;
  }
  klu_free_numeric(&numeric, &common);
  numeric = (real ? klu_factor : klu_z_factor)(starts, rows, entries, symbolic, &common);
  if (common.status == KLU_OUT_OF_MEMORY) throw std::bad_alloc();
  first_quality_ = numeric != nullptr ? pivot_quality() : 0;
  pivoted_at_ = size;
  reuses_left_ = pivot_reuses;
  return numeric != nullptr;
}

template <class Scalar>
void IterationMatrix<Scalar>::solve(Scalar* x) {
  if (factors_->uses_chain) return factors_->chain.solve(x);
  auto& [chain, is_chain, uses_chain, common, symbolic, numeric] = *factors_;
  if (numeric == nullptr) {
    std::fill_n(x, workspace_.n, std::numeric_limits<double>::quiet_NaN());
    return;
  }
  const bool is_bordered = jacobian_.size() > workspace_.n;
  if (is_bordered) {
    bordered_.assign(x, x + workspace_.n);
    bordered_.resize(jacobian_.size());
  }
  (std::is_same_v<Scalar, double> ? klu_solve : klu_z_solve)(
      symbolic, numeric, static_cast<int>(jacobian_.size()), 1,
      reinterpret_cast<double*>(is_bordered ? bordered_.data() : x), &common);
  if (is_bordered) std::copy_n(bordered_.begin(), workspace_.n, x);
}

template class IterationMatrix<double>;
template class IterationMatrix<std::complex<double>>;

}  // namespace odesmith
