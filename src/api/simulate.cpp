#include "odesmith/simulate.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "analyse/analyses.hpp"
#include "api/access.hpp"
#include "api/checks.hpp"
#include "base/option_names.hpp"
#include "simulate/boundary.hpp"
#include "simulate/simulate.hpp"

namespace odesmith {

void check_span(std::optional<double> from, std::optional<double> to) {
  if (!std::isfinite(from.value_or(0)) || !std::isfinite(to.value_or(0)))
    refuse("times must be finite numbers");
}

void check_options(const SimulateOptions& options) {
  if ((options.points ? 1 : 0) + (options.every ? 1 : 0) + (options.at.empty() ? 0 : 1) > 1) {
    refuse("give only one of " + option("points") + ", " + option("every") + " and " +
           option("at"));
  }
  if (options.points && *options.points < 2) refuse(option("points") + " must be at least 2");
  if (options.every && !(*options.every > 0)) refuse(option("every") + " must be above zero");
  if (options.repeat == 0U) refuse(option("repeat") + " must be at least 1");
  check_span(options.from, options.to);
  for (const double t : options.at) {
    if (!(t > -std::numeric_limits<double>::infinity()))
      refuse(option("at") + ": times must be finite numbers, or inf for the steady state");
  }
}

Solution simulate(const Model& model, const SimulateOptions& options) {
  return simulate(model, Data(), options);
}

Solution simulate(const Model& model, const Data& data, const SimulateOptions& options) {
  check_options(options);
  const Model sized = model.sized_for(options.set);
  return simulate(Access::equations(sized), study_of(sized, data), options);
}

StreamedSolution simulate_streamed(const Model& model, const Data& data,
                                   const SimulateOptions& options) {
  check_options(options);
  const Model sized = model.sized_for(options.set);
  return simulate_streamed(Access::equations(sized), study_of(sized, data), options);
}

Curves curves(const Model& model, const Data& data, const CurveOptions& options) {
  check_options(options.simulate);
  const Model sized = model.sized_for(options.simulate.set);
  Study study = study_of(sized, data);
  const auto solvable = with_boundaries_met(Access::equations(sized), study, options.simulate.set);
  return curves(solvable, std::move(study), options);
}

Model solve_boundaries(const Model& model, const Data& data, const Values& set) {
  Model sized = model.sized_for(set);
  const auto& equations = Access::equations(sized);
  if (!equations->has_open_start()) return sized;
  return Access::model(with_boundaries_met(equations, study_of(sized, data), set));
}

}  // namespace odesmith
