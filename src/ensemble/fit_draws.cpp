#include "ensemble/fit_draws.hpp"

#include <algorithm>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "expr/traverse.hpp"
#include "numeric/matrix.hpp"

namespace odesmith {

bool draws(const SweepOptions& options, std::string_view what) {
  return std::ranges::count(options.draw, what) > 0;
}

FitDraws::FitDraws(const Equations& model, const SweepOptions& options,
                   std::vector<std::size_t> varied)
    : model_(model), spread_(options.spread), varied_(std::move(varied)) {
  if (options.draw.empty()) return;
  given_ = parameter_values(model, options.simulate.set);
  if (draws(options, "estimates")) add_estimates();
  if (!draws(options, "random")) return;
  if (model.trial.effects.empty()) refuse(option("draw") + ": the model has no 'random' statement");
  for (const RandomEffect& one : model.trial.effects) {
    const Parameter& effect = model.parameters[one.effect];
    if (options.simulate.set.contains(effect.name) || std::ranges::count(varied_, one.effect) > 0)
      continue;
    parameters_.push_back(one.effect);
    effects_.push_back(effect.value);
  }
}

void FitDraws::add_estimates() {
  for (std::size_t k = 0; k < spread_.names.size(); ++k) {
    const std::string& name = spread_.names[k];
    if (name.find('@') != std::string::npos)
      refuse(
          option("draw") + ": the estimates of a fit with " + option("each") + " cannot be drawn",
          "describe the experiments by a 'random' statement");
    const std::size_t parameter = require_parameter(model_, name, option("draw"));
    if (std::ranges::count(varied_, parameter) > 0 || std::isnan(spread_.errors[k])) continue;
    const Interval bounds = bounds_at(model_, parameter, given_);
    Drawn drawn{k, bounds, bounds.low >= 0 && spread_.values[k] > 0};
    for (const Drawn& other : estimates_) {
      const double left = spread_.correlation[k][other.place] -
                          dot(drawn.factor, std::span(other.factor).first(drawn.factor.size()));
      drawn.factor.push_back(other.factor.back() > 1e-7 ? left / other.factor.back() : 0);
    }
    drawn.factor.push_back(std::sqrt(std::max(1 - dot(drawn.factor, drawn.factor), 0.0)));
    estimates_.push_back(std::move(drawn));
    parameters_.push_back(parameter);
  }
  if (estimates_.empty())
    refuse(option("draw") + ": there are no estimates with standard errors to draw",
           "name a fit file with " + option("params"));
}

// Values outside their bounds are all drawn again.
void FitDraws::draw_estimates(RandomStream& random, std::span<double> values) const {
  constexpr int patience = 10'000;
  if (!spread_.draws.empty()) {
    const std::vector<double>& draw = spread_.draws[random.bits() % spread_.draws.size()];
    for (std::size_t k = 0; k < estimates_.size(); ++k) values[k] = draw[estimates_[k].place];
    return;
  }
  for (int attempt = 0; attempt < patience; ++attempt) {
    std::vector<double> deviates;
    bool is_within = true;
    for (const auto& [place, bounds, is_logarithmic, factor] : estimates_) {
      deviates.push_back(random.normal());
      const double centre = spread_.values[place];
      const double move = spread_.errors[place] * dot(factor, deviates);
      is_within &=
          bounds.contains(values[deviates.size() - 1] =
                              is_logarithmic ? centre * std::exp(move / centre) : centre + move);
    }
    if (is_within) return;
  }
  refuse(option("draw") + ": the estimates' distribution lies almost wholly outside their bounds");
}

void FitDraws::fill(RandomStream& random, std::span<double> values) const {
  const std::span<double> own = values.subspan(varied_.size());
  if (!estimates_.empty()) draw_estimates(random, own);
  if (effects_.empty()) return;
  std::vector<double> all = given_;
  for (std::size_t k = 0; k < varied_.size(); ++k) all[varied_[k]] = values[k];
  for (std::size_t k = 0; k < estimates_.size(); ++k) all[parameters_[k]] = own[k];
  for (const RandomEffect& one : model_.trial.effects) all[one.deviate] = random.normal();
  std::ranges::copy(evaluate(model_.graph, effects_, [&](Slot slot) { return all[slot.index]; }),
                    own.subspan(estimates_.size()).begin());
}

}  // namespace odesmith
