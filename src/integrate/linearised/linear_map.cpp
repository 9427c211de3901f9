#include "integrate/linearised/linear_map.hpp"

#include "expr/gradient.hpp"

namespace odesmith {

LinearMap::LinearMap(CompiledSystem& compiled, std::span<const Id> roots,
                     const VariableOf& variable_of, std::span<const Id> extras) {
  std::vector<Id> entries;
  const auto column = [&](const Assignment& one) { return variable_of(one.slot); };
  for (const Id root : roots) {
    std::vector<Assignment> row = reverse_gradient(
        compiled.graph(), root, [&](Slot slot) { return variable_of(slot) != no_variable; });
    std::ranges::sort(row, {}, column);
    for (const Assignment& one : row) {
      columns.push_back(column(one));
      entries.push_back(one.value);
    }
    starts.push_back(columns.size());
  }
  entries.insert(entries.end(), extras.begin(), extras.end());
  values.resize(entries.size());
  if (!entries.empty()) kernel = compiled.kernel(entries);
}

LinearMap LinearMap::of(CompiledSystem& compiled, std::span<const Assignment> assignments,
                        const VariableOf& variable_of) {
  std::vector<Id> roots;
  std::vector<std::size_t> targets;
  for (const auto& [slot, value] : assignments) {
    if (variable_of(slot) == no_variable) continue;
    roots.push_back(value);
    targets.push_back(variable_of(slot));
  }
  LinearMap map(compiled, roots, variable_of);
  map.targets = std::move(targets);
  return map;
}

void LinearMap::add_product(std::size_t row, double factor, const double* x, std::size_t width,
                            double* result) const {
  for (std::size_t k = starts[row]; k < starts[row + 1]; ++k) {
    const double entry = factor * values[k];
    if (entry == 0) continue;
    const double* lanes = x + columns[k] * width;
    for (std::size_t lane = 0; lane < width; ++lane) result[lane] += entry * lanes[lane];
  }
}

void LinearMap::add_row(std::size_t row, double factor, double* x) const {
  for (std::size_t k = starts[row]; factor != 0 && k < starts[row + 1]; ++k)
    x[columns[k]] += factor * values[k];
}

}  // namespace odesmith
