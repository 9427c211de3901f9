#include "formats/builtins.hpp"

#include <algorithm>

namespace odesmith {
namespace {

using Values = std::span<const Expr>;

Expr is_false(Expr a) { return call(Op::equal, a, a.number(0)); }
Expr truth(Expr a) { return is_condition(a) ? a : is_false(is_false(a)); }
Expr is_positive(Expr a) { return call(Op::less, a.number(0), a); }

// clang-format off
constexpr auto operators = std::to_array<Builtin>({
    {"+", 2, Op::add}, {"-", 2, Op::sub}, {"*", 2, Op::mul}, {"/", 2, Op::div}, {"^", 2, Op::pow},
    {"<", 2, Op::less}, {"<=", 2, Op::less_equal}, {"==", 2, Op::equal}, {"negate", 1, Op::neg},
    {">", 2, {}, [](Values v) { return call(Op::less, v[1], v[0]); }},
    {">=", 2, {}, [](Values v) { return call(Op::less_equal, v[1], v[0]); }},
    {"!=", 2, {}, [](Values v) { return is_false(call(Op::equal, v[0], v[1])); }},
    {"not", 1, {}, [](Values v) { return is_false(v[0]); }},
    {"and", 2, {}, [](Values v) { return is_positive(truth(v[0]) * truth(v[1])); }},
    {"or", 2, {}, [](Values v) { return is_positive(truth(v[0]) + truth(v[1])); }},
    {"if", 3, {}, [](Values v) { return select(truth(v[0]), v[1], v[2]); }}});

constexpr auto functions = std::to_array<Builtin>({
    {"abs", 1, Op::abs}, {"sqrt", 1, Op::sqrt}, {"exp", 1, Op::exp}, {"log", 1, Op::log},
    {"ln", 1, Op::log}, {"log10", 1, Op::log10}, {"sin", 1, Op::sin}, {"cos", 1, Op::cos},
    {"tan", 1, Op::tan}, {"asin", 1, Op::asin}, {"acos", 1, Op::acos}, {"atan", 1, Op::atan},
    {"atan2", 2, Op::atan2}, {"sinh", 1, Op::sinh}, {"cosh", 1, Op::cosh}, {"tanh", 1, Op::tanh},
    {"min", 2, Op::min}, {"max", 2, Op::max}, {"floor", 1, Op::floor}, {"before", 1, Op::before},
    {"asinh", 1, Op::asinh}, {"acosh", 1, Op::acosh}, {"atanh", 1, Op::atanh}, {"log2", 1, Op::log2},
    {"log1p", 1, Op::log1p}, {"expm1", 1, Op::expm1}, {"cbrt", 1, Op::cbrt}, {"hypot", 2, Op::hypot},
    {"erf", 1, Op::erf}, {"erfc", 1, Op::erfc}, {"gamma", 1, Op::gamma}, {"lgamma", 1, Op::lgamma},
    {"ceil", 1, {}, [](Values v) { return -call(Op::floor, -v[0]); }},
    {"mod", 2, {}, [](Values v) { return v[0] - v[1] * call(Op::floor, v[0] / v[1]); }},
    {"sign", 1, {}, [](Values v) { return is_positive(v[0]) - call(Op::less, v[0], v[0].number(0)); }}});
// clang-format on

}  // namespace

bool Builtin::takes(std::size_t count) const {
  return count == arguments ||
         (count > arguments && (op == Op::min || op == Op::max || op == Op::hypot));
}

Expr Builtin::operator()(std::span<const Expr> values) const {
  if (!op) return build(values);
  if (values.size() == 1) return call(*op, values[0]);
  Expr result = values[0];
  for (const Expr value : values.subspan(1)) result = call(*op, result, value);
  return result;
}

const Builtin* find_builtin(std::string_view name) {
  for (const auto table :
       {std::span<const Builtin>(operators), std::span<const Builtin>(functions)}) {
    const auto found = std::ranges::find(table, name, &Builtin::name);
    if (found != table.end()) return &*found;
  }
  return nullptr;
}

std::vector<std::string> builtin_function_names() {
  std::vector<std::string> names;
  names.reserve(functions.size());
  for (const Builtin& function : functions) names.emplace_back(function.name);
  return names;
}

bool is_condition(Expr value) {
  return value.id == Graph::zero || value.id == Graph::one ||
         is_comparison((*value.graph)[value.id].op);
}

}  // namespace odesmith
