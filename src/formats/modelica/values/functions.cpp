// Calls of functions and of record constructors (chapter 12).

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "formats/modelica/external/externals.hpp"
#include "formats/modelica/values/algorithm.hpp"

namespace odesmith::modelica {
namespace {

constexpr std::size_t work_of_a_call = 20;

bool has_binding(const Member& member) {
  return std::ranges::any_of(member.modifiers,
                             [](const Applied& one) { return one.modifier->value.has_value(); });
}

}  // namespace

Value Evaluator::closure(Callee callee) {
  closures_.push_back(std::move(callee));
  return Value::of(Base::function, static_cast<Id>(closures_.size() - 1));
}

// There is none for a built-in function.
std::optional<Evaluator::Callee> Evaluator::callee_of(const Expression& name, const Scope& scope) {
  const std::string_view plain = name.plain_name();
  if (!plain.empty() &&
      classes.find(plain, name.text.empty() ? *scope.part : classes.top(), name.span) == nullptr)
    return std::nullopt;
  if (name.operands[0].text == "Connections" &&
      classes.find("Connections", *scope.part, name.span) == nullptr)
    refuse(name.span, "overconstrained connections ('Connections') are not supported");
  if (std::ranges::any_of(name.operands,
                          [](const Expression& part) { return !part.operands.empty(); }))
    refuse(name.span, "the name of a function takes no subscripts");
  Member* member = member_named(name, name.operands.size(), {scope.part});
  if (member != nullptr && member->is_class())
    return member->element().definition->is_predefined && member->name != "StateSelect"
               ? std::nullopt
               : std::optional(Callee{member});
  if (member != nullptr && member->owner->kind == "function" &&
      classes.type_of(*member).kind == "function") {
    const Value& value = built(*member).value;
    if (!member->given && !has_binding(*member))
      refuse(name.span, quote(plain) + " stands for no function");
    return closures_[arrays(name.span).scalar(value, Base::function)];
  }
  if (plain.empty()) refuse(name.span, quote(name.span.text()) + " is not a function");
  return std::nullopt;
}

Arguments Evaluator::arguments_of(const Expression& call, const Scope& scope) {
  Arguments arguments;
  for (std::size_t k = 1; k < call.operands.size(); ++k) {
    if (call.labels[k].empty() && !call.labels[k - 1].empty())
      refuse(call.operands[k].span, "after a named argument, all must have names");
    const Expression& operand = call.operands[k];
    arguments.emplace_back(call.labels[k], operand.kind == Expression::Kind::comprehension
                                               ? comprehension(operand, scope)
                                               : evaluate(operand, scope));
  }
  return arguments;
}

std::vector<Member*> Evaluator::inputs_of(Instance& function) {
  std::vector<Member*> inputs;
  for (const auto& member : function.members) {
    if (member->is_class() || member->is_protected) continue;
    classes.type_of(*member);
    const bool is_set = has_binding(*member) &&
                        (member->is_final || member->prefixes.variability == Variability::constant);
    if (function.kind == "function" ? member->prefixes.causality == Causality::input : !is_set)
      inputs.push_back(member.get());
  }
  return inputs;
}

// The input that each argument is for.
std::vector<Member*> Evaluator::matched(Instance& function, const Arguments& arguments, Span span) {
  const std::vector<Member*> inputs = inputs_of(function);
  const std::string name = quote(function.syntax().name);
  std::vector<Member*> targets;
  for (const auto& [label, value] : arguments) {
    const auto place = label.empty()
                           ? inputs.begin() + std::min(std::ssize(targets), std::ssize(inputs))
                           : std::ranges::find(inputs, label, &Member::name);
    if (place == inputs.end())
      refuse(span, label.empty() ? fmt::format("{} takes at most {} arguments", name, inputs.size())
                                 : name + " has no input " + quote(label));
    if (std::ranges::count(targets, *place) > 0)
      refuse(span, quote((*place)->name) + " is given twice");
    targets.push_back(*place);
  }
  for (Member* input : inputs) {
    const bool has_default =
        has_binding(*input) || (function.kind != "function" && !classes.type_of(*input).primitive);
    if (has_default || std::ranges::count(targets, input) > 0) continue;
    if (function.kind == "function" || modifiers_of(input->modifiers, "start").empty())
      refuse(span, fmt::format("{} needs a value for {}", name, quote(input->name)));
  }
  return targets;
}

bool Evaluator::accepts(Member& function, const Arguments& arguments) {
  const std::vector<Member*> inputs = inputs_of(classes.as_class(function));
  std::vector<Member*> open = inputs;
  for (const auto& [label, value] : arguments) {
    const auto place = label.empty() ? open.begin() : std::ranges::find(open, label, &Member::name);
    if (place == open.end() || !fits(value.type, type_for(classes.type_of(**place))) ||
        value.shape.size() != (*place)->dimensions.size())
      return false;
    open.erase(place);
  }
  return std::ranges::all_of(open, [](const Member* one) { return has_binding(*one); });
}

std::vector<Value> Evaluator::run_function(Instance& function, Span span) {
  std::vector<Member*> outputs;
  for (const auto& declared : function.members) {
    Member& member = *declared;
    if (!member.is_class() && built(member).prefixes.causality == Causality::output)
      outputs.push_back(&member);
  }
  // A function's own body takes the place of an inherited one.
  const auto body = std::ranges::find_if(function.parts, [](const auto& part) {
    return part->syntax->external || !part->syntax->algorithms.empty();
  });
  if (body != function.parts.end() && (*body)->syntax->external) {
    const External& external = *(*body)->syntax->external;
    Arguments inputs;
    std::vector<Value> values;
    for (Member* input : inputs_of(function))
      values.push_back(inputs.emplace_back(input->name, input->value).second);
    if (!external.arguments.empty() && std::ranges::all_of(values, [](const Value& one) {
          return one.type.is_number() && one.is_scalar();
        })) {
      values.clear();
      for (const Expression& argument : external.arguments)
        values.push_back(evaluate(argument, {body->get()}));
    }
    auto elementary =
        outputs.size() == 1 ? mathematical(external.name, values, span) : std::nullopt;
    std::vector<Value> all =
        elementary ? std::vector{std::move(*elementary)} : externals_->call(external, inputs, span);
    if (all.size() != outputs.size())
      refuse(external.span, "this external function has other outputs than the Standard Library's");
    for (std::size_t k = 0; k < all.size(); ++k) all[k].type = outputs[k]->value.type;
    return all;
  }
  if (body != function.parts.end())
    run_function_body(*this, (*body)->syntax->algorithms[0], **body);
  std::vector<Value> all;
  all.reserve(outputs.size());
  for (Member* output : outputs) {
    if (body == function.parts.end() && !has_binding(*output) &&
        !output->value.type.is(Base::record))
      refuse(span,
             quote(function.syntax().name) + " has no algorithm that gives " + quote(output->name));
    all.push_back(output->value);
  }
  return all;
}

std::vector<Value> Evaluator::invoke(Member& function, const Arguments& arguments, Span span) {
  const Effort effort(*this, span, work_of_a_call);
  Instance& type = classes.as_class(function);
  if (type.is_partial) refuse(span, quote(function.name) + " is partial, so it cannot be called");
  const std::vector<Member*> targets = matched(type, arguments, span);

  // Arguments with more dimensions than their inputs make one call for each element.
  const auto is_spread = [&](std::size_t k) {
    return arguments[k].second.shape.size() > targets[k]->dimensions.size();
  };
  std::optional<std::size_t> count;
  for (std::size_t k = 0; k < targets.size() && type.kind == "function"; ++k) {
    const Shape& shape = arguments[k].second.shape;
    if (is_spread(k) && std::exchange(count, shape[0]).value_or(shape[0]) != shape[0])
      refuse(span, "these arrays differ in size");
  }
  if (count) {
    std::vector<Value> rows;
    for (std::size_t i = 0; i < *count; ++i) {
      Arguments own = arguments;
      for (std::size_t k = 0; k < own.size(); ++k)
        own[k].second = is_spread(k) ? arguments[k].second.row(i) : own[k].second;
      std::vector<Value> all = invoke(function, own, span);
      if (all.size() != 1)
        refuse(span, "only a function with one output can be applied to each element");
      rows.push_back(std::move(all[0]));
    }
    return {arrays(span).stack(rows)};
  }

  auto instance =
      classes.instantiate(function, {.use = Instance::Use::value, .parent = function.owner});
  for (std::size_t k = 0; k < targets.size(); ++k) {
    Member& input = *instance->index.at(targets[k]->name);
    input.given = arguments[k].second;
    input.given_at = span;
  }
  Context inner = context;
  inner.is_in_function = true;
  const Within inside(*this, inner);
  Instance& call = *instance;
  if (std::ranges::any_of(call.members, [](const auto& one) { return one->is_class(); }))
    kept_.push_back(std::move(instance));
  return type.kind == "function" ? run_function(call, span)
                                 : std::vector{record_of(call, type, span)};
}

Value Evaluator::construct(Member& type, const Arguments& arguments, Span span) {
  Instance& instance = classes.as_class(type);
  if (instance.literals != nullptr) {
    require_arguments(type.name, arguments.size(), 1, 1, span);
    const Expr index(graph, arrays(span).scalar(arguments[0].second, Base::integer));
    const Id is_literal = both(
        graph, call(Op::less, index.number(0), index).id,
        call(Op::less_equal, index, index.number(static_cast<double>(instance.literals->size())))
            .id);
    require_during_run(is_literal, span,
                       [&] { return quote(type.name) + " has no literal of this number"; });
    return {type_for(instance), {}, {index.id}};
  }
  if (instance.primitive == Base::object) {
    Member* constructor = classes.find_in(instance, "constructor");
    if (constructor == nullptr || !constructor->is_class())
      refuse(span, quote(type.name) + " has no constructor");
    std::vector<Value> all = invoke(*constructor, arguments, span);
    if (all.size() != 1) refuse(constructor->span(), "a constructor has one output");
    return std::move(all[0]);
  }
  if (instance.kind != "record")
    refuse(span,
           fmt::format("{} is a {}, so it cannot be called", quote(type.name), instance.kind));
  if (constructing_.insert(&instance.syntax()).second) {
    std::optional<Value> made;
    try {
      made = overloaded("constructor", instance, arguments, span);
    } catch (...) {
      constructing_.erase(&instance.syntax());
      throw;
    }
    constructing_.erase(&instance.syntax());
    if (made) return std::move(*made);
  }
  return std::move(invoke(type, arguments, span)[0]);
}

std::vector<Value> Evaluator::results(const Expression& call, const Scope& scope) {
  const auto callee = callee_of(call.operands[0], scope);
  if (!callee) return {call_builtin(call, scope)};
  Arguments arguments = arguments_of(call, scope);
  Member& function = *callee->function;
  if (classes.as_class(function).kind != "function")
    return {construct(function, arguments, call.span)};
  if (!callee->bound.empty()) {
    std::vector<Member*> open = inputs_of(classes.as_class(function));
    std::erase_if(open, [&](const Member* one) {
      return std::ranges::count(callee->bound, one->name, &Arguments::value_type::first) > 0;
    });
    for (std::size_t k = 0; k < std::min(open.size(), arguments.size()); ++k) {
      if (arguments[k].first.empty()) arguments[k].first = open[k]->name;
    }
    arguments.insert(arguments.end(), callee->bound.begin(), callee->bound.end());
  }
  // The call of a function by itself in a branch that is not taken might never end.
  if (context.is_dormant && std::ranges::count(calling_, &function) > 0)
    refuse(call.span, "this call is not made");
  calling_.push_back(&function);
  try {
    std::vector<Value> all = invoke(function, arguments, call.span);
    calling_.pop_back();
    return all;
  } catch (...) {
    calling_.pop_back();
    throw;
  }
}

std::vector<std::pair<const Expression*, Value>> Evaluator::paired(const Statement& equality,
                                                                   const Scope& scope) {
  if (const auto known = early_results_.find({&equality, scope.part});
      known != early_results_.end())
    return known->second;
  const Expression& left = equality.expressions[0];
  const Expression& right = equality.expressions[1];
  if (left.kind != Expression::Kind::tuple) return {{&left, evaluate(right, scope)}};
  if (right.kind != Expression::Kind::call)
    refuse(right.span, "only a call of a function has several results");
  std::vector<Value> all = results(right, scope);
  if (all.size() < left.operands.size())
    refuse(left.span, fmt::format("the function has only {} results", all.size()));
  std::vector<std::pair<const Expression*, Value>> pairs;
  for (std::size_t k = 0; k < left.operands.size(); ++k) {
    if (left.operands[k].kind != Expression::Kind::omitted)
      pairs.emplace_back(&left.operands[k], std::move(all[k]));
  }
  return pairs;
}

}  // namespace odesmith::modelica
