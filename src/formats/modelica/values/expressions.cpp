#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "expr/traverse.hpp"
#include "formats/modelica/values/evaluator.hpp"

namespace odesmith::modelica {
namespace {

using Form = Expression::Kind;

constexpr double range_slack = 1e-10;  // So that 0:0.1:0.3 includes its end.

std::string unescaped(std::string_view text) {
  constexpr std::string_view letters = "abfnrtv", meanings = "\a\b\f\n\r\t\v";
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_escape = text[i] == '\\' && i + 1 < text.size();
    if (is_escape) ++i;
    const std::size_t place = is_escape ? letters.find(text[i]) : std::string_view::npos;
    result += place == std::string_view::npos ? text[i] : meanings[place];
  }
  return result;
}

void gather_expressions(const Statements& statements, std::vector<const Expression*>& list) {
  for (const Statement& statement : statements) {
    for (const Expression& expression : statement.expressions) list.push_back(&expression);
    for (const Statements& body : statement.bodies) gather_expressions(body, list);
  }
}

}  // namespace

Value Evaluator::record(Instance& type, Fields fields) {
  records_.push_back(std::move(fields));
  return {{Base::record, &type}, {}, {static_cast<Id>(records_.size() - 1)}};
}

Value Evaluator::field(const Value& record, std::string_view name, Span span) {
  if (!record.type.is(Base::record))
    refuse(span, fmt::format("{} has no element {}", in_words(record.type), quote(name)));
  arrays(span).require_shape(record, {});
  for (const auto& [own, value] : fields(record.items[0])) {
    if (own == name) return value;
  }
  refuse(span, fmt::format("{} has no element {}", in_words(record.type), quote(name)));
}

Value Evaluator::text(std::string words) {
  const auto [place, added] = text_places_.try_emplace(words, texts_.size());
  if (added) texts_.push_back(std::move(words));
  return Value::of(Base::string, graph.constant(static_cast<double>(place->second)));
}

const std::string& Evaluator::text_of(const Value& value, Span span) {
  const Id id = arrays(span).scalar(value, Base::string);
  return texts_[static_cast<std::size_t>(context.is_message
                                             ? knowledge.value_now(id, span, "this string")
                                             : pinned(id, span, "this string"))];
}

double Evaluator::pinned(Id id, Span span, std::string_view what) {
  return context.is_in_function ? knowledge.pinned_at_source(id, span, what)
                                : knowledge.pinned(id, span, what);
}

std::optional<bool> Evaluator::decided(Id condition, Span span) {
  if (!knowledge.is_structural(condition)) return std::nullopt;
  return pinned(condition, span, "a condition") != 0;
}

bool Evaluator::changes_structure(std::span<const Id> taken, std::span<const Id> dormant,
                                  const Scope& scope) {
  const Part* part = scope.part;
  while (part != nullptr && part->syntax->folder.empty()) part = part->enclosing;
  if (part == nullptr || context.is_in_function) return false;
  const Subgraph read(graph, taken);
  return std::ranges::any_of(Subgraph(graph, dormant), [&](Id id) {
    return graph[id].is_symbol(Argument::state) && !std::ranges::binary_search(read, id);
  });
}

Id Evaluator::scalar(const Expression& expression, const Scope& scope, Base wanted) {
  return arrays(expression.span).scalar(evaluate(expression, scope), wanted);
}

std::size_t Evaluator::size(const Value& value, Span span) {
  const double number = pinned(arrays(span).scalar(value, Base::integer), span, "a size");
  if (number < 0) refuse(span, fmt::format("a size cannot be {}", number));
  return arrays(span).count({static_cast<std::size_t>(std::min(number, 2.0 * max_elements))});
}

Value Evaluator::choose(Id condition, const Value& a, const Value& b, Span span) {
  if (const auto known = graph.constant_value(condition)) return *known != 0 ? a : b;
  Value result{arrays(span).common(a.type, b.type), a.shape, a.items};
  if (a.shape != b.shape) {
    if (knowledge.is_known(condition)) return pinned(condition, span, "a condition") != 0 ? a : b;
    arrays(span).require_shape(b, a.shape);
  }
  for (std::size_t k = 0; k < a.items.size(); ++k) {
    if (a.items[k] == b.items[k]) continue;
    if (result.type.is_plain()) {
      result.items[k] = graph.make(Op::select, condition, a.items[k], b.items[k]);
    } else if (result.type.is(Base::record)) {
      Fields all = fields(a.items[k]);
      for (auto& [name, value] : all)
        value = choose(condition, value, field(b.element(k), name, span), span);
      result.items[k] = record(*result.type.of, std::move(all)).items[0];
    } else {
      return pinned(condition, span, "a choice between functions or objects") != 0 ? a : b;
    }
  }
  return result;
}

// Where parameters decide, both branches are kept if that can be done, so that they can be set.
Value Evaluator::conditional(const Expression& expression, std::size_t branch, const Scope& scope) {
  const std::vector<Expression>& operands = expression.operands;
  if (branch + 1 == operands.size()) return evaluate(operands[branch], scope);
  const Effort effort(*this, expression.span);
  const Span span = operands[branch].span;
  const Id condition = scalar(operands[branch], scope, Base::boolean);
  const auto side = [&](bool is_first) {
    return is_first ? evaluate(operands[branch + 1], scope)
                    : conditional(expression, branch + 2, scope);
  };
  if (const auto is_first = decided(condition, span)) return side(*is_first);
  const auto guarded = [&](bool is_first) {
    const Within inside(*this, is_first ? condition : negated(graph, condition));
    return side(is_first);
  };
  if (!knowledge.is_known(condition)) {
    const Value first = guarded(true);
    return choose(condition, first, guarded(false), expression.span);
  }
  const bool is_first = knowledge.value_now(condition, span, "a condition") != 0;
  Value taken = guarded(is_first);
  std::optional<Value> other;
  try {
    other = guarded(!is_first);
  } catch (const InputError&) {
    other.reset();
  }
  if (!other || (taken.type.is_plain() && other->type.is_plain() &&
                 changes_structure(taken.items, other->items, scope))) {
    pinned(condition, span, "a condition");
    return taken;
  }
  return choose(condition, is_first ? taken : *other, is_first ? *other : taken, expression.span);
}

Value Evaluator::all_values(Type type, std::size_t count) {
  Value result{type, {count}};
  for (std::size_t k = 0; k < count; ++k)
    result.items.push_back(
        graph.constant(static_cast<double>(k) + (type.is(Base::boolean) ? 0 : 1)));
  return result;
}

// `Boolean` and an enumeration stand for all their values in a size or a range.
std::optional<Value> Evaluator::values_of_type(const Expression& expression, const Scope& scope) {
  if (expression.kind != Form::reference) return std::nullopt;
  Member* member = member_named(expression, expression.operands.size(), scope);
  if (member == nullptr || !member->is_class()) return std::nullopt;
  Instance& type = classes.as_class(*member);
  if (type.literals != nullptr) return all_values(type_for(type), type.literals->size());
  return type.primitive == Base::boolean ? std::optional(all_values({Base::boolean}, 2))
                                         : std::nullopt;
}

Value Evaluator::range(const Expression& expression, const Scope& scope) {
  const Span span = expression.span;
  Value result{{Base::any}};
  std::vector<Id> ids;
  for (const Expression& operand : expression.operands) {
    const Value value = evaluate(operand, scope);
    arrays(operand.span).require_shape(value, {});
    if (expression.operands.size() == 3 ||
        !(value.type.is(Base::boolean) || value.type.is(Base::enumeration)))
      arrays(operand.span).require_type(value, {});
    result.type = arrays(span).common(value.type, result.type);
    ids.push_back(result.type.is(Base::real)
                      ? value.items[0]
                      : graph.constant(pinned(value.items[0], operand.span, "a range")));
  }
  const Expr first(graph, ids[0]);
  const Expr step(graph, ids.size() == 3 ? ids[1] : Graph::one);
  if (step.id == Graph::zero) refuse(span, "a range cannot have a step of 0");
  const double steps = pinned(
      call(Op::floor, range_slack + (Expr(graph, ids.back()) - first) / step).id, span, "a range");
  result.shape = {static_cast<std::size_t>(std::clamp(steps + 1, 0.0, 2.0 * max_elements))};
  const Effort effort(*this, span, arrays(span).count(result.shape) / 4);
  for (std::size_t k = 0; k < result.shape[0]; ++k)
    result.items.push_back((first + static_cast<double>(k) * step).id);
  return result;
}

Value Evaluator::matrix(const Expression& expression, const Scope& scope) {
  std::vector<std::vector<Value>> rows;
  std::size_t rank = 2;
  for (const Expression& row : expression.operands) {
    std::vector<Value>& entries = rows.emplace_back();
    for (const Expression& entry : row.operands)
      rank = std::max(rank, entries.emplace_back(evaluate(entry, scope)).shape.size());
  }
  std::vector<Value> joined;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (Value& entry : rows[i]) entry.shape.resize(rank, 1);
    joined.push_back(arrays(expression.operands[i].span).concatenate(1, rows[i]));
  }
  return arrays(expression.span).concatenate(0, joined);
}

// Section 11.2.2.1.
Value Evaluator::implied_range(std::string_view iterator, Span span,
                               std::vector<const Expression*> uses, const Scope& scope) {
  std::optional<Value> result;
  while (!uses.empty()) {
    const Expression& use = *uses.back();
    uses.pop_back();
    if (use.kind == Form::comprehension && use.text == iterator) continue;
    for (const Expression& operand : use.operands) uses.push_back(&operand);
    for (std::size_t k = 0; use.kind == Form::reference && k < use.operands.size(); ++k) {
      const std::vector<Expression>& subscripts = use.operands[k].operands;
      const auto is_early = [&](const Expression& part) { return !part.operands.empty(); };
      for (std::size_t d = 0; d < subscripts.size(); ++d) {
        if (subscripts[d].plain_name() != iterator) continue;
        if (result && std::ranges::any_of(std::span(use.operands).first(k), is_early)) continue;
        Expression first = use;
        for (Expression& part : std::span(first.operands).first(k))
          std::ranges::fill(part.operands, Expression{.span = span, .text = "1", .number = 1});
        Member* member = member_named(first, k + 1, scope);
        if (member == nullptr || member->is_class() || d >= built(*member).value.shape.size())
          continue;
        const Value own = all_values(member->index_types[d], member->value.shape[d]);
        if (result && result->shape != own.shape)
          refuse(use.span, quote(iterator) + " is a subscript of arrays of different sizes");
        result = own;
      }
    }
  }
  if (!result)
    refuse(span, quote(iterator) + " has no range, and is no subscript",
           fmt::format("write {} in 1:n", iterator));
  return *result;
}

void Evaluator::for_each(std::string_view iterator, const Expression& range, const Scope& scope,
                         const std::function<std::vector<const Expression*>()>& uses,
                         const std::function<bool(const Scope&)>& body) {
  std::optional<Value> values = range.kind == Form::omitted
                                    ? implied_range(iterator, range.span, uses(), scope)
                                    : values_of_type(range, scope);
  if (!values) values = evaluate(range, scope);
  arrays(range.span).require_rank(*values, 1);
  for (std::size_t k = 0; k < values->items.size(); ++k) {
    const Effort effort(*this, range.span);
    const Local local{iterator, values->element(k), scope.locals};
    Scope inside = scope;
    inside.locals = &local;
    if (!body(inside)) return;
  }
}

void Evaluator::for_each(const Statement& loop, const Scope& scope,
                         const std::function<bool(const Scope&)>& body) {
  const auto uses = [&] {
    std::vector<const Expression*> list;
    gather_expressions(loop.bodies[0], list);
    return list;
  };
  for_each(loop.iterator, loop.expressions[0], scope, uses, body);
}

// With `flattened`, the elements go there, and there is no result.
Value Evaluator::comprehension(const Expression& expression, const Scope& scope,
                               std::vector<Value>* flattened) {
  const Expression& element = expression.operands[0];
  std::vector<Value> rows;
  for_each(
      expression.text, expression.operands[1], scope, [&] { return std::vector{&element}; },
      [&](const Scope& inside) {
        if (element.kind == Form::comprehension) {
          rows.push_back(comprehension(element, inside, flattened));
        } else {
          (flattened != nullptr ? *flattened : rows).push_back(evaluate(element, inside));
        }
        return true;
      });
  return flattened != nullptr ? Value{} : arrays(expression.span).stack(rows);
}

Value Evaluator::evaluate(const Expression& expression, const Scope& scope) {
  const Span span = expression.span;
  const Effort effort(*this, span);
  switch (expression.kind) {
    case Form::number:
      return Value::of(expression.text.find_first_of(".eE") == std::string_view::npos
                           ? Base::integer
                           : Base::real,
                       graph.constant(expression.number));
    case Form::boolean: return Value::of(Base::boolean, graph.constant(expression.number));
    case Form::string: return text(unescaped(expression.text));
    case Form::reference: return reference(expression, scope, scope.overlay);
    case Form::chain: return chain(expression, scope);
    case Form::prefix: return prefix(expression, scope);
    case Form::conditional: return conditional(expression, 0, scope);
    case Form::range: return range(expression, scope);
    case Form::matrix: return matrix(expression, scope);
    case Form::subscripted:
      return within_value(evaluate(expression.operands[0], scope),
                          std::span(expression.operands).subspan(1), scope);
    case Form::call: {
      std::vector<Value> all = results(expression, scope);
      if (all.empty()) refuse(span, "this function has no result");
      return std::move(all[0]);
    }
    case Form::closure: {
      auto callee = callee_of(expression.operands[0], scope);
      if (!callee) refuse(span, "a built-in function cannot be passed as an argument");
      std::ranges::move(arguments_of(expression, scope), std::back_inserter(callee->bound));
      return closure(std::move(*callee));
    }
    case Form::array: {
      if (expression.operands[0].kind == Form::comprehension && expression.operands.size() == 1)
        return comprehension(expression.operands[0], scope);
      std::vector<Value> rows;
      rows.reserve(expression.operands.size());
      for (const Expression& element : expression.operands)
        rows.push_back(evaluate(element, scope));
      return arrays(span).stack(rows);
    }
    case Form::end:
      if (!scope.end) refuse(span, "'end' can stand only in a subscript");
      return Value::of(Base::integer, graph.constant(static_cast<double>(*scope.end)));
    case Form::tuple:
      refuse(span, "a list in brackets can only take the results of a function",
             "an array is written {a, b}");
    default: refuse(span, "expected a value");
  }
}

}  // namespace odesmith::modelica
