#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "integrate/linearised/linear_map.hpp"

namespace odesmith {

/// The factors of shift * M - J, for many right-hand sides side by side or for the transpose.
/// J is made of the first columns of a map. Pivots are fixed on the diagonal while they hold, and
/// else left to KLU.
class LaneLu {
 public:
  /// Both must outlive it.
  LaneLu(const LinearMap& map, const std::vector<double>& mass);
  LaneLu(const LaneLu&) = delete;
  LaneLu& operator=(const LaneLu&) = delete;
  ~LaneLu();

  /// From the map's present values. Returns false if the matrix is singular.
  [[nodiscard]] bool factor(double shift);
  /// In place. Each row of `x` has `width` lanes, a multiple of four.
  void solve(double* x, std::size_t width);
  void solve_transposed(double* x);

 private:
  using Index = std::uint32_t;
  /// One step of a solve: a row of x less a sum of others, times the inverse of a pivot or 1.
  struct Line {
    Index row, first, last, scale;
  };
  struct Term {
    Index value, row;
  };
  /// Takes a multiple of `count` values in a row from as many others.
  struct Update {
    Index target, left, right, count;
  };
  struct Pivot {
    Index row, value, last_below, last_update;
  };
  struct Pivoting;

  using Places = std::vector<std::map<std::size_t, Index>>;

  Places lay_out(const Elimination& order);
  void plan(const Elimination& order);
  bool factor_in_order(double shift);
  bool factor_with_pivoting();
  template <std::size_t Vectors>
  void solve_lanes(double* x, std::size_t width) const;

  const LinearMap& map_;
  const std::vector<double>& mass_;
  std::size_t n_;
  // The entries of J, every diagonal one included, in compressed rows.
  std::vector<int> starts_{0}, columns_;
  std::vector<std::size_t> sources_, diagonal_;  // A source is a place in the map's values.
  std::vector<double> entries_;
  std::vector<Index> places_;   // Of each entry in the factors.
  std::vector<double> values_;  // The factors by rows, in the order of the pivots, and then 1.
  std::vector<double> sizes_;   // Of the diagonal, before the elimination.
  std::vector<Pivot> pivots_;
  std::vector<Index> below_;
  std::vector<Update> updates_;
  std::vector<Line> lines_;
  std::vector<Term> terms_;
  std::unique_ptr<Pivoting> pivoting_;
  bool is_in_order_ = false;
};

}  // namespace odesmith
