#include "formats/ode/boundary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "formats/ode/steady.hpp"

namespace odesmith::ode {
namespace {

using Shape = LeftSide::Shape;

bool is_state(const Scope& scope, std::string_view name, std::size_t primes) {
  const Definition* known = scope.find(with_primes(name, primes));
  return known != nullptr && known->kind == Definition::Kind::state;
}

// How an expression mentions states.
struct Mentions {
  std::vector<double> times;  // The fixed times, as in x(1).
  bool runs = false;          // It has x, x(t) or the time itself.

  void add(std::span<const Item> items, const Equations& model, Scope& scope) {
    for (std::size_t i = 0; i < items.size(); ++i) {
      const Item& item = items[i];
      runs |= item.text == model.time.name;
      if (!is_state(scope, item.text, item.primes)) continue;
      std::size_t first = i;
      for (std::size_t missing = item.arguments; missing > 0; missing += items[first].arguments - 1)
        --first;
      const auto inside = items.subspan(first, i - first);
      const bool is_fixed =
          item.arguments == 1 && std::ranges::none_of(inside, [](const Item& one) {
            return one.kind == Item::Kind::call ||
                   (one.kind == Item::Kind::name && one.text != "pi" && one.text != "π");
          });
      if (is_fixed) times.push_back(scope.number(inside, item.span, "a time"));
      runs |= !is_fixed;
    }
  }
};

// As in x(0) = x(tau).
bool repeats_after_parameter(const LeftSide& side, const Expression& right, const Equations& model,
                             const Scope& scope) {
  const Item& head = right.items.back();
  const auto inside = std::span(right.items).first(right.items.size() - 1);
  return head.kind == Item::Kind::call && head.arguments == 1 && head.text == side.name &&
         head.primes == side.primes && !scope.is_plain(inside) &&
         std::ranges::count(inside, model.time.name, &Item::text) == 0;
}

}  // namespace

bool read_condition_times(Equations& model, Scope& scope, Statements& statements) {
  std::set<double> times;
  std::optional<double> history_end;
  std::vector<std::size_t> coupled;
  statements.for_each(Shape::at_time, Shape::implicit, [&](const Statement& statement) {
    const LeftSide& side = statement.side;
    const Equation& equation = statement.equation;
    const Span span = equation.left.span;
    Mentions mentions;
    if (side.shape == Shape::history) {
      history_end = scope.number(side.time, span, "the end of a history");
      return;
    }
    if (side.shape == Shape::at_time) {
      times.insert(scope.number(side.time, span, "the time of an initial value"));
    } else {
      mentions.add(equation.left.items, model, scope);
    }
    if (side.shape == Shape::at_time && is_state(scope, side.name, side.primes) &&
        repeats_after_parameter(side, equation.right, model, scope)) {
      return statements.set_shape(statement.place, Shape::periodic);
    }
    if (side.shape != Shape::at_time || is_state(scope, side.name, side.primes))
      mentions.add(equation.right.items, model, scope);
    if (!mentions.runs && !mentions.times.empty()) {
      times.insert(mentions.times.begin(), mentions.times.end());
      coupled.push_back(statement.place);
    }
    if (times.size() > 2) {
      refuse(span, "conditions at more than two times are not supported",
             "to come near values at many times, put them in a table and use 'fit'");
    }
  });
  if (times.empty() && history_end) times.insert(*history_end);
  if (times.empty()) return false;
  model.start = *times.begin();
  if (times.size() == 1) return true;
  model.boundary = {*times.rbegin()};
  for (const std::size_t place : coupled) statements.set_shape(place, Shape::coupled);
  return true;
}

void read_coupled_condition(Equations& model, Boundary& boundary, Scope& scope,
                            const Equation& equation) {
  const auto [left, right] = scope.translate_condition(equation, boundary);
  if (left.varies || right.varies) {
    refuse((left.varies ? equation.left : equation.right).span,
           "a condition may use parameters, and states at the two ends");
  }
  boundary.coupled.push_back(model.graph.make(Op::sub, left.value, right.value));
}

void complete_boundary(Equations& model, Boundary& boundary, Scope& scope,
                       std::span<const std::size_t> open) {
  std::size_t given = 0;
  std::size_t others = boundary.coupled.size();
  Span last = model.states.empty() ? Span() : model.states[0].span;
  for (const Definition& definition : scope.definitions()) {
    if (definition.kind == Definition::Kind::initial_value)
      given += model.states[definition.state].algebraic ? 0 : 1;
    if (definition.kind != Definition::Kind::end_value) continue;
    ++others;
    last = definition.span;
  }
  for (const std::size_t i : open) {
    State& state = model.states[i];
    state.initial_value = boundary.open.emplace_back(model.parameters.size());
    Quantity start = state;
    start.name += "(0)";
    add_parameter(model, std::move(start), Parameter::Role::initial_value, Graph::zero);
  }
  if (others != open.size()) {
    refuse(last,
           fmt::format("too {} conditions: the equations need {}, and there are {}",
                       others > open.size() ? "many" : "few", given + open.size(), given + others),
           "an equation of first order takes one condition, one of second order two, and so on");
  }
  if (!model.steady_start.empty())
    refuse(last, "a steady start is not supported beside other conditions at two times");
  if (!model.to) {
    model.from = model.graph.constant(model.start);
    model.to = model.graph.constant(boundary.time);
  }
  note_periodic_states(model, boundary, open);
  if (model.events.empty()) return;
  if (model.steady_start.empty()) {
    refuse(model.events[0].span, "events in a boundary value problem are not supported",
           "only periodic conditions, such as x(0) = x(12), may stand beside events");
  }
  boundary.open.clear();
}

}  // namespace odesmith::ode
