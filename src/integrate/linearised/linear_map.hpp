#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "integrate/compiled_system.hpp"

namespace odesmith {

/// The place of a symbol among the variables that are differentiated, or `no_variable`.
using VariableOf = std::function<std::size_t(Slot)>;
inline constexpr std::size_t no_variable = SIZE_MAX;

/// The derivatives of some expressions by the variables, as a sparse matrix in rows.
struct LinearMap {
  LinearMap() = default;
  /// The values of `extras` follow those of the entries.
  LinearMap(CompiledSystem& compiled, std::span<const Id> roots, const VariableOf& variable_of,
            std::span<const Id> extras = {});
  /// For those of the `assignments` whose targets are variables.
  static LinearMap of(CompiledSystem& compiled, std::span<const Assignment> assignments,
                      const VariableOf& variable_of);

  void evaluate(double* slots, double* states, double t) {
    if (!values.empty()) kernel(slots, states, values.data(), t);
  }
  std::size_t rows() const { return starts.size() - 1; }
  bool is_empty(std::size_t row) const { return starts[row] == starts[row + 1]; }

  /// Adds `factor` times a row's product with `x`, which has `width` lanes for each variable.
  void add_product(std::size_t row, double factor, const double* x, std::size_t width,
                   double* result) const;
  /// Adds `factor` times a row to `x`, which has one lane.
  void add_row(std::size_t row, double factor, double* x) const;

  std::vector<std::size_t> starts{0}, columns;  // The columns of a row rise.
  std::vector<double> values;
  std::vector<std::size_t> targets;  // The variable that each row is assigned to, if any.
  Kernel kernel;
};

}  // namespace odesmith
