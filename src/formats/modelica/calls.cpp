#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "expr/traverse.hpp"
#include "formats/builtins.hpp"
#include "formats/modelica/flattener.hpp"

namespace odesmith::modelica {
namespace {

using Values = std::span<const Expr>;

Expr truncated(Expr x) {
  return select(call(Op::less, x, x.number(0)), -call(Op::floor, -x), call(Op::floor, x));
}

// clang-format off
constexpr auto own_functions = std::to_array<Builtin>({
    {"integer", 1, Op::floor},
    {"div", 2, {}, [](Values v) { return truncated(v[0] / v[1]); }},
    {"rem", 2, {}, [](Values v) { return v[0] - truncated(v[0] / v[1]) * v[1]; }},
    {"semiLinear", 3, {}, [](Values v) { return v[0] * select(call(Op::less, v[0], v[0].number(0)), v[2], v[1]); }}});

constexpr auto unsupported = std::to_array<std::string_view>({
    "delay", "terminal", "cardinality", "inStream", "actualStream", "spatialDistribution", "String",
    "Integer", "Clock", "previous", "hold", "subSample", "superSample", "outerProduct", "symmetric",
    "skew", "matrix", "getInstanceName"});
// clang-format on

void require_arguments(const Expression& call, std::size_t min, std::size_t max) {
  const std::size_t count = call.operands.size() - 1;
  if (count >= min && count <= max) return;
  const std::size_t expected = std::clamp(count, min, max);
  refuse(call.span,
         fmt::format("{} takes {} argument{}, not {}", quote(call.operands[0].span.text()),
                     expected, expected == 1 ? "" : "s", count));
}

Value reduced(const Arrays& on, std::string_view name, const Value& array) {
  const Op op = name == "sum"       ? Op::add
                : name == "product" ? Op::mul
                : name == "min"     ? Op::min
                                    : Op::max;
  if (!array.items.empty()) return Value::of(reduce(on.graph, op, array.items));
  if (op == Op::min || op == Op::max) refuse(on.span, "this array is empty");
  return Value::of(op == Op::add ? Graph::zero : Graph::one);
}

Value cross_product(const Arrays& on, const Value& a, const Value& b) {
  on.require_shape(a, {3});
  on.require_shape(b, {3});
  const auto term = [&](std::size_t i, std::size_t j) {
    return Expr(on.graph, a.items[i]) * Expr(on.graph, b.items[j]);
  };
  return {
      {3},
      {(term(1, 2) - term(2, 1)).id, (term(2, 0) - term(0, 2)).id, (term(0, 1) - term(1, 0)).id}};
}

Value diagonal(const Arrays& on, const Value& entries) {
  const std::size_t n = entries.items.size();
  on.require_shape(entries, {n});
  Value result{{n, n}, std::vector<Id>(on.count({n, n}), Graph::zero)};
  for (std::size_t i = 0; i < n; ++i) result.items[i * n + i] = entries.items[i];
  return result;
}

}  // namespace

std::string_view called_name(const Expression& expression) {
  if (expression.kind != Expression::Kind::call) return {};
  const auto& parts = expression.operands[0].operands;
  return parts.size() == 1 ? parts[0].text : "";
}

// `pre` becomes `Op::before`, which is resolved once all when-equations are known.
std::optional<Value> Flattener::call_on_signals(std::string_view name, const Expression& expression,
                                                const Scope& scope) {
  if (name == "noEvent" || name == "smooth" || name == "homotopy") {
    const std::size_t count = name == "noEvent" ? 1 : 2;
    require_arguments(expression, count, count);
    const bool second = name == "smooth" || expression.labels[1] == "simplified";
    return evaluate(expression.operands[second ? count : 1], scope);
  }
  if (name == "sample" || name == "initial") {
    refuse(expression.span, quote(name) + " is supported only as the condition of a when-equation");
  }
  if (name != "der" && name != "pre" && name != "edge" && name != "change") return std::nullopt;
  require_arguments(expression, 1, 1);
  Value result = evaluate(expression.operands[1], scope);
  for (Id& item : result.items) {
    if (name == "der") {
      item = differentiate(graph, dae, item);
      continue;
    }
    if (!graph[item].is_parameter_only() && !graph[item].is_symbol(Argument::state))
      refuse(expression.span, quote(name) + " takes a variable, not an expression or an input");
    const Expr now(graph, item);
    const Expr before = graph[item].is_parameter_only() ? now : odesmith::call(Op::before, now);
    item = name == "pre"    ? before.id
           : name == "edge" ? odesmith::call(Op::less, before, now).id
                            : (*find_builtin("!="))(std::array{before, now}).id;
  }
  return result;
}

std::optional<Value> Flattener::call_constructor(std::string_view name,
                                                 const Expression& expression, const Scope& scope) {
  const Arrays on = arrays(expression.span);
  const auto arguments = std::span(expression.operands).subspan(1);
  if (name == "zeros" || name == "ones" || name == "fill") {
    const std::size_t first = name == "fill" ? 1 : 0;
    require_arguments(expression, first + 1, SIZE_MAX);
    Value result = first == 1 ? evaluate(arguments[0], scope)
                              : Value::of(name == "ones" ? Graph::one : Graph::zero);
    for (std::size_t k = arguments.size(); k-- > first;) {
      const std::size_t copies = size(arguments[k], scope);
      work_ += on.count({copies, result.items.size()});
      result = on.stack(std::vector(copies, result));
    }
    return result;
  }
  if (name == "identity") {
    require_arguments(expression, 1, 1);
    const std::size_t n = size(arguments[0], scope);
    return diagonal(on, {{n}, std::vector(n, Graph::one)});
  }
  if (name == "linspace") {
    require_arguments(expression, 3, 3);
    const Expr first(graph, scalar(arguments[0], scope));
    const Expr last(graph, scalar(arguments[1], scope));
    Value result{{size(arguments[2], scope)}, {}};
    if (result.shape[0] < 2) refuse(arguments[2].span, "'linspace' needs at least 2 points");
    for (std::size_t k = 0; k < result.shape[0]; ++k) {
      const double share = static_cast<double>(k) / static_cast<double>(result.shape[0] - 1);
      result.items.push_back((first + share * (last - first)).id);
    }
    return result;
  }
  if (name == "cat") {
    require_arguments(expression, 2, SIZE_MAX);
    std::vector<Value> parts;
    for (const Expression& part : arguments.subspan(1)) parts.push_back(evaluate(part, scope));
    return on.concatenate(size(arguments[0], scope) - 1, parts);
  }
  if (name != "size") return std::nullopt;
  require_arguments(expression, 1, 2);
  const Shape shape = arguments[0].kind == Expression::Kind::reference
                          ? select(arguments[0], scope).value.shape
                          : evaluate(arguments[0], scope).shape;
  Value sizes{{shape.size()}, {}};
  for (const std::size_t one : shape)
    sizes.items.push_back(graph.constant(static_cast<double>(one)));
  if (arguments.size() == 1) return sizes;
  const std::size_t dimension = size(arguments[1], scope);
  if (dimension < 1 || dimension > shape.size())
    refuse(arguments[1].span, fmt::format("{} has no dimension {}", in_words(shape), dimension));
  return sizes.row(dimension - 1);
}

Value Flattener::call(const Expression& expression, const Scope& scope) {
  const Expression& callee = expression.operands[0];
  Name written{.span = callee.span};
  for (const Expression& part : callee.operands) written.path.push_back(part.text);
  const std::string_view name = written.path.back();
  if (written.path.size() > 1 || lookup.visible(*scope.lexical, name).type != nullptr) {
    const Class& function = lookup.require_class(*scope.lexical, written);
    if (!is_in_library(function) || !function.algorithm.empty())
      return call_function(function, expression, scope);
  }
  if (auto result = call_on_signals(name, expression, scope)) return std::move(*result);
  for (std::size_t k = 1; k < expression.operands.size(); ++k) {
    if (!expression.labels[k].empty())
      refuse(expression.operands[k].span,
             "named arguments of built-in functions are not supported");
  }
  if (auto result = call_constructor(name, expression, scope)) return std::move(*result);
  if (std::ranges::count(unsupported, name) > 0)
    refuse(callee.span, "the built-in " + quote(name) + " is not supported");

  const Arrays on = arrays(expression.span);
  std::vector<Value> values;
  for (const Expression& argument : std::span(expression.operands).subspan(1))
    values.push_back(evaluate(argument, scope));
  const auto taking = [&](std::size_t count) -> std::vector<Value>& {
    require_arguments(expression, count, count);
    return values;
  };
  if (name == "sum" || name == "product" ||
      ((name == "min" || name == "max") && values.size() == 1))
    return reduced(on, name, taking(1)[0]);
  if (name == "transpose") return on.transpose(taking(1)[0]);
  if (name == "diagonal") return diagonal(on, taking(1)[0]);
  if (name == "vector") return {{taking(1)[0].items.size()}, values[0].items};
  if (name == "scalar")
    return taking(1)[0].items.size() == 1 ? Value::of(values[0].items[0])
                                          : Value::of(on.scalar(values[0]));
  if (name == "ndims")
    return Value::of(graph.constant(static_cast<double>(taking(1)[0].shape.size())));
  if (name == "cross") {
    taking(2);
    return cross_product(on, values[0], values[1]);
  }
  const auto own = std::ranges::find(own_functions, name, &Builtin::name);
  const Builtin* builtin = own != own_functions.end() ? &*own : find_builtin(name);
  if (builtin == nullptr || name == "before" || name == "negate" || name == "ln") {
    if (lookup.visible(*scope.lexical, name))
      refuse(callee.span, quote(name) + " is not a function");
    lookup.undefined(*scope.lexical, name, callee.span, true);
  }
  return on.each(*builtin, taking(builtin->arguments));
}

}  // namespace odesmith::modelica
