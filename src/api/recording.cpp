#include "odesmith/recording.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "expr/traverse.hpp"
#include "formats/builtins.hpp"
#include "integrate/diagnosis.hpp"
#include "simulate/solver_cache.hpp"

namespace odesmith {
namespace {

void add_events(const Recording::Event& event, Expr function, Equations& model) {
  const Slot slot{Argument::parameter, model.parameters.size()};
  const Expr count(model.graph, add_parameter(model, {.name = "events"}, Parameter::Role::ordinary,
                                              Graph::zero));
  const auto add = [&](Expr condition, std::vector<Assignment> assignments, bool stops) {
    model.events.push_back({.trigger = Event::When{condition.id},
                            .assignments = std::move(assignments),
                            .stops = stops,
                            .span = {},
                            .only_counts = true});
  };
  const Expr zero = function.number(0);
  if (event.direction >= 0) add(call(Op::less, zero, function), {{slot, (1 + count).id}}, false);
  if (event.direction <= 0) add(call(Op::less, function, zero), {{slot, (1 + count).id}}, false);
  if (event.terminal > 0) add(call(Op::less_equal, count.number(event.terminal), count), {}, true);
}

void require_valid(const Recording& recording) {
  std::size_t known = recording.states;  // The number of the last value so far.
  const auto is_known = [&](Recording::Value value) { return value <= known; };
  bool is_valid = recording.states > 0 && recording.rates.size() == recording.states;
  for (const Recording::Step& step : recording.steps) {
    is_valid &= std::ranges::all_of(step.arguments, is_known);
    ++known;
  }
  if (!is_valid || !std::ranges::all_of(recording.rates, is_known) ||
      !std::ranges::all_of(recording.events, is_known, &Recording::Event::function))
    refuse("a recording needs a rate for each state, and may read only earlier values");
}

// The parameters are the start values, the recording's numbers, and a count for each event.
std::shared_ptr<const Equations> equations_of(const Recording& recording) {
  require_valid(recording);
  auto model = std::make_shared<Equations>();
  Graph& graph = model->graph;
  std::vector<Expr> values{{graph, graph.symbol(Argument::time)}};
  for (std::size_t i = 0; i < recording.states; ++i) {
    State& state = model->states.emplace_back();
    state.name = fmt::format("y[{}]", i);
    state.initial_value = i;
    add_parameter(*model, {.name = state.name + "(0)"}, Parameter::Role::initial_value,
                  Graph::zero);
    values.emplace_back(graph, graph.symbol(Argument::state, i));
  }
  for (const auto& [function, arguments, is_parameter, literal] : recording.steps) {
    if (function != nullptr) {
      const std::array all{values[arguments[0]], values[arguments[1]], values[arguments[2]]};
      values.push_back((*function)(std::span(all).first(function->arguments)));
    } else {
      values.emplace_back(
          graph, is_parameter ? add_parameter(*model, {}, Parameter::Role::ordinary, Graph::zero)
                              : graph.constant(literal));
    }
  }
  for (std::size_t i = 0; i < recording.states; ++i)
    model->states[i].equation = values[recording.rates[i]].id;
  for (const Recording::Event& event : recording.events)
    add_events(event, values[event.function], *model);
  return model;
}

}  // namespace

const Builtin* find_function(std::string_view name, std::size_t arguments) {
  const Builtin* function = find_builtin(name);
  return function != nullptr && function->arguments == arguments ? function : nullptr;
}

RecordedModel::RecordedModel(const Recording& recording)
    : equations_(equations_of(recording)), events_(recording.events.size()) {}

void RecordedModel::require_sizes(std::span<const double> y,
                                  std::span<const double> parameters) const {
  if (y.size() != equations_->states.size() ||
      y.size() + parameters.size() + events_ != equations_->parameters.size())
    refuse("the recording has another number of states or of parameters");
}

RecordedModel::Rates RecordedModel::evaluate(double t, std::span<const double> y,
                                             std::span<const double> parameters) const {
  require_sizes(y, parameters);
  Graph graph = equations_->graph;
  std::vector<Id> roots;
  roots.reserve(y.size());
  for (const State& state : equations_->states) roots.push_back(state.equation);
  const auto value_of = [&](Slot slot) {
    if (slot.argument == Argument::time) return t;
    return slot.argument == Argument::state ? y[slot.index] : parameters[slot.index - y.size()];
  };
  const std::vector<Id> sizes = term_sizes(graph, roots);
  return {odesmith::evaluate(graph, roots, value_of), odesmith::evaluate(graph, sizes, value_of)};
}

RecordedModel::Result RecordedModel::solve(std::span<const double> y0,
                                           std::span<const double> parameters,
                                           Options options) const {
  require_sizes(y0, parameters);
  if (!options.atol.empty()) require_sizes(options.atol, parameters);
  const Equations& model = *equations_;
  const std::size_t count = model.parameters.size();
  SystemRequest request{.given = std::vector(count, true), .outputs = variables(model)};
  for (std::size_t k = count - events_; k < count; ++k)
    request.outputs.push_back({&model.parameters[k], Slot{Argument::parameter, k}});
  const Experiment experiment{.start = options.start};
  Job job{.experiment = &experiment,
          .parameters = std::vector<double>(count),
          .from = options.from,
          .to = options.to,
          .times = std::move(options.times),
          .rows_per_step = options.every_step ? 1U : 0U,
          .tolerance = {options.rtol, {options.atol.begin(), options.atol.end()}}};
  std::ranges::copy(parameters, std::ranges::copy(y0, job.parameters.begin()).out);

  Trajectory run;
  SolverCache(equations_, {.method = options.method}, default_rtol).get(request).run(job, run);
  return {
      .times = std::move(run.times),
      .values = std::move(run.values),
      .rhs_evaluations = run.counts.rhs_evaluations,
      .jacobians = run.counts.jacobians,
      .factorizations = run.counts.factorizations,
      .stopped = run.stopped,
      .failure = run.breakdown ? std::optional(failure_of(*run.breakdown, model)) : std::nullopt};
}

}  // namespace odesmith
