// Parameters and variables of the predefined types, with their attributes (section 4.9).

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "formats/modelica/values/evaluator.hpp"

namespace odesmith::modelica {
namespace {

constexpr std::size_t work_of_a_variable = 15;
constexpr int fixed_preference = 2, preference_per_level = 10, default_state_select = 3;

const std::vector<std::string>& attribute_names(Base type) {
  static const std::vector<std::string> of_real{
      "start",   "fixed", "quantity",    "min",         "max",
      "nominal", "unit",  "stateSelect", "displayUnit", "unbounded"};
  static const std::vector<std::string> of_ordered(of_real.begin(), of_real.begin() + 5);
  static const std::vector<std::string> of_others(of_real.begin(), of_real.begin() + 3);
  if (type == Base::real) return of_real;
  return type == Base::integer || type == Base::enumeration ? of_ordered : of_others;
}

}  // namespace

struct Evaluator::Attribute {
  std::optional<Id> at(std::size_t k) const {
    return value ? std::optional(value->items[k % value->items.size()]) : std::nullopt;
  }

  std::optional<Value> value{};
  Span span{};
  bool is_own = false;  // It was written for this variable, not for its type.
};

void Evaluator::check_attributes(Member& member) {
  const std::vector<std::string>& known = attribute_names(member.value.type.base);
  for (const Modifiers* list : {&member.modifiers, &member.value.type.of->attributes}) {
    for (const Applied& applied : *list) {
      if (applied.is_value_only || applied.is_optional) continue;
      for (const Modifier& child : applied.modifier->children) {
        if (std::ranges::count(known, child.name) == 0)
          refuse(child.span, quote(child.name) + " is not an attribute",
                 suggestion(child.name, known));
        if (!child.value) refuse(child.span, quote(child.name) + " needs a value");
      }
    }
  }
}

Evaluator::Attribute Evaluator::attribute(Member& member, std::string_view name) {
  const bool is_array = !member.value.is_scalar();
  Modifiers all = modifiers_of(member.modifiers, name, is_array);
  const bool is_own = !all.empty();
  std::ranges::move(modifiers_of(member.value.type.of->attributes, name), std::back_inserter(all));
  if (all.empty() || !all[0].modifier->value || std::ranges::count(member.value.shape, 0) > 0)
    return {};
  check_overriding(all);
  const Span span = all[0].modifier->value->span;
  Value value = modified_value(all[0]);
  const Shape& shape = member.value.shape;
  if (value.shape.size() > shape.size() ||
      !std::equal(value.shape.rbegin(), value.shape.rend(), shape.rbegin()))
    arrays(span).require_shape(value, shape);
  if (name == "stateSelect") {
    arrays(span).require_type(
        value, type_for(classes.as_class(classes.require("StateSelect", classes.top(), span))));
  } else {
    arrays(span).require_type(value, name == "fixed"  ? Type{Base::boolean}
                                     : name == "unit" ? Type{Base::string}
                                                      : member.value.type);
  }
  if (!std::ranges::all_of(value.items, [&](Id id) { return graph[id].is_parameter_only(); }))
    refuse(span, "an attribute may use numbers and parameters only");
  return {std::move(value), span, is_own};
}

// A parameter with `fixed = false` is often just assigned in an initial equation. It then counts as
// bound, so that sizes, seeds and coefficients that follow from it are known.
std::optional<Value> Evaluator::initial_binding(const Member& member, const Statements& equations,
                                                Part& part) {
  const auto is_it = [&](const Expression& side) { return side.plain_name() == member.name; };
  for (const Statement& equation : equations) {
    if (equation.kind == Statement::Kind::choice) {
      std::size_t k = 0;
      for (; k < equation.expressions.size(); ++k) {
        const Id condition = scalar(equation.expressions[k], {&part}, Base::boolean);
        const auto is_taken = decided(condition, equation.expressions[k].span);
        if (is_taken == true) break;
        if (!is_taken) k = equation.expressions.size();
      }
      if (k == equation.bodies.size()) continue;
      if (auto value = initial_binding(member, equation.bodies[k], part)) return value;
    }
    if (equation.kind != Statement::Kind::equality) continue;
    const Expression& left = equation.expressions[0];
    if (!is_it(left) &&
        !(left.kind == Expression::Kind::tuple && std::ranges::any_of(left.operands, is_it)))
      continue;
    auto pairs = paired(equation, {&part});
    early_results_[{&equation, &part}] = pairs;
    for (auto& [target, value] : pairs) {
      const bool is_known =
          std::ranges::all_of(value.items, [&](Id id) { return knowledge.is_known(id); });
      if (is_it(*target) && is_known) return converted(std::move(value), member, equation.span);
    }
  }
  return std::nullopt;
}

void Evaluator::build_parameters(Member& member) {
  const Span span = member.span();
  const std::size_t count = arrays(span).count(member.value.shape);
  const Effort effort(*this, span, count * work_of_a_variable);
  std::optional<Value> binding = binding_of(member);
  const Attribute fixed = binding ? Attribute{} : attribute(member, "fixed");
  const Attribute start = binding ? Attribute{} : attribute(member, "start");
  const auto is_free = [&](std::size_t k) {
    return pinned(fixed.at(k).value_or(Graph::one), span, "'fixed'") == 0;
  };
  bool is_final = member.is_final;
  for (std::size_t p = 0; !binding && count > 0 && is_free(0) && p < member.owner->parts.size();
       ++p) {
    Part& part = *member.owner->parts[p];
    try {
      binding = initial_binding(member, part.syntax->initial_equations, part);
    } catch (const InputError&) {
      break;  // The equation may read the parameter. Any other mistake is met again later.
    }
    is_final = true;
  }
  Equations& model = flat.model;
  for (std::size_t k = 0; k < count; ++k) {
    Quantity named{.name = name_of(member, k),
                   .span = span,
                   .listed = member.owner->is_listed && !member.is_protected};
    std::optional<Id> value = binding ? std::optional(binding->items[k]) : std::nullopt;
    const bool takes_start = !value && !is_free(k);
    if (takes_start) value = start.at(k);
    if (takes_start && !value)
      refuse(span, quote(named.name) + " has no value", "add one, as in " + named.name + " = 1");
    if (value && !graph[*value].is_parameter_only()) {
      refuse(span,
             fmt::format("the parameter {} depends on a variable or on time", quote(named.name)),
             "declare it as a variable, or give it fixed = false and an initial equation");
    }
    if (member.value.type.is(Base::string)) {
      member.value.items.push_back(value.value_or(Graph::zero));
    } else if (value && knowledge.is_known(*value)) {
      const bool is_option = member.value.type.is(Base::integer) ||
                             member.value.type.is(Base::enumeration) ||
                             member.element().is_evaluated;
      if (is_option || (is_final && knowledge.is_structural(*value)))
        knowledge.note_structural(model.parameters.size());
      member.value.items.push_back(
          add_parameter(model, std::move(named),
                        is_final ? Parameter::Role::internal : Parameter::Role::ordinary, *value));
      model.parameters.back().is_final = is_final;
    } else {
      flat.dae.free_parameters.push_back({model.parameters.size()});
      const Id symbol =
          add_parameter(model, named, Parameter::Role::internal, start.at(k).value_or(Graph::zero));
      if (value) flat.dae.initial_equations.push_back({symbol, *value, span});
      model.derived.push_back({std::move(named), symbol});
      member.value.items.push_back(symbol);
    }
  }
  if (!member.value.type.is(Base::string)) unfinished_.push_back(&member);
}

// One with a unit stays a symbol until the units have been checked.
void Evaluator::build_constant(Member& member, Instance& type) {
  build_value(member, type);
  if (!member.value.type.is(Base::real) || !attribute(member, "unit").value) return;
  Equations& model = flat.model;
  for (std::size_t k = 0; k < member.value.items.size(); ++k) {
    constants_.insert(model.parameters.size());
    knowledge.note_structural(model.parameters.size());
    member.value.items[k] =
        add_parameter(model, {.name = name_of(member, k), .span = member.span()},
                      Parameter::Role::internal, member.value.items[k]);
    model.parameters.back().is_final = true;
  }
  describe(member, [&](std::size_t k) {
    return &model.parameters[graph[member.value.items[k]].slot().index];
  });
}

void Evaluator::build_variables(Member& member) {
  const Span span = member.span();
  const std::size_t count = arrays(span).count(member.value.shape);
  const Effort effort(*this, span, count * work_of_a_variable);
  const Base type = member.value.type.base;
  const bool is_bound = std::ranges::any_of(
      member.modifiers, [](const Applied& one) { return one.modifier->value.has_value(); });
  bool is_measured =
      member.prefixes.causality == Causality::input && !is_bound && !member.is_protected;
  for (const Instance* around = member.owner; around != classes.model; around = around->parent) {
    is_measured &= around != nullptr && !around->is_expandable && around->is_listed &&
                   (around->kind == "connector" || around->kind == "record");
    if (!is_measured) break;
  }
  for (std::size_t k = 0; k < count; ++k) {
    Quantity named{
        .name = name_of(member, k),
        .span = span,
        .listed = member.owner->is_listed && !member.is_protected && type != Base::string};
    member.value.items.push_back(is_measured ? add_input(flat.model, {std::move(named)})
                                             : flat.add_variable(std::move(named), type));
    if (!is_measured && member.prefixes.variability == Variability::discrete)
      flat.traits[flat.dae.variables.size() - 1].is_declared_discrete = true;
  }
  unfinished_.push_back(&member);
}

void Evaluator::describe(Member& member, const std::function<Quantity*(std::size_t)>& quantity_at) {
  const Attribute unit = attribute(member, "unit");
  const Attribute nominal = attribute(member, "nominal");
  const Attribute least = attribute(member, "min");
  const Attribute most = attribute(member, "max");
  for (std::size_t k = 0; k < member.value.items.size(); ++k) {
    Quantity& quantity = *quantity_at(k);
    if (unit.value) {
      require_decoded(unit.span, "unit");
      quantity.unit = text_of(Value::of(Base::string, *unit.at(k)), unit.span);
    }
    const auto bound = [&](const Attribute& given, double& number, std::optional<Id>& formula) {
      const auto id = given.at(k);
      if (!id || !knowledge.is_known(*id)) return;
      number = knowledge.value_now(*id, given.span, "a bound");
      if (!graph.constant_value(*id)) formula = id;
    };
    bound(least, quantity.min, quantity.min_formula);
    bound(most, quantity.max, quantity.max_formula);
    if (const auto id = nominal.at(k); id && knowledge.is_known(*id)) {
      const double size = std::abs(knowledge.value_now(*id, nominal.span, "a nominal value"));
      if (*id == Graph::zero)
        refuse(nominal.span, "a nominal value cannot be 0", "give the variable's typical size");
      if (size > 0) quantity.nominal = size;
    }
  }
}

void Evaluator::finish_parameters(Member& member) {
  Equations& model = flat.model;
  describe(member, [&](std::size_t k) {
    return &model.parameters[graph[member.value.items[k]].slot().index];
  });
  for (const Id symbol : member.value.items) {
    const Parameter& parameter = model.parameters[graph[symbol].slot().index];
    if (!knowledge.is_known(symbol)) continue;
    for (const bool is_min : {true, false}) {
      const double limit = is_min ? parameter.min : parameter.max;
      if (!std::isfinite(limit)) continue;
      const Id bound =
          (is_min ? parameter.min_formula : parameter.max_formula).value_or(graph.constant(limit));
      const Id is_beyond = graph.make(Op::less, is_min ? symbol : bound, is_min ? bound : symbol);
      if (graph.constant_value(parameter.value) &&
          knowledge.value_now(is_beyond, {}, "a bound") == 0)
        continue;
      model.requirements.push_back(
          {negated(graph, is_beyond), parameter.span,
           fmt::format("{} lies {} of {}", quote(parameter.name),
                       is_min ? "below its 'min'" : "above its 'max'", limit),
           "give a value within the bounds, or change them in the model"});
    }
  }
}

void Evaluator::set_starts(Member& member) {
  const Attribute fixed = attribute(member, "fixed");
  const Attribute start = attribute(member, "start");
  const Attribute choice = attribute(member, "stateSelect");
  for (std::size_t k = 0; k < member.value.items.size(); ++k) {
    const std::size_t index = graph[member.value.items[k]].slot().index;
    Variable& variable = flat.dae.variables[index];
    const bool is_fixed = pinned(fixed.at(k).value_or(Graph::zero), fixed.span, "'fixed'") != 0;
    const int level =
        choice.value
            ? static_cast<int>(knowledge.value_now(*choice.at(k), choice.span, "'stateSelect'"))
            : default_state_select;
    variable.preference =
        preference_per_level * (level - default_state_select) + (is_fixed ? fixed_preference : 0);
    variable.start =
        start.at(k).value_or(member.value.type.is(Base::enumeration) ? Graph::one : Graph::zero);
    if (start.is_own) variable.kind = Variable::Start::guess;
    if (is_fixed) variable.kind = Variable::Start::fixed;
  }
}

void Evaluator::add_equations(const Value& left, const Value& right, Span span,
                              const std::function<void(const Equality&, bool)>& add) {
  if (left.shape != right.shape) {
    refuse(span, fmt::format("the left side is {}, but the right side is {}", in_words(left.shape),
                             in_words(right.shape)));
  }
  const auto type = common_type(left.type, right.type);
  if (!type || !(type->is_plain() || type->is(Base::record))) {
    refuse(span, fmt::format("the left side is {}, but the right side is {}", in_words(left.type),
                             in_words(right.type)));
  }
  for (std::size_t k = 0; k < left.items.size(); ++k) {
    if (!type->is(Base::record)) {
      add({left.items[k], right.items[k], span}, !type->is(Base::real));
      continue;
    }
    for (const auto& [name, value] : fields(left.items[k])) {
      const Value other = field(right.element(k), name, span);
      const auto is_fixed = [&](Id id) { return knowledge.is_known(id); };
      // The constants and parameters of a record are no unknowns.
      if (value.type.is_plain() && std::ranges::all_of(value.items, is_fixed) &&
          std::ranges::all_of(other.items, is_fixed))
        continue;
      add_equations(value, other, span, add);
    }
  }
}

void Evaluator::finish_variables() {
  while (!unfinished_.empty()) {
    for (Member* member : std::exchange(unfinished_, {})) {
      if (member->prefixes.variability == Variability::parameter) {
        finish_parameters(*member);
      } else if (!member->value.items.empty() && !flat.variable_of(member->value.items[0])) {
        describe(*member, [&](std::size_t k) {
          return &*std::ranges::find(flat.model.inputs, member->value.items[k], &Input::value);
        });
      } else {
        describe(*member, [&](std::size_t k) {
          return &flat.dae.variables[graph[member->value.items[k]].slot().index];
        });
        set_starts(*member);
        bound_.push_back(member);
      }
    }
  }
}

void Evaluator::add_bindings() {
  for (finish_variables(); !bound_.empty(); finish_variables()) {
    for (Member* member : std::exchange(bound_, {})) {
      const auto binding = binding_of(*member);
      if (!binding) continue;
      add_equations(
          member->value, *binding, member->span(), [&](const Equality& equation, bool is_discrete) {
            (is_discrete ? flat.discrete_equations : flat.dae.equations).push_back(equation);
          });
    }
  }
}

}  // namespace odesmith::modelica
