#include "model/dae.hpp"

#include "expr/derivative.hpp"

namespace odesmith {

std::size_t derivative_of(Dae& dae, std::size_t variable) {
  if (const auto known = dae.variables[variable].derivative) return *known;
  const std::size_t index = dae.variables.size();
  Variable rate;
  rate.name = dae.variables[variable].name + "'";
  rate.span = dae.variables[variable].span;
  rate.listed = false;
  rate.rate_of = variable;
  dae.variables[variable].derivative = index;
  dae.variables.push_back(std::move(rate));
  return index;
}

Id differentiate(Graph& graph, Dae& dae, Id expression) {
  const std::vector<Id> rate = tangents(graph, std::array{expression}, [&](Slot slot) {
    if (slot.argument != Argument::state)
      return slot.argument == Argument::time ? Graph::one : Graph::zero;
    if (dae.variables[slot.index].discrete) return Graph::zero;
    return graph.symbol(Argument::state, derivative_of(dae, slot.index));
  });
  // The guard against overflow would make the result nonlinear in the rates.
  return rewrite(graph, rate, [&](Id id) {
    const Node node = graph[id];
    return node.op == Op::less && graph.constant_value(node.args[1]) == HUGE_VAL ? Graph::one : id;
  })[0];
}

Id start_parameter(Equations& model, Variable& variable) {
  if (variable.parameter) return model.graph.symbol(Argument::parameter, *variable.parameter);
  Quantity named = static_cast<const Quantity&>(variable);
  named.name += "(0)";
  variable.parameter = model.parameters.size();
  return add_parameter(model, std::move(named), Parameter::Role::initial_value, variable.start);
}

}  // namespace odesmith
