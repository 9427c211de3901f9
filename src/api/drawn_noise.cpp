#include "api/drawn_noise.hpp"

#include <algorithm>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "ensemble/fit_draws.hpp"
#include "fit/density.hpp"

namespace odesmith {

DrawnNoise::DrawnNoise(const Equations& model, const SweepOptions& options) : options_(options) {
  const std::vector<std::string> kinds{"estimates", "random", "noise"};
  for (const std::string& kind : options.draw) {
    if (std::ranges::count(kinds, kind) == 0)
      refuse(option("draw") + ": " + quote(kind) + " cannot be drawn", suggestion(kind, kinds));
  }
  if (!draws(options, "noise")) return;
  const std::vector<Output> all = variables(model);
  const auto add = [&](const ObservationModel& measure, const Values& levels) {
    const std::size_t centre = find_variable(all, measure.centre);
    if (centre == all.size())
      refuse(option("draw") + ": the fit has noise for " + quote(measure.centre) +
             ", which the model lacks");
    const bool is_taken =
        find_variable(all, measure.name()) < all.size() || find_parameter(model, measure.name());
    sources_.push_back({measure.name() + (is_taken ? "_measured" : ""), all[centre].quantity->unit,
                        measure, levels});
  };
  for (const ObservationModel& measure : model.trial.measures) add(measure, {});
  for (const auto& [name, levels] : options.spread.noise) {
    if (std::ranges::count(model.trial.measures, name, &ObservationModel::centre) == 0)
      add({.column = name, .logarithmic = levels.contains("sd_log"), .centre = name}, levels);
  }
  if (sources_.empty())
    refuse(option("draw") + ": no noise is known",
           "give the model a 'measure' statement, or name a fit file with " + option("params"));
  std::vector<std::string>& columns = inner_.emplace(options).simulate.columns;
  const auto is_asked = [&](const Source& one) {
    return std::ranges::count(columns, one.name) > 0;
  };
  if (std::ranges::any_of(sources_, is_asked)) std::erase_if(sources_, std::not_fn(is_asked));
  for (const Output& one : all) {
    if (options.simulate.columns.empty() && one.quantity->listed)
      columns.push_back(one.quantity->name);
  }
  for (const Source& one : sources_) std::erase(columns, one.name);
  for (const auto& [name, unit, measure, levels] : sources_) {
    for (const std::string& argument : {measure.centre, measure.spread, measure.freedom})
      columns.push_back(argument.empty() ? measure.centre : argument);
  }
}

std::map<std::string, std::string> DrawnNoise::units() const {
  std::map<std::string, std::string> units;
  for (const Source& one : sources_) units[one.name] = one.unit;
  return units;
}

Sweep DrawnNoise::measured(Sweep part) const {
  constexpr std::uint64_t noise_stream = 1ULL << 33;
  if (!inner_) return part;
  const std::size_t width = part.names.size();
  const std::size_t plain = width - 3 * sources_.size();
  part.names.resize(plain);
  for (const Source& one : sources_) part.names.push_back(one.name);
  std::vector<double> values;
  for (std::size_t run = 0; run < part.runs; ++run) {
    RandomStream random(options_.seed, part.first_run + run, noise_stream);
    for (std::size_t row = 0; row < part.rows; ++row) {
      const double* next = &part.values[(run * part.rows + row) * width];
      values.insert(values.end(), next, next + plain);
      next += plain;
      for (const auto& [name, unit, measure, levels] : sources_) {
        DensityArguments given{next[0], measure.spread.empty() ? 0 : next[1], next[2]};
        for (const auto& [kind, level] : levels)
          given[1] = std::hypot(given[1], kind == "cv" ? level * next[0] : level);
        values.push_back(draw_measurement(measure.shape, measure.logarithmic, given, random));
        if (std::isnan(values.back()) && std::isfinite(next[0]))
          part.troubles.try_emplace(part.first_run + run,
                                    "the noise of " + quote(name) + " cannot be drawn");
        next += 3;
      }
    }
  }
  part.values = std::move(values);
  return part;
}

}  // namespace odesmith
