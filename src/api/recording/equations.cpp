#include "api/recording/equations.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "expr/traverse.hpp"
#include "formats/builtins.hpp"
#include "lower/rounding.hpp"

namespace odesmith {
namespace {

using Kind = Recording::Step::Kind;

constexpr double rounding_share = 1e-10;  // Of the size of a value's terms.

Expr add_number(Equations& model) {
  return {model.graph, add_parameter(model, {}, Parameter::Role::ordinary, Graph::zero)};
}

std::size_t add_event(Equations& model, Expr condition, std::vector<Assignment> assignments) {
  const bool stops = assignments.empty();
  model.events.push_back({.trigger = Event::When{condition.id},
                          .assignments = std::move(assignments),
                          .stops = stops,
                          .span = {}});
  return model.events.size() - 1;
}

// SciPy's event fires where its function reaches zero. One with a direction also fires where it
// leaves zero that way, unless it has just come from the other side.
RecordedEquations::Watch add_watch(Equations& model, const Recording::Event& event, Expr function) {
  const std::size_t first = model.parameters.size();
  RecordedEquations::Watch watch{function.id, event.direction, event.terminal,
                                 first,       first + 1,       {}};
  const Expr count = add_number(model), is_armed = add_number(model), zero = count.number(0);
  const auto count_when = [&](Expr condition) {
    watch.fired_by.push_back(
        add_event(model, condition, {{{Argument::parameter, watch.count}, (1 + count).id}}));
  };
  const auto before = [&](Op op) {
    return event.direction < 0 ? call(op, zero, function) : call(op, function, zero);
  };
  const auto after = [&](Op op) {
    return event.direction < 0 ? call(op, function, zero) : call(op, zero, function);
  };
  count_when(after(Op::less_equal));
  if (event.direction == 0) {
    count_when(before(Op::less_equal));
  } else {
    const Slot armed{Argument::parameter, watch.is_armed};
    count_when(call(Op::less, zero, is_armed * after(Op::less)));
    add_event(model, before(Op::less_equal), {{armed, Graph::one}});
    add_event(model, before(Op::less), {{armed, Graph::zero}});
  }
  if (event.terminal > 0)
    add_event(model, call(Op::less_equal, count.number(event.terminal), count), {});
  return watch;
}

// The first piece that a run from the model's time `t` meets.
std::size_t piece_at(const Recording::Table& table, double t, double sign) {
  const auto next = sign > 0 ? std::ranges::upper_bound(table.breaks, t)
                             : std::ranges::lower_bound(table.breaks, -t);
  return static_cast<std::size_t>(next - table.breaks.begin());
}

}  // namespace

const Builtin* find_function(std::string_view name, std::size_t arguments) {
  const Builtin* function = find_builtin(name);
  return function != nullptr && function->arguments == arguments ? function : nullptr;
}

std::string_view name_of(const Builtin& function) { return function.name; }

std::vector<Expr> replay(const Recording& recording, std::vector<Expr> values,
                         const std::function<Id(Kind)>& number) {
  Graph& graph = *values[0].graph;
  for (const auto& [kind, arguments, function, literal] : recording.steps) {
    if (kind == Kind::call) {
      const std::array all{values.at(arguments[0]), values.at(arguments[1]),
                           values.at(arguments[2])};
      values.push_back((*function)(std::span(all).first(function->arguments)));
    } else {
      values.emplace_back(graph, kind == Kind::literal ? graph.constant(literal) : number(kind));
    }
  }
  return values;
}

RecordedEquations::RecordedEquations(const Recording& recording)
    : sign(recording.runs_backwards ? -1 : 1) {
  if (recording.states == 0 || recording.results.size() != recording.states)
    refuse("a recording needs a rate for each state");
  Graph& graph = model->graph;
  if (recording.runs_backwards) model->time.name = "-t";
  std::vector<Expr> values{sign * Expr(graph, graph.symbol(Argument::time))};
  for (std::size_t i = 0; i < recording.states; ++i) {
    State& state = model->states.emplace_back();
    state.name = names.emplace_back(fmt::format("y[{}]", i));
    state.initial_value = i;
    add_parameter(*model, {}, Parameter::Role::initial_value, Graph::zero);
    values.emplace_back(graph, graph.symbol(Argument::state, i));
  }
  values = replay(recording, std::move(values), [&](Kind kind) {
    if (kind == Kind::parameter) {
      number_slots.push_back(model->parameters.size());
      return add_number(*model).id;
    }
    add_input(*model, {});
    return graph.symbol(Argument::parameter, model->inputs.back().level);
  });
  for (std::size_t i = 0; i < recording.states; ++i)
    model->states[i].equation = (sign * values.at(recording.results[i])).id;
  for (const Recording::Event& event : recording.events)
    watches.push_back(add_watch(*model, event, values.at(event.function)));
  if (recording.forbidden) {
    const Expr forbidden = values.at(*recording.forbidden);
    forbidding_event = add_event(*model, call(Op::less, forbidden.number(0), forbidden), {});
  }
  request = {.given = std::vector(model->parameters.size(), true), .outputs = variables(*model)};
}

std::vector<double> RecordedEquations::parameters(double t, std::span<const double> y,
                                                  const Recording::Numbers& numbers) const {
  if (y.size() != model->states.size() || numbers.parameters.size() != number_slots.size() ||
      numbers.tables.size() != model->inputs.size())
    refuse("the recording has another number of states or of parameters");
  std::vector<double> values(model->parameters.size());
  std::ranges::copy(y, values.begin());
  for (std::size_t k = 0; k < number_slots.size(); ++k)
    values[number_slots[k]] = numbers.parameters[k];
  for (std::size_t k = 0; k < numbers.tables.size(); ++k) {
    const Recording::Table& table = numbers.tables[k];
    values[model->inputs[k].level] = table.values.at(piece_at(table, t, sign));
  }
  for (const Watch& watch : watches) {
    if (evaluate(model->graph, std::array{watch.function}, at_start(t, values))[0] == 0)
      values[watch.direction == 0 ? watch.count : watch.is_armed] = 1;
  }
  return values;
}

Forcing RecordedEquations::forcing(double t, const Recording::Numbers& numbers) const {
  Forcing result;
  for (const Recording::Table& table : numbers.tables) {
    std::size_t piece = piece_at(table, t, sign);
    Forcing::Samples samples{{t}, {table.values.at(piece)}, true};
    while (sign > 0 ? piece < table.breaks.size() : piece > 0) {
      samples.times.push_back(sign > 0 ? table.breaks[piece++] : -table.breaks[--piece]);
      samples.values.push_back(table.values.at(piece));
    }
    result.inputs.push_back(std::move(samples));
  }
  return result;
}

std::function<double(Slot)> RecordedEquations::at_start(double t,
                                                        std::span<const double> parameters) {
  return [=](Slot slot) { return slot.argument == Argument::time ? t : parameters[slot.index]; };
}

RecordedModel::RecordedModel(const Recording& recording)
    : equations_(std::make_shared<RecordedEquations>(recording)) {}

bool RecordedModel::gives(std::span<const double> values, double t, std::span<const double> y,
                          const Recording::Numbers& numbers) const {
  const Equations& model = *equations_->model;
  const double sign = equations_->sign;
  const std::vector<double> parameters = equations_->parameters(sign * t, y, numbers);
  std::vector<Id> roots;
  roots.reserve(values.size());
  for (const State& state : model.states) roots.push_back(state.equation);
  for (const auto& watch : equations_->watches) roots.push_back(watch.function);
  if (roots.size() != values.size()) return false;
  const auto value_of = RecordedEquations::at_start(sign * t, parameters);
  std::vector<double> own = evaluate(model.graph, roots, value_of);
  for (std::size_t i = 0; i < y.size(); ++i) own[i] *= sign;
  std::vector<double> sizes;
  for (std::size_t i = 0; i < own.size(); ++i) {
    const double gap = std::abs(own[i] - values[i]);
    if (std::isfinite(own[i]) != std::isfinite(values[i])) return false;
    if (!std::isfinite(own[i]) || gap <= rounding_share * std::abs(own[i])) continue;
    if (sizes.empty()) {
      Graph graph = model.graph;
      sizes = evaluate(graph, term_sizes(graph, roots), value_of);
    }
    if (gap > rounding_share * sizes[i]) return false;
  }
  return true;
}

}  // namespace odesmith
