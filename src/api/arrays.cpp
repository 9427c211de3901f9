// What the options can do with whole arrays and their sizes.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "api/access.hpp"
#include "base/elements.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "model/names.hpp"

namespace odesmith {
namespace {

// Another size may bring new parameters that fix indices, so all of `set` may matter.
Values possible_sizes(const Equations& model, const Values& set) {
  Values given = model.given_sizes;
  for (const auto& [spelling, value] : set) {
    const std::string name = canonical_name(model, spelling);
    std::erase_if(given, [&](const auto& one) { return is_element_of(one.first, name); });
  }
  for (const auto& [spelling, value] : set) given[canonical_name(model, spelling)] = value;
  return given;
}

// How many values each index takes.
std::vector<std::size_t> shape_of(const Equations& model, std::span<const std::size_t> elements) {
  std::vector<std::set<long>> seen;
  for (const std::size_t i : elements) {
    const std::vector<long> indices = array_member(model.parameters[i].name).indices;
    seen.resize(std::max(seen.size(), indices.size()));
    for (std::size_t k = 0; k < indices.size(); ++k) seen[k].insert(indices[k]);
  }
  std::vector<std::size_t> shape(seen.size());
  std::ranges::transform(seen, shape.begin(), [](const auto& one) { return one.size(); });
  return shape;
}

}  // namespace

Model Model::sized_for(const Values& set) const {
  const Equations& model = *equations_;
  if (model.sizes.empty()) return *this;
  const Values given = possible_sizes(model, set);
  // The sizes that `given` names, with its values for them.
  const auto named_in = [&](const Equations& one) {
    Values named;
    for (const auto& [name, size] : one.sizes) {
      auto place = given.find(name);
      if (place == given.end()) place = given.find(array_member(name).array);
      if (place != given.end()) named[name] = place->second;
    }
    return named;
  };
  const auto is_as_it_is = [&](const auto& one) { return model.sizes.at(one.first) == one.second; };
  if (std::ranges::all_of(named_in(model), is_as_it_is)) return *this;
  // A loop of calls with one size reads the model once, and so finds its compiled solver again.
  thread_local std::shared_ptr<const Equations> latest;
  if (!latest || latest->source.text().data() != model.source.text().data() ||
      latest->given_sizes != named_in(*latest))
    latest = read_notation(model.source, given);
  return Model(latest);
}

Values Model::with_arrays(Values set, const ArrayValues& arrays) const {
  for (const auto& [name, array] : arrays) {
    const Model sized = sized_for(set);
    const Equations& model = *sized.equations_;
    const std::vector<std::size_t> elements = parameters_of_array(model, name);
    if (elements.empty()) {
      sized.require_parameter(name, option("set"));
      refuse(option("set") + ": " + quote(name) + " is not an array", "give it one number");
    }
    const std::vector<std::size_t> shape = shape_of(model, elements);
    if (array.values.size() != elements.size() ||
        (array.shape.size() > 1 && array.shape != shape)) {
      refuse(fmt::format("{}: {} has {} elements, but {} values are given", option("set"),
                         quote(name),
                         array.shape.size() > 1 ? fmt::format("{}", fmt::join(shape, " by "))
                                                : std::to_string(elements.size()),
                         fmt::join(array.shape, " by ")));
    }
    for (std::size_t k = 0; k < elements.size(); ++k)
      set.try_emplace(model.parameters[elements[k]].name, array.values[k]);
  }
  return set;
}

void Model::require_adjustable(std::string_view spelling, std::string_view asker) const {
  if (const auto index = find_parameter(*equations_, spelling))
    odesmith::require_adjustable(*equations_, *index, asker);
}

std::vector<std::string> Model::element_names(const std::vector<std::string>& names) const {
  return by_element(*equations_, names);
}

}  // namespace odesmith
