#include "model/names.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/elements.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"

namespace odesmith {

std::vector<std::size_t> parameters_of_array(const Equations& model, std::string_view name) {
  const std::string array = canonical_name(model, name);
  const auto is_member = [&](const Quantity& one) { return is_element_of(one.name, array); };
  if (std::ranges::any_of(model.states, is_member)) return {};
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < model.parameters.size(); ++i) {
    if (model.parameters[i].is_public() && is_member(model.parameters[i])) found.push_back(i);
  }
  sort_by_indices(found,
                  [&](std::size_t i) -> std::string_view { return model.parameters[i].name; });
  return found;
}

std::vector<Output> outputs_of_array(const Equations& model, std::string_view name) {
  const auto is_other = [&](const Output& one) { return !is_element_of(one.quantity->name, name); };
  std::vector<Output> found = variables(model);
  if (std::ranges::all_of(found, is_other)) found = all_outputs(model);
  std::erase_if(found, is_other);
  sort_by_indices(found, [](const Output& one) -> std::string_view { return one.quantity->name; });
  return found;
}

std::vector<std::string> by_element(const Equations& model, const std::vector<std::string>& names) {
  std::vector<std::string> all;
  for (const std::string& name : names) {
    // "k@3" is the value in one experiment.
    const std::size_t end = std::min(name.find('@'), name.size());
    const std::string_view array = std::string_view(name).substr(0, end);
    const auto elements = find_parameter(model, array) ? std::vector<std::size_t>()
                                                       : parameters_of_array(model, array);
    if (elements.empty()) all.push_back(name);
    for (const std::size_t i : elements) all.push_back(model.parameters[i].name + name.substr(end));
  }
  return all;
}

void require_adjustable(const Equations& model, std::size_t parameter, std::string_view asker) {
  const std::string& name = model.parameters[parameter].name;
  if (!model.sizes.contains(name)) return;
  refuse(fmt::format("{}: {} fixes the size or an index of an array", asker, quote(name)),
         "give it one value at a time with " + option("set"));
}

void index_parameters(Equations& model) {
  model.has_parameter_arrays = std::ranges::any_of(model.parameters, [](const Parameter& one) {
    return one.name.find('[') != std::string::npos;
  });
  constexpr std::size_t few = 200;  // Up to here a search costs less than the index.
  if (model.parameters.size() <= few) return;
  for (std::size_t i = 0; i < model.parameters.size(); ++i)
    model.parameter_places.add(model.parameters[i].name, i);
}

}  // namespace odesmith
