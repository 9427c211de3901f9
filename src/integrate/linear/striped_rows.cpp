#include "integrate/linear/striped_rows.hpp"

#include <algorithm>

#include "numeric/vec4.hpp"

namespace odesmith {
namespace {

// `Terms` is 0 where their number is not known beforehand.
template <std::size_t Terms>
[[gnu::always_inline]] inline void apply_stripe(std::size_t row, std::size_t rows,
                                                std::size_t given_terms,
                                                const std::uint32_t* columns, const double* values,
                                                const double* diagonal, const double* x,
                                                double* result) {
  const std::size_t terms = Terms > 0 ? Terms : given_terms;
  std::size_t r = 0;
  for (; r + 4 <= rows; r += 4) {
    Vec4 sum = load_vec4(diagonal + row + r) * load_vec4(x + row + r);
    for (std::size_t k = 0; k < terms; ++k)
      sum += load_vec4(values + k * rows + r) * load_vec4(x + columns[k] + r);
    store_vec4(sum, result + row + r);
  }
  for (; r < rows; ++r) {
    double sum = diagonal[row + r] * x[row + r];
    for (std::size_t k = 0; k < terms; ++k) sum += values[k * rows + r] * x[columns[k] + r];
    result[row + r] = sum;
  }
}

}  // namespace

StripedRows::StripedRows(Use use, std::span<const std::uint32_t> first,
                         std::span<const std::uint32_t> last,
                         std::span<const std::uint32_t> columns) {
  const auto columns_of = [&](std::uint32_t i) {
    return columns.subspan(first[i], last[i] - first[i]);
  };
  // In a substitution, no row of a stripe may need another.
  const auto continues = [&](const Stripe& stripe, std::uint32_t i) {
    return std::ranges::equal(
        columns_of(stripe.row), columns_of(i), [&](std::uint32_t start, std::uint32_t own) {
          return own == start + stripe.rows &&
                 (use == Use::product || std::max(own, i) - std::min(own, i) > stripe.rows);
        });
  };
  for (std::uint32_t i = 0; i < last.size(); ++i) {
    if (stripes_.empty() || !continues(stripes_.back(), i))
      stripes_.push_back({i, 0, last[i] - first[i]});
    ++stripes_.back().rows;
  }
  if (use == Use::backward) std::ranges::reverse(stripes_);
  for (const auto& [row, rows, terms] : stripes_) {
    for (std::uint32_t k = 0; k < terms; ++k) {
      columns_.push_back(columns[first[row] + k]);
      for (std::uint32_t r = 0; r < rows; ++r) sources_.push_back(first[row + r] + k);
    }
  }
  values_.resize(sources_.size());
}

void StripedRows::set(std::span<const double> entries, double factor) {
  for (std::size_t k = 0; k < values_.size(); ++k) values_[k] = factor * entries[sources_[k]];
}

void StripedRows::apply(const double* diagonal, const double* x, double* result) const {
  const std::uint32_t* columns = columns_.data();
  const double* values = values_.data();
  for (const auto& [row, rows, terms] : stripes_) {
    switch (terms) {
      case 2: apply_stripe<2>(row, rows, terms, columns, values, diagonal, x, result); break;
      case 3: apply_stripe<3>(row, rows, terms, columns, values, diagonal, x, result); break;
      case 6: apply_stripe<6>(row, rows, terms, columns, values, diagonal, x, result); break;
      default: apply_stripe<0>(row, rows, terms, columns, values, diagonal, x, result);
    }
    columns += terms;
    values += std::size_t{terms} * rows;
  }
}

}  // namespace odesmith
