#include "numeric/normal_equations.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <utility>

namespace odesmith {
namespace {

constexpr std::size_t no_block = SIZE_MAX, several_blocks = SIZE_MAX - 1;

// Elimination factors the shared system anew for each damping, so it pays only from this ratio on.
constexpr std::size_t min_local_per_shared = 2;

constexpr double shortest_part = 0.8, longest_part = 1.05;  // In radii, where damping acts.

// The rows of some blocks, with the scaled columns of `unknowns`, which are in increasing order.
Matrix stacked(std::span<const ResidualBlock* const> blocks, std::span<const std::size_t> unknowns,
               std::span<const double> scales, std::size_t min_rows) {
  std::size_t rows = 0;
  for (const ResidualBlock* block : blocks) rows += block->residuals.size();
  Matrix result(std::max(rows, min_rows), unknowns.size());
  std::size_t first = 0;
  for (const ResidualBlock* block : blocks) {
    for (std::size_t k = 0; k < block->unknowns.size(); ++k) {
      const auto place = std::ranges::lower_bound(unknowns, block->unknowns[k]);
      if (place == unknowns.end() || *place != block->unknowns[k]) continue;
      const auto column = static_cast<std::size_t>(place - unknowns.begin());
      for (std::size_t i = 0; i < block->residuals.size(); ++i)
        result(first + i, column) = block->jacobian(i, k) / scales[*place];
    }
    first += block->residuals.size();
  }
  return result;
}

// The component of `b` along the k-th singular vector, whose entries belong to `unknowns`.
double component(const Svd& svd, std::size_t k, std::span<const std::size_t> unknowns,
                 std::span<const double> b) {
  double sum = 0;
  for (std::size_t i = 0; i < unknowns.size(); ++i) sum += svd.v(i, k) * b[unknowns[i]];
  return sum;
}

void add_multiple(const Svd& svd, std::size_t k, std::span<const std::size_t> unknowns,
                  double multiple, std::span<double> z) {
  for (std::size_t i = 0; i < unknowns.size(); ++i) z[unknowns[i]] += multiple * svd.v(i, k);
}

// Newton's step of More and Sorensen, for the part of `z` that `svd` factors with `rank` values.
double damping_towards(double radius, const Svd& svd, std::size_t rank,
                       std::span<const std::size_t> unknowns, std::span<const double> z,
                       double damping) {
  double squares = 0, weighted = 0;
  for (std::size_t k = 0; k < rank; ++k) {
    const double square = std::pow(component(svd, k, unknowns, z), 2);
    squares += square;
    weighted += square / (svd.values[k] * svd.values[k] + damping);
  }
  const double length = std::sqrt(squares) / radius;
  if (length <= longest_part && (damping == 0 || length >= shortest_part)) return damping;
  return weighted > 0 ? std::max(0.0, damping + (length - 1) * squares / weighted) : 0;
}

}  // namespace

// Finds the block that each unknown is local to. A block of one column, such as a prior, ties
// nothing together, so it does not make its unknown a shared one.
std::vector<std::size_t> find_owners(std::span<const ResidualBlock> blocks, std::size_t size) {
  std::vector<std::size_t> owners(size, no_block);
  for (const bool single : {false, true}) {
    for (std::size_t b = 0; b < blocks.size(); ++b) {
      if ((blocks[b].unknowns.size() == 1) != single) continue;
      for (const std::size_t j : blocks[b].unknowns)
        owners[j] = owners[j] == no_block ? b : single ? owners[j] : several_blocks;
    }
  }
  const auto shared = static_cast<std::size_t>(std::ranges::count(owners, several_blocks));
  if (size - shared <= min_local_per_shared * shared) owners.assign(size, several_blocks);
  return owners;
}

NormalEquations::NormalEquations(std::span<const ResidualBlock> blocks,
                                 std::span<const double> scales, double negligible)
    : size_(scales.size()) {
  const std::vector<std::size_t> owners = find_owners(blocks, size_);
  std::map<std::size_t, std::vector<std::size_t>> local;
  for (std::size_t j = 0; j < size_; ++j) {
    if (scales[j] > 0) (owners[j] >= several_blocks ? shared_ : local[owners[j]]).push_back(j);
  }
  std::map<std::size_t, std::vector<const ResidualBlock*>> members;
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    const std::size_t owner = blocks[b].unknowns.size() == 1 ? owners[blocks[b].unknowns[0]] : b;
    members[local.contains(owner) ? owner : no_block].push_back(&blocks[b]);
  }
  for (auto& [owner, unknowns] : local) {
    Matrix coupling = stacked(members[owner], shared_, scales, unknowns.size());
    Svd svd(stacked(members[owner], unknowns, scales, unknowns.size()), &coupling);
    groups_.push_back({std::move(unknowns), std::move(svd), std::move(coupling)});
  }
  factor_shared(stacked(members[no_block], shared_, scales, 0), negligible);
}

// The rows of a coupling beyond its group's rank are those that no local unknown can cancel.
void NormalEquations::factor_shared(const Matrix& ungrouped, double negligible) {
  double largest = 0;
  std::size_t rows = ungrouped.rows();
  for (const Group& group : groups_) largest = std::max(largest, group.svd.values[0]);
  for (std::size_t j = 0; j < shared_.size(); ++j) {
    double squares = 0;
    for (const Group& group : groups_)
      squares += dot(group.coupling.column(j), group.coupling.column(j));
    largest = std::max(largest, std::sqrt(squares));
  }
  for (Group& group : groups_) {
    for (const double value : group.svd.values) group.rank += value > negligible * largest ? 1 : 0;
    rows += group.coupling.rows() - group.rank;
  }
  Matrix left(rows, shared_.size());
  for (std::size_t j = 0; j < shared_.size(); ++j) {
    double* next = std::ranges::copy(ungrouped.column(j), left.data() + j * rows).out;
    for (const Group& group : groups_)
      next = std::ranges::copy(group.coupling.column(j).subspan(group.rank), next).out;
  }
  shared_svd_ = Svd(left);
  cutoff_ = negligible * std::max(largest, shared_.empty() ? 0 : shared_svd_.values[0]);
}

void NormalEquations::damp(double damping) {
  damping_ = damping;
  for (Group& group : groups_) group.damping = damping;
  factor_damped();
}

bool NormalEquations::damp_parts(std::span<const double> z, double radius) {
  bool changed = false;
  const auto adjust = [&](const Svd& svd, std::size_t rank, std::span<const std::size_t> unknowns,
                          double& damping) {
    const double next = damping_towards(radius, svd, rank, unknowns, z, damping);
    changed |= std::exchange(damping, next) != next;
  };
  for (Group& group : groups_) adjust(group.svd, group.rank, group.unknowns, group.damping);
  const Svd& svd = damped_svd_ ? *damped_svd_ : shared_svd_;
  const auto rank = std::ranges::count_if(svd.values, [&](double s) { return s > cutoff_; });
  adjust(svd, static_cast<std::size_t>(rank), shared_, damping_);
  if (changed) factor_damped();
  return changed;
}

// A damped local unknown cancels only a part of its row of the coupling, so the rest is added.
void NormalEquations::factor_damped() {
  damped_svd_.reset();
  const auto is_damped = [](const Group& group) { return group.damping > 0; };
  if (shared_.empty() || std::ranges::none_of(groups_, is_damped)) return;
  const std::size_t n = shared_.size();
  std::size_t rows = n;
  for (const Group& group : groups_) rows += group.rank;
  Matrix left(rows, n);
  for (std::size_t j = 0; j < n; ++j) {
    std::size_t row = 0;
    for (; row < n; ++row) left(row, j) = shared_svd_.values[row] * shared_svd_.v(j, row);
    for (const Group& group : groups_) {
      for (std::size_t k = 0; k < group.rank; ++k) {
        const double s = group.svd.values[k];
        left(row++, j) = std::sqrt(group.damping / (s * s + group.damping)) * group.coupling(k, j);
      }
    }
  }
  damped_svd_.emplace(left);
}

// Fills in the local unknowns of `z`, which holds the shared ones.
void NormalEquations::solve_local(std::span<const double> b, bool is_damped,
                                  std::span<double> z) const {
  for (const auto& [unknowns, svd, coupling, rank, damping] : groups_) {
    for (std::size_t k = 0; k < rank; ++k) {
      const double s = svd.values[k];
      double right = component(svd, k, unknowns, b);
      for (std::size_t j = 0; j < shared_.size(); ++j) right -= s * coupling(k, j) * z[shared_[j]];
      add_multiple(svd, k, unknowns, right / (s * s + (is_damped ? damping : 0)), z);
    }
  }
}

std::vector<double> NormalEquations::solve(std::span<const double> b) const {
  std::vector<double> z(size_);
  if (!shared_.empty()) {
    std::vector<double> reduced(b.begin(), b.end());
    for (const auto& [unknowns, svd, coupling, rank, damping] : groups_) {
      for (std::size_t k = 0; k < rank; ++k) {
        const double s = svd.values[k];
        const double part = s / (s * s + damping) * component(svd, k, unknowns, b);
        for (std::size_t j = 0; j < shared_.size(); ++j)
          reduced[shared_[j]] -= part * coupling(k, j);
      }
    }
    const Svd& svd = damped_svd_ ? *damped_svd_ : shared_svd_;
    for (std::size_t k = 0; k < shared_.size() && svd.values[k] > cutoff_; ++k) {
      const double s = svd.values[k];
      add_multiple(svd, k, shared_, component(svd, k, shared_, reduced) / (s * s + damping_), z);
    }
  }
  solve_local(b, true, z);
  return z;
}

NormalEquations::Directions NormalEquations::directions() const {
  // A maps these directions to orthogonal vectors, of the lengths `images`.
  std::vector<std::vector<double>> all;
  std::vector<double> images;
  for (const Group& group : groups_) {
    for (std::size_t k = 0; k < group.unknowns.size(); ++k) {
      add_multiple(group.svd, k, group.unknowns, 1, all.emplace_back(size_));
      images.push_back(k < group.rank ? group.svd.values[k] : 0);
    }
  }
  const std::vector<double> zero(size_);
  for (std::size_t k = 0; k < shared_.size(); ++k) {
    add_multiple(shared_svd_, k, shared_, 1, all.emplace_back(size_));
    solve_local(zero, false, all.back());
    const double image = shared_svd_.values[k];
    images.push_back(image > cutoff_ * norm(all.back()) ? image : 0);
  }
  const auto nullity = static_cast<std::size_t>(std::ranges::count(images, 0.0));
  Directions result{{all.size() - nullity, size_}, {size_, nullity}};
  std::size_t seen = 0;
  for (std::size_t d = 0; d < all.size(); ++d) {
    const double divisor = images[d] > 0 ? images[d] : norm(all[d]);
    for (std::size_t j = 0; j < size_; ++j)
      (images[d] > 0 ? result.seen(seen, j) : result.unseen(j, d - seen)) = all[d][j] / divisor;
    seen += images[d] > 0 ? 1 : 0;
  }
  return result;
}

std::size_t NormalEquations::largest_system() const {
  std::size_t largest = shared_.size();
  for (const Group& group : groups_) largest = std::max(largest, group.unknowns.size());
  return largest;
}

}  // namespace odesmith
