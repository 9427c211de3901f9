#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "odesmith/curves.hpp"

namespace odesmith {

inline constexpr std::size_t max_drawn_variables = 16;

/// Sorts the columns of tables into the variables and the arrays of a picture.
class CurveSorter {
 public:
  /// Gives the value in a row of the column `needed()[k]`.
  using Reader = std::function<double(std::size_t row, std::size_t k)>;

  /// The columns among `picked` are variables, even where they belong to an array.
  CurveSorter(std::span<const Label> columns, std::span<const std::string> picked,
              std::size_t max_variables = max_drawn_variables);

  /// The columns that are drawn, with those of the variables first.
  const std::vector<std::size_t>& needed() const { return needed_; }
  std::vector<Curves::Variable>& variables() { return variables_; }

  /// Adds one run. With no `label`, each curve has the name of its variable.
  void add(const std::string& label, std::span<const double> times, const Reader& value);

  void move_to(Curves& curves);

 private:
  std::vector<std::size_t> needed_;
  std::vector<ArrayColumns> arrays_;  // Their cells are places in `needed_`.
  std::vector<Curves::Variable> variables_;
  std::vector<ArrayHistory> histories_;
  std::size_t omitted_ = 0;
};

}  // namespace odesmith
