#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "expr/graph.hpp"

namespace odesmith {

/// An operator or a mathematical function, under the name that the `.ode` notation gives it.
struct Builtin {
  std::string_view name;
  std::size_t arguments;
  std::optional<Op> op;  // The operation, if one does it all.
  Expr (*build)(std::span<const Expr>) = nullptr;

  /// `min`, `max` and `hypot` take any number of arguments from two up.
  bool takes(std::size_t count) const;
  Expr operator()(std::span<const Expr> values) const;
};

const Builtin* find_builtin(std::string_view name);
std::vector<std::string> builtin_function_names();

/// Whether the value is 0 or 1 by construction: a comparison, or `and`, `or` and `not` of such.
bool is_condition(Expr value);

}  // namespace odesmith
