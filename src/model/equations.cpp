#include "model/equations.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/elements.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "expr/traverse.hpp"
#include "model/names.hpp"

namespace odesmith {
namespace {

std::string plain_spelling(const Equations& model, std::string_view spelling) {
  std::string name = with_close_indices(composed(spelling));
  const auto dotted = model.dotted.find(name.substr(0, name.find_first_of("[(.")));
  if (dotted == model.dotted.end()) return name;
  const std::string& primed = dotted->second;
  const std::size_t primes = primed.find('\'');
  name.insert(std::min(name.find_first_of("(."), name.size()), primed.substr(primes));
  return name.replace(0, dotted->first.size(), primed.substr(0, primes));
}

}  // namespace

std::pair<std::vector<std::size_t>, std::vector<std::size_t>> members_of(const Equations& model,
                                                                         const Loop& loop) {
  const auto places = [&](const auto& quantities) {
    std::vector<std::size_t> found;
    for (std::size_t i = 0; i < quantities.size(); ++i) {
      const std::size_t begin = quantities[i].span.begin;
      if (begin >= loop.span.begin && begin < loop.span.end) found.push_back(i);
    }
    return found;
  };
  return {places(model.states), places(model.derived)};
}

std::string canonical_name(const Equations& model, std::string_view spelling) {
  const std::string plain = plain_spelling(model, spelling);
  const std::string_view name = plain;
  if (name.ends_with(".0")) return std::string(name.substr(0, name.size() - 2)) + "(0)";
  const std::size_t open = name.rfind('(');
  if (open == std::string_view::npos || !name.ends_with(')')) return std::string(name);
  const auto time = parse_number(trim(name.substr(open + 1, name.size() - open - 2)));
  if (time == model.start) return std::string(name.substr(0, open)) + "(0)";
  // "x(0)" is kept for the start, whatever its time.
  if (model.boundary && time == model.boundary->time && time != 0)
    return std::string(name.substr(0, open)) + "(end)";
  return std::string(name);
}

std::optional<std::size_t> find_parameter(const Equations& model, std::string_view name) {
  const std::string wanted = canonical_name(model, name);
  const auto is_it = [&](std::size_t i) {
    const Parameter& parameter = model.parameters[i];
    return parameter.name == wanted &&
           (parameter.is_public() || parameter.role == Parameter::Role::weight);
  };
  const auto is_still_it = [&](std::size_t i) { return i < model.parameters.size() && is_it(i); };
  if (const auto hint = model.parameter_places.find(wanted, is_still_it)) return hint;
  for (std::size_t i = 0; i < model.parameters.size(); ++i) {
    if (is_it(i)) return i;
  }
  return std::nullopt;
}

std::size_t require_parameter(const Equations& model, std::string_view name,
                              std::string_view asker) {
  if (const auto index = find_parameter(model, name)) return *index;
  for (const Network& network : model.networks) {
    if (!name.starts_with(network.outputs[0] + ".")) continue;
    refuse(network.span, fmt::format("{} belongs to a network of another shape", quote(name)),
           "train this one anew, without " + option("params"));
  }
  const std::string message =
      fmt::format("{}: {} is not a parameter of {}", asker, quote(name), model.source.name());
  if (const auto elements = parameters_of_array(model, name); !elements.empty()) {
    refuse(fmt::format("{}: {} is an array", asker, quote(name)),
           "name one of its elements, such as " + model.parameters[elements[0]].name);
  }
  if (const std::string start = std::string(name) + "(0)";
      find_parameter(model, start) || !parameters_of_array(model, start).empty()) {
    refuse(message, fmt::format("it is a state; its initial value is called {}.0", name));
  }
  std::vector<std::string> names;
  for (const Parameter& parameter : model.parameters) {
    if (parameter.is_final && parameter.name == name)
      refuse(parameter.span, fmt::format("{}: {} is final", asker, quote(name)),
             "set the parameters that it follows from");
    if (parameter.is_public()) names.push_back(parameter.name);
  }
  refuse(message, suggestion(name, names));
}

std::vector<double> parameter_values(const Equations& model, const Overrides& overrides) {
  std::vector<double> values;
  values.reserve(model.parameters.size());
  while (values.size() < model.parameters.size()) {
    if (const auto value = overrides[values.size()]) {
      values.push_back(*value);
    } else {
      append_parameter_value(model, values);
    }
  }
  return values;
}

std::vector<double> parameter_values(const Equations& model,
                                     const std::map<std::string, double>& set) {
  Overrides overrides(model.parameters.size());
  for (const auto& [name, value] : set) {
    if (const auto index = find_parameter(model, name)) overrides[*index] = value;
  }
  return parameter_values(model, overrides);
}

void append_parameter_value(const Equations& model, std::vector<double>& values) {
  const std::size_t next = values.size();
  const Parameter& parameter = model.parameters[next];
  if (parameter.role != Parameter::Role::iterate) {
    const auto number = model.graph.constant_value(parameter.value);
    return values.push_back(number ? *number
                                   : parameter_only_value(model, parameter.value, values));
  }
  const ImplicitBlock& block =
      *std::ranges::lower_bound(model.implicit_blocks, next, {}, &ImplicitBlock::first_parameter);
  values.resize(next + block.size());
  const auto interpret = [&](ImplicitBlock::Formula formula, double* x, double* work,
                             double* results) {
    const auto value_of = [&](Slot slot) {
      if (slot.argument == Argument::parameter) return values[slot.index];
      return (slot.argument == Argument::state ? x : work)[slot.index];
    };
    std::ranges::copy(evaluate(model.graph, block.formulas[formula], value_of), results);
  };
  solve_implicit_block(interpret, std::span(values).subspan(next));
}

double parameter_only_value(const Equations& model, Id expression,
                            std::span<const double> parameters) {
  return evaluate(model.graph, std::array{expression},
                  [&](Slot slot) { return parameters[slot.index]; })[0];
}

Id add_parameter(Equations& model, Quantity quantity, Parameter::Role role, Id value) {
  model.parameters.push_back({std::move(quantity), role, value});
  return model.graph.symbol(Argument::parameter, model.parameters.size() - 1);
}

Id add_input(Equations& model, Input input) {
  const auto piece = [&](std::size_t& index) {
    index = model.parameters.size();
    return Expr(model.graph, add_parameter(model, input, Parameter::Role::from_data, Graph::zero));
  };
  const Expr level = piece(input.level);
  const Expr slope = piece(input.slope);
  const Expr since = piece(input.since);
  input.value =
      (level + slope * (Expr(model.graph, model.graph.symbol(Argument::time)) - since)).id;
  return model.inputs.emplace_back(std::move(input)).value;
}

void require_finite(const Equations& model, std::span<const double> values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isfinite(values[i])) continue;
    const Parameter& parameter = model.parameters[i];
    if (!parameter.is_public() && !parameter.is_final) {
      refuse(parameter.span,
             "the equations at the start gave no value for " + quote(parameter.name),
             "they may have no solution; else give a start value nearer to it");
    }
    for (const Requirement& one : model.requirements) {
      if (one.span.begin == parameter.span.begin &&
          parameter_only_value(model, one.holds, values) == 0)
        refuse(one.span, one.message, one.hint);
    }
    std::vector<std::string> causes;
    for (const std::size_t used : symbols_in(model.graph, parameter.value, Argument::parameter)) {
      causes.push_back(fmt::format("{} = {}", model.parameters[used].name, values[used]));
    }
    refuse(parameter.span,
           fmt::format("{} is {}{}{}", quote(parameter.name),
                       std::isnan(values[i]) ? "not a number" : "infinite",
                       causes.empty() ? "" : " for ", in_words(causes)),
           "look for a division by zero, or a root or logarithm of a negative number");
  }
  for (const auto& [holds, span, message, hint] : model.requirements) {
    if (parameter_only_value(model, holds, values) == 0) refuse(span, message, hint);
  }
}

Interval bounds_at(const Equations& model, std::size_t index, std::span<const double> values) {
  const Parameter& parameter = model.parameters[index];
  const auto value = [&](std::optional<Id> formula, double otherwise) {
    return formula ? parameter_only_value(model, *formula, values) : otherwise;
  };
  return {value(parameter.min_formula, parameter.min), value(parameter.max_formula, parameter.max)};
}

void require_within_bounds(const Equations& model, std::size_t index, double value,
                           std::span<const double> values) {
  const auto [low, high] = bounds_at(model, index, values);
  if (!(value < low || value > high)) return;
  const Parameter& parameter = model.parameters[index];
  refuse(parameter.span,
         fmt::format("{} = {} lies {} of {}", parameter.name, value,
                     value < low ? "below its 'min'" : "above its 'max'", value < low ? low : high),
         "give a value within the bounds, or change them in the model");
}

std::vector<Output> variables(const Equations& model) {
  std::vector<Output> list;
  list.reserve(model.states.size() + model.derived.size());
  for (const State& state : model.states)
    list.push_back({&state, Slot{Argument::state, list.size()}});
  for (const Derived& derived : model.derived) list.push_back({&derived, derived.value});
  return list;
}

std::size_t find_variable(std::span<const Output> variables, std::string_view name) {
  const auto is_it = [&](const Output& one) { return one.quantity->name == name; };
  return static_cast<std::size_t>(std::ranges::find_if(variables, is_it) - variables.begin());
}

std::vector<Output> all_outputs(const Equations& model) {
  std::vector<Output> list = variables(model);
  for (const Input& input : model.inputs) list.push_back({&input, input.value});
  for (std::size_t i = 0; i < model.parameters.size(); ++i) {
    if (!model.parameters[i].is_public() && !model.parameters[i].is_final) continue;
    list.push_back({&model.parameters[i], Slot{Argument::parameter, i}});
  }
  return list;
}

}  // namespace odesmith
