#include "simulate/sensitivities.hpp"

#include <algorithm>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "model/names.hpp"

namespace odesmith {

std::vector<std::size_t> choose_varied(const Equations& model,
                                       const std::vector<std::string>& names) {
  std::vector<std::size_t> varied;
  if (names.empty()) return varied;
  const std::string asker = option("sensitivity");
  for (const std::string& name : by_element(model, names)) {
    const std::size_t parameter = require_parameter(model, name, asker);
    require_adjustable(model, parameter, asker);
    if (std::ranges::count(varied, parameter) > 0)
      refuse(asker + ": " + quote(name) + " is named twice");
    for (const SteadyStart& start : model.steady_start) {
      if (parameter == start.value || parameter == start.guess || parameter == start.rate)
        refuse(asker + ": " + quote(name) + " belongs to the start that the model seeks");
    }
    varied.push_back(parameter);
  }
  return varied;
}

void add_derivative_names(const Equations& model, std::span<const std::size_t> varied,
                          std::vector<std::string>& names) {
  const std::size_t width = names.size();
  for (const std::size_t parameter : varied) {
    for (std::size_t k = 0; k < width; ++k)
      names.push_back("d" + names[k] + "/d" + model.parameters[parameter].name);
  }
}

void scale_sensitivities(const Equations& model, std::span<const std::size_t> varied,
                         std::optional<double> atol, Job& job) {
  Tolerance& tolerance = job.tolerance;
  tolerance.varied_sizes.clear();
  for (const std::size_t parameter : varied)
    tolerance.varied_sizes.push_back(std::abs(job.parameters[parameter]));
  if (!atol || tolerance.atol.empty()) return;
  const std::size_t n = model.states.size();
  const double own = tolerance.atol[0];
  tolerance.atol.resize(n);
  for (const double size : tolerance.varied_sizes)
    tolerance.atol.insert(tolerance.atol.end(), n, size > 0 ? own / size : 0);
}

}  // namespace odesmith
