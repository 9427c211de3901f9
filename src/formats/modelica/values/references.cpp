// Names with subscripts and dots.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "formats/modelica/values/evaluator.hpp"

namespace odesmith::modelica {
namespace {

const Local* find_local(const Expression& reference, const Scope& scope) {
  for (const Local* local = scope.locals; local != nullptr && reference.text.empty();
       local = local->outer) {
    if (local->name == reference.operands[0].text) return local;
  }
  return nullptr;
}

}  // namespace

// The first component on a reference's way or else its last class, and the place of that part.
std::pair<Member*, std::size_t> Evaluator::head_of(const Expression& reference,
                                                   const Scope& scope) {
  const std::vector<Expression>& parts = reference.operands;
  Member* member = &classes.require(
      parts[0].text, reference.text.empty() ? *scope.part : classes.top(), parts[0].span);
  std::size_t k = 0;
  for (; member->is_class() && k + 1 < parts.size(); ++k) {
    Instance& type = classes.as_class(*member);
    if (!parts[k].operands.empty())
      refuse(parts[k].span, quote(member->name) + " is a class, so it takes no subscript");
    if (type.literals != nullptr) break;
    if (type.is_partial)
      refuse(parts[k].span, quote(member->name) + " is partial, so nothing can be looked up in it",
             "redeclare it");
    member = &classes.require_in(type, parts[k + 1].text, parts[k + 1].span);
  }
  return {member, k};
}

Member* Evaluator::member_named(const Expression& reference, std::size_t count,
                                const Scope& scope) {
  if (reference.kind != Expression::Kind::reference || find_local(reference, scope) != nullptr)
    return nullptr;
  if (reference.plain_name() == "time") return nullptr;
  auto [member, k] = head_of(reference, scope);
  for (; k + 1 < count; ++k) {
    if (!member->is_class() && !built(*member).is_structured) return nullptr;
    Instance* inside = member->is_class() ? &classes.as_class(*member) : nullptr;
    if (inside == nullptr) {
      const Value index = pick(
          member->value.shape, reference.operands[k], scope,
          [&](std::size_t i) {
            return Value::of(Base::integer, graph.constant(static_cast<double>(i)));
          },
          member->index_types);
      const auto number = index.is_scalar() ? graph.constant_value(index.items[0]) : std::nullopt;
      if (!number || member->elements.empty()) return nullptr;
      inside = member->elements[static_cast<std::size_t>(*number)].get();
    }
    const Expression& next = reference.operands[k + 1];
    if (inside->literals != nullptr ||
        (inside->is_expandable && !inside->index.contains(next.text)))
      return nullptr;
    member = &classes.require_in(*inside, next.text, next.span);
  }
  return k + 1 == count ? member : nullptr;
}

Value Evaluator::pick_from(std::span<const std::size_t> shape, std::span<const Value> subscripts,
                           std::size_t offset, Span span,
                           const std::function<Value(std::size_t)>& at) {
  if (shape.empty()) return at(offset);
  const std::size_t size = shape[0];
  const auto row = [&](std::size_t i) {
    return pick_from(shape.subspan(1), subscripts.subspan(subscripts.empty() ? 0 : 1),
                     offset * size + i, span, at);
  };
  const auto chosen = [&](Id index) {
    const auto outside = [&] { return fmt::format("a subscript lies outside 1 to {}", size); };
    if (knowledge.is_known(index)) {
      const double i = pinned(index, span, "a subscript");
      if (i >= 1 && i <= static_cast<double>(size)) return row(static_cast<std::size_t>(i) - 1);
      if (context.guard == Graph::one)
        refuse(span, fmt::format("the subscript {} lies outside 1 to {}", i, size));
      require_during_run(Graph::zero, span, outside);
      return size > 0 ? row(0) : Value::of(Base::any, Graph::zero);
    }
    const Effort effort(*this, span, size);
    const Expr i(graph, index);
    require_during_run(both(graph, call(Op::less, i.number(0.5), i).id,
                            call(Op::less, i, i.number(static_cast<double>(size) + 0.5)).id),
                       span, outside);
    Value result = size > 0 ? row(0) : Value::of(Base::any, Graph::zero);
    for (std::size_t k = 1; k < size; ++k)
      result = choose(call(Op::less, i.number(static_cast<double>(k) + 0.5), i).id, row(k), result,
                      span);
    return result;
  };
  if (!subscripts.empty() && subscripts[0].is_scalar()) return chosen(subscripts[0].items[0]);
  std::vector<Value> rows;
  const std::size_t count = subscripts.empty() ? size : subscripts[0].items.size();
  const Effort effort(*this, span, count / 4);
  rows.reserve(count);
  for (std::size_t k = 0; k < count; ++k)
    rows.push_back(subscripts.empty() ? row(k) : chosen(subscripts[0].items[k]));
  Value result = arrays(span).stack(rows);
  for (std::size_t d = 1; rows.empty() && d < shape.size(); ++d) {
    if (d >= subscripts.size()) result.shape.push_back(shape[d]);
    if (d < subscripts.size() && !subscripts[d].is_scalar())
      result.shape.push_back(subscripts[d].items.size());
  }
  return result;
}

Value Evaluator::pick(const Shape& shape, const Expression& part, const Scope& scope,
                      const std::function<Value(std::size_t)>& at,
                      std::span<const Type> index_types) {
  if (part.operands.size() > shape.size()) {
    refuse(part.span, fmt::format("{} is {}, so it cannot take {} subscript{}", quote(part.text),
                                  in_words(shape), part.operands.size(),
                                  part.operands.size() == 1 ? "" : "s"));
  }
  std::vector<Value> subscripts;
  for (const Expression& written : part.operands) {
    const std::size_t d = subscripts.size();
    Scope inside = scope;
    inside.end = shape[d];
    const bool is_all = written.kind == Expression::Kind::colon;
    Value& index = subscripts.emplace_back(is_all ? all_values({Base::integer}, shape[d])
                                                  : evaluate(written, inside));
    if (index.shape.size() > 1) arrays(written.span).require_rank(index, 1);
    const bool is_free = is_all || written.kind == Expression::Kind::end;
    if (!is_free && (d < index_types.size() ||
                     !(index.type.is(Base::boolean) || index.type.is(Base::enumeration))))
      arrays(written.span)
          .require_type(index, d < index_types.size() ? index_types[d] : Type{Base::integer});
    for (Id& item : index.items)
      item = index.type.is(Base::boolean) ? graph.make(Op::add, item, Graph::one) : item;
  }
  return pick_from(shape, subscripts, 0,
                   part.operands.empty() ? part.span : part.span.through(part.operands.back().span),
                   at);
}

// The first of the `parts` has named the value.
Value Evaluator::within_value(const Value& value, std::span<const Expression> parts,
                              const Scope& scope, std::span<const Type> index_types) {
  if (parts.size() == 1 && parts[0].operands.empty()) return value;
  Value result = pick(
      value.shape, parts[0], scope,
      [&](std::size_t k) {
        if (parts.size() == 1) return value.element(k);
        return within_value(field(value.element(k), parts[1].text, parts[1].span), parts.subspan(1),
                            scope);
      },
      index_types);
  if (parts.size() == 1) result.type = value.type;
  return result;
}

Value Evaluator::value_at(Place place, Span span) {
  Member& member = *place.member;
  if (!member.is_structured) return member.value.element(place.element);
  Instance& instance = *member.elements[place.element];
  if (instance.kind == "model" || instance.kind == "block")
    refuse(span, fmt::format("{} is a {}, not a value", quote(member.name), instance.kind),
           "name one of its variables");
  return record_of(instance, *member.value.type.of, span);
}

// Only `connect` passes `is_absent`, since nothing else may name a conditional component.
Value Evaluator::walk(Member& member, std::span<const Expression> parts, const Scope& scope,
                      const Leaf& leaf, bool* is_absent) {
  if (member.is_class()) refuse(parts[0].span, quote(member.name) + " is a class, not a value");
  if (is_absent == nullptr && member.is_conditional())
    refuse(parts[0].span, quote(member.name) + " is conditional, so only 'connect' may name it");
  if (built(member).state == Member::State::absent) {
    *is_absent = true;
    return Value::of(Base::integer, Graph::zero);
  }
  if (!member.is_structured && parts.size() > 1) {
    if (is_absent != nullptr)
      refuse(parts[1].span, quote(member.name) + " has no element " + quote(parts[1].text));
    return within_value(member.value, parts, scope, member.index_types);
  }
  Value result = pick(
      member.value.shape, parts[0], scope,
      [&](std::size_t k) {
        if (parts.size() == 1) return leaf({&member, k});
        Member& inner = classes.require_in(*member.elements[k], parts[1].text, parts[1].span);
        return walk(inner, parts.subspan(1), scope, leaf, is_absent);
      },
      member.index_types);
  if (result.type.is(Base::any) && parts.size() == 1 && is_absent == nullptr)
    result.type = member.value.type;
  return result;
}

Value Evaluator::reference(const Expression& expression, const Scope& scope,
                           const Overlay* overlay) {
  const std::span<const Expression> parts = expression.operands;
  if (const Local* local = find_local(expression, scope))
    return within_value(local->value, parts, scope);
  if (expression.plain_name() == "time" && !scope.part->names.contains("time")) {
    const std::string_view kind = scope.part->syntax->kind;
    if (!scope.part->syntax->is_short &&
        (kind == "function" || kind == "record" || kind == "connector"))
      refuse(expression.span, fmt::format("a {} cannot read 'time'", kind), "pass it as a value");
    return Value::of(Base::real, graph.symbol(Argument::time));
  }
  const auto [member, k] = head_of(expression, scope);
  if (member->is_class()) {
    Instance& type = classes.as_class(*member);
    if (type.kind == "function") return closure({member});
    if (type.literals == nullptr || k + 2 != parts.size())
      refuse(expression.span, quote(member->name) + " is a class, not a value");
    const auto place = std::ranges::find(*type.literals, parts.back().text);
    if (place == type.literals->end()) {
      const std::vector<std::string> names(type.literals->begin(), type.literals->end());
      refuse(parts.back().span, quote(member->name) + " has no literal " + quote(parts.back().text),
             suggestion(parts.back().text, names));
    }
    return {type_for(type),
            {},
            {graph.constant(static_cast<double>(place - type.literals->begin() + 1))}};
  }
  if (overlay == nullptr && k + 1 == parts.size() && parts[k].operands.empty() &&
      !member->is_conditional() && !built(*member).is_structured)
    return member->value;
  const std::function<Value(Value)> present = [&](Value value) {
    if (value.type.is(Base::record)) {
      for (Id& item : value.items) {
        Fields all = fields(item);
        for (auto& [name, inner] : all) inner = present(inner);
        item = record(*value.type.of, std::move(all)).items[0];
      }
    }
    for (Id& item : value.items)
      item = value.type.is_plain() && overlay->contains(item) ? overlay->at(item) : item;
    return value;
  };
  return walk(
      *member, parts.subspan(k), scope,
      [&](Place place) {
        Value value = value_at(place, expression.span);
        return overlay == nullptr ? value : present(std::move(value));
      },
      nullptr);
}

Value Evaluator::variables(const Expression& reference, const Scope& scope) {
  if (reference.kind != Expression::Kind::reference) refuse(reference.span, "expected a variable");
  return this->reference(reference, scope, nullptr);
}

std::optional<std::pair<Value, std::vector<Place>>> Evaluator::places(const Expression& reference,
                                                                      const Scope& scope) {
  if (reference.kind != Expression::Kind::reference) refuse(reference.span, "expected a connector");
  const auto [member, k] = head_of(reference, scope);
  std::vector<Place> list;
  bool is_absent = false;
  Value indices = walk(
      *member, std::span(reference.operands).subspan(k), scope,
      [&](Place place) {
        list.push_back(place);
        return Value::of(Base::integer, graph.constant(static_cast<double>(list.size())));
      },
      &is_absent);
  if (is_absent) return std::nullopt;
  if (indices.items.size() != list.size())
    refuse(reference.span, "a connector's subscript must be known before the run");
  return std::pair{std::move(indices), std::move(list)};
}

}  // namespace odesmith::modelica
