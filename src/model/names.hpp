#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/equations.hpp"

namespace odesmith {

/// The parameters that the name of a whole array stands for, such as `M` or `u(0)`, in the order of
/// their indices. The name of an array of states stands for none.
std::vector<std::size_t> parameters_of_array(const Equations& model, std::string_view name);

/// The columns that it stands for: its variables, or else its inputs and parameters.
std::vector<Output> outputs_of_array(const Equations& model, std::string_view name);

/// `names` with the elements of each array of parameters in its place.
std::vector<std::string> by_element(const Equations& model, const std::vector<std::string>& names);

/// The same for names with a value each. An element that is named itself keeps its own.
template <class Value>
std::map<std::string, Value> by_element(const Equations& model,
                                        std::map<std::string, Value> given) {
  if (!model.has_parameter_arrays) return given;
  std::map<std::string, Value> elements;
  std::erase_if(given, [&](const auto& one) {
    const std::vector<std::string> names = by_element(model, std::vector{one.first});
    if (names[0] == one.first) return false;
    for (const std::string& name : names) elements[name] = one.second;
    return true;
  });
  given.merge(elements);
  return given;
}

/// Refuses, on behalf of the option `asker`, a parameter that fixes the size of an array or an
/// index.
void require_adjustable(const Equations& model, std::size_t parameter, std::string_view asker);

/// Notes whether there are arrays among them, and lets `find_parameter` find one of many at once.
void index_parameters(Equations& model);

}  // namespace odesmith
