#include "formats/ode/networks.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/network.hpp"

namespace odesmith::ode {
namespace {

constexpr double max_layer_width =
    1e6;  // The limit on weights says more; this keeps the count sane.

}  // namespace

void Networks::declare(const NetworkStatement& statement) {
  statements_[&statement.inputs] = &statement;
  for (const Item& output : statement.outputs) {
    scope_.define({.kind = Definition::Kind::value,
                   .key = std::string(output.text),
                   .span = output.span,
                   .equation = EquationRef(statement.inputs),
                   .varies = true});
  }
}

std::optional<Translation> Networks::translate(const Definition& definition) {
  const auto place = statements_.find(definition.equation.first());
  if (place == statements_.end()) return std::nullopt;
  if (!values_.contains(definition.key)) build(*place->second);
  return Translation{values_.at(definition.key), true};
}

void Networks::build(const NetworkStatement& statement) {
  Network network{.span = statement.span};
  std::vector<Id> arguments;
  for (const Item& input : statement.inputs.right.items) {
    if (std::ranges::count(network.inputs, input.text) > 0)
      refuse(input.span, quote(input.text) + " is already an input of this network");
    network.inputs.emplace_back(input.text);
    arguments.push_back(scope_.translate({&input, 1}).value);
  }
  for (const Item& output : statement.outputs) network.outputs.emplace_back(output.text);
  network.widths.push_back(arguments.size());
  for (const Item& width : statement.widths) {
    if (!(width.number >= 1 && width.number <= max_layer_width) ||
        width.number != std::floor(width.number))
      refuse(width.span, "this is no width of a layer", "write a whole number, such as 8");
    network.widths.push_back(static_cast<std::size_t>(width.number));
  }
  network.widths.push_back(network.outputs.size());
  const Network& added = add_network(model_, std::move(network));
  network_inputs(model_, added);  // Refuses what has no column of its own, such as pi.
  const std::vector<Id> outputs = network_outputs(model_.graph, added, arguments);
  for (std::size_t k = 0; k < outputs.size(); ++k) values_[added.outputs[k]] = outputs[k];
}

}  // namespace odesmith::ode
