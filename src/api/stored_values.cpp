#include <fmt/core.h>

#include <algorithm>

#include "api/access.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "model/conversion.hpp"
#include "model/names.hpp"
#include "odesmith/fit.hpp"

namespace odesmith {
namespace {

std::optional<std::size_t> parameter_of(const Equations& model, std::string_view name) {
  const auto index = find_parameter(model, name);
  return index ? index : find_parameter(model, name.substr(0, name.find('@')));
}

double in_model_units(const Equations& model, const StoredFit& stored, const std::string& name,
                      double value) {
  const auto index = parameter_of(model, name);
  if (!index || model.parameters[*index].role == Parameter::Role::weight) return value;
  const Parameter& parameter = model.parameters[*index];
  const auto written = stored.units.find(name);
  if (written != stored.units.end() && !parameter.unit.empty()) {
    if (const auto conversion = find_conversion(written->second, parameter.unit))
      return (*conversion)(value);
    refuse(parameter.span,
           fmt::format("{}: the fit has {} in {}, which cannot be converted to this unit",
                       option("params"), quote(name), quote(written->second)));
  }
  const bool has_other_time = !stored.time_unit.empty() && !model.time.unit.empty() &&
                              find_conversion(stored.time_unit, model.time.unit) != Conversion{};
  if (has_other_time && parameter.role == Parameter::Role::ordinary) {
    refuse(parameter.span,
           fmt::format("{}: the fit's unit of time is {}, and {} lacks a unit there or here by "
                       "which to convert it",
                       option("params"), quote(stored.time_unit), quote(name)),
           "give it a unit in both models, or [1] if it has none");
  }
  return value;
}

}  // namespace

FitSpread spread_for(const Model& model, const StoredFit& stored, const Values& kept) {
  const Model sized = model.sized_for(stored.values);
  const Equations& equations = *Access::equations(sized);
  FitSpread spread = stored.spread;
  for (std::size_t k = 0; k < spread.names.size(); ++k) {
    const auto converted = [&](double value) {
      return in_model_units(equations, stored, spread.names[k], value);
    };
    const auto is_it = [&](const auto& one) {
      return canonical_name(equations, one.first) == spread.names[k];
    };
    spread.errors[k] =
        std::ranges::any_of(by_element(equations, kept), is_it) || std::isnan(spread.errors[k])
            ? std::numeric_limits<double>::quiet_NaN()
            : converted(spread.errors[k]) - converted(0);
    spread.values[k] = converted(spread.values[k]);
    for (std::vector<double>& draw : spread.draws) draw[k] = converted(draw[k]);
  }
  return spread;
}

Values values_for(const Model& model, const StoredFit& stored, const Values& set,
                  const std::vector<std::string>& unbounded) {
  Values sizes = set;
  sizes.insert(stored.values.begin(), stored.values.end());
  const Model sized = model.sized_for(sizes);
  const Equations& equations = *Access::equations(sized);
  const Values given = by_element(equations, set);
  Values all;
  for (const auto& [name, value] : stored.values)
    all[name] = in_model_units(equations, stored, name, value);
  for (const auto& [name, value] : given) all[name] = value;
  const std::vector<std::string> free = by_element(equations, unbounded);

  std::optional<std::vector<double>> values;
  for (const auto& [name, value] : given) {
    const auto index = parameter_of(equations, name);
    const auto names_it = [&](const std::string& other) {
      return find_parameter(equations, other) == index;
    };
    if (!index || !equations.parameters[*index].has_bounds() || std::ranges::any_of(free, names_it))
      continue;
    if (!values) values = parameter_values(equations, all);
    require_within_bounds(equations, *index, value, *values);
  }
  return all;
}

}  // namespace odesmith
