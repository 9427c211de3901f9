#include "formats/ode/array_values.hpp"

#include <algorithm>
#include <set>

#include "base/elements.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"

namespace odesmith::ode {

void unite_derived(Equations& model, Scope& scope) {
  std::set<std::size_t> statements;
  for (const Derived& derived : model.derived) {
    if (derived.name.ends_with(']')) statements.insert(derived.span.begin);
  }
  for (Definition& definition : scope.definitions()) {
    if (definition.kind != Definition::Kind::value || definition.varies ||
        !statements.contains(definition.span.begin))
      continue;
    Parameter& parameter = model.parameters[model.graph[definition.value].slot().index];
    parameter.role = Parameter::Role::internal;
    model.derived.push_back({parameter, definition.value});
    definition.varies = true;
  }
}

void sort_derived(Equations& model) {
  std::vector<std::tuple<std::size_t, std::vector<long>, std::size_t>> order;
  order.reserve(model.derived.size());
  for (const Derived& derived : model.derived)
    order.emplace_back(derived.span.begin, array_member(derived.name).indices, order.size());
  std::ranges::sort(order);
  std::vector<Derived> sorted;
  sorted.reserve(order.size());
  for (const auto& one : order) sorted.push_back(std::move(model.derived[std::get<2>(one)]));
  model.derived = std::move(sorted);
}

void require_sizes(Equations& model) {
  for (std::size_t i = 0; !model.sizes.empty() && i < model.parameters.size(); ++i) {
    const Parameter& parameter = model.parameters[i];
    const auto size = model.sizes.find(parameter.name);
    if (size == model.sizes.end()) continue;
    model.requirements.push_back(
        {model.graph.make(Op::equal, model.graph.symbol(Argument::parameter, i),
                          model.graph.constant(size->second)),
         parameter.span,
         quote(parameter.name) + " fixes the size or an index of an array, so all runs share it",
         "give it one value with " + option("set")});
  }
}

}  // namespace odesmith::ode
