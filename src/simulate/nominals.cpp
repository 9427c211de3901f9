#include "simulate/nominals.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace odesmith {
namespace {

// At this ratio the absolute tolerance is ten times what the relative one allows at the peak.
constexpr double notable_overestimate = 1e3;
constexpr double notable_change = 1e-6;

}  // namespace

double nominal_value(const Equations& model, const Quantity& variable,
                     std::span<const double> parameters) {
  if (variable.nominal) return *variable.nominal;
  const double value =
      variable.scale ? parameter_only_value(model, *variable.scale, parameters) : 0;
  return std::isfinite(value) ? value : 0;
}

std::vector<double> state_nominals(const Equations& model, std::span<const double> parameters) {
  std::vector<double> values;
  values.reserve(model.states.size());
  for (const State& state : model.states) values.push_back(nominal_value(model, state, parameters));
  if (std::ranges::count(values, 0.0) == std::ssize(values)) values.clear();
  return values;
}

std::optional<std::string> overestimate_warning(const Quantity& variable, double nominal,
                                                double largest) {
  if (!(largest > 0 && nominal > notable_overestimate * largest)) return std::nullopt;
  return fmt::format(
      "the nominal value of {}, {:.3g}{}, is far too large: the run reaches only {:.3g}, which is "
      "used in its place",
      quote(variable.name), nominal, variable.nominal ? "" : " from " + quote(*variable.scale_from),
      largest);
}

std::vector<std::string> start_warnings(const Equations& model,
                                        std::span<const double> parameters) {
  std::vector<std::string> warnings;
  for (const auto& [index, id] : model.overruled) {
    const double given = parameters[index];
    const double found = parameter_only_value(model, id, parameters);
    if (std::abs(found - given) <= notable_change * std::abs(given)) continue;
    warnings.push_back(fmt::format("{} = {} does not fit the constraints, which make it {:.9g}",
                                   model.parameters[index].name, given, found));
  }
  return warnings;
}

}  // namespace odesmith
