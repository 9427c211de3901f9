#include "formats/ode/steady.hpp"

#include <algorithm>

namespace odesmith::ode {

void SteadyStarts::declare_rate(const Definition& state, const Statement& statement) {
  starts_[state.state] = {};
  scope_.define({.kind = Definition::Kind::start_rate,
                 .key = state.key + "'(0)",
                 .span = statement.equation.left.span,
                 .equation = statement.lasting,
                 .state = state.state});
}

void SteadyStarts::declare_period(const Statement& statement) {
  const LeftSide& side = statement.side;
  const std::size_t state = scope_.find(with_primes(side.name, side.primes))->state;
  if (!periods_.try_emplace(state, statement.lasting).second || !starts_.try_emplace(state).second)
    refuse(statement.equation.left.span, "this state has a condition at the start already");
}

void SteadyStarts::declare_guesses() {
  for (auto& [index, start] : starts_) {
    State& state = model_.states[index];
    const std::string name = state.name + "(0)";
    if (scope_.find(name) != nullptr) continue;
    const Span span = periods_.contains(index) ? periods_[index].first()->left.span
                                               : scope_.find(state.name + "'(0)")->span;
    const Id value = start_from(index, add_parameter(model_, {.name = name, .span = span},
                                                     Parameter::Role::initial_value, Graph::zero));
    state.initial_value = start.value;
    scope_.define({.kind = Definition::Kind::initial_value,
                   .key = name,
                   .span = span,
                   .state = index,
                   .value = value});
  }
}

Id SteadyStarts::start_from(std::size_t state, Id given) {
  const auto place = starts_.find(state);
  if (place == starts_.end()) return given;
  place->second.guess = model_.graph[given].slot().index;
  place->second.value = model_.parameters.size();
  const Quantity& guess = model_.parameters[place->second.guess];
  return add_parameter(
      model_,
      {.name = model_.states[state].name + "(start)", .unit = guess.unit, .span = guess.span},
      Parameter::Role::internal, given);
}

void SteadyStarts::read_period(const Equation& equation) {
  Expression end = equation.right;
  end.items.pop_back();
  Graph& graph = model_.graph;
  const Id period =
      graph.make(Op::sub, scope_.parameter_only(Term::of_name(model_.time), end, "a period"),
                 graph.constant(model_.start));
  if (periods_.size() < starts_.size())
    refuse(equation.left.span, "periodic states are not supported beside a start at rest");
  if (model_.period != Graph::zero && model_.period != period)
    refuse(end.span, "an earlier line has another period");
  model_.period = period;
  model_.from = graph.constant(model_.start);
  model_.to = graph.make(Op::add, graph.constant(model_.start), period);
}

void SteadyStarts::complete() {
  for (auto& [index, start] : starts_) {
    State& state = model_.states[index];
    if (periods_.contains(index)) {
      read_period(*periods_[index].write_out());
    } else {
      start.rate = model_.graph[scope_.find(state.name + "'(0)")->value].slot().index;
    }
    state.open = model_.steady_start.size();
    model_.steady_start.push_back(start);
  }
}

void note_periodic_states(Equations& model, const Boundary& boundary,
                          std::span<const std::size_t> open) {
  Graph& graph = model.graph;
  const auto repeats = [&](std::size_t i) {
    const auto read = std::ranges::find(boundary.read, model.states[i].name);
    const auto k = static_cast<std::size_t>(read - boundary.read.begin());
    const Id first = graph.symbol(Argument::state, 2 * k);
    const Id last = graph.symbol(Argument::state, 2 * k + 1);
    return std::ranges::any_of(boundary.coupled, [&](Id condition) {
      return condition == graph.make(Op::sub, first, last) ||
             condition == graph.make(Op::sub, last, first);
    });
  };
  if (!std::ranges::all_of(open, repeats)) return;
  model.period = graph.constant(boundary.time - model.start);
  for (const std::size_t i : open) {
    State& state = model.states[i];
    state.open = model.steady_start.size();
    model.steady_start.push_back({state.initial_value, state.initial_value});
  }
}

}  // namespace odesmith::ode
