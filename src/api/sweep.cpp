#include "odesmith/sweep.hpp"

#include <algorithm>

#include "analyse/analyses.hpp"
#include "api/access.hpp"
#include "api/checks.hpp"
#include "base/option_names.hpp"
#include "ensemble/bands.hpp"
#include "ensemble/sweep.hpp"

namespace odesmith {
namespace {

Study checked_study(const Model& model, const Data& data, const SweepOptions& options) {
  check_options(options.simulate);
  if (options.shard < 1 || options.shard > options.shards)
    refuse(option("shard") + " must lie between 1 and the number of shards");
  if (Access::equations(model)->has_open_start() && Access::equations(model)->steady_start.empty())
    refuse("a sweep takes no boundary value problem", "run 'simulate' for each value");
  Study study = study_of(model, data);
  if (!study.group.empty()) {
    refuse(option("group") + ": a sweep takes the data of one experiment",
           "give each experiment's values as a row of " + option("samples"));
  }
  return study;
}

}  // namespace

Sweep sweep(const Model& model, const Data& data, const SweepOptions& options) {
  const Model sized = model.sized_for(options.simulate.set);
  return sweep(Access::equations(sized), checked_study(sized, data, options), options);
}

std::vector<std::string> sweep(const Model& model, const Data& data, const SweepOptions& options,
                               const SweepReceiver& receive) {
  const Model sized = model.sized_for(options.simulate.set);
  return sweep(Access::equations(sized), checked_study(sized, data, options), options, receive);
}

Bands sweep_bands(const Model& model, const Data& data, const SweepOptions& options,
                  std::vector<double> levels, const SweepReceiver& receive) {
  if (levels.empty() || !std::ranges::all_of(levels, [](double q) { return q >= 0 && q <= 1; })) {
    refuse(option("quantiles") + " must lie between 0 and 1",
           "for example: " + option("quantiles", "0.05,0.5,0.95"));
  }
  std::ranges::sort(levels);
  BandCollector collector(std::move(levels));
  std::vector<std::string> warnings = sweep(model, data, options, [&](const Sweep& part) {
    collector.add(part);
    if (receive) receive(part);
  });
  Bands bands = collector.result();
  bands.title = title_of(*Access::equations(model));
  bands.warnings = std::move(warnings);
  const auto units = model.sized_for(options.simulate.set).units();
  bands.time.unit = units.at(bands.time.name);
  for (Label& variable : bands.variables) variable.unit = units.at(variable.name);
  return bands;
}

}  // namespace odesmith
