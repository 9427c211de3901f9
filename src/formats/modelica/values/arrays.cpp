#include "formats/modelica/values/arrays.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace odesmith::modelica {
namespace {

bool has_same_fields(const Instance& a, const Instance& b) {
  const auto lies_in = [](const Instance& one, const Instance& other) {
    return std::ranges::all_of(one.members, [&](const auto& member) {
      return member->is_class() || other.index.contains(member->name);
    });
  };
  return &a == &b || (lies_in(a, b) && lies_in(b, a));
}

}  // namespace

Value Value::row(std::size_t i) const {
  const auto part =
      std::span(items).subspan(i * (items.size() / shape[0]), items.size() / shape[0]);
  return {type, {shape.begin() + 1, shape.end()}, {part.begin(), part.end()}};
}

std::string in_words(const Shape& shape) {
  std::string sizes;
  for (const std::size_t size : shape) sizes += (sizes.empty() ? "" : ", ") + std::to_string(size);
  return shape.empty() ? "a scalar" : "an array of size [" + sizes + "]";
}

std::string in_words(const Type& type) {
  constexpr std::array words{"a Real",           "an Integer",  "a Boolean",          "a String",
                             "the enumeration ", "the record ", "an external object", "a function",
                             "an empty array"};
  const bool is_named = type.is(Base::enumeration) || type.is(Base::record);
  return words.at(static_cast<std::size_t>(type.base)) +
         (is_named ? quote(type.of->syntax().name) : "");
}

Shape indices_of(std::size_t k, const Shape& shape) {
  Shape indices(shape.size());
  for (std::size_t d = shape.size(); d-- > 0; k /= shape[d]) indices[d] = k % shape[d];
  return indices;
}

bool fits(const Type& actual, const Type& wanted) {
  if (actual.is(Base::any) || (actual.is(Base::integer) && wanted.is(Base::real))) return true;
  if (actual.base != wanted.base) return false;
  if (actual.is(Base::enumeration)) return *actual.of->literals == *wanted.of->literals;
  return !actual.is(Base::record) || has_same_fields(*actual.of, *wanted.of);
}

std::optional<Type> common_type(const Type& a, const Type& b) {
  if (fits(b, a)) return a;
  return fits(a, b) ? std::optional(b) : std::nullopt;
}

Id both(Graph& graph, Id a, Id b) {
  return b == Graph::one ? a : graph.make(Op::select, a, b, Graph::zero);
}
Id either(Graph& graph, Id a, Id b) {
  return b == Graph::zero ? a : graph.make(Op::select, a, Graph::one, b);
}
Id negated(Graph& graph, Id a) { return graph.make(Op::select, a, Graph::zero, Graph::one); }

std::size_t Arrays::count(const Shape& shape) const {
  std::size_t total = 1;
  for (const std::size_t size : shape) {
    total *= size;
    if (size > max_elements || total > max_elements)
      refuse(span, "arrays of more than a million elements are not supported");
  }
  return total;
}

Id Arrays::scalar(const Value& value, Base wanted) const {
  require_shape(value, {});
  require_type(value, {wanted});
  return value.items[0];
}

void Arrays::require_shape(const Value& value, const Shape& shape) const {
  if (value.shape == shape) return;
  refuse(span, fmt::format("expected {}, but found {}", in_words(shape), in_words(value.shape)));
}

void Arrays::require_rank(const Value& value, std::size_t rank) const {
  if (value.shape.size() == rank) return;
  refuse(span, fmt::format("expected {}, but found {}", rank == 1 ? "a vector" : "a matrix",
                           in_words(value.shape)));
}

void Arrays::require_type(const Value& value, const Type& wanted) const {
  if (fits(value.type, wanted)) return;
  const char* hint = "";
  if (value.type.is(Base::real) && wanted.is(Base::integer))
    hint = "round it down with integer(x), or divide with div(a, b)";
  if (value.type.is(Base::boolean) && wanted.is_number()) hint = "write: if b then 1 else 0";
  refuse(span, fmt::format("expected {}, but found {}", in_words(wanted), in_words(value.type)),
         hint);
}

Type Arrays::common(const Type& a, const Type& b) const {
  const auto type = common_type(a, b);
  if (!type) refuse(span, fmt::format("{} and {} do not go together", in_words(a), in_words(b)));
  return *type;
}

Value Arrays::each(Type type, std::span<const Value> arguments,
                   const std::function<Id(std::span<const Expr>)>& function) const {
  Value result{type};
  for (const Value& argument : arguments) {
    if (result.is_scalar()) result.shape = argument.shape;
    if (!argument.is_scalar()) require_shape(argument, result.shape);
  }
  std::vector<Expr> values;
  for (std::size_t k = 0; k < count(result.shape); ++k) {
    values.clear();
    for (const Value& one : arguments)
      values.emplace_back(graph, one.items[one.is_scalar() ? 0 : k]);
    result.items.push_back(function(values));
  }
  return result;
}

Value Arrays::arithmetic(std::string_view op, const Value& a, const Value& b) const {
  require_type(a, {});
  require_type(b, {});
  if (op == "*" && !a.is_scalar() && !b.is_scalar()) return product(a, b);
  if (op == "+" || op == "-") require_shape(b, a.shape);
  if ((op == "/" && !b.is_scalar()) || (op == "^" && !(a.is_scalar() && b.is_scalar()))) {
    refuse(span, quote(op) + " is not defined for these arrays",
           fmt::format("for each element, write .{}", op));
  }
  const char sign = op.back();
  const Op operation = sign == '+'   ? Op::add
                       : sign == '-' ? Op::sub
                       : sign == '*' ? Op::mul
                       : sign == '/' ? Op::div
                                     : Op::pow;
  const Type type = sign == '/' || sign == '^' ? Type{} : common(a.type, b.type);
  if (a.is_scalar() && b.is_scalar())
    return {type, {}, {graph.make(operation, a.items[0], b.items[0])}};
  return each(type, std::array{a, b},
              [&](std::span<const Expr> v) { return call(operation, v[0], v[1]).id; });
}

Value Arrays::product(const Value& a, const Value& b) const {
  if (a.shape.size() > 2 || b.shape.size() > 2 || a.shape.back() != b.shape[0]) {
    refuse(span, fmt::format("cannot multiply {} by {}", in_words(a.shape), in_words(b.shape)));
  }
  Value result{common(a.type, b.type), {a.shape.begin(), a.shape.end() - 1}};
  result.shape.insert(result.shape.end(), b.shape.begin() + 1, b.shape.end());
  const std::size_t inner = b.shape[0];
  const std::size_t columns = b.shape.size() == 2 ? b.shape[1] : 1;
  const std::size_t entries = count(result.shape);
  count({entries, inner});
  for (std::size_t k = 0; k < entries; ++k) {
    Expr sum(graph, Graph::zero);
    for (std::size_t j = 0; j < inner; ++j) {
      sum = sum + Expr(graph, a.items[k / columns * inner + j]) *
                      Expr(graph, b.items[j * columns + k % columns]);
    }
    result.items.push_back(sum.id);
  }
  return result;
}

Value Arrays::stack(std::span<const Value> rows) const {
  Value result{{Base::any}, {rows.size()}};
  if (rows.empty()) return result;
  std::ranges::copy(rows[0].shape, std::back_inserter(result.shape));
  result.items.reserve(count(result.shape));
  for (const Value& row : rows) {
    require_shape(row, rows[0].shape);
    result.type = common(row.type, result.type);
    std::ranges::copy(row.items, std::back_inserter(result.items));
  }
  return result;
}

Value Arrays::filled(const Value& element, Shape shape) const {
  const std::size_t copies = count(shape);
  shape.insert(shape.end(), element.shape.begin(), element.shape.end());
  Value result{element.type, shape};
  result.items.reserve(count(shape));
  for (std::size_t k = 0; k < copies; ++k)
    std::ranges::copy(element.items, std::back_inserter(result.items));
  return result;
}

Value Arrays::concatenate(std::size_t axis, std::span<const Value> parts) const {
  Value result{parts[0].type, parts[0].shape};
  std::size_t total = 0;
  for (const Value& part : parts) {
    if (axis >= std::min(part.shape.size(), result.shape.size()))
      refuse(span, "an array here has too few dimensions");
    total += result.shape[axis] = part.shape[axis];
    require_shape(part, result.shape);
    result.type = common(result.type, part.type);
  }
  result.shape[axis] = total;
  result.items.reserve(count(result.shape));
  const auto outer = std::span(result.shape).first(axis);
  const std::size_t blocks = count({outer.begin(), outer.end()});
  for (std::size_t k = 0; k < blocks; ++k) {
    for (const Value& part : parts) {
      const std::size_t length = part.items.size() / blocks;
      std::ranges::copy(std::span(part.items).subspan(k * length, length),
                        std::back_inserter(result.items));
    }
  }
  return result;
}

Value Arrays::transpose(const Value& matrix) const {
  if (matrix.shape.size() < 2) require_rank(matrix, 2);
  Value result{matrix.type, matrix.shape};
  std::swap(result.shape[0], result.shape[1]);
  const std::size_t rows = matrix.shape[0];
  const std::size_t columns = matrix.shape[1];
  for (std::size_t k = 0; k < rows * columns; ++k) {
    const std::size_t length = matrix.items.size() / (rows * columns);
    std::ranges::copy(
        std::span(matrix.items).subspan((k % rows * columns + k / rows) * length, length),
        std::back_inserter(result.items));
  }
  return result;
}

Value Arrays::identity(std::size_t size) const {
  Value result = filled(Value::of(Base::integer, Graph::zero), {size, size});
  for (std::size_t i = 0; i < size; ++i) result.items[i * size + i] = Graph::one;
  return result;
}

}  // namespace odesmith::modelica
