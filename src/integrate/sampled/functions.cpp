#include "integrate/sampled/functions.hpp"

#include <map>
#include <ranges>

#include "base/option_names.hpp"
#include "expr/derivative.hpp"
#include "expr/gradient.hpp"
#include "lower/rounding.hpp"

namespace odesmith::sampled {
namespace {

constexpr std::size_t max_states = 400;  // Its matrices are dense.

void require_support(const Equations& model) {
  constexpr std::string_view hint = "leave the method to 'auto'";
  if (!model.events.empty())
    refuse(model.events[0].span, option("method", "sampled") + " does not support events", hint);
  for (const State& state : model.states) {
    if (state.algebraic)
      refuse(state.span, option("method", "sampled") + " cannot solve algebraic equations", hint);
  }
  if (model.states.size() > max_states)
    refuse(option("method", "sampled") + " takes at most " + std::to_string(max_states) + " states",
           hint);
}

// Reverse mode needs the system's expressions in terms of the given parameters, so what the system
// keeps in slots is written out. An input becomes a slot of the work argument.
std::vector<Id> written_out(Graph& graph, const System& system, std::span<const Id> roots) {
  std::map<Slot, Id> meanings;
  const Binding meaning = [&](Slot slot) {
    const auto place = meanings.find(slot);
    return place != meanings.end() ? std::optional(place->second) : std::nullopt;
  };
  for (const auto& [slot, value] : system.hoisted) meanings[slot] = value;
  // With no events, `before` is the present value.
  for (const Id id : Subgraph(graph, roots)) {
    if (!graph[id].is_symbol(Argument::work)) continue;
    const std::size_t i = graph[id].slot().index;
    meanings[graph[id].slot()] = i < system.size()
                                     ? graph.symbol(Argument::state, i)
                                     : graph.symbol(Argument::parameter, i - system.size());
  }
  const std::vector<Id> plain = substitute(graph, roots, meaning);
  meanings.clear();
  for (const auto& [slot, value] : system.setup) {
    if (!graph.constant_value(value)) meanings[slot] = value;
  }
  for (std::size_t k = 0; const Input& input : system.model->inputs) {
    meanings[{Argument::parameter, input.level}] = graph.symbol(Argument::work, k++);
    meanings[{Argument::parameter, input.slope}] = Graph::zero;
  }
  return substitute(graph, plain, meaning);
}

// Gives each zero crossing's held value as an expression, and replaces it in `event_functions`.
std::map<std::size_t, Id> unhold(Graph& graph, const System& system, std::span<Id> event_functions,
                                 Functions& functions) {
  std::map<std::size_t, Id> live, fed;
  const auto with = [&](Id id, const std::map<std::size_t, Id>& values) {
    return substitute(graph, id, [&](Slot slot) {
      const bool is_held = slot.argument == Argument::parameter && values.contains(slot.index);
      return is_held ? std::optional(values.at(slot.index)) : std::nullopt;
    });
  };
  for (std::size_t k = 0; const ZeroCrossing& one : system.zero_crossings) {
    const auto held_value = [&](Id id) {
      const Expr g(graph, id);
      return one.is_floor ? call(Op::floor, g).id
                          : (call(Op::less, g.number(0), g) - call(Op::less, g, g.number(0))).id;
    };
    Id& event_function = event_functions[k++];
    const Id written = with(event_function, live);
    const bool reads_states = graph[written].reads(Argument::state);
    const bool is_timed = !reads_states && !graph[written].reads(Argument::work);
    functions.switches.push_back({is_timed, written != event_function});
    functions.has_input_switches |= !is_timed && !reads_states;
    event_function = with(event_function, fed);
    live[one.held] = held_value(written);
    const std::size_t input = system.model->inputs.size() + functions.timed_values.size();
    fed[one.held] = is_timed ? graph.symbol(Argument::work, input) : held_value(event_function);
    if (is_timed) functions.timed_values.emplace_back(graph, std::array{live[one.held]});
  }
  return fed;
}

std::vector<Assignment> linearisation(Graph& graph, std::span<const Id> rhs, std::size_t height,
                                      std::size_t input_width) {
  std::vector<Assignment> list;
  assign_all(list, {Argument::result}, rhs);
  const Binding deviation = [&](Slot slot) {
    const bool is_input = slot.argument == Argument::work && slot.index < 4 * input_width;
    return is_input ? graph.symbol(Argument::work, 4 * input_width + slot.index) : Graph::zero;
  };
  const std::vector<Id> bends = tangents(graph, tangents(graph, rhs, deviation), deviation);
  for (std::size_t i = 0; i < rhs.size(); ++i) {
    list.push_back({{Argument::result, 8 * height + i}, (0.5 * Expr(graph, bends[i])).id});
    for (const auto& [slot, value] : reverse_gradient(
             graph, rhs[i], [](Slot one) { return one.argument != Argument::parameter; })) {
      const std::size_t column = slot.argument == Argument::time    ? 1
                                 : slot.argument == Argument::state ? 3 + slot.index
                                                                    : 3 + 4 * height + slot.index;
      list.push_back({{Argument::result, column * 4 * height + i}, value});
    }
  }
  return list;
}

}  // namespace

bool can_solve(const Equations& model) {
  return model.events.empty() && model.states.size() <= max_states &&
         std::ranges::none_of(model.states, &State::algebraic);
}

Chain::Chain(Graph& graph, std::span<const Id> roots, std::span<const std::size_t> varied)
    : width_(vec4s_for(varied.size())), direct_(roots.size() * width_) {
  std::map<std::size_t, std::size_t> directions;
  for (std::size_t k = 0; k < varied.size(); ++k) directions[varied[k]] = k;
  const auto wanted = [&](Slot slot) {
    return slot.argument == Argument::state ||
           (slot.argument == Argument::parameter && directions.contains(slot.index));
  };
  std::vector<Assignment> list;
  for (std::size_t i = 0; i < roots.size(); ++i) {
    for (const auto& [slot, value] : reverse_gradient(graph, roots[i], wanted)) {
      const bool is_link = slot.argument == Argument::state;
      list.push_back({{Argument::result, is_link ? 4 * direct_ + links_.size()
                                                 : 4 * width_ * i + directions.at(slot.index)},
                      value});
      if (is_link) links_.push_back({i, slot.index});
    }
  }
  partials_.resize(direct_ + vec4s_for(links_.size()));
  kernel_ = Kernel(graph, list, Graph::zero);
}

void Chain::apply(double* parameters, double* y, double* inputs, double t,
                  const Vec4* sensitivities, Vec4* result) {
  kernel_(parameters, y, numbers(partials_.data()), t, inputs);
  std::copy_n(partials_.data(), direct_, result);
  const double* factor = numbers(partials_.data() + direct_);
  for (const auto& [root, state] : links_) {
    const double value = *factor++;
    for (std::size_t q = 0; q < width_; ++q)
      result[root * width_ + q] += value * sensitivities[state * width_ + q];
  }
}

Functions::Functions(const System& system, std::span<const std::size_t> varied)
    : states(system.size()),
      height(std::max<std::size_t>(vec4s_for(states), 1)),
      output_count(system.outputs.size()),
      directions(varied.size()) {
  require_support(*system.model);
  Graph graph = system.graph;
  std::vector<Id> roots = system.rhs;
  roots.insert(roots.end(), system.outputs.begin(), system.outputs.end());
  std::ranges::copy(EventFunctions(graph, system).values, std::back_inserter(roots));
  roots = written_out(graph, system, roots);
  const auto shown = std::span(roots).subspan(states, output_count);
  const auto event_functions = std::span(roots).subspan(states + output_count);
  const std::map<std::size_t, Id> held = unhold(graph, system, event_functions, *this);
  input_width = vec4s_for(system.model->inputs.size() + timed_values.size());
  const auto rhs_with = [&](const auto& value_of) {
    return substitute(graph, std::span(roots).first(states), [&](Slot slot) -> std::optional<Id> {
      const auto place = slot.argument == Argument::parameter ? held.find(slot.index) : held.end();
      return place != held.end() ? std::optional(value_of(place)) : std::nullopt;
    });
  };
  const std::vector<Id> rates = rhs_with([](auto place) { return place->second; });

  for (const Id id : Subgraph(graph, shown)) {
    if (graph[id].is_symbol(Argument::work)) output_inputs.push_back(graph[id].slot().index);
  }
  setup = SetupKernel(system, Kernel(graph, system.setup, Graph::zero));
  rhs = Kernel(graph, rates);
  outputs = Kernel(graph, shown);
  linearise = Kernel(graph, linearisation(graph, rates, height, input_width), Graph::zero);
  if (!switches.empty()) {
    std::vector<Id> values;
    std::ranges::copy(held | std::views::values, std::back_inserter(values));
    std::ranges::copy(event_functions, std::back_inserter(values));
    std::ranges::copy(time_derivatives(graph, event_functions), std::back_inserter(values));
    switch_values = Kernel(graph, values);
    held_rhs = Kernel(graph, rhs_with([&](auto place) {
                        const auto k = static_cast<std::size_t>(std::distance(held.begin(), place));
                        return graph.symbol(Argument::work, 4 * input_width + k);
                      }));
  }
  if (directions == 0) return;
  std::vector<Id> initial;
  for (const auto& [slot, value] : system.setup) {
    if (slot.argument == Argument::result) initial.push_back(value);
  }
  start_chain.emplace(graph, initial, varied);
  rhs_chain.emplace(graph, rates, varied);
  output_chain.emplace(graph, shown, varied);
  switch_chain.emplace(graph, event_functions, varied);
}

}  // namespace odesmith::sampled
