#include "formats/ode/implicit.hpp"

#include <algorithm>

#include "model/annotate.hpp"

namespace odesmith::ode {
namespace {

Dae as_dae(Equations& model, const Structure& structure) {
  Dae dae;
  dae.variables.reserve(model.states.size() + structure.rates.size());
  for (std::size_t i = 0; i < model.states.size(); ++i) {
    const State& state = model.states[i];
    Variable& variable = dae.variables.emplace_back(Variable{state});
    variable.listed = !structure.is_bare_rate[i];
    if (structure.is_bare_rate[i]) continue;
    variable.kind = state.algebraic ? Variable::Start::guess : Variable::Start::wanted;
    variable.parameter = state.initial_value;
    variable.start = model.graph.symbol(Argument::parameter, state.initial_value);
  }
  for (const auto& [lower, higher] : structure.derivative) {
    dae.variables[lower].derivative = higher;
    dae.variables[higher].rate_of = lower;
  }
  for (const auto& [state, span] : structure.rates) {
    dae.equations.push_back({model.graph.symbol(Argument::state, derivative_of(dae, state)),
                             model.states[state].equation, span});
  }
  std::ranges::copy(structure.equations, std::back_inserter(dae.equations));
  return dae;
}

}  // namespace

ParsedModel with_equations(Equations model, const Structure& structure) {
  if (structure.equations.empty() && std::ranges::count(structure.is_bare_rate, true) == 0 &&
      !is_annotated(model)) {
    return {.model = std::move(model),
            .reactions = structure.reactions,
            .balances = structure.balances,
            .constraints = std::vector<Constraint>()};
  }
  Dae dae = as_dae(model, structure);
  annotate(model, dae);
  if (std::ranges::count(structure.is_bare_rate, true) > 0)
    return {.model = std::move(model),
            .reactions = structure.reactions,
            .balances = structure.balances,
            .dae = std::move(dae)};
  std::vector<Constraint> constraints;
  constraints.reserve(structure.equations.size());
  for (const auto& [left, right, span] : structure.equations)
    constraints.push_back({model.graph.make(Op::sub, right, left), span});
  for (std::size_t i = 0; i < model.states.size(); ++i)
    static_cast<Quantity&>(model.states[i]) = static_cast<const Quantity&>(dae.variables[i]);
  return {.model = std::move(model),
          .reactions = structure.reactions,
          .balances = structure.balances,
          .constraints = std::move(constraints),
          .dae = std::move(dae)};
}

}  // namespace odesmith::ode
