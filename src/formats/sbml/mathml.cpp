#include "formats/sbml/mathml.hpp"

#include <algorithm>
#include <limits>

namespace odesmith::sbml {
namespace {

using Values = std::span<const Expr>;

Expr is_zero(Expr a) { return call(Op::equal, a, a.number(0)); }
Expr is_positive(Expr a) { return call(Op::less, a.number(0), a); }
Expr ceiling(Expr a) { return -call(Op::floor, -a); }
Expr truncated(Expr a) { return select(is_positive(a), call(Op::floor, a), ceiling(a)); }
Expr factorial(Expr n) { return call(Op::floor, 0.5 + call(Op::gamma, 1 + n)); }

struct Unary {
  std::string_view name;
  Op op;
  Expr (*build)(Expr) = nullptr;
};

// clang-format off
constexpr auto unaries = std::to_array<Unary>({
    {"minus", Op::neg}, {"abs", Op::abs}, {"floor", Op::floor}, {"exp", Op::exp}, {"ln", Op::log},
    {"root", Op::sqrt}, {"log", Op::log10}, {"sin", Op::sin}, {"cos", Op::cos}, {"tan", Op::tan},
    {"arcsin", Op::asin}, {"arccos", Op::acos}, {"arctan", Op::atan},
    {"sinh", Op::sinh}, {"cosh", Op::cosh}, {"tanh", Op::tanh},
    {"ceiling", {}, ceiling}, {"factorial", {}, factorial}, {"not", {}, is_zero},
    {"log2", Op::log2},  // This and the next are PEtab's.
    {"sign", {}, [](Expr a) { return is_positive(a) - call(Op::less, a, a.number(0)); }},
    {"arcsinh", Op::asinh}, {"arccosh", Op::acosh}, {"arctanh", Op::atanh},
    {"sec", {}, [](Expr a) { return 1 / call(Op::cos, a); }},
    {"csc", {}, [](Expr a) { return 1 / call(Op::sin, a); }},
    {"cot", {}, [](Expr a) { return 1 / call(Op::tan, a); }},
    {"sech", {}, [](Expr a) { return 1 / call(Op::cosh, a); }},
    {"csch", {}, [](Expr a) { return 1 / call(Op::sinh, a); }},
    {"coth", {}, [](Expr a) { return 1 / call(Op::tanh, a); }},
    {"arcsec", {}, [](Expr a) { return call(Op::acos, 1 / a); }},
    {"arccsc", {}, [](Expr a) { return call(Op::asin, 1 / a); }},
    {"arccot", {}, [](Expr a) { return call(Op::atan, 1 / a); }},
    {"arcsech", {}, [](Expr a) { return call(Op::acosh, 1 / a); }},
    {"arccsch", {}, [](Expr a) { return call(Op::asinh, 1 / a); }},
    {"arccoth", {}, [](Expr a) { return call(Op::atanh, 1 / a); }}});
// clang-format on

std::optional<Expr> binary(std::string_view name, Expr a, Expr b) {
  if (name == "minus") return a - b;
  if (name == "divide") return a / b;
  if (name == "power") return call(Op::pow, a, b);
  if (name == "root") return call(Op::pow, b, 1 / a);
  if (name == "log") return call(Op::log10, b) / call(Op::log10, a);
  if (name == "quotient") return truncated(a / b);
  if (name == "rem") return a - b * truncated(a / b);
  if (name == "neq") return is_zero(call(Op::equal, a, b));
  if (name == "implies") return call(Op::less_equal, truth(a), truth(b));
  return std::nullopt;
}

// A comparison of many holds between all neighbours.
std::optional<Expr> relation(std::string_view name, Values values, Expr holds) {
  const bool reversed = name == "gt" || name == "geq";
  if (!reversed && name != "lt" && name != "leq" && name != "eq") return std::nullopt;
  const Op op = name == "eq" ? Op::equal : name.ends_with("eq") ? Op::less_equal : Op::less;
  for (std::size_t i = 1; i < values.size(); ++i)
    holds = holds *
            (reversed ? call(op, values[i], values[i - 1]) : call(op, values[i - 1], values[i]));
  return holds;
}

std::optional<Expr> combination(std::string_view name, Values values, Expr zero) {
  const auto over = [&](Expr result, const auto& combine) {
    for (const Expr value : values) result = combine(result, value);
    return result;
  };
  const Expr one = zero.number(1);
  if (name == "plus") return over(zero, [](Expr a, Expr b) { return a + b; });
  if (name == "times") return over(one, [](Expr a, Expr b) { return a * b; });
  if (name == "and") return over(one, [&](Expr a, Expr b) { return select(a, truth(b), zero); });
  if (name == "or") return over(zero, [&](Expr a, Expr b) { return select(a, one, truth(b)); });
  if (name == "xor")
    return over(zero, [](Expr a, Expr b) { return select(a, is_zero(b), truth(b)); });
  if ((name == "min" || name == "max") && !values.empty())
    return over(values[0], [&](Expr a, Expr b) {
      return a.id == b.id ? a : call(name == "min" ? Op::min : Op::max, a, b);
    });
  if (name != "piecewise") return relation(name, values, one);
  Expr result = values.size() % 2 == 1 ? values.back()
                                       : zero.number(std::numeric_limits<double>::quiet_NaN());
  for (std::size_t piece = values.size() / 2; piece-- > 0;)
    result = select(truth(values[2 * piece + 1]), values[2 * piece], result);
  return result;
}

}  // namespace

Expr truth(Expr value) {
  return is_comparison((*value.graph)[value.id].op) ? value : is_zero(is_zero(value));
}

std::optional<Expr> operate(Graph& graph, std::string_view name, Values arguments) {
  const auto unary = std::ranges::find(unaries, name, &Unary::name);
  if (arguments.size() == 1 && unary != unaries.end())
    return unary->build != nullptr ? unary->build(arguments[0]) : call(unary->op, arguments[0]);
  if (arguments.size() == 2) {
    if (const auto result = binary(name, arguments[0], arguments[1])) return result;
  }
  return combination(name, arguments, Expr(graph, Graph::zero));
}

}  // namespace odesmith::sbml
