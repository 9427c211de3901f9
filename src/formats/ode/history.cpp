#include "formats/ode/history.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "expr/derivative.hpp"

namespace odesmith::ode {
namespace {

Quantity& owner_of_history(Equations& model, const Definition& definition, Span span) {
  if (definition.kind == Definition::Kind::state) return model.states[definition.state];
  const auto input = std::ranges::find(model.inputs, definition.key, &Input::name);
  if (input == model.inputs.end()) {
    refuse(span, quote(definition.key) + " is no state and no input, so it has no history",
           fmt::format("give one to the states that it reads, or write: if {0} < tau then ... else "
                       "{1}({0} - tau)",
                       model.time.name, definition.key));
  }
  return *input;
}

void differentiate_histories(Equations& model) {
  for (std::size_t i = 0; i + 1 < model.states.size(); ++i) {
    const State& state = model.states[i];
    State& next = model.states[i + 1];
    if (!state.history || next.history || next.name != state.name + "'") continue;
    // The two may be in different units of time.
    const Expr factor(model.graph, tangents(model.graph, std::array{state.equation}, [](Slot slot) {
                        return slot.argument == Argument::state ? Graph::one : Graph::zero;
                      })[0]);
    next.history =
        (Expr(model.graph, time_derivatives(model.graph, std::array{*state.history})[0]) / factor)
            .id;
  }
}

// Where the start values do not tell, the run does.
void require_past(Equations& model, const PastValue& past) {
  Graph& graph = model.graph;
  const Expr start(graph, graph.constant(model.start));
  const Id first = substitute(graph, past.time, [&](Slot slot) -> std::optional<Id> {
    if (slot.argument == Argument::time) return start.id;
    if (slot.argument == Argument::parameter) {
      const bool is_data = model.parameters[slot.index].role == Parameter::Role::from_data;
      return is_data ? std::optional(graph.symbol(Argument::work)) : std::nullopt;
    }
    if (slot.argument != Argument::state) return std::nullopt;
    const State& state = model.states[slot.index];
    if (state.algebraic || !model.steady_start.empty() ||
        model.parameters[state.initial_value].name != state.name + "(0)")
      return std::nullopt;
    return graph.symbol(Argument::parameter, state.initial_value);
  });
  if (!graph[first].is_parameter_only() || contains(graph, std::array{past.time}, Op::past)) return;
  const bool overtakes =
      !graph[past.time].reads(Argument::state) &&
      graph.constant_value(time_derivatives(graph, std::array{past.time})[0]) > 1;
  Requirement requirement{
      call(overtakes ? Op::less : Op::less_equal, {graph, first}, start).id, past.span,
      "this would read " + quote(past.name) + " in the future",
      fmt::format("a delay is written {0}({1} - tau), with tau from 0 up; to multiply, write {0} * "
                  "(...)",
                  past.name, model.time.name)};
  if (requirement.holds == Graph::zero) refuse(past.span, requirement.message, requirement.hint);
  const auto is_same = [&](const Requirement& one) { return one.holds == requirement.holds; };
  if (requirement.holds != Graph::one && std::ranges::none_of(model.requirements, is_same))
    model.requirements.push_back(std::move(requirement));
}

// As y(x - 1) does in a model of predators and prey.
bool looks_like_product(const Equations& model, const Definition& definition, Id time) {
  const Node node = model.graph[time];
  return !node.reads(Argument::time) && !node.reads(Argument::work) &&
         (node.op == Op::add || node.op == Op::sub || node.op == Op::mul || node.op == Op::neg) &&
         (definition.kind != Definition::Kind::state || !model.states[definition.state].history);
}

}  // namespace

void read_history(Equations& model, Scope& scope, const Equation& equation, const LeftSide& side) {
  const Span span = equation.left.span;
  const Definition* definition = scope.find(with_primes(side.name, side.primes));
  if (definition == nullptr) scope.undefined(equation.left.items.back());
  Quantity& owner = owner_of_history(model, *definition, span);
  if (side.arguments[0] != model.time.name)
    refuse(span, "the independent variable is " + quote(model.time.name));
  if (scope.number(side.time, span, "the end of a history") != model.start) {
    refuse(span, fmt::format("a history ends at the start, which is at {}", model.start),
           "for one in several parts, write: if ... then ... else ...");
  }
  if (owner.history) refuse(span, quote(owner.name) + " has a history already");

  Translation formula{};
  if (Converter* converter = scope.converter();
      converter != nullptr && !equation.annotations.unit.empty()) {
    Term own = Term::of_name({.unit = std::string(equation.annotations.unit)});
    own.value = scope.translate_to(own, equation.right).value;
    formula = {own.value, true, {own}};
    converter->convert(formula, *definition->term, equation.right.span);
  } else {
    formula = scope.translate_to(*definition->term, equation.right);
  }
  const bool reads_data = std::ranges::any_of(
      symbols_in(model.graph, formula.value, Argument::parameter),
      [&](auto i) { return model.parameters[i].role == Parameter::Role::from_data; });
  if (reads_data || model.graph[formula.value].reads(Argument::state) ||
      contains(model.graph, std::array{formula.value}, Op::past)) {
    refuse(equation.right.span, "a history may use the time, numbers and parameters only",
           "a state's initial value is written x(0)");
  }
  owner.history = scope.continuous(formula.value, equation.right.span);
}

void complete_delays(Equations& model, const Scope& scope) {
  differentiate_histories(model);
  std::set<std::size_t> warned;
  for (const PastValue& past : scope.past_values()) {
    const bool has_two_times = model.boundary || model.period != Graph::zero;
    if (has_two_times || !model.networks.empty()) {
      refuse(past.span, fmt::format("a delay is not supported beside {}",
                                    has_two_times ? "conditions at two times" : "a network"));
    }
    if (!model.delay) model.delay = past.span;
    require_past(model, past);
    if (looks_like_product(model, *scope.find(past.name), past.time) &&
        warned.insert(past.span.begin).second) {
      model.warnings.push_back(
          fmt::format("{0}(...) on line {1} is read as a past value of {2}; to multiply, write {0} "
                      "* (...), and "
                      "to confirm it, give a history such as {0}({3} < {4}) = 0",
                      past.name, past.span.line(), quote(past.name), model.time.name, model.start));
    }
  }
}

}  // namespace odesmith::ode
