#include "base/curve_sorter.hpp"

#include <cmath>

namespace odesmith {
namespace {

constexpr std::size_t max_drawn_arrays = 6;

}  // namespace

CurveSorter::CurveSorter(std::span<const Label> columns, std::span<const std::string> picked,
                         std::size_t max_variables) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Label& column : columns) names.push_back(column.name);
  arrays_ = find_arrays(names, picked);
  std::vector<bool> is_replaced(columns.size());
  for (const ArrayColumns& array : arrays_) {
    for (const std::size_t column : array.replaced) is_replaced[column] = true;
  }
  for (; arrays_.size() > max_drawn_arrays; arrays_.pop_back()) ++omitted_;

  const auto read = [&](std::size_t column) {
    needed_.push_back(column);
    return needed_.size() - 1;
  };
  for (std::size_t column = 0; column < columns.size(); ++column) {
    if (is_replaced[column]) continue;
    if (variables_.size() == max_variables) {
      ++omitted_;
    } else {
      read(column);
      variables_.push_back({columns[column]});
    }
  }
  for (ArrayColumns& array : arrays_) {
    histories_.push_back({{array.name, columns[array.replaced[0]].unit}, array.indices});
    for (auto& cell : array.cells) {
      if (cell) cell = read(*cell);
    }
  }
}

void CurveSorter::add(const std::string& label, std::span<const double> times,
                      const Reader& value) {
  for (std::size_t k = 0; k < variables_.size(); ++k) {
    Curve curve{label.empty() ? variables_[k].label.name : label};
    curve.line.reserve(times.size());
    for (std::size_t row = 0; row < times.size(); ++row)
      curve.line.push_back({times[row], value(row, k)});
    variables_[k].curves.push_back(std::move(curve));
  }
  for (std::size_t a = 0; a < arrays_.size(); ++a) {
    ArrayHistory::Run run{label, {times.begin(), times.end()}};
    run.values.reserve(times.size() * arrays_[a].cells.size());
    for (std::size_t row = 0; row < times.size(); ++row) {
      for (const auto cell : arrays_[a].cells)
        run.values.push_back(cell ? value(row, *cell) : std::nan(""));
    }
    histories_[a].runs.push_back(std::move(run));
  }
}

void CurveSorter::move_to(Curves& curves) {
  curves.variables = std::move(variables_);
  curves.arrays = std::move(histories_);
  curves.omitted = omitted_;
}

}  // namespace odesmith
