#include "odesmith/results.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace odesmith {

std::vector<double> Solution::column(std::string_view name) const {
  const auto place = std::ranges::find(names, name);
  if (place == names.end()) refuse("the solution has no " + quote(name), suggestion(name, names));
  std::vector<double> result;
  for (auto i = static_cast<std::size_t>(place - names.begin()); i < values.size();
       i += names.size())
    result.push_back(values[i]);
  return result;
}

Values Fit::values() const {
  Values all = fixed;
  all.insert(weights.begin(), weights.end());
  for (const Estimate& estimate : parameters) all[estimate.name] = estimate.value;
  for (std::size_t s = 0; population && s < population->subjects.size(); ++s) {
    const Subject& subject = population->subjects[s];
    for (const auto& [name, value] : subject.effects) all[name + "@" + subject.label] = value;
  }
  return all;
}

}  // namespace odesmith
