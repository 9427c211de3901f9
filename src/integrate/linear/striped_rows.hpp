#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace odesmith {

/// A part of a sparse matrix, for fast products and substitutions. Neighbouring rows whose entries
/// lie on the same diagonals, as those of a grid do, form a stripe that is worked on in vectors.
class StripedRows {
 public:
  enum class Use : std::uint8_t { product, forward, backward };

  /// Row `i` has the entries from `first[i]` to before `last[i]`.
  StripedRows(Use use, std::span<const std::uint32_t> first, std::span<const std::uint32_t> last,
              std::span<const std::uint32_t> columns);
  StripedRows() = default;

  /// Takes the numbers of all entries, times `factor`.
  void set(std::span<const double> entries, double factor);

  /// result = diagonal x + rows x. In a substitution, `result` is `x`.
  void apply(const double* diagonal, const double* x, double* result) const;

 private:
  struct Stripe {
    std::uint32_t row, rows, terms;
  };

  std::vector<Stripe> stripes_;
  std::vector<std::uint32_t> columns_;  // Of each stripe's first row.
  std::vector<std::uint32_t> sources_;  // Where `set` finds each value.
  std::vector<double> values_;          // Within a stripe, one diagonal after another.
};

}  // namespace odesmith
