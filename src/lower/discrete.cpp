#include "lower/discrete.hpp"

#include <algorithm>
#include <unordered_map>

namespace odesmith {

void inline_discrete_variables(Equations& model, Dae& dae, Sorted& sorted) {
  const auto event = std::ranges::find(model.events, Event::Phase::relations, &Event::phase);
  if (event == model.events.end()) return;
  Graph& graph = model.graph;
  std::vector<Assignment>& list = event->assignments;
  std::unordered_map<std::size_t, std::size_t> place_of;
  for (std::size_t k = 0; k < list.size(); ++k) place_of[list[k].slot.index] = k;
  Adjacency needs(list.size());
  for (std::size_t k = 0; k < list.size(); ++k) {
    for (const std::size_t used : symbols_in(graph, list[k].value, Argument::parameter)) {
      if (place_of.contains(used)) needs[k].push_back(place_of[used]);
    }
  }

  std::unordered_map<std::size_t, Id> definitions;
  const Binding binding = [&](Slot slot) -> std::optional<Id> {
    const auto place = definitions.find(slot.index);
    if (slot.argument != Argument::parameter || place == definitions.end()) return std::nullopt;
    return place->second;
  };
  for (const auto& group : strong_components(needs)) {
    const std::size_t k = group[0];
    if (group.size() > 1 || std::ranges::count(needs[k], k) > 0) continue;
    const Id value = needs[k].empty() ? list[k].value : substitute(graph, list[k].value, binding);
    definitions[list[k].slot.index] = value;
  }

  std::erase_if(list, [&](const Assignment& one) { return definitions.contains(one.slot.index); });
  if (list.empty()) model.events.erase(event);
  std::erase_if(dae.free_parameters,
                [&](const FreeParameter& one) { return definitions.contains(one.index); });
  substitute_all(model, binding);
  sorted.values = substitute(graph, sorted.values, binding);
  for (Block& block : sorted.constraints)
    block.residuals = substitute(graph, block.residuals, binding);
}

}  // namespace odesmith
