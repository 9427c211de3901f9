#include <fmt/core.h>

#include <algorithm>

#include "analyse/analyses.hpp"
#include "api/access.hpp"
#include "api/problems.hpp"
#include "base/elements.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "fit/weighing.hpp"
#include "model/names.hpp"
#include "model/network.hpp"
#include "simulate/solver.hpp"

namespace odesmith {
namespace {

Prior read_prior(const std::string& name, const FitOptions::Prior& given) {
  const bool logarithmic = given.kind == PriorKind::lognormal;
  if (!(given.sd > 0) || !std::isfinite(given.centre + given.sd) ||
      (logarithmic && given.centre <= 0))
    refuse(option("prior") + ": the width for " + quote(name) +
           ", and a lognormal's median, must be above zero");
  return {.centre = logarithmic ? std::log(given.centre) : given.centre,
          .width = given.sd,
          .logarithmic = logarithmic,
          .per_unit_log = logarithmic};
}

class TableProblem {
 public:
  TableProblem(const Model& model, const Data& data, const FitOptions& options)
      : model_(*Access::equations(model)),
        options_(options),
        study_(study_of(model, data)),
        variables_(variables(model_)),
        problem_{.model = Access::equations(model),
                 .title = title_of(model_),
                 .group = study_.group,
                 .warnings = model_.warnings} {
    add_warnings(problem_.warnings, study_.warnings);
  }

  Problem build() {
    find_estimated();
    Overrides overrides = read_overrides(model_, options_.set, study_);
    for (const std::size_t n : problem_.networks) {
      const NetworkLayout layout(model_.networks[n]);
      auto& marker = overrides[layout.marker()];
      if (!marker) marker = layout.weight_count();
    }
    for (Experiment& experiment : study_.experiments) {
      if (!experiment.measurements.empty()) add_condition(experiment, overrides);
    }
    require_measurements();
    for (const std::size_t index : shared_) add_unknown(index, "", problem_.conditions);
    for (const std::size_t index : each_) {
      for (Condition& condition : problem_.conditions)
        add_unknown(index, "@" + condition.experiment.label, {&condition, 1});
    }
    for (const Condition& condition : problem_.conditions)
      require_finite(model_, parameter_values(model_, condition.setup.overrides));
    if (options_.noise == Noise::log) drop_known_zeros(problem_, options_.solver);
    note_sizes(problem_);
    if (options_.noise == Noise::automatic) choose_levels(problem_);
    for (std::size_t i = 0; i < overrides.size(); ++i) {
      if (overrides[i] && !is_estimated(i))
        problem_.fixed[model_.parameters[i].name] = overrides[i].value_or(0);
    }
    for (const auto& [name, value] : options_.set) {
      const std::size_t sign = name.find('@');
      if (sign == std::string::npos) continue;
      const auto index = find_parameter(model_, name.substr(0, sign));
      if (index && !is_estimated(*index)) problem_.fixed[name] = value;
    }
    check_sigma();
    return std::move(problem_);
  }

 private:
  bool is_estimated(std::size_t index) const {
    return std::ranges::count(shared_, index) + std::ranges::count(each_, index) > 0;
  }

  // Returns false if `name` is the output of no network.
  bool add_network(const std::string& name) {
    for (std::size_t n = 0; n < model_.networks.size(); ++n) {
      if (std::ranges::count(model_.networks[n].outputs, canonical_name(model_, name)) == 0)
        continue;
      if (std::ranges::count(problem_.networks, n) == 0) problem_.networks.push_back(n);
      return true;
    }
    return false;
  }

  void find_estimated() {
    const auto add = [&](const std::string& asker, const std::string& name,
                         std::vector<std::size_t>& list) {
      const std::size_t index = require_parameter(model_, name, asker);
      require_adjustable(model_, index, asker);
      if (std::ranges::count(list, index) > 0)
        refuse(asker + ": " + quote(name) + " is named twice");
      for (const Experiment& experiment : study_.experiments) {
        if (experiment.settings.contains(index))
          refuse(asker + ": " + quote(name) + " is set by the data",
                 "remove that column, or do not estimate it");
      }
      list.push_back(index);
    };
    for (const std::string& name : options_.estimate) {
      if (!add_network(name)) add(option("estimate"), name, shared_);
    }
    for (const std::string& name : options_.each) add(option("each"), name, each_);
    std::erase_if(shared_, [&](std::size_t index) { return std::ranges::count(each_, index) > 0; });
    if (!each_.empty() && study_.group.empty())
      refuse(option("each") + " needs several experiments",
             "name the column that tells them apart with " + option("group"));

    const auto estimated = [&](const std::string& asker, const std::string& name) {
      const std::size_t index = require_parameter(model_, name, asker);
      if (!is_estimated(index)) refuse(asker + ": " + quote(name) + " is not estimated");
      return index;
    };
    for (const auto& [name, range] : options_.bounds) {
      if (!(range.first < range.second))
        refuse(option("bounds") + ": the lower bound of " + quote(name) +
               " must lie below the upper one");
      bounds_[estimated(option("bounds"), name)] = {range.first, range.second};
    }
    for (const auto& [name, prior] : options_.prior)
      priors_[estimated(option("prior"), name)] = read_prior(name, prior);
  }

  std::size_t observable_of(std::size_t variable) {
    const auto [place, added] = observables_.try_emplace(variable, observables_.size());
    if (!added) return place->second;
    const Noise noise = options_.noise;
    const Quantity& quantity = *variables_[variable].quantity;
    Observable observable{.name = quantity.name,
                          .unit = quantity.unit,
                          .level = noise == Noise::shared ? 0 : place->second};
    if (noise == Noise::poisson) observable.shape = Shape::poisson;
    if (noise == Noise::proportional) observable.spread = Observable::Spread::proportional;
    if (noise == Noise::combined) observable.spread = Observable::Spread::combined;
    if (noise == Noise::log) observable.log_of_base = 1;
    problem_.observables.push_back(observable);
    problem_.outputs.push_back(variables_[variable]);
    return place->second;
  }

  void add_condition(Experiment& experiment, const Overrides& overrides) {
    Condition condition{.where = in_experiment(study_, experiment),
                        .setup = {with_settings(overrides, experiment)}};
    const Noise noise = options_.noise;
    for (const auto& [time, variable, value, doses_before, sd] : experiment.measurements) {
      const std::size_t observable = observable_of(variable);
      const std::string& name = problem_.observables[observable].name;
      Datum datum{time, value, observable, observable, doses_before, sd};
      if (!sd && options_.sigma.contains(name)) datum.sd = options_.sigma.at(name);
      if (datum.sd && (noise == Noise::poisson || noise == Noise::combined ||
                       (sd && noise != Noise::shared && noise != Noise::separate &&
                        noise != Noise::automatic))) {
        refuse(fmt::format("{} contradicts the standard deviation that is given for {}",
                           option("noise", name_of(noise)), quote(name)),
               "leave one of them out");
      }
      if ((noise == Noise::log || noise == Noise::poisson) && value < 0) {
        refuse(
            fmt::format("{} cannot explain {} = {} at {} = {}{}", option("noise", name_of(noise)),
                        name, value, model_.time.name, time, condition.where),
            fmt::format("use {}, or leave the value out with {}", option("noise", "combined"),
                        option("missing", fmt::format("{}={}", name, value))));
      }
      condition.data.push_back(datum);
    }
    condition.experiment = std::move(experiment);
    condition.experiment.measurements = {};
    problem_.conditions.push_back(std::move(condition));
  }

  void require_measurements() const {
    if (!problem_.conditions.empty()) return;
    std::vector<std::string> names;
    for (const Output& variable : variables_) {
      if (variable.quantity->listed) names.push_back(variable.quantity->name);
    }
    std::string cause = "the data hold no measurement of a variable of " + model_.source.name();
    for (const std::string& warning : study_.warnings) cause += "\n  " + warning;
    refuse(cause, "name a column after one of " + in_words(names) + ", or give " +
                      option("map", "COLUMN=NAME"));
  }

  std::optional<double> first_measurement(std::size_t initial_value,
                                          const Condition& condition) const {
    for (const auto& [variable, observable] : observables_) {
      if (variable >= model_.states.size() ||
          model_.states[variable].initial_value != initial_value)
        continue;
      const auto datum = std::ranges::find(condition.data, observable, &Datum::observable);
      if (datum != condition.data.end()) return datum->value;
    }
    return std::nullopt;
  }

  void add_unknown(std::size_t index, const std::string& suffix, std::span<Condition> conditions) {
    const Parameter& parameter = model_.parameters[index];
    const std::vector<double> values = parameter_values(model_, conditions[0].setup.overrides);
    require_finite(model_, values);
    Unknown unknown{.name = parameter.name + suffix,
                    .unit = parameter.unit,
                    .guess = values[index],
                    .bounds = bounds_at(model_, index, values),
                    .nominal = parameter.nominal};
    unknown.measured = first_measurement(index, conditions[0]);
    if (bounds_.contains(index)) unknown.bounds = bounds_.at(index);
    if (priors_.contains(index)) unknown.prior = priors_.at(index);
    if (!unknown.bounds.contains(unknown.guess)) {
      refuse(parameter.span,
             fmt::format("the guess {} = {} lies outside its bounds, {} to {}", unknown.name,
                         unknown.guess, unknown.bounds.low, unknown.bounds.high));
    }
    if (unknown.prior && unknown.prior->logarithmic && unknown.guess <= 0)
      refuse(option("prior") + ": a lognormal prior needs a guess above zero for " +
             quote(unknown.name));
    for (Condition& condition : conditions) {
      condition.setup.overrides[index] = unknown.guess;
      condition.setup.unknowns[index] = problem_.unknowns.size();
    }
    problem_.unknowns.push_back(std::move(unknown));
  }

  void check_sigma() const {
    std::vector<std::string> names;
    names.reserve(problem_.observables.size());
    for (const Observable& observable : problem_.observables) names.push_back(observable.name);
    for (const auto& [name, sd] : options_.sigma) {
      if (std::ranges::count(names, name) == 0)
        refuse(option("sigma") + ": " + quote(name) + " is not measured", suggestion(name, names));
      if (!(sd > 0 && sd < infinity))
        refuse(option("sigma") + ": the level of " + quote(name) + " must be above zero");
    }
  }

  const Equations& model_;
  const FitOptions& options_;
  Study study_;
  std::vector<Output> variables_;
  Problem problem_;
  std::vector<std::size_t> shared_, each_;
  std::map<std::size_t, Interval> bounds_;
  std::map<std::size_t, Prior> priors_;
  std::map<std::size_t, std::size_t> observables_;  // The observable of each measured variable.
};

// The noise level of an array serves those of its elements that are measured and have none.
Values sigma_by_element(const Model& model, const Data& data, const Values& sigma) {
  const Equations& equations = *Access::equations(model);
  Values levels;
  for (const auto& [name, sd] : sigma) levels[canonical_name(equations, name)] = sd;
  const auto is_in_named_array = [&](const Output& one) {
    const ArrayMember member = array_member(one.quantity->name);
    return !member.indices.empty() && levels.contains(member.array);
  };
  if (levels.empty() || std::ranges::none_of(variables(equations), is_in_named_array))
    return levels;
  Values result = levels;
  for (const Observation& one : data.measurements(model)) {
    const std::string array = array_member(one.variable).array;
    if (array == one.variable || !levels.contains(array)) continue;
    result.try_emplace(one.variable, levels.at(array));
    result.erase(array);
  }
  return result;
}

}  // namespace

Problem table_problem(const Model& model, const Data& data, const FitOptions& options) {
  const Model sized = model.sized_for(options.set);
  const Equations& equations = *Access::equations(sized);
  FitOptions own = options;
  own.estimate = by_element(equations, options.estimate);
  own.each = by_element(equations, options.each);
  own.bounds = by_element(equations, options.bounds);
  own.prior = by_element(equations, options.prior);
  own.sigma = sigma_by_element(sized, data, options.sigma);
  return TableProblem(sized, data, own).build();
}

}  // namespace odesmith
