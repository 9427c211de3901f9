// Prints a model's right-hand side, Jacobian and event as JSON, with its parameters folded in, so
// that every peer solves the same simplified equations as odesmith does. A parameter named after
// the model is not folded, and is called `varied`.

#include <fmt/format.h>

#include <string>
#include <vector>

#include "expr/derivative.hpp"
#include "formats/ode/reader.hpp"
#include "lower/sort.hpp"

namespace {

using namespace odesmith;

const char* spelling(Op op) {
  switch (op) {
    case Op::neg: return "-{0}";
    case Op::add: return "{0} + {1}";
    case Op::sub: return "{0} - {1}";
    case Op::mul: return "{0} * {1}";
    case Op::div: return "{0} / {1}";
    case Op::sqrt: return "sqrt({0})";
    case Op::exp: return "exp({0})";
    case Op::log: return "log({0})";
    case Op::pow: return "pow({0}, {1})";
    case Op::sin: return "sin({0})";
    case Op::cos: return "cos({0})";
    case Op::equal: return "({0} == {1})";
    case Op::select: return "choose({0}, {1}, {2})";
    default: refuse("the benchmark cannot export this operation");
  }
}

std::string node_json(const Node& node) {
  if (node.op == Op::constant) return fmt::format(R"(["{:#}", []])", node.value());
  if (node.is_symbol(Argument::time)) return R"(["t", []])";
  if (node.is_symbol(Argument::parameter)) return R"(["varied", []])";
  if (node.op == Op::symbol) return fmt::format(R"(["y[{}]", []])", node.slot().index);
  const bool is_square = node.op == Op::mul && node.args[0] == node.args[1];
  return fmt::format(R"(["{}", [{}]])", is_square ? "square({0})" : spelling(node.op),
                     fmt::join(node.operands(), ","));
}

// A Jacobian written by hand has no test for overflow, so the peers do not pay for one.
Id unguarded(Graph& graph, Id derivative) {
  return rewrite(graph, std::array{derivative}, [&](Id id) {
    const Node node = graph[id];
    const bool is_guard =
        node.op == Op::select && graph.constant_value(graph[node.args[0]].args[1]) == HUGE_VAL;
    return is_guard ? node.args[1] : id;
  })[0];
}

void print_problem(Equations model, std::string_view varied) {
  Graph& graph = model.graph;
  const std::vector<double> values = parameter_values(model, Overrides(model.parameters.size()));
  const auto folded = [&](std::span<const Id> roots) {
    return rewrite(graph, roots, [&](Id id) {
      const Node node = graph[id];
      if (node.is_symbol(Argument::parameter) && model.parameters[node.slot().index].name != varied)
        return graph.constant(values[node.slot().index]);
      const auto divisor = node.op == Op::div ? graph.constant_value(node.args[1]) : std::nullopt;
      return divisor ? graph.make(Op::mul, node.args[0], graph.constant(1 / *divisor)) : id;
    });
  };
  std::vector<Id> rhs;
  std::vector<double> start;
  std::vector<int> mass;
  for (const State& state : model.states) {
    rhs.push_back(state.equation);
    start.push_back(values[state.initial_value]);
    mass.push_back(state.algebraic ? 0 : 1);
  }
  rhs = folded(rhs);
  std::vector<Id> roots = rhs;
  roots.push_back(Graph::zero);  // For the entries that a Jacobian lacks.
  std::vector<std::string> entries;
  const SparseRows rows = jacobian(graph, rhs);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (const auto& [j, value] : rows[i]) {
      roots.push_back(unguarded(graph, value));
      entries.push_back(fmt::format("[{},{},{}]", i, j, roots.back()));
    }
  }
  // An event `when a < b`: its margin a - b, then every state after it.
  std::vector<Id> event;
  if (!model.events.empty()) {
    const Node condition = graph[std::get<Event::When>(model.events[0].trigger).condition];
    event.push_back(graph.make(Op::sub, condition.args[0], condition.args[1]));
    for (std::size_t i = 0; i < rhs.size(); ++i) event.push_back(graph.symbol(Argument::state, i));
    for (const auto& [slot, value] : model.events[0].assignments) event[1 + slot.index] = value;
    event = folded(event);
  }
  roots.insert(roots.end(), event.begin(), event.end());
  std::vector<std::string> nodes(graph.size(), "null");
  for (const Id id : Subgraph(graph, roots)) nodes[id] = node_json(graph[id]);
  fmt::print(
      R"({{"start": [{}], "mass": [{}], "rhs": [{}], "jacobian": [{}], "event": [{}], "nodes": [{}]}})",
      fmt::join(start, ","), fmt::join(mass, ","), fmt::join(rhs, ","), fmt::join(entries, ","),
      fmt::join(event, ","), fmt::join(nodes, ","));
}

}  // namespace

int main(int argc, char** argv) {
  print_problem(sort_equations(ode::read(Source::read(argv[1]))), argc > 2 ? argv[2] : "");
}
