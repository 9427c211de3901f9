#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "formats/modelica/values/evaluator.hpp"

namespace odesmith::modelica {
namespace {

bool is_relation(std::string_view op) { return op == "==" || op[0] == '<' || op[0] == '>'; }

}  // namespace

Value Evaluator::compare(std::string_view op, const Value& a, const Value& b, Span span) {
  arrays(span).require_shape(a, {});
  arrays(span).require_shape(b, {});
  const Type type = arrays(span).common(a.type, b.type);
  if (!type.is_plain()) refuse(span, in_words(type) + " cannot be compared");
  Id left = a.items[0];
  Id right = b.items[0];
  if (op == "==" || op == "<>") {
    const Id is_equal =
        left == right && !type.is(Base::real) ? Graph::one : graph.make(Op::equal, left, right);
    return Value::of(Base::boolean, op == "==" ? is_equal : negated(graph, is_equal));
  }
  if (type.is(Base::string)) {
    left = graph.constant(text_of(a, span).compare(text_of(b, span)));
    right = Graph::zero;
  }
  if (op[0] == '>') std::swap(left, right);
  return Value::of(Base::boolean,
                   graph.make(op.size() == 1 ? Op::less : Op::less_equal, left, right));
}

// The one function of an operator record's `name` that takes these arguments (chapter 14).
std::optional<Value> Evaluator::overloaded(std::string_view name, Instance& record,
                                           const Arguments& arguments, Span span) {
  Member* holder = classes.find_in(record, fmt::format("'{}'", name));
  if (holder == nullptr || !holder->is_class()) return std::nullopt;
  std::vector<Member*> functions{holder};
  if (Instance& group = classes.as_class(*holder); group.kind != "function") {
    functions.clear();
    for (const auto& member : group.members) functions.push_back(member.get());
  }
  std::erase_if(functions, [&](Member* one) { return !accepts(*one, arguments); });
  if (functions.empty()) return std::nullopt;
  if (functions.size() > 1)
    refuse(span, fmt::format("{} and {} both fit these arguments", quote(functions[0]->name),
                             quote(functions[1]->name)));
  std::vector<Value> all = invoke(*functions[0], arguments, span);
  if (all.size() != 1) refuse(functions[0]->span(), "an overloaded operator has one output");
  if (name == "constructor") arrays(functions[0]->span()).require_type(all[0], type_for(record));
  if (name == "String") arrays(functions[0]->span()).require_type(all[0], {Base::string});
  return std::move(all[0]);
}

Value Evaluator::overloaded_binary(std::string_view op, const Value& a, const Value& b, Span span) {
  const std::string_view name = op[0] == '.' ? op.substr(1) : op;
  for (const bool converts : {false, true}) {
    for (const Value* side : {&a, &b}) {
      if (!side->type.is(Base::record)) continue;
      Instance& type = *side->type.of;
      Arguments arguments{{"", a}, {"", b}};
      Value& other = arguments[side == &a ? 1 : 0].second;
      if (converts && other.is_scalar())
        other = overloaded("constructor", type, {{"", other}}, span).value_or(other);
      if (auto result = overloaded(name, type, arguments, span)) return std::move(*result);
    }
  }
  if (a.is_scalar() && b.is_scalar())
    refuse(span, fmt::format("{} is not defined for {} and {}", quote(op), in_words(a.type),
                             in_words(b.type)));
  const bool is_product = op == "*" && !a.is_scalar() && !b.is_scalar();
  std::vector<Value> rows;
  if (is_product && a.shape.size() == 2) {
    for (std::size_t i = 0; i < a.shape[0]; ++i) rows.push_back(binary(op, a.row(i), b, span));
    return arrays(span).stack(rows);
  }
  if (!a.is_scalar() && !b.is_scalar() && a.shape[0] != b.shape[0])
    arrays(span).require_shape(b, a.shape);
  for (std::size_t i = 0; i < (a.is_scalar() ? b : a).shape[0]; ++i)
    rows.push_back(binary(op, a.is_scalar() ? a : a.row(i), b.is_scalar() ? b : b.row(i), span));
  return is_product ? reduction("sum", rows, span) : arrays(span).stack(rows);
}

Value Evaluator::binary(std::string_view op, const Value& a, const Value& b, Span span) {
  const Arrays at = arrays(span);
  if (a.type.is(Base::record) || b.type.is(Base::record)) return overloaded_binary(op, a, b, span);
  if (is_relation(op)) return compare(op, a, b, span);
  if (op == "and" || op == "or") {
    at.require_type(a, {Base::boolean});
    at.require_type(b, {Base::boolean});
    at.require_shape(b, a.shape);
    return at.each({Base::boolean}, std::array{a, b}, [&](std::span<const Expr> v) {
      return (op == "and" ? both : either)(graph, v[0].id, v[1].id);
    });
  }
  if (op.back() == '+' && a.type.is(Base::string)) {
    at.require_type(b, a.type);
    if (op == "+") at.require_shape(b, a.shape);
    return at.each(a.type, std::array{a, b}, [&](std::span<const Expr> v) {
      const std::string& first = text_of(Value::of(Base::string, v[0].id), span);
      const Effort effort(*this, span, first.size() / 16);
      return text(first + text_of(Value::of(Base::string, v[1].id), span)).items[0];
    });
  }
  if (op == "^" && a.shape.size() == 2 && b.is_scalar()) {
    at.require_shape(a, {a.shape[0], a.shape[0]});
    Value power = at.identity(a.shape[0]);
    for (std::size_t k = size(b, span); k > 0; --k) {
      const Effort effort(*this, span, a.items.size());
      power = at.arithmetic("*", power, a);
    }
    return power;
  }
  const Effort effort(*this, span, std::max(a.items.size(), b.items.size()) / 4);
  return at.arithmetic(op, a, b);
}

// The right side of `and` and `or` counts only where the left leaves the result open.
Value Evaluator::chain(const Expression& expression, const Scope& scope) {
  Value result = evaluate(expression.operands[0], scope);
  for (std::size_t k = 0; k < expression.labels.size(); ++k) {
    const std::string_view op = expression.labels[k];
    const Expression& operand = expression.operands[k + 1];
    Id is_open = Graph::one;
    if ((op == "and" || op == "or") && result.is_scalar() && result.type.is(Base::boolean))
      is_open = op == "and" ? result.items[0] : negated(graph, result.items[0]);
    if (is_open == Graph::zero) break;
    std::optional<Within> inside;
    if (is_open != Graph::one) inside.emplace(*this, is_open);
    result = binary(op, result, evaluate(operand, scope),
                    expression.operands[0].span.through(operand.span));
  }
  return result;
}

Value Evaluator::prefix(const Expression& expression, const Scope& scope) {
  const Span span = expression.span;
  Value value = evaluate(expression.operands[0], scope);
  if (expression.text.back() == '+' && (value.type.is_number() || value.type.is(Base::record)))
    return value;
  const bool is_not = expression.text == "not";
  if (value.type.is(Base::record)) {
    if (auto result = overloaded(is_not ? "not" : "-", *value.type.of, {{"", value}}, span))
      return std::move(*result);
  }
  arrays(span).require_type(value, {is_not ? Base::boolean : Base::real});
  for (Id& item : value.items) item = is_not ? negated(graph, item) : graph.make(Op::neg, item);
  return value;
}

}  // namespace odesmith::modelica
