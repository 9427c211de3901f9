#include "odesmith/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analyse/analyses.hpp"
#include "analyse/sweep_curves.hpp"
#include "api/access.hpp"
#include "api/checks.hpp"
#include "api/drawn_noise.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "ensemble/bands.hpp"
#include "ensemble/fit_draws.hpp"
#include "ensemble/sweep.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_kept_values = 5'000'000;  // These are the points of a response.

Study checked_study(const Model& model, const Data& data, const SweepOptions& options) {
  check_options(options.simulate);
  if (options.shard < 1 || options.shard > options.shards)
    refuse(option("shard") + " must lie between 1 and the number of shards");
  if (Access::equations(model)->has_open_start() && Access::equations(model)->steady_start.empty())
    refuse("a sweep takes no boundary value problem", "run 'simulate' for each value");
  Study study = study_of(model, data);
  if (study.experiments.size() > 1) {
    refuse(option("group") + ": a sweep takes the data of one experiment",
           "pick one with " + option("where") + ", or give each one's values as a row of " +
               option("samples"));
  }
  const FitSpread& spread = options.spread;
  std::vector<std::string> held;
  for (std::size_t k = 0; k < spread.names.size() && draws(options, "estimates"); ++k) {
    if (std::isnan(spread.correlation[k][k == 0 ? spread.names.size() - 1 : 0]) &&
        std::isnan(spread.errors[k]))
      held.push_back(quote(spread.names[k]));
  }
  if (!held.empty())
    study.warnings.push_back("the fit gives no standard error for " + in_words(held) +
                             ", so that is not drawn");
  return study;
}

std::map<std::string, std::string> units_of(const Model& model, const SweepOptions& options) {
  const Model sized = model.sized_for(options.simulate.set);
  auto units = sized.units();
  units.merge(DrawnNoise(*Access::equations(sized), options).units());
  return units;
}

BandCollector collector_for(std::vector<double> levels) {
  if (levels.empty() || !std::ranges::all_of(levels, [](double q) { return q >= 0 && q <= 1; })) {
    refuse(option("quantiles") + " must lie between 0 and 1",
           "for example: " + option("quantiles", "0.05,0.5,0.95"));
  }
  std::ranges::sort(levels);
  return BandCollector(std::move(levels));
}

Bands labelled(Bands bands, const Model& model, const SweepOptions& options,
               std::vector<std::string> warnings) {
  bands.title = title_of(*Access::equations(model));
  bands.warnings = std::move(warnings);
  bands.picked = options.simulate.columns;
  const auto units = units_of(model, options);
  bands.time.unit = units.at(bands.time.name);
  for (Label& variable : bands.variables) variable.unit = units.at(variable.name);
  return bands;
}

void keep_runs(Sweep& kept, const Sweep& part) {
  if (kept.runs == 0) {
    kept = part;
    return;
  }
  kept.runs += part.runs;
  for (const auto list : {&Sweep::settings, &Sweep::times, &Sweep::values})
    (kept.*list).insert((kept.*list).end(), (part.*list).begin(), (part.*list).end());
  kept.troubles.insert(part.troubles.begin(), part.troubles.end());
}

// Noise is drawn for each run, so it needs them all.
std::vector<std::string> sweep_in_parts(const Model& model, const Data& data,
                                        const SweepOptions& options, const SweepReceiver& receive,
                                        bool wants_only_bands) {
  const Model sized = model.sized_for(options.simulate.set);
  const DrawnNoise noise(*Access::equations(sized), options);
  return sweep(
      Access::equations(sized), checked_study(sized, data, options), noise.options(),
      [&](const Sweep& part) { noise.is_drawn() ? receive(noise.measured(part)) : receive(part); },
      wants_only_bands && !noise.is_drawn());
}

}  // namespace

Sweep sweep(const Model& model, const Data& data, const SweepOptions& options) {
  const Model sized = model.sized_for(options.simulate.set);
  const DrawnNoise noise(*Access::equations(sized), options);
  return noise.measured(
      sweep(Access::equations(sized), checked_study(sized, data, options), noise.options()));
}

std::vector<std::string> sweep(const Model& model, const Data& data, const SweepOptions& options,
                               const SweepReceiver& receive) {
  return sweep_in_parts(model, data, options, receive, false);
}

Bands sweep_bands(const Model& model, const Data& data, const SweepOptions& options,
                  std::vector<double> levels, const SweepReceiver& receive) {
  BandCollector collector = collector_for(std::move(levels));
  const auto collect = [&](const Sweep& part) {
    collector.add(part);
    if (receive) receive(part);
  };
  std::vector<std::string> warnings = sweep_in_parts(model, data, options, collect, true);
  return labelled(collector.result(), model, options, std::move(warnings));
}

SweepCurves sweep_curves(const Model& model, const Data& data, const SweepOptions& options,
                         const std::vector<double>& levels, const SweepReceiver& receive) {
  BandCollector collector = collector_for(levels.empty() ? std::vector{0.05, 0.5, 0.95} : levels);
  bool has_bands = !levels.empty();
  Sweep kept;
  std::size_t runs = 0;
  const auto warnings = sweep(model, data, options, [&](const Sweep& part) {
    runs += part.runs;
    if (!has_bands && part.rows > 1 && runs > max_labelled_curves) {
      has_bands = true;
      if (kept.runs > 0) collector.add(std::exchange(kept, {}));
    }
    if (has_bands) collector.add(part);
    if (part.rows == 1 ? kept.values.size() < max_kept_values : !has_bands) keep_runs(kept, part);
    if (receive) receive(part);
  });
  SweepCurves result = curves_of_runs(kept, units_of(model, options), options.simulate.columns);
  result.curves.title = title_of(*Access::equations(model));
  if (kept.runs > 0 && kept.runs < runs)
    result.note += fmt::format(" The first {} of {} runs.", kept.runs, runs);
  if (has_bands) result.bands = labelled(collector.result(), model, options, warnings);
  if (has_bands && kept.runs == 0) result.kind = SweepCurves::Kind::bands;
  result.warnings = warnings;
  return result;
}

}  // namespace odesmith
