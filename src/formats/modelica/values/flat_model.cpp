#include "formats/modelica/values/flat_model.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "formats/modelica/values/arrays.hpp"

namespace odesmith::modelica {

Id FlatModel::add_variable(Quantity quantity, Type::Base type) {
  const std::size_t index = dae.variables.size();
  dae.variables.push_back({std::move(quantity)});
  dae.variables.back().discrete = type != Base::real;
  if (type != Base::real) traits[index].type = type;
  return graph.symbol(Argument::state, index);
}

std::optional<std::size_t> FlatModel::variable_of(Id id) const {
  return graph[id].is_symbol(Argument::state) ? std::optional(graph[id].slot().index)
                                              : std::nullopt;
}

Id FlatModel::add_flag(std::string name, Id value) {
  return add_parameter(model, {.name = std::move(name)}, Parameter::Role::internal, value);
}

Id FlatModel::initial() {
  if (!initial_) initial_ = flags.emplace_back(add_flag("initial()", Graph::one));
  return *initial_;
}

Id FlatModel::terminal() {
  if (!model.terminal) {
    model.terminal = model.parameters.size();
    // An event that never acts marks it as changing during a run.
    events.push_back(
        {.trigger = Event::When{Graph::zero},
         .assignments = {{graph[add_flag("terminal()", Graph::zero)].slot(), Graph::one}}});
  }
  return graph.symbol(Argument::parameter, *model.terminal);
}

Id FlatModel::sample(Id start, Id period, Span span) {
  const auto [place, added] = samples_.try_emplace({start, period});
  if (!added) return place->second;
  const Id tick = place->second = flags.emplace_back(add_flag("sample()", Graph::zero));
  events.push_back(
      {.trigger =
           Event::Every{period, start, graph.constant(std::numeric_limits<double>::infinity())},
       .assignments = {{graph[tick].slot(), Graph::one}},
       .span = span});
  return tick;
}

Id FlatModel::add_body(Id value, Span span) {
  const Id variable = add_variable(
      {.name = "(" + excerpt(span.text()) + ")", .span = span, .listed = false}, Base::real);
  bodies.push_back({variable, value, span});
  return variable;
}

Id FlatModel::rising(Id condition, Span span) {
  if (condition == initial_ || graph.constant_value(condition)) return Graph::zero;
  if (std::ranges::count(flags, condition) > 0) return condition;
  const auto [place, added] = conditions_.try_emplace(condition);
  if (added) {
    place->second = add_variable(
        {.name = "(" + excerpt(span.text()) + ")", .span = span, .listed = false}, Base::boolean);
    definitions.push_back({place->second, condition, span});
  }
  return both(graph, place->second, negated(graph, pre(place->second)));
}

// Until the lag has passed, the value is that at the start (section 3.7.4.1).
Id FlatModel::delayed(Id value, Id lag, Span span) {
  const Id first = add_body(Graph::zero, span);
  bodies.back().right = graph.make(Op::select, initial(), value, pre(first));
  if (!model.delay) model.delay = span;
  const Id then = graph.make(Op::sub, graph.symbol(Argument::time), lag);
  const Id is_early =
      either(graph, initial(), graph.make(Op::less_equal, then, graph.constant(model.start)));
  return graph.make(Op::select, is_early, first, graph.make(Op::past, value, then));
}

}  // namespace odesmith::modelica
