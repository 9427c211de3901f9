#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "expr/traverse.hpp"
#include "formats/modelica/flattener.hpp"

namespace odesmith::modelica {
namespace {

constexpr std::size_t work_of_a_variable = 30;
constexpr int fixed_preference = 2;
constexpr int preference_per_level = 10;

}  // namespace

struct Flattener::Attributes {
  struct Given {
    Value value;
    Span span;
    bool is_own;  // It was written for this variable, not for its type.
  };

  const Given* find(std::string_view name) const {
    const auto place = values.find(name);
    return place == values.end() ? nullptr : &place->second;
  }
  std::optional<Id> get(std::string_view name, std::size_t k) const {
    const Given* given = find(name);
    if (given == nullptr) return std::nullopt;
    return given->value.items[given->value.is_scalar() ? 0 : k];
  }

  std::map<std::string_view, Given> values;
  std::optional<std::string_view> unit;
  std::optional<int> state_select;
};

Flattener::Attributes Flattener::read_attributes(const Member& member) {
  static const std::vector<std::string> known{"start",       "fixed",    "nominal",     "min",
                                              "max",         "unit",     "stateSelect", "quantity",
                                              "displayUnit", "unbounded"};
  constexpr std::array levels{"never", "avoid", "default", "prefer", "always"};
  Attributes result;
  bool is_own = true;
  for (const Applied& outer : member.modifiers) {
    for (const Modifier& child : outer.modifier->children) {
      const auto place = std::ranges::find(known, child.name) - known.begin();
      if (place == std::ssize(known))
        refuse(child.span, quote(child.name) + " is not an attribute",
               suggestion(child.name, known));
      if (!child.value) refuse(child.span, quote(child.name) + " needs a value");
      const Expression& value = *child.value;
      if (child.name == "unit") {
        if (value.kind != Expression::Kind::string) refuse(value.span, "expected a unit in quotes");
        require_decoded(value.span, "unit");
        if (!result.unit) result.unit = value.text;
      } else if (child.name == "stateSelect" && !result.state_select) {
        const auto level =
            std::ranges::find(levels, value.operands.empty() ? "" : value.operands.back().text);
        result.state_select =
            level == levels.end() ? 0 : static_cast<int>(level - levels.begin()) - 2;
      } else if (place < 5 && !result.values.contains(child.name)) {
        Applied applied{&child, outer.scope, outer.picks};
        if (child.each && member.value.is_scalar() && !applied.picks.empty())
          applied.picks.pop_back();
        const Value given = modified_value(applied);
        if (!given.is_scalar()) arrays(value.span).require_shape(given, member.value.shape);
        if (!std::ranges::all_of(given.items, [&](Id id) { return graph[id].is_parameter_only(); }))
          refuse(value.span, "an attribute may use numbers and parameters only");
        result.values.insert({child.name, {given, value.span, is_own}});
      }
    }
    is_own &= outer.modifier != &member.declaration->modifier;
  }
  return result;
}

Quantity Flattener::quantity_of(const Member& member, const Attributes& attributes, std::size_t k) {
  Quantity result{.name = element_name(member, k),
                  .unit = std::string(attributes.unit.value_or("")),
                  .span = member.declaration->modifier.span,
                  .listed = member.scope.instance->is_listed && !member.declaration->is_protected};
  const auto number = [&](std::string_view name) -> std::optional<double> {
    const auto id = attributes.get(name, k);
    if (!id) return std::nullopt;
    return value_now(*id, attributes.find(name)->span, "an attribute");
  };
  result.min = number("min").value_or(result.min);
  result.max = number("max").value_or(result.max);
  const auto formula = [&](std::string_view name) {
    const auto id = attributes.get(name, k);
    return id && !graph.constant_value(*id) ? id : std::nullopt;
  };
  result.min_formula = formula("min");
  result.max_formula = formula("max");
  if (const auto nominal = number("nominal")) {
    if (*nominal == 0) {
      refuse(attributes.find("nominal")->span, "a nominal value cannot be 0",
             "give the variable's typical size");
    }
    result.nominal = std::abs(*nominal);
  }
  return result;
}

Id Flattener::make_parameter(const Member& member, const Attributes& attributes, std::size_t k,
                             std::optional<Id> binding) {
  Quantity named = quantity_of(member, attributes, k);
  const Span span = named.span;
  if (binding && !graph[*binding].is_parameter_only()) {
    refuse(span,
           fmt::format("the parameter {} depends on a variable or on time", quote(named.name)),
           "declare it as a variable, or give it fixed = false and an initial equation");
  }
  const auto start = attributes.get("start", k);
  const bool is_free =
      structural(attributes.get("fixed", k).value_or(Graph::one), span, "'fixed'") == 0;
  if (!is_free && !binding) {
    if (!start)
      refuse(span, quote(named.name) + " has no value", "add one, as in " + named.name + " = 1");
    binding = start;
  }
  if (binding && !is_free && is_known(*binding)) {
    const bool is_constant = std::max(member.declaration->variability,
                                      member.scope.instance->variability) == Variability::constant;
    return is_constant
               ? *binding
               : add_parameter(model, std::move(named), Parameter::Role::ordinary, *binding);
  }
  dae.free_parameters.push_back({model.parameters.size()});
  const Id symbol = add_parameter(model, named, Parameter::Role::internal,
                                  start && is_known(*start) ? *start : Graph::zero);
  if (binding) dae.initial_equations.push_back({symbol, *binding, span});
  model.derived.push_back({std::move(named), symbol});
  return symbol;
}

Id Flattener::make_variable(const Member& member, const Attributes& attributes, std::size_t k,
                            bool discrete) {
  Variable variable{quantity_of(member, attributes, k)};
  const Id symbol = graph.symbol(Argument::state, dae.variables.size());
  const bool fixed =
      structural(attributes.get("fixed", k).value_or(Graph::zero), variable.span, "'fixed'") != 0;
  const Id start = attributes.get("start", k).value_or(Graph::zero);
  variable.discrete = discrete;
  variable.preference =
      preference_per_level * attributes.state_select.value_or(0) + (fixed ? fixed_preference : 0);
  if (is_known(start)) {
    variable.start = start;
    const auto* given = attributes.find("start");
    if (given != nullptr && given->is_own) variable.kind = Variable::Start::guess;
    // On a discrete variable, `fixed` speaks of the value before the start.
    if (fixed && !discrete) variable.kind = Variable::Start::fixed;
  } else if (fixed) {
    dae.initial_equations.push_back({symbol, start, variable.span});
  } else {
    refuse(variable.span, "a guess that depends on a parameter with fixed = false is not supported",
           "add fixed = true, or give a number");
  }
  if (member.declaration->is_flow) flows.insert(dae.variables.size());
  dae.variables.push_back(std::move(variable));
  return symbol;
}

void Flattener::build_variables(Member& member, std::string_view type, Causality causality) {
  const Span span = member.declaration->modifier.span;
  const Instance& owner = *member.scope.instance;
  const Variability variability = std::max(member.declaration->variability, owner.variability);
  if (type == "String") refuse(member.declaration->type.span, "String variables are not supported");
  const std::size_t count = arrays(span).count(member.value.shape);
  const Effort effort(*this, span, count * work_of_a_variable);
  const Attributes attributes = read_attributes(member);
  const auto binding = std::ranges::find_if(
      member.modifiers, [](const Applied& one) { return one.modifier->value.has_value(); });
  const bool is_bound = binding != member.modifiers.end();

  std::vector<Id>& items = member.value.items;
  if (variability >= Variability::parameter) {
    const Value value = is_bound ? modified_value(*binding) : Value{member.value.shape, {}};
    arrays(is_bound ? binding->modifier->span : span).require_shape(value, member.value.shape);
    for (std::size_t k = 0; k < count; ++k) {
      const std::size_t index = model.parameters.size();
      items.push_back(make_parameter(member, attributes, k,
                                     is_bound ? std::optional(value.items[k]) : std::nullopt));
      if (type == "Integer" && model.parameters.size() > index) integers_.insert(index);
    }
    return;
  }
  const bool is_measured = causality == Causality::input && owner.prefix.empty() && !is_bound;
  for (std::size_t k = 0; k < count; ++k) {
    items.push_back(is_measured
                        ? add_input(model, {quantity_of(member, attributes, k)})
                        : make_variable(member, attributes, k,
                                        type != "Real" || variability == Variability::discrete));
  }
  if (is_bound) bindings_.push_back({&member, *binding});
}

bool Flattener::is_known(Id value) const {
  if (!graph[value].is_parameter_only()) return false;
  return std::ranges::all_of(symbols_in(graph, value, Argument::parameter),
                             [&](std::size_t i) { return model.parameters[i].is_public(); });
}

bool Flattener::is_structural(Id condition) const {
  return is_known(condition) &&
         std::ranges::all_of(symbols_in(graph, condition, Argument::parameter),
                             [&](std::size_t i) { return integers_.contains(i); });
}

double Flattener::value_now(Id value, Span span, std::string_view what) {
  if (!is_known(value)) {
    refuse(span, fmt::format("{} that is not known before the run is not supported", what),
           "it may use numbers, constants and parameters");
  }
  const auto now = [&](Id id) {
    const auto number = graph.constant_value(id);
    return number ? *number : parameter_only_value(model, id, values_);
  };
  while (values_.size() < model.parameters.size())
    values_.push_back(now(model.parameters[values_.size()].value));
  const double result = now(value);
  if (!std::isfinite(result)) refuse(span, fmt::format("{} must be a finite number", what));
  return result;
}

double Flattener::structural(Id value, Span span, std::string_view what) {
  const double result = value_now(value, span, what);
  if (graph[value].op != Op::constant && required_.insert(value).second) {
    model.requirements.push_back(
        {graph.make(Op::equal, value, graph.constant(result)), span,
         "this shapes the equations, so it cannot change once the model is loaded",
         "change the parameter in the file"});
  }
  return result;
}

}  // namespace odesmith::modelica
