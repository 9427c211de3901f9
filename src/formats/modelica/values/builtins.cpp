// The built-in functions of numbers, arrays and strings (sections 3.7 and 10.3).

#include "formats/builtins.hpp"

#include <fmt/core.h>
#include <fmt/printf.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "formats/modelica/values/evaluator.hpp"

namespace odesmith::modelica {
namespace {

using Operands = std::span<const Expr>;

constexpr auto elementary_names = std::to_array<std::string_view>(
    {"sqrt",  "exp",  "log",  "log10", "sin",   "cos",   "tan", "asin", "acos",  "atan",
     "atan2", "sinh", "cosh", "tanh",  "asinh", "acosh", "erf", "erfc", "floor", "ceil"});
constexpr double largest_real = std::numeric_limits<double>::max(), largest_integer = 2147483647;
constexpr double max_field_width = 1000;

// It is too weak to show beside any flow. Where there is none, it makes a junction's value the mean
// of those around it, which would otherwise be open.
constexpr double least_mixing = 1e-100;

Expr truncated(Expr x) {
  return select(call(Op::less, x, x.number(0)), -call(Op::floor, -x), call(Op::floor, x));
}

Id semi_linear(Operands v) {
  const Expr zero = v[0].number(0);
  return ((least_mixing + call(Op::max, v[0], zero)) * v[1] +
          (-least_mixing + call(Op::min, v[0], zero)) * v[2])
      .id;
}

bool is_c_format(std::string_view format) {
  return !format.empty() && format.size() < 10 &&
         format.find_first_not_of("0123456789.+- #") == format.size() - 1 &&
         std::string_view("eEfgGdi").find(format.back()) != std::string_view::npos &&
         format.find_first_of("0123456789") + 4 >= std::min(format.find('.'), format.size() - 1);
}

}  // namespace

void require_arguments(std::string_view name, std::size_t count, std::size_t least,
                       std::size_t most, Span span) {
  if (count >= least && count <= most) return;
  const std::size_t bound = count < least ? least : most;
  refuse(span, fmt::format("{} takes {}{} argument{}", quote(name),
                           least == most   ? ""
                           : count < least ? "at least "
                                           : "at most ",
                           bound, bound == 1 ? "" : "s"));
}

std::optional<Value> Evaluator::mathematical(std::string_view name, std::span<const Value> values,
                                             Span span) {
  const Arrays at = arrays(span);
  const auto apply = [&](std::size_t count, std::optional<Base> base,
                         const std::function<Id(Operands)>& function) {
    require_arguments(name, values.size(), count, count, span);
    Type type{Base::any};
    for (const Value& value : values) {
      at.require_type(value, {});
      type = at.common(value.type, type);
    }
    return at.each(base ? Type{*base} : type, values, function);
  };
  const auto shared = [&](std::string_view own, std::optional<Base> base) {
    const Builtin& function = *find_builtin(own);
    return apply(function.arguments, base, [&](Operands v) {
      const Id result = function(v).id;
      const auto number = graph.constant_value(result);
      if (number && !std::isfinite(*number) && own != "exp" && context.guard == Graph::one &&
          !context.is_in_function)
        refuse(span, quote(name) + " is not defined for this value");
      return result;
    });
  };
  if (std::ranges::count(elementary_names, name) > 0) return shared(name, Base::real);
  if (name == "abs" || name == "mod") return shared(name, std::nullopt);
  if (name == "sign") return shared(name, Base::integer);
  if (name == "integer") return shared("floor", Base::integer);
  if (name == "div")
    return apply(2, std::nullopt, [](Operands v) { return truncated(v[0] / v[1]).id; });
  if (name == "rem")
    return apply(2, std::nullopt,
                 [](Operands v) { return (v[0] - v[1] * truncated(v[0] / v[1])).id; });
  if (name == "semiLinear") return apply(3, Base::real, semi_linear);
  return std::nullopt;
}

Value Evaluator::reduction(std::string_view name, std::span<const Value> terms, Span span) {
  if (terms.empty()) {
    const double neutral = name == "sum"       ? 0
                           : name == "product" ? 1
                           : name == "min"     ? largest_real
                                               : -largest_real;
    return Value::of(std::abs(neutral) > 1 ? Base::real : Base::integer, graph.constant(neutral));
  }
  Value result = terms[0];
  for (const Value& term : terms) {
    if (name != "sum") arrays(span).require_shape(term, {});
    if (&term == terms.data()) continue;
    if (name == "sum" || name == "product") {
      result = binary(name == "sum" ? "+" : "*", result, term, span);
      continue;
    }
    result.type = arrays(span).common(result.type, term.type);
    if (!result.type.is_plain() || result.type.is(Base::string))
      arrays(span).require_type(term, {});
    result.items[0] = graph.make(name == "min" ? Op::min : Op::max, result.items[0], term.items[0]);
  }
  return result;
}

std::optional<Value> Evaluator::matrix_function(std::string_view name,
                                                std::span<const Value> values, Span span) {
  const Arrays at = arrays(span);
  const auto is = [&](std::string_view own, std::size_t count) {
    if (name == own) require_arguments(name, values.size(), count, count, span);
    return name == own;
  };
  if (is("identity", 1)) return at.identity(size(values[0], span));
  if (is("transpose", 1)) return at.transpose(values[0]);
  if (is("diagonal", 1)) {
    at.require_rank(values[0], 1);
    const std::size_t n = values[0].items.size();
    Value result = at.filled({values[0].type, {}, {Graph::zero}}, {n, n});
    for (std::size_t i = 0; i < n; ++i) result.items[i * n + i] = values[0].items[i];
    return result;
  }
  if (is("outerProduct", 2)) {
    for (const Value& vector : values) at.require_rank(vector, 1);
    return at.arithmetic("*", {values[0].type, {values[0].items.size(), 1}, values[0].items},
                         {values[1].type, {1, values[1].items.size()}, values[1].items});
  }
  if (is("symmetric", 1)) {
    Value result = values[0];
    at.require_rank(result, 2);
    const std::size_t n = result.shape[0];
    at.require_shape(result, {n, n});
    for (std::size_t k = 0; k < n * n; ++k)
      result.items[k] = result.items[std::min(k, k % n * n + k / n)];
    return result;
  }
  if (!is("skew", 1) && !is("cross", 2)) return std::nullopt;
  for (const Value& vector : values) at.require_shape(vector, {3});
  at.require_type(values[0], {});
  const std::vector<Id>& x = values[0].items;
  const auto minus = [&](Id id) { return graph.make(Op::neg, id); };
  Value skew{values[0].type,
             {3, 3},
             {Graph::zero, minus(x[2]), x[1], x[2], Graph::zero, minus(x[0]), minus(x[1]), x[0],
              Graph::zero}};
  return name == "skew" ? skew : at.arithmetic("*", skew, values[1]);
}

std::optional<Value> Evaluator::array_function(std::string_view name, std::span<const Value> values,
                                               Span span) {
  const Arrays at = arrays(span);
  const auto is = [&](std::string_view own, std::size_t least, std::size_t most) {
    if (name == own) require_arguments(name, values.size(), least, most, span);
    return name == own;
  };
  if (is("zeros", 1, SIZE_MAX) || is("ones", 1, SIZE_MAX) || is("fill", 2, SIZE_MAX)) {
    Shape shape;
    for (const Value& value : values.subspan(name == "fill" ? 1 : 0))
      shape.push_back(size(value, span));
    const Effort effort(*this, span, at.count(shape) / 16);
    return at.filled(name == "fill"
                         ? values[0]
                         : Value::of(Base::integer, name == "ones" ? Graph::one : Graph::zero),
                     shape);
  }
  if (is("array", 1, SIZE_MAX)) return at.stack(values);
  if (is("ndims", 1, 1))
    return Value::of(Base::integer, graph.constant(static_cast<double>(values[0].shape.size())));
  if (is("cat", 2, SIZE_MAX)) return at.concatenate(size(values[0], span) - 1, values.subspan(1));
  if (is("linspace", 3, 3)) {
    const std::size_t n = size(values[2], span);
    if (n < 2) refuse(span, "'linspace' needs at least 2 points");
    const Expr first(graph, at.scalar(values[0], Base::real));
    const Expr width = Expr(graph, at.scalar(values[1], Base::real)) - first;
    Value result{{}, {n}};
    for (std::size_t k = 0; k < n; ++k)
      result.items.push_back(
          (first + static_cast<double>(k) * width / first.number(static_cast<double>(n - 1))).id);
    return result;
  }
  if (is("scalar", 1, 1) || is("vector", 1, 1) || is("matrix", 1, 1) || is("promote", 2, 2)) {
    Value result = values[0];
    const auto long_sides =
        std::ranges::count_if(result.shape, [](std::size_t side) { return side != 1; });
    result.shape.resize(name == "scalar"   ? 0
                        : name == "matrix" ? 2
                        : name == "vector" ? 1
                                           : size(values[1], span),
                        1);
    if (name == "vector" && long_sides <= 1) result.shape = {result.items.size()};
    if (at.count(result.shape) != result.items.size())
      refuse(span, fmt::format("{} cannot take {}", quote(name), in_words(values[0].shape)));
    return result;
  }
  if (!is("sum", 1, 1) && !is("product", 1, 1) && !is("min", 1, 2) && !is("max", 1, 2))
    return matrix_function(name, values, span);
  if (values.size() == 2) return reduction(name, values, span);
  std::vector<Value> terms;
  terms.reserve(values[0].items.size());
  for (std::size_t k = 0; k < values[0].items.size(); ++k) terms.push_back(values[0].element(k));
  Value result = reduction(name, terms, span);
  if (terms.empty() && values[0].type.is(Base::integer))
    return Value::of(Base::integer, graph.constant(std::clamp(graph[result.items[0]].value(),
                                                              -largest_integer, largest_integer)));
  return result;
}

// The sizes of a component need none of its values, which may themselves depend on them.
Value Evaluator::size_call(const Expression& call, const Scope& scope) {
  require_arguments("size", call.operands.size() - 1, 1, 2, call.span);
  const Expression& array = call.operands[1];
  const bool is_whole =
      array.kind == Expression::Kind::reference && array.operands.back().operands.empty();
  Member* member = is_whole ? member_named(array, array.operands.size(), scope) : nullptr;
  const bool is_declared = member != nullptr && !member->is_class();
  const bool is_open = is_declared && member->state != Member::State::built;
  if (is_open) classes.type_of(*member);
  const Shape shape = is_open       ? Shape(member->dimensions.size())
                      : is_declared ? member->value.shape
                                    : evaluate(array, scope).shape;
  const auto side = [&](std::size_t d) {
    return graph.constant(static_cast<double>(is_open ? size_of(*member, d) : shape[d]));
  };
  if (call.operands.size() == 2) {
    Value result{{Base::integer}, {shape.size()}};
    for (std::size_t d = 0; d < shape.size(); ++d) result.items.push_back(side(d));
    return result;
  }
  const std::size_t dimension = size(evaluate(call.operands[2], scope), call.operands[2].span);
  if (dimension < 1 || dimension > shape.size())
    refuse(call.span, fmt::format("this has {} dimensions, so none has the number {}", shape.size(),
                                  dimension));
  return Value::of(Base::integer, side(dimension - 1));
}

Value Evaluator::string_call(const Arguments& arguments, Span span) {
  require_arguments("String", arguments.size(), 1, 4, span);
  const Value& value = arguments[0].second;
  if (value.type.is(Base::record)) {
    if (auto result = overloaded("String", *value.type.of, arguments, span))
      return std::move(*result);
  }
  if (!value.type.is_plain()) arrays(span).require_type(value, {});
  arrays(span).require_shape(value, {});
  if (value.type.is(Base::string)) return value;
  if (context.is_message && !graph.constant_value(value.items[0])) {
    message_values_.push_back(value.items[0]);
    return text(fmt::format("\x01{}\x01", message_values_.size() - 1));
  }
  const double number = pinned(value.items[0], span, "a value that becomes a string");
  std::map<std::string_view, double> options{
      {"significantDigits", 6}, {"minimumLength", 0}, {"leftJustified", 1}};
  constexpr auto in_order =
      std::to_array<std::string_view>({"significantDigits", "minimumLength", "leftJustified"});
  for (std::size_t k = 1; k < arguments.size(); ++k) {
    const auto& [label, option] = arguments[k];
    if (label == "format") {
      const std::string& format = text_of(option, span);
      if (!is_c_format(format)) refuse(span, "the format " + quote(format) + " is not supported");
      return text(format.back() == 'd' || format.back() == 'i'
                      ? fmt::sprintf("%" + format, std::llround(number))
                      : fmt::sprintf("%" + format, number));
    }
    const std::string_view name =
        label.empty() ? in_order.at(std::min<std::size_t>(value.type.is(Base::real) ? k - 1 : k, 2))
                      : label;
    if (!options.contains(name)) refuse(span, "'String' has no input " + quote(name));
    options[name] = std::clamp(
        pinned(arrays(span).scalar(option, name == "leftJustified" ? Base::boolean : Base::integer),
               span, "an option"),
        0.0, max_field_width);
  }
  std::string words =
      fmt::format("{:.{}g}", number, static_cast<int>(options["significantDigits"]));
  if (value.type.is(Base::integer)) words = fmt::format("{:.0f}", number);
  if (value.type.is(Base::boolean)) words = number != 0 ? "true" : "false";
  if (value.type.is(Base::enumeration) && number >= 1 &&
      number <= static_cast<double>(value.type.of->literals->size()))
    words = (*value.type.of->literals)[static_cast<std::size_t>(number) - 1];
  const std::string gap(
      std::max(static_cast<std::size_t>(options["minimumLength"]), words.size()) - words.size(),
      ' ');
  return text(options["leftJustified"] != 0 ? words + gap : gap + words);
}

Value Evaluator::call_builtin(const Expression& call, const Scope& scope) {
  const std::string_view name = call.called_name();
  const Span span = call.span;
  if (name == "size") return size_call(call, scope);
  if (auto result = signal_call(name, call, scope)) return std::move(*result);
  if (call.operands.size() == 2 && call.operands[1].kind == Expression::Kind::comprehension) {
    if (name == "array") return comprehension(call.operands[1], scope);
    if (name != "sum" && name != "product" && name != "min" && name != "max")
      refuse(span, quote(name) + " takes no iterator", "put the argument in braces");
    std::vector<Value> terms;
    comprehension(call.operands[1], scope, &terms);
    return reduction(name, terms, span);
  }
  const Arguments arguments = arguments_of(call, scope);
  if (name == "String") return string_call(arguments, span);
  std::vector<Value> values;
  for (const auto& [label, value] : arguments) {
    if (!label.empty()) refuse(span, quote(name) + " takes no named arguments");
    values.push_back(value);
  }
  if (name == "Integer") {
    require_arguments(name, values.size(), 1, 1, span);
    if (!values[0].type.is(Base::enumeration))
      refuse(span, "'Integer' takes an enumeration", "to round a number down, write integer(x)");
    return {{Base::integer}, values[0].shape, values[0].items};
  }
  if (auto result = mathematical(name, values, span)) return std::move(*result);
  if (auto result = array_function(name, values, span)) return std::move(*result);
  constexpr auto of_clocks = std::to_array<std::string_view>(
      {"Clock", "previous", "hold", "subSample", "superSample", "shiftSample", "backSample",
       "noClock", "interval", "firstTick", "transition", "initialState"});
  if (std::ranges::count(of_clocks, name) > 0)
    refuse(span, "clocks and state machines (" + quote(name) + ") are not supported",
           "write a when-equation with sample(start, period)");
  if (name == "spatialDistribution") refuse(span, "'spatialDistribution' is not supported");
  classes.require(name, *scope.part, call.operands[0].span);
  refuse(call.operands[0].span, quote(name) + " is not a function");
}

}  // namespace odesmith::modelica
