#include "simulate/solver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "integrate/integrator.hpp"
#include "integrate/sampled/sampled.hpp"
#include "model/names.hpp"
#include "simulate/dosed_run.hpp"
#include "simulate/steady/limit.hpp"
#include "simulate/steady/start.hpp"

namespace odesmith {
namespace {

constexpr double loosest_rtol = 0.1;
constexpr double newton_rtol = 1e-10;  // For the iteration of an implicit fixed-step method.

// A fit has a value for each of its experiments, and the data may hold only some of those. A random
// effect is 0 for any other.
bool is_left_over(const Equations& model, const Values& own, const std::string& name,
                  const Study& study) {
  const std::string stem = name.substr(0, name.find('@') + 1);
  std::set<std::string> labels;
  for (auto one = own.lower_bound(stem); one != own.end() && one->first.starts_with(stem); ++one)
    labels.insert(label_key(one->first.substr(stem.size())));
  const auto index = find_parameter(model, stem.substr(0, stem.size() - 1));
  if (index && model.trial.is_effect(*index)) return labels.size() > 1;
  return std::ranges::all_of(study.experiments, [&](const Experiment& one) {
    return labels.contains(label_key(one.label));
  });
}

}  // namespace

Tolerance declared_tolerance(const Equations& model, double rtol) {
  Tolerance tolerance{rtol};
  for (std::size_t i = 0; i < model.states.size(); ++i) {
    const std::optional<double> nominal = model.states[i].nominal;
    if (!nominal) continue;
    tolerance.atol.resize(model.states.size());
    tolerance.atol[i] = rtol * atol_per_scale * *nominal;
  }
  return tolerance;
}

Overrides read_overrides(const Equations& model, const Values& set) {
  Overrides overrides(model.parameters.size());
  for (const auto& [name, value] : by_element(model, set)) {
    auto& entry = overrides[require_parameter(model, name, option("set"))];
    if (!std::isfinite(value))
      refuse(fmt::format("{}: {} is not a finite number", option("set"), quote(name)));
    // A fit file says x(0), so another spelling beside it is the user's own and wins.
    if (!entry || name != canonical_name(model, name)) entry = value;
  }
  return overrides;
}

Overrides read_overrides(const Equations& model, const Values& set, Study& study) {
  Values shared, own;
  for (const auto& [name, value] : set)
    (name.find('@') == std::string::npos || find_parameter(model, name) ? shared : own)[name] =
        value;
  Overrides overrides = read_overrides(model, shared);
  for (Experiment& experiment : study.experiments)
    std::erase_if(experiment.settings,
                  [&](const auto& one) { return overrides[one.first].has_value(); });
  for (const auto& [name, value] : own) {
    const std::size_t sign = name.find('@');
    const auto experiment =
        std::ranges::find(study.experiments, label_key(name.substr(sign + 1)),
                          [](const Experiment& one) { return label_key(one.label); });
    if (experiment == study.experiments.end() && is_left_over(model, own, name, study)) continue;
    if (experiment == study.experiments.end())
      refuse(option("set") + ": " + quote(name) + " names an experiment that the data do not have",
             "name the data, and their column of experiments with " + option("group"));
    experiment->settings[require_parameter(model, name.substr(0, sign), option("set"))] = value;
  }
  return overrides;
}

Overrides with_settings(Overrides overrides, const Experiment& experiment) {
  for (const auto& [index, value] : experiment.settings) overrides[index] = value;
  for (const auto& [index, name] : experiment.gaps) {
    if (overrides[index]) continue;
    if (experiment.label.empty()) {
      refuse("no table has a value of the column " + quote(name),
             "name the data after the model, or give " + option("set", printable(name) + "=VALUE"));
    }
    refuse(fmt::format("the tables give {} to other experiments, but not to {}", quote(name),
                       quote(experiment.label)),
           "fill it in, or give " +
               option("set", printable(name + "@" + experiment.label) + "=VALUE"));
  }
  return overrides;
}

void require_samples(const Equations& model, const Job& job) {
  const double first = std::min(job.from, job.experiment->start);
  const double last = job.ends_at_rest() ? infinity : std::max(job.to, job.experiment->start);
  for (std::size_t k = 0; k < model.inputs.size(); ++k) {
    const auto& times = job.experiment->forcing.inputs[k].times;
    if (std::isinf(last)) {
      refuse(model.inputs[k].span,
             "a steady state needs " + quote(model.inputs[k].name) +
                 " for ever, and an input has only its samples",
             "make it a parameter");
    }
    if ((first >= times.front() || same_instant(first, times.front())) &&
        (last <= times.back() || same_instant(last, times.back())))
      continue;
    refuse(model.inputs[k].span,
           fmt::format("the run goes from {} to {}, but {} has samples only from {} to {}", first,
                       last, quote(model.inputs[k].name), times.front(), times.back()),
           "add samples, or shorten the run with " + option("to"));
  }
}

Solver::Solver(std::shared_ptr<const Equations> model, SystemRequest request,
               const SolverOptions& options, double rtol)
    : tolerance_{options.rtol.value_or(rtol)}, has_fixed_step_(options.step.has_value()) {
  const double step = options.step.value_or(0);
  const Method& method = find_method(options.method);
  const bool fixed = method.kind == Method::Kind::fixed_step;
  if (fixed && !(step > 0 && step < infinity))
    refuse(option("method", options.method) + " needs a " + option("step") + " above zero");
  if (!fixed && options.step) {
    refuse(option("step") + ": the method " + quote(options.method) + " chooses its own steps",
           "use " + option("every") +
               " for the spacing of the output, or a fixed-step method such as rk4");
  }
  if (!(tolerance_.rtol >= tightest_rtol && tolerance_.rtol <= loosest_rtol)) {
    refuse(
        fmt::format("{} must lie between {} and {}", option("rtol"), tightest_rtol, loosest_rtol));
  }
  if (options.atol && !(*options.atol > 0 && *options.atol < infinity))
    refuse(option("atol") + " must be above zero");
  tolerance_ = declared_tolerance(*model, fixed ? newton_rtol : tolerance_.rtol);
  if (options.atol && !fixed) tolerance_.atol.assign(model->states.size(), *options.atol);
  if (method.kind == Method::Kind::sampled) {
    if (model->delay || !model->steady_start.empty()) {
      refuse(option("method", "sampled") + " takes no delays and no steady start",
             "leave the method to 'auto'");
    }
    driver_ = std::make_unique<sampled::SampledDriver>(std::move(model), request);
    return;
  }
  if (!model->steady_start.empty()) {
    start_ = model->steady_start[0].rate ? make_rest_finder(*model, request)
                                         : make_periodic_finder(*model, request);
    for (const SteadyStart& start : model->steady_start) request.given[start.value] = true;
  }
  request.locate_kinks = method.needs_smoothness;
  compiled_ = std::make_shared<CompiledSystem>(System(std::move(model), request));
  auto integrator = std::make_unique<Integrator>(compiled_, method, step);
  cheap_tightening_ = odesmith::cheap_tightening(method, integrator->workspace());
  driver_ = std::move(integrator);
}

Solver::Solver(Solver&&) noexcept = default;
Solver::~Solver() = default;

void Solver::run_planned(const Job& job, Trajectory& trajectory) {
  if (!dosed_) dosed_ = std::make_unique<DosedRun>(system());
  dosed_->run(*this, job, trajectory);
}

void Solver::run_steady(Job job, Trajectory& trajectory) {
  const Equations& model = *system().model;
  StartFinder::Found found;
  if (start_) {
    found = start_->find(job);
    if (found.failure) {
      trajectory = {.breakdown = found.failure};
      return;
    }
    const std::size_t count = model.steady_start.size();
    for (std::size_t k = 0; k < count; ++k)
      job.parameters[model.steady_start[k].value] = found.values[k];
    std::ranges::copy(std::span(found.values).subspan(count), std::back_inserter(job.parameters));
  }
  const bool ends_at_rest = job.ends_at_rest();
  if (ends_at_rest) job.times.pop_back();
  if (ends_at_rest && !job.doses_before.empty()) job.doses_before.pop_back();
  if (ends_at_rest && job.times.empty()) {
    trajectory = {};
  } else {
    driver_->run(job, trajectory);
  }
  trajectory.has_unstable_start = found.is_unstable;
  if (!ends_at_rest || trajectory.breakdown || trajectory.stopped) return;
  if (!limit_) limit_ = std::make_unique<SteadyLimit>(model, system().request);
  limit_->add_row(std::move(job), trajectory);
}

const sampled::SampledDriver* Solver::sampled() const {
  return compiled_ ? nullptr : static_cast<const sampled::SampledDriver*>(driver_.get());
}

std::vector<std::string> event_warnings(const Equations& model, const Trajectory& trajectory) {
  std::vector<std::string> warnings = trajectory.notices;
  const auto line = [&](std::size_t event) { return model.events[event].span.line(); };
  for (const std::size_t event : trajectory.true_at_start) {
    warnings.push_back(fmt::format(
        "the condition on line {} is already true at the start, so it does not fire there",
        line(event)));
  }
  if (trajectory.dead_landing) {
    warnings.push_back(fmt::format(
        "the event on line {} stops the motion once, but nothing holds it there, so it goes on "
        "through the threshold; to make it rest, let the event also set the position to the "
        "threshold",
        line(*trajectory.dead_landing)));
  }
  if (trajectory.has_unstable_start) {
    warnings.push_back(fmt::format(
        "this periodic state is unstable, so no run would come to it; to look for another, give a "
        "guess with {}",
        option("set", model.states[open_states(model)[0]].name + ".0=VALUE")));
  }
  if (trajectory.ambiguous_guess) {
    warnings.push_back(
        fmt::format("the guess for {} lies between two solutions, and the larger was taken; guess "
                    "nearer to the "
                    "one that is meant",
                    quote(model.states[*trajectory.ambiguous_guess].name)));
  }
  return warnings;
}

std::string in_experiment(const Study& study, const Experiment& experiment) {
  return study.group.empty()
             ? ""
             : fmt::format(" ({} {})", printable(study.group), quote(experiment.label));
}

void add_warnings(std::vector<std::string>& warnings, const std::vector<std::string>& more) {
  for (const std::string& warning : more) {
    if (std::ranges::find(warnings, warning) == warnings.end()) warnings.push_back(warning);
  }
}

}  // namespace odesmith
