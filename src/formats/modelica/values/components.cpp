// From a declaration to a component: its condition, its sizes, and its instances or its value.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "expr/traverse.hpp"
#include "formats/modelica/external/externals.hpp"
#include "formats/modelica/values/evaluator.hpp"

namespace odesmith::modelica {
namespace {

constexpr std::size_t max_depth = 1000, max_work = 30'000'000;
constexpr std::size_t max_component_depth = 100, work_of_an_instance = 30;
constexpr std::size_t size_in_progress = SIZE_MAX;

const Applied* first_with_value(const Modifiers& modifiers) {
  const auto place = std::ranges::find_if(
      modifiers, [](const Applied& one) { return one.modifier->value.has_value(); });
  return place == modifiers.end() ? nullptr : &*place;
}

}  // namespace

Evaluator::Evaluator(Classes& tree, FlatModel& target)
    : classes(tree),
      flat(target),
      graph(target.graph),
      knowledge(target.model),
      externals_(std::make_unique<Externals>(*this)) {
  text("");
}

Evaluator::~Evaluator() = default;

Evaluator::Effort::Effort(Evaluator& owner, Span span, std::size_t work) : owner_(owner) {
  if (owner.depth_ >= max_depth) {
    refuse(span, "this is nested too deeply, or defined in terms of itself",
           "a function may call itself only if parameters decide where that ends");
  }
  owner.work_ += work;
  if (owner.work_ > max_work)
    refuse(span, "writing out this model takes more than 30 million steps");
  ++owner.depth_;
}

Evaluator::Within::Within(Evaluator& owner, Id condition) : owner_(owner), outer_(owner.context) {
  owner.context.guard = both(owner.graph, outer_.guard, condition);
  owner.context.is_dormant |= owner.knowledge.is_known(condition) &&
                              owner.knowledge.value_now(condition, {}, "a condition") == 0;
}

std::string Evaluator::name_of(const Member& member, std::size_t element) const {
  std::string name = member.owner->prefix + std::string(member.name);
  if (member.value.is_scalar()) return name;
  char separator = '[';
  for (const std::size_t index : indices_of(element, member.value.shape))
    name += std::exchange(separator, ',') + std::to_string(index + 1);
  return name + ']';
}

Type Evaluator::type_for(Instance& type) {
  if (type.primitive) return {*type.primitive, &type};
  return {type.kind == "function" ? Base::function : Base::record, &type};
}

Value Evaluator::modified_value(const Applied& applied) {
  const Expression& expression = *applied.modifier->value;
  auto& known = applied.scope->instance->modifier_values;
  auto place = known.find(applied.modifier);
  if (place == known.end()) {
    const bool is_in_call = applied.scope->instance->use == Instance::Use::value;
    const Within outside(*this, is_in_call ? context : Context{});
    place = known.emplace(applied.modifier, evaluate(expression, {applied.scope})).first;
  }
  const Value* value = &place->second;
  Value share;
  for (const auto& [shape, element, name] : applied.picks) {
    if (!name.empty()) {
      share = field(*value, name, expression.span);
    } else if (value->is_scalar()) {
      continue;
    } else if (value->shape.size() >= shape.size() &&
               std::equal(shape.begin(), shape.end(), value->shape.begin())) {
      const std::size_t length = value->items.size() / arrays(expression.span).count(shape);
      const auto items = std::span(value->items).subspan(element * length, length);
      share = {value->type,
               {value->shape.begin() + std::ssize(shape), value->shape.end()},
               {items.begin(), items.end()}};
    } else {
      refuse(expression.span,
             fmt::format("this modifies {}, but it is {}", in_words(shape), in_words(value->shape)),
             "for the same value in all elements, write 'each' before the modifier");
    }
    value = &share;
  }
  return *value;
}

Value Evaluator::converted(Value value, const Member& member, Span span) {
  arrays(span).require_shape(value, member.value.shape);
  arrays(span).require_type(value, member.value.type);
  value.type = member.value.type;
  return value;
}

std::optional<Value> Evaluator::binding_of(Member& member) {
  if (member.given) return converted(*member.given, member, member.given_at);
  const Applied* applied = first_with_value(member.modifiers);
  if (applied == nullptr) return std::nullopt;
  return converted(modified_value(*applied), member, applied->modifier->value->span);
}

std::size_t Evaluator::size_of(Member& member, std::size_t dimension) {
  classes.type_of(member);
  member.sizes.resize(member.dimensions.size());
  member.index_types.resize(member.dimensions.size(), {Base::integer});
  if (member.sizes[dimension] == size_in_progress)
    refuse(member.span(), "the size of " + quote(member.name) + " depends on itself");
  if (member.sizes[dimension]) return *member.sizes[dimension];
  const auto [expression, part] = member.dimensions[dimension];
  const auto measure = [&, written = expression, where = part]() -> std::size_t {
    if (written->kind != Expression::Kind::colon) {
      const auto all = values_of_type(*written, {where});
      if (all) member.index_types[dimension] = all->type;
      return all ? all->items.size() : size(evaluate(*written, {where}), written->span);
    }
    const Applied* applied = first_with_value(member.modifiers);
    const Modifiers starts = modifiers_of(member.modifiers, "start", true);
    if (applied == nullptr && !starts.empty() && !starts[0].modifier->each)
      applied = first_with_value(starts);
    if (!member.given && applied == nullptr) {
      if (member.owner->use == Instance::Use::value) return 0;
      refuse(member.span(), "the size of " + quote(member.name) + " is not given",
             "give it a value, or a size in place of ':'");
    }
    const Shape shape = member.given ? member.given->shape : modified_value(*applied).shape;
    if (shape.size() != member.dimensions.size()) {
      refuse(member.given ? member.given_at : applied->modifier->value->span,
             fmt::format("{} has {} dimensions, but this is {}", quote(member.name),
                         member.dimensions.size(), in_words(shape)));
    }
    return shape[dimension];
  };
  member.sizes[dimension] = size_in_progress;
  try {
    return *(member.sizes[dimension] = measure());
  } catch (...) {
    member.sizes[dimension].reset();
    throw;
  }
}

std::unique_ptr<Instance> Evaluator::instantiate_element(Member& member, std::size_t k,
                                                         Instance::Use use) {
  const Effort effort(*this, member.span(), work_of_an_instance);
  Modifiers modifiers = member.modifiers;
  for (Applied& applied : modifiers) {
    if (!member.value.is_scalar()) applied.picks.push_back({member.value.shape, k});
  }
  Instance& owner = *member.owner;
  return classes.instantiate(*member.type,
                             {.use = use,
                              .parent = &owner,
                              .prefix = name_of(member, k) + ".",
                              .prefixes = member.prefixes,
                              .is_listed = owner.is_listed && !member.is_protected},
                             std::move(modifiers));
}

Value Evaluator::record_of(Instance& instance, Instance& type, Span span) {
  Fields all;
  for (const auto& declared : instance.members) {
    Member& member = classes.resolved(*declared);
    if (member.is_class() || built(member).state == Member::State::absent) continue;
    Value value = member.value;
    for (std::size_t k = 0; k < member.elements.size(); ++k)
      value.items.push_back(value_at({&member, k}, span).items[0]);
    all.emplace_back(member.name, std::move(value));
  }
  return record(type, std::move(all));
}

// A constant, or a component of a function or of a record in the making.
void Evaluator::build_value(Member& member, Instance& type) {
  const Applied* bound = first_with_value(member.modifiers);
  const auto has_children = [](const Applied& one) { return !one.modifier->children.empty(); };
  const bool is_record = member.value.type.is(Base::record);
  const bool is_whole =
      bound != nullptr &&
      !(is_record && std::any_of(std::as_const(member.modifiers).data(), bound, has_children));
  const std::size_t count = arrays(member.span()).count(member.value.shape);
  if (member.given || is_whole) {
    member.value = *binding_of(member);
  } else if (is_record) {
    for (std::size_t k = 0; k < count; ++k) {
      auto instance = instantiate_element(member, k, Instance::Use::value);
      member.value.items.push_back(record_of(*instance, type, member.span()).items[0]);
      kept_.push_back(std::move(instance));
    }
  } else if (member.owner->use == Instance::Use::value &&
             member.prefixes.variability != Variability::constant) {
    member.value.items.assign(count, type.literals != nullptr ? Graph::one : Graph::zero);
  } else if (count > 0) {
    refuse(member.span(), quote(member.name) + " has no value",
           fmt::format("add one, as in {} = 1", member.name));
  }
  const auto is_number = [&](Id id) {
    return knowledge.is_structural(id) &&
           std::ranges::all_of(symbols_in(graph, id, Argument::parameter),
                               [&](std::size_t i) { return constants_.contains(i); });
  };
  if (member.owner->use == Instance::Use::component && member.value.type.is_plain() &&
      member.prefixes.variability == Variability::constant &&
      !std::ranges::all_of(member.value.items, is_number))
    refuse(member.span(),
           "the constant " + quote(member.name) + " depends on a parameter or a variable",
           "declare it as a parameter");
}

void Evaluator::build(Member& member, Instance& type) {
  if (type.is_partial && type.kind != "function")
    refuse(member.span(), fmt::format("the class of {} is partial", quote(member.name)),
           "use a class that extends it");
  member.value = {type_for(type)};
  for (std::size_t d = 0; d < member.dimensions.size(); ++d)
    member.value.shape.push_back(size_of(member, d));
  const Variability variability = member.prefixes.variability;
  const Base base = member.value.type.base;
  if (member.owner->use != Instance::Use::component || base == Base::object)
    return build_value(member, type);
  if (type.primitive) {
    check_attributes(member);
    if (variability == Variability::constant ||
        (base == Base::string && first_with_value(member.modifiers) != nullptr))
      return build_constant(member, type);
    return variability == Variability::parameter ? build_parameters(member)
                                                 : build_variables(member);
  }
  std::size_t depth = 0;
  for (const Instance* around = member.owner; around != nullptr; around = around->parent) ++depth;
  if (depth > max_component_depth)
    refuse(member.span(), quote(type.syntax().name) + " contains itself");
  const Applied* bound = first_with_value(member.modifiers);
  if (bound != nullptr && (type.kind == "model" || type.kind == "block"))
    refuse(bound->modifier->value->span,
           fmt::format("{} is a {}, so it cannot be given a value", quote(member.name), type.kind));
  member.is_structured = true;
  member.elements.clear();
  for (std::size_t k = 0; k < arrays(member.span()).count(member.value.shape); ++k)
    member.elements.push_back(instantiate_element(member, k, Instance::Use::component));
}

Member& Evaluator::built(Member& member) {
  if (member.state >= Member::State::built) return member;
  if (member.state == Member::State::building)
    refuse(member.span(), quote(member.name) + " is defined in terms of itself");
  const Effort effort(*this, member.span());
  const Within outside(*this, member.owner->use == Instance::Use::value ? context : Context{});
  member.state = Member::State::building;
  try {
    const auto [declaration, part] = member.declarations.back();
    const auto& condition = declaration->condition;
    if (member.is_conditional() && pinned(scalar(*condition, {part}, Base::boolean),
                                          condition->span, "a component's condition") == 0) {
      member.state = Member::State::absent;
      return member;
    }
    build(member, classes.type_of(member));
  } catch (...) {
    member.state = Member::State::declared;
    throw;
  }
  member.state = Member::State::built;
  return member;
}

// What an expandable connector declares is there only if it is used.
void Evaluator::build_all(Instance& instance, std::vector<Instance*>& all) {
  all.push_back(&instance);
  for (std::size_t i = 0; i < instance.members.size() && !instance.is_expandable; ++i) {
    Member& member = *instance.members[i];
    if (member.is_class()) continue;
    for (std::size_t d = 0; member.is_outer && !member.is_conditional() &&
                            d < classes.resolved(member).dimensions.size();
         ++d) {
      if (member.dimensions[d].size->kind != Expression::Kind::colon &&
          size_of(member, d) != size_of(classes.resolved(member), d))
        refuse(member.span(), "the inner " + quote(member.name) + " has another size");
    }
    if (member.is_outer && !member.is_inner) continue;
    for (const auto& element : built(member).elements) build_all(*element, all);
  }
}

}  // namespace odesmith::modelica
