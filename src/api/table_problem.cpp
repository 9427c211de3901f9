#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analyse/analyses.hpp"
#include "api/access.hpp"
#include "api/explicit_noise.hpp"
#include "api/problems.hpp"
#include "base/elements.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "expr/traverse.hpp"
#include "fit/density.hpp"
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

// The values that a prior allows.
Interval support_of(const Prior& prior) {
  if (prior.shape == Shape::uniform && prior.logarithmic)
    return {std::exp(prior.centre) * (1 - 4 * epsilon), std::exp(prior.width) * (1 + 4 * epsilon)};
  if (prior.shape == Shape::uniform) return {prior.centre, prior.width};
  if (prior.shape == Shape::beta) return {0, 1};
  return {prior.shape == Shape::gamma ? 0 : -infinity, infinity};
}

ExplicitNoise noise_for(const Model& model, const FitOptions& options, Study& study) {
  const std::shared_ptr<const Equations>& equations = Access::equations(model);
  bool is_plain = equations->trial.effects.empty() && !options.posterior;
  for (const Experiment& experiment : study.experiments) {
    for (const Measurement& one : experiment.measurements)
      is_plain &= !one.measure && one.censoring == Censoring::none;
  }
  return is_plain ? ExplicitNoise{equations} : with_explicit_noise(*equations, options, study);
}

class TableProblem {
 public:
  TableProblem(const Model& model, const Data& data, const FitOptions& options)
      : options_(options),
        study_(study_of(model, data)),
        noise_(noise_for(model, options, study_)),
        is_explicit_(noise_.model != Access::equations(model)),
        written_measures_(Access::equations(model)->trial.measures.size()),
        model_(*noise_.model),
        variables_(variables(model_)),
        problem_{.model = noise_.model,
                 .title = title_of(model_),
                 .group = study_.group,
                 .warnings = model_.warnings},
        priors_(model_.trial.priors) {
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
    add_levels();
    for (const Condition& condition : problem_.conditions)
      require_finite(model_, parameter_values(model_, condition.setup.overrides));
    drop_known_zeros(problem_, options_.solver);
    note_sizes(problem_);
    if (options_.noise == Noise::automatic && options_.noise_of.empty() && !is_explicit_)
      choose_levels(problem_);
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
    check_noise_options();
    note_known_spreads();
    return std::move(problem_);
  }

 private:
  bool is_estimated(std::size_t index) const {
    return std::ranges::count(shared_, index) + std::ranges::count(each_, index) > 0;
  }

  bool is_fixed_by_user(std::size_t index) const {
    return std::ranges::any_of(options_.set, [&](const auto& one) {
      return find_parameter(model_, one.first) == index &&
             std::ranges::count(options_.guessed, one.first) == 0;
    });
  }

  void add_random_effects() {
    for (const RandomEffect& one : model_.trial.effects) {
      const Parameter& effect = model_.parameters[one.effect];
      if (is_estimated(one.effect))
        refuse(effect.span, quote(effect.name) + " is a random effect, so it has no estimate",
               "its spread is " + effect.name + ".sd");
      if (options_.set.contains(effect.name)) continue;
      if (study_.group.empty())
        refuse(effect.span, "a random effect has a value for each subject, and the data name none",
               "name the column that tells them apart with " + option("group", "ID"));
      problem_.effects.push_back(one);
    }
    if (problem_.effects.empty() || (shared_.empty() && each_.empty())) return;
    std::vector<std::size_t> spreads;
    spreads.reserve(problem_.effects.size());
    for (const RandomEffect& one : problem_.effects) spreads.push_back(one.sd);
    std::ranges::copy(model_.trial.correlations, std::back_inserter(spreads));
    for (const std::size_t index : spreads) {
      if (!is_estimated(index) && !is_fixed_by_user(index)) shared_.push_back(index);
    }
  }

  // Even a fit that only scores its values finds these.
  void add_levels() {
    const auto& unknowns = problem_.conditions[0].setup.unknowns;
    for (const auto& [parameter, variable, kind] : noise_.levels) {
      if (!unknowns.contains(parameter)) add_unknown(parameter, "", problem_.conditions);
      problem_.unknowns[unknowns.at(parameter)].levels.emplace_back(variable, kind);
    }
  }

  void note_known_spreads() {
    std::vector<bool> follows(model_.parameters.size());
    const auto reads_unknown = [&](Id id) {
      return std::ranges::any_of(symbols_in(model_.graph, id, Argument::parameter),
                                 [&](std::size_t i) { return follows[i]; });
    };
    for (std::size_t i = 0; i < follows.size() && is_explicit_; ++i) {
      follows[i] = problem_.conditions[0].setup.unknowns.contains(i) ||
                   reads_unknown(model_.parameters[i].value);
    }
    for (const Condition& condition : problem_.conditions) {
      for (const Datum& datum : condition.data) {
        if (!datum.sd_output || !spreads_seen_.insert(*datum.sd_output).second) continue;
        const Id spread = std::get<Id>(problem_.outputs[*datum.sd_output].value);
        problem_.observables[datum.observable].has_known_spread =
            model_.graph[spread].is_parameter_only() && !reads_unknown(spread);
      }
    }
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
    if (options_.posterior && options_.estimate.empty()) {
      for (const auto& [index, prior] : priors_) {
        if (!is_estimated(index) && !is_fixed_by_user(index)) shared_.push_back(index);
      }
    }
    add_random_effects();
    if (!problem_.networks.empty() && is_explicit_) {
      refuse(
          "a network is trained by least squares, without 'measure', 'random', censored values "
          "or a posterior");
    }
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

  std::size_t output_of(std::size_t variable) {
    const auto [place, added] = outputs_.try_emplace(variable, problem_.outputs.size());
    if (added) problem_.outputs.push_back(variables_[variable]);
    return place->second;
  }

  // It is named after its variable, where that is the variable's only statement.
  Observable observable_of(const ObservationModel& measure, const Quantity& centre) const {
    const bool is_only =
        std::ranges::count(model_.trial.measures, centre.name, &ObservationModel::centre) == 1;
    const bool is_binomial = measure.shape == Shape::binomial;
    return {.name = centre.listed && is_only && !is_binomial ? centre.name : measure.name(),
            .unit = is_binomial ? "" : centre.unit,
            .shape = measure.shape,
            .log_of_base = measure.logarithmic ? 1.0 : 0.0,
            .level = problem_.observables.size()};
  }

  Observable observable_of(const Quantity& quantity) {
    const Noise noise = noise_of(options_, quantity.name);
    Observable observable{
        .name = quantity.name, .unit = quantity.unit, .level = problem_.observables.size()};
    if (noise == Noise::shared)
      observable.level = *(shared_level_ = shared_level_.value_or(observable.level));
    if (noise == Noise::poisson) observable.shape = Shape::poisson;
    if (noise == Noise::proportional) observable.spread = Observable::Spread::proportional;
    if (noise == Noise::combined) observable.spread = Observable::Spread::combined;
    if (noise == Noise::log) observable.log_of_base = 1;
    return observable;
  }

  // All of a datum that its variable and its statement settle.
  Datum pattern_of(const Measurement& one) {
    const auto [place, added] = patterns_.try_emplace({one.variable, one.measure});
    Datum& datum = place->second;
    if (!added) return datum;
    const Quantity& quantity = *variables_[one.variable].quantity;
    datum.observable = problem_.observables.size();
    datum.output = output_of(one.variable);
    if (!one.measure || *one.measure >= written_measures_) short_forms_.push_back(quantity.name);
    if (!one.measure) {
      problem_.observables.push_back(observable_of(quantity));
      return datum;
    }
    const ObservationModel& measure = model_.trial.measures[*one.measure];
    problem_.observables.push_back(observable_of(measure, quantity));
    if (!measure.spread.empty())
      datum.sd_output = output_of(find_variable(variables_, measure.spread));
    if (!measure.freedom.empty())
      datum.freedom_output = output_of(find_variable(variables_, measure.freedom));
    return datum;
  }

  void check_datum(const Measurement& one, const Datum& datum, const std::string& where) const {
    const Observable& observable = problem_.observables[datum.observable];
    const std::string& name = observable.name;
    const Noise noise = noise_of(options_, name);
    const bool is_written = one.measure && *one.measure < written_measures_;
    const auto refuse_noise = [&](const std::string& cause, const std::string& hint) {
      if (is_written) refuse(model_.trial.measures[*one.measure].span, "this " + cause, hint);
      refuse(option("noise", name_of(noise)) + " " + cause, hint);
    };
    const bool takes_sd = !is_written && (noise == Noise::shared || noise == Noise::separate ||
                                          noise == Noise::automatic);
    const bool takes_sigma = !is_written && noise != Noise::poisson && noise != Noise::combined;
    if ((one.sd && !takes_sd) || (options_.sigma.contains(name) && !takes_sigma)) {
      refuse_noise("contradicts the standard deviation that is given for " + quote(name),
                   "leave one of them out");
    }
    const bool is_censored = one.censoring != Censoring::none;
    if (is_censored && observable.shape != Shape::normal)
      refuse_noise("takes no censored values", "only normal and lognormal noise do");
    const bool counts = is_count(observable.shape);
    const bool is_log = observable.log_of_base > 0;
    if (((is_log || counts) && one.value < 0) || (is_log && is_censored && one.value == 0) ||
        (is_written && counts && one.value != std::floor(one.value))) {
      refuse_noise(
          fmt::format("cannot explain {} = {} at {} = {}{}", name, one.value, model_.time.name,
                      one.time, where),
          fmt::format(
              "use {}, or leave the value out with {}",
              is_written ? "another distribution" : option("noise", "combined"),
              option("missing",
                     fmt::format("{}={}",
                                 is_written ? model_.trial.measures[*one.measure].column : name,
                                 one.value))));
    }
  }

  void add_condition(Experiment& experiment, const Overrides& overrides) {
    Condition condition{.where = in_experiment(study_, experiment),
                        .setup = {with_settings(overrides, experiment)}};
    for (const Measurement& one : experiment.measurements) {
      Datum datum = pattern_of(one);
      const std::string& name = problem_.observables[datum.observable].name;
      datum.time = one.time;
      datum.value = one.value;
      datum.doses_before = one.doses_before;
      datum.censoring = one.censoring;
      datum.sd = one.sd;
      if (one.sd) datum.sd_output.reset();
      if (!one.sd && !one.measure && options_.sigma.contains(name))
        datum.sd = options_.sigma.at(name);
      check_datum(one, datum, condition.where);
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
    for (const ObservationModel& measure : model_.trial.measures) names.push_back(measure.column);
    std::string cause = "the data hold no measurement of a variable of " + model_.source.name();
    for (const std::string& warning : study_.warnings) cause += "\n  " + warning;
    refuse(cause, "name a column after one of " + in_words(names) + ", or give " +
                      option("map", "COLUMN=NAME"));
  }

  std::optional<double> first_measurement(std::size_t initial_value,
                                          const Condition& condition) const {
    for (const auto& [key, pattern] : patterns_) {
      const std::size_t variable = key.first;
      if (variable >= model_.states.size() ||
          model_.states[variable].initial_value != initial_value)
        continue;
      const auto datum = std::ranges::find(condition.data, pattern.observable, &Datum::observable);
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
    if (priors_.contains(index)) {
      const auto [low, high] = support_of(unknown.prior.emplace(priors_.at(index)));
      unknown.bounds = {std::max(unknown.bounds.low, low), std::min(unknown.bounds.high, high)};
    }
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

  void check_noise_options() const {
    for (const auto& [name, noise] : options_.noise_of) {
      if (std::ranges::count(short_forms_, name) == 0)
        refuse(
            option("noise") + ": " + quote(name) + " is not measured, or has a 'measure' statement",
            suggestion(name, short_forms_));
    }
    if (short_forms_.empty() && options_.noise != Noise::automatic)
      refuse(option("noise") + " has no use, since the 'measure' statements give all noise");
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

  const FitOptions& options_;
  Study study_;
  ExplicitNoise noise_;
  bool is_explicit_;
  std::size_t written_measures_;
  const Equations& model_;
  std::vector<Output> variables_;
  Problem problem_;
  std::vector<std::size_t> shared_, each_;
  std::map<std::size_t, Interval> bounds_;
  std::map<std::size_t, Prior> priors_;
  std::map<std::size_t, std::size_t> outputs_;  // The key is the variable.
  std::map<std::pair<std::size_t, std::optional<std::size_t>>, Datum> patterns_;
  std::vector<std::string> short_forms_;  // The measured variables that have no statement.
  std::optional<std::size_t> shared_level_;
  std::set<std::size_t> spreads_seen_;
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
  own.noise_of = by_element(equations, options.noise_of);
  // A fit finds each subject's effects anew.
  std::erase_if(own.set, [&](const auto& one) {
    const std::size_t sign = one.first.find('@');
    const auto index = sign == std::string::npos || equations.trial.effects.empty()
                           ? std::nullopt
                           : find_parameter(equations, one.first.substr(0, sign));
    return index && equations.trial.is_effect(*index);
  });
  own.sigma = sigma_by_element(sized, data, options.sigma);
  return TableProblem(sized, data, own).build();
}

}  // namespace odesmith
