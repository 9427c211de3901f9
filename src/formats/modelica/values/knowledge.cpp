#include "formats/modelica/values/knowledge.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace odesmith::modelica {

Knowledge::Level Knowledge::level(Id id) {
  while (levels_.size() <= id) {
    const Node node = model_.graph[static_cast<Id>(levels_.size())];
    Level own = Level::unknown;
    double value = 0;
    if (node.op == Op::constant) {
      own = Level::structural;
      value = node.value();
    } else if (node.op != Op::symbol) {
      const auto [a, b, c] = node.args;
      own = std::max({levels_[a], levels_[b], levels_[c]});
      if (own != Level::unknown) value = apply(node.op, values_[a], values_[b], values_[c]);
    } else if (node.is_symbol(Argument::parameter)) {
      const Parameter& parameter = model_.parameters[node.slot().index];
      if (parameter.is_public() || parameter.is_final) {
        own = structural_.contains(node.slot().index) ? Level::structural : Level::known;
        value = values_[parameter.value];
      }
    }
    levels_.push_back(own);
    values_.push_back(value);
  }
  return levels_[id];
}

double Knowledge::value_now(Id id, Span span, std::string_view what) {
  if (!is_known(id)) {
    refuse(span, fmt::format("{} must be known before the run", what),
           "it may use numbers, constants and parameters");
  }
  if (!std::isfinite(values_[id])) refuse(span, fmt::format("{} must be a finite number", what));
  return values_[id];
}

void Knowledge::require_unchanged(Id id, Span span) {
  Graph& graph = model_.graph;
  if (graph[id].op == Op::constant || !std::isfinite(values_[id]) || !required_.insert(id).second)
    return;
  model_.requirements.push_back(
      {graph.make(Op::equal, id, graph.constant(values_[id])), span,
       "this shapes the equations, so it cannot change once the model is loaded",
       "change the parameter in the file"});
}

double Knowledge::pinned(Id id, Span span, std::string_view what) {
  const double value = value_now(id, span, what);
  require_unchanged(id, span);
  return value;
}

double Knowledge::pinned_at_source(Id id, Span span, std::string_view what) {
  const double value = value_now(id, span, what);
  for (std::vector<Id> pending{id}; !pending.empty();) {
    const Id next = pending.back();
    const Node node = model_.graph[next];
    pending.pop_back();
    if (node.op == Op::constant || !visited_.insert(next).second) continue;
    if (node.op == Op::symbol) require_unchanged(next, span);
    std::ranges::copy(node.operands(), std::back_inserter(pending));
  }
  return value;
}

}  // namespace odesmith::modelica
