#include "model/annotate.hpp"

#include <algorithm>
#include <unordered_map>

#include "expr/traverse.hpp"

namespace odesmith {
namespace {

// A derived variable stands in others' expressions as its value, which is given its name again.
class Rewriter {
 public:
  Rewriter(Equations& model, Dae& dae) : model_(model), graph_(model.graph), dae_(dae) {}

  Written run() {
    name_variables();
    for (Input& input : model_.inputs) add_name(input, input.value);
    std::vector<Id> symbols;
    symbols.reserve(model_.derived.size());
    for (Derived& derived : model_.derived) symbols.push_back(add_name(derived, derived.value));
    for (std::size_t k = 0; k < symbols.size(); ++k) {
      const Derived& derived = model_.derived[k];
      written_.equations.push_back({symbols[k], named(derived.value, symbols[k]), derived.span});
    }
    for (const Equality& equation : dae_.equations) add(equation, written_.equations);
    add_others();
    return std::move(written_);
  }

 private:
  Id add_name(Quantity& quantity, Id value) {
    const Id symbol = graph_.symbol(Argument::state, written_.variables.size());
    written_.variables.push_back(&quantity);
    written_.has_rate.push_back(false);
    if (!graph_[value].is_parameter_only() && graph_[value].op != Op::symbol)
      names_.try_emplace(value, symbol);
    return symbol;
  }

  void name_variables() {
    for (Variable& variable : dae_.variables) {
      const Id symbol = add_name(variable, Graph::zero);
      written_.has_rate.back() = variable.derivative.has_value();
      if (!variable.rate_of) continue;
      const Id quotient =
          graph_.make(Op::div, named(graph_.symbol(Argument::state, *variable.rate_of)),
                      graph_.symbol(Argument::time));
      if (variable.unit.empty() && !variable.nominal) {
        names_[symbol] = quotient;
      } else {
        written_.others.push_back({symbol, quotient, variable.span});
      }
    }
  }

  // It does not look below a name, since many equations may share one long sum.
  Id named(Id expression, Id own = Graph::zero) {
    std::unordered_map<Id, Id> done;
    for (std::vector<Id> pending{expression}; !pending.empty();) {
      const Id id = pending.back();
      const Node node = graph_[id];
      const auto place = names_.find(id);
      const bool has_name = place != names_.end() && place->second != own;
      std::array<Id, 3> args{};
      for (unsigned k = 0; !has_name && k < arity(node.op); ++k) {
        const auto known = done.find(node.args[k]);
        if (known == done.end()) pending.push_back(node.args[k]);
        if (known != done.end()) args[k] = known->second;
      }
      if (pending.back() != id) continue;
      done[id] = has_name              ? place->second
                 : arity(node.op) == 0 ? id
                                       : graph_.make(node.op, args[0], args[1], args[2]);
      pending.pop_back();
    }
    return done[expression];
  }

  void add(const Equality& equation, std::vector<Equality>& list) {
    if (graph_[equation.left].op == Op::symbol && graph_[equation.right].op == Op::constant) return;
    list.push_back({named(equation.left), named(equation.right), equation.span});
  }

  void add_others() {
    auto& list = written_.others;
    for (std::size_t i = 0; i < model_.parameters.size(); ++i) {
      const Parameter& parameter = model_.parameters[i];
      add({graph_.symbol(Argument::parameter, i), parameter.value, parameter.span}, list);
    }
    for (std::size_t v = 0; v < dae_.variables.size(); ++v) {
      const Variable& variable = dae_.variables[v];
      if (!variable.parameter)
        add({graph_.symbol(Argument::state, v), variable.start, variable.span}, list);
    }
    for (const Equality& equation : dae_.initial_equations) add(equation, list);
    const Id time = graph_.symbol(Argument::time);
    for (const Event& event : model_.events) {
      for (const auto& [slot, value] : event.assignments)
        add({graph_.symbol(slot.argument, slot.index), value, event.span}, list);
      if (const auto* when = std::get_if<Event::When>(&event.trigger))
        add({Graph::zero, when->condition, event.span}, list);
      if (const auto* every = std::get_if<Event::Every>(&event.trigger)) {
        for (const Id limit : {every->period, every->from, every->to})
          add({time, limit, event.span}, list);
      }
    }
  }

  Equations& model_;
  Graph& graph_;
  Dae& dae_;
  Written written_;
  std::unordered_map<Id, Id> names_;
};

template <class Test>
bool any_quantity(const Equations& model, const Dae& dae, const Test& test) {
  return std::ranges::any_of(dae.variables, test) || std::ranges::any_of(model.parameters, test) ||
         std::ranges::any_of(model.derived, test);
}

}  // namespace

bool is_annotated(const Equations& model) {
  const auto has_one = [](const Quantity& q) { return !q.unit.empty() || q.nominal; };
  return std::ranges::any_of(model.states, has_one) || any_quantity(model, {}, has_one);
}

void annotate(Equations& model, Dae& dae) {
  const bool has_units =
      any_quantity(model, dae, [](const Quantity& q) { return !q.unit.empty(); });
  const bool has_nominals =
      any_quantity(model, dae, [](const Quantity& q) { return q.nominal.has_value(); });
  if (!has_units && !has_nominals) return;
  const Written written = Rewriter(model, dae).run();
  if (has_units) check_units(model, written);
  if (has_nominals) propagate_nominals(model, written);
}

}  // namespace odesmith
