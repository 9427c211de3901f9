#include "model/network.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "expr/traverse.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_weights = 1'000'000;  // Each takes about a kilobyte in a fit.
constexpr std::size_t partial_sums = 4;         // A processor can overlap a unit's partial sums.

}  // namespace

std::size_t NetworkLayout::bias(std::size_t layer, std::size_t unit) const {
  const std::vector<std::size_t>& widths = network.widths;
  std::size_t index = first_weight();
  for (std::size_t l = 1; l < layer; ++l) index += widths[l] * (widths[l - 1] + 1);
  return index + unit * (widths[layer - 1] + 1);
}

const Network& add_network(Equations& model, Network network) {
  network.first = model.parameters.size();
  const std::string& name = network.outputs[0];
  const std::size_t count = NetworkLayout(network).weight_count();
  if (count > max_weights) {
    refuse(network.span,
           fmt::format("this network has {} weights, and the limit is {}", count, max_weights),
           "choose narrower layers");
  }
  const auto add = [&](const std::string& part, Id value) {
    return add_parameter(model, {.name = name + "." + part, .span = network.span},
                         Parameter::Role::weight, value);
  };
  const Id marker = add("weights", Graph::zero);
  for (const std::string& input : network.inputs) {
    for (const std::string part : {"centre.", "spread.", "low.", "high.", "bend."})
      add(part + input, part == "spread." ? Graph::one : Graph::zero);
  }
  for (const std::string& output : network.outputs) add("scale." + output, Graph::one);
  const std::size_t last = network.widths.size() - 1;
  const auto unit_name = [&](std::size_t layer, std::size_t unit) {
    if (layer == 0) return network.inputs[unit];
    return layer == last ? network.outputs[unit] : std::to_string(unit + 1);
  };
  for (std::size_t layer = 1; layer <= last; ++layer) {
    for (std::size_t unit = 0; unit < network.widths[layer]; ++unit) {
      const std::string place = fmt::format("{}.{}", layer, unit_name(layer, unit));
      add("bias." + place, Graph::zero);
      for (std::size_t source = 0; source < network.widths[layer - 1]; ++source)
        add("weight." + place + "." + unit_name(layer - 1, source), Graph::zero);
    }
  }
  model.requirements.push_back(
      {model.graph.make(Op::equal, marker, model.graph.constant(static_cast<double>(count))),
       network.span, "the network " + quote(name) + " has no weights for this shape",
       fmt::format("train it with {} in a fit, then give that fit as {}", option("estimate", name),
                   option("params"))});
  return model.networks.emplace_back(std::move(network));
}

std::vector<Id> network_outputs(Graph& graph, const Network& network,
                                std::span<const Id> arguments) {
  const NetworkLayout layout(network);
  const auto parameter = [&](std::size_t i) {
    return Expr(graph, graph.symbol(Argument::parameter, i));
  };
  std::vector<Id> values;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    Expr x(graph, arguments[i]);
    if (graph[x.id].reads(Argument::state)) {
      const Expr z = parameter(layout.bend(i)) * x;
      x = select(parameter(layout.bend(i)), call(Op::log, z + call(Op::sqrt, 1 + z * z)), x);
    }
    const Expr offset = x - parameter(layout.centre(i));
    values.push_back((offset / parameter(layout.spread(i))).id);
  }
  for (std::size_t layer = 1; layer < network.widths.size(); ++layer) {
    std::vector<Id> next;
    for (std::size_t unit = 0; unit < network.widths[layer]; ++unit) {
      const std::size_t bias = layout.bias(layer, unit);
      std::array<Id, partial_sums> sums{parameter(bias).id};
      for (std::size_t k = 0; k < values.size(); ++k) {
        Id& sum = sums[values.size() > partial_sums ? k % partial_sums : 0];
        sum = (Expr(graph, sum) + parameter(bias + 1 + k) * Expr(graph, values[k])).id;
      }
      const Expr sum(graph, reduce(graph, Op::add, sums));
      const bool is_output = layer + 1 == network.widths.size();
      next.push_back((is_output ? parameter(layout.scale(unit)) * sum : call(Op::tanh, sum)).id);
    }
    values = std::move(next);
  }
  return values;
}

std::vector<Output> network_inputs(const Equations& model, const Network& network) {
  std::vector<Output> all = all_outputs(model);
  all.push_back({&model.time, Slot{Argument::time}});
  std::vector<Output> found;
  for (const std::string& name : network.inputs) {
    const auto place =
        std::ranges::find_if(all, [&](const Output& one) { return one.quantity->name == name; });
    if (place == all.end())
      refuse(network.span, quote(name) + " cannot be an input of a network",
             "give it a name of its own");
    found.push_back(*place);
  }
  return found;
}

}  // namespace odesmith
