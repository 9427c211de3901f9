#include "integrate/linearised/lane_lu.hpp"

#include <klu.h>

#include <array>
#include <ranges>

#include "numeric/vec4.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_planned_operations = 4'000'000;
// A pivot that grows so much shows that an earlier one was too small, whatever the states' units.
constexpr double max_pivot_growth = 1e5;

}  // namespace

// KLU reads columns, so it factors the transpose.
struct LaneLu::Pivoting {
  klu_common common{};
  klu_symbolic* symbolic = nullptr;
  klu_numeric* numeric = nullptr;
  std::vector<double> lanes;
};

LaneLu::LaneLu(const LinearMap& map, const std::vector<double>& mass)
    : map_(map), mass_(mass), n_(mass.size()), sizes_(n_) {
  SparseRows pattern(n_);
  for (std::size_t i = 0; i < n_; ++i) {
    std::map<std::size_t, std::size_t> row{{i, no_variable}};
    for (std::size_t k = map.starts[i]; k < map.starts[i + 1] && map.columns[k] < n_; ++k)
      row[map.columns[k]] = k;
    for (const auto& [j, source] : row) {
      if (j == i) diagonal_.push_back(columns_.size());
      columns_.push_back(static_cast<int>(j));
      sources_.push_back(source);
      pattern[i].push_back({j, Graph::one});
    }
    starts_.push_back(static_cast<int>(columns_.size()));
  }
  entries_.resize(columns_.size());
  if (std::ranges::count(mass, 0.0) > 0) return;
  if (const Elimination order(pattern, max_planned_operations); order.is_complete) plan(order);
}

LaneLu::~LaneLu() {
  if (!pivoting_) return;
  klu_free_numeric(&pivoting_->numeric, &pivoting_->common);
  klu_free_symbolic(&pivoting_->symbolic, &pivoting_->common);
}

// In this order the rows that fill in become whole vectors, which are fast to update.
LaneLu::Places LaneLu::lay_out(const Elimination& order) {
  Places places(n_);
  std::vector<std::size_t> rank(n_);
  std::size_t passed = 0;
  for (const auto& [k, below, right] : std::views::join(order.blocks)) {
    rank[k] = passed++;
    for (const std::size_t i : below) places[i][k] = 0;
    for (const std::size_t j : right) places[k][j] = 0;
  }
  Index count = 0;
  for (std::size_t i = 0; i < n_; ++i) {
    const auto own = std::span(columns_)
                         .first(static_cast<std::size_t>(starts_[i + 1]))
                         .subspan(static_cast<std::size_t>(starts_[i]));
    for (const int j : own) places[i][static_cast<std::size_t>(j)] = 0;
    std::map<std::size_t, Index*> ranked;
    for (auto& [j, place] : places[i]) ranked[rank[j]] = &place;
    for (const auto& [unused, place] : ranked) *place = count++;
    for (const int j : own) places_.push_back(places[i][static_cast<std::size_t>(j)]);
  }
  values_.resize(count + 1);
  return places;
}

void LaneLu::plan(const Elimination& order) {
  const auto index = [](std::size_t i) { return static_cast<Index>(i); };
  const Places places = lay_out(order);
  const Index unit = index(values_.size() - 1);
  const auto place = [&](std::size_t i, std::size_t j) { return places[i].at(j); };
  std::vector<std::vector<Term>> earlier(n_);
  for (std::size_t i = 0; i < n_; ++i) {
    for (const auto& [j, value] : places[i]) {
      if (order.block_of[i] != order.block_of[j]) earlier[i].push_back({value, index(j)});
    }
  }
  const auto add_update = [&](Update next) {
    Update* last = updates_.empty() ? nullptr : &updates_.back();
    if (last != nullptr && last->left == next.left && last->target + last->count == next.target &&
        last->right + last->count == next.right) {
      ++last->count;
    } else {
      updates_.push_back(next);
    }
  };
  const auto add_line = [&](std::size_t row, const std::vector<Term>& terms, Index scale) {
    lines_.push_back(
        {index(row), index(terms_.size()), index(terms_.size() + terms.size()), scale});
    terms_.insert(terms_.end(), terms.begin(), terms.end());
  };
  for (const auto& block : order.blocks) {
    for (const Elimination::Pivot& pivot : block) {
      const std::size_t k = pivot.index;
      std::vector<std::size_t> right = pivot.right;
      std::ranges::sort(right, {}, [&](std::size_t j) { return place(k, j); });
      for (const std::size_t i : pivot.below) {
        below_.push_back(place(i, k));
        earlier[i].push_back({place(i, k), index(k)});
        for (const std::size_t j : right) add_update({place(i, j), place(i, k), place(k, j), 1});
      }
      pivots_.push_back({index(k), place(k, k), index(below_.size()), index(updates_.size())});
      if (!earlier[k].empty()) add_line(k, earlier[k], unit);
    }
    for (const auto& pivot : std::views::reverse(block)) {
      std::vector<Term> later;
      later.reserve(pivot.right.size());
      for (const std::size_t j : pivot.right) later.push_back({place(pivot.index, j), index(j)});
      add_line(pivot.index, later, place(pivot.index, pivot.index));
    }
  }
}

bool LaneLu::factor(double shift) {
  for (std::size_t k = 0; k < sources_.size(); ++k)
    entries_[k] = sources_[k] == no_variable ? 0 : -map_.values[sources_[k]];
  for (std::size_t i = 0; i < n_; ++i) {
    sizes_[i] = std::abs(entries_[diagonal_[i]]);
    entries_[diagonal_[i]] += shift * mass_[i];
  }
  is_in_order_ = !pivots_.empty() && factor_in_order(shift);
  return is_in_order_ || factor_with_pivoting();
}

bool LaneLu::factor_in_order(double shift) {
  double* const v = values_.data();
  std::ranges::fill(values_, 0);
  values_.back() = 1;
  for (std::size_t k = 0; k < places_.size(); ++k) v[places_[k]] = entries_[k];
  std::size_t b = 0, u = 0;
  for (const auto& [row, value, last_below, last_update] : pivots_) {
    if (v[value] == 0 || !(std::abs(v[value]) <= max_pivot_growth * (sizes_[row] + shift)))
      return false;
    const double inverse = v[value] = 1 / v[value];
    for (; b < last_below; ++b) v[below_[b]] *= inverse;
    for (; u < last_update; ++u) {
      const auto [target, left, right, count] = updates_[u];
      const double multiple = v[left];
      Index k = 0;
      for (; k + 4 <= count; k += 4)
        store_vec4(load_vec4(v + target + k) - multiple * load_vec4(v + right + k), v + target + k);
      for (; k < count; ++k) v[target + k] -= multiple * v[right + k];
    }
  }
  return true;
}

bool LaneLu::factor_with_pivoting() {
  if (!pivoting_) {
    pivoting_ = std::make_unique<Pivoting>();
    klu_defaults(&pivoting_->common);
    pivoting_->symbolic =
        klu_analyze(static_cast<int>(n_), starts_.data(), columns_.data(), &pivoting_->common);
  }
  auto& [common, symbolic, numeric, lanes] = *pivoting_;
  klu_free_numeric(&numeric, &common);
  numeric = klu_factor(starts_.data(), columns_.data(), entries_.data(), symbolic, &common);
  return numeric != nullptr;
}

template <std::size_t Vectors>
void LaneLu::solve_lanes(double* x, std::size_t width) const {
  for (const auto& [row, first, last, scale] : lines_) {
    double* const target = x + row * width;
    std::array<Vec4, Vectors> sums{};
    for (std::size_t q = 0; q < Vectors; ++q) sums[q] = load_vec4(target + 4 * q);
    for (Index k = first; k < last; ++k) {
      const double value = values_[terms_[k].value];
      const double* source = x + terms_[k].row * width;
      for (std::size_t q = 0; q < Vectors; ++q) sums[q] -= value * load_vec4(source + 4 * q);
    }
    const double inverse = values_[scale];
    for (std::size_t q = 0; q < Vectors; ++q) store_vec4(inverse * sums[q], target + 4 * q);
  }
}

void LaneLu::solve(double* x, std::size_t width) {
  if (is_in_order_) {
    std::size_t lane = 0;
    for (; lane + 32 <= width; lane += 32) solve_lanes<8>(x + lane, width);
    for (; lane + 16 <= width; lane += 16) solve_lanes<4>(x + lane, width);
    for (; lane + 8 <= width; lane += 8) solve_lanes<2>(x + lane, width);
    if (lane < width) solve_lanes<1>(x + lane, width);
    return;
  }
  auto& [common, symbolic, numeric, lanes] = *pivoting_;
  lanes.resize(n_ * width);
  for (std::size_t i = 0; i < n_; ++i) {
    for (std::size_t lane = 0; lane < width; ++lane) lanes[lane * n_ + i] = x[i * width + lane];
  }
  klu_tsolve(symbolic, numeric, static_cast<int>(n_), static_cast<int>(width), lanes.data(),
             &common);
  for (std::size_t i = 0; i < n_; ++i) {
    for (std::size_t lane = 0; lane < width; ++lane) x[i * width + lane] = lanes[lane * n_ + i];
  }
}

void LaneLu::solve_transposed(double* x) {
  if (!is_in_order_) {
    klu_solve(pivoting_->symbolic, pivoting_->numeric, static_cast<int>(n_), 1, x,
              &pivoting_->common);
    return;
  }
  for (const auto& line : std::views::reverse(lines_)) {
    const double own = x[line.row] *= values_[line.scale];
    for (Index k = line.first; k < line.last; ++k)
      x[terms_[k].row] -= values_[terms_[k].value] * own;
  }
}

}  // namespace odesmith
