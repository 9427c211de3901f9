// What SBML's symbols are at the start, and before it for the sake of delays.

#include <limits>
#include <unordered_set>

#include "base/text.hpp"
#include "expr/derivative.hpp"
#include "formats/sbml/scope.hpp"
#include "model/delay.hpp"

namespace odesmith::sbml {
namespace {

// The sum of the sizes of its terms, which sets the rounding error of `root`.
Id size_of_terms(Graph& graph, Id root) {
  const auto size = [&](Id id, const Node& node, const std::array<Id, 3>& sizes) {
    if (node.op == Op::add || node.op == Op::sub) return graph.make(Op::add, sizes[0], sizes[1]);
    return node.op == Op::neg ? sizes[0] : graph.make(Op::abs, id);
  };
  return fold<Id>(graph, std::array{root}, size)[0];
}

[[noreturn]] void refuse_loop_at_start(const Symbol& symbol) {
  refuse(symbol.span,
         "an initial value that depends on several algebraic rules at once, or on one that reads "
         "it, is not supported",
         "solve the rules for " + quote(symbol.id) + ", and write an assignment rule");
}

}  // namespace

Expr Scope::new_parameter(std::size_t symbol, const std::string& name, Parameter::Role role,
                          Expr value) {
  const Symbol& about = *roles_[symbol].symbol;
  if (!model_.graph[value.id].is_parameter_only()) refuse_loop_at_start(about);
  return at(add_parameter(model_, {.name = name, .span = about.span}, role, value.id));
}

Expr Scope::start() {
  return document_.start_parameter.empty() ? at(model_.graph.constant(document_.course.start))
                                           : value(roles_.find(document_.start_parameter, {}));
}

Expr Scope::at_start(Expr value) {
  const Expr early = until_start(value);
  if (!model_.graph[early.id].reads(Argument::time)) return early;
  return at(at_time(model_.graph, early.id, start().id));
}

// The result reads the time and parameters. A species stands for its own start value, since its
// amount may depend on a volume that depends on the species.
Expr Scope::until_start(Expr value) {
  Graph& graph = model_.graph;
  if (!graph[value.id].reads(Argument::state) && !delay_) return value;
  std::unordered_map<Id, Id> known;
  std::unordered_set<Id> seen;
  for (std::vector<Id> pending{value.id}; !pending.empty();) {
    const Id id = pending.back();
    pending.pop_back();
    const Node node = graph[id];
    if (!node.reads(Argument::state) || !seen.insert(id).second) continue;
    if (const auto species = species_of_.find(id); species != species_of_.end()) {
      known[id] = value_until_start(species->second).id;
    } else if (node.op == Op::symbol) {
      const std::size_t symbol = symbols_[node.slot().index];
      const bool is_own = model_.states[node.slot().index].name == roles_[symbol].symbol->id;
      const bool is_extent = roles_[symbol].symbol->kind == Symbol::Kind::reaction;
      known[id] =
          is_extent ? Graph::zero : (is_own ? value_until_start(symbol) : initial_value(symbol)).id;
    } else {
      std::ranges::copy(node.operands(), std::back_inserter(pending));
    }
  }
  const auto early = [&](Id id, const Node& node, const std::array<Id, 3>& args) {
    if (const auto place = known.find(id); place != known.end()) return place->second;
    if (node.op == Op::past) return at_time(graph, args[0], args[1]);
    return arity(node.op) == 0 ? id : graph.make(node.op, args[0], args[1], args[2]);
  };
  return at(fold<Id>(graph, std::array{value.id}, early)[0]);
}

Expr Scope::value_until_start(std::size_t symbol) {
  if (roles_[symbol].algebraic != nullptr) return solve_at_start(symbol);
  const Expr own = own_start(symbol), given = given_value(symbol);
  if (!model_.graph[given.id].reads(Argument::time)) return own;
  return select(call(Op::less, time(), start()), given, own);
}

// Even a constant follows its initial assignment before the start.
Expr Scope::past_value(Expr value, Expr lag) {
  Graph& graph = model_.graph;
  const Expr whole = at(substitute(graph, value.id, [&](Slot slot) -> std::optional<Id> {
    if (slot.argument != Argument::parameter || !symbol_of_parameter_.contains(slot.index))
      return std::nullopt;
    const Expr given = given_value(symbol_of_parameter_.at(slot.index));
    if (!graph[given.id].reads(Argument::time)) return std::nullopt;
    return select(call(Op::less, time(), start()), given,
                  at(graph.symbol(slot.argument, slot.index)))
        .id;
  }));
  if (lag.id == Graph::zero || graph[whole.id].is_parameter_only()) return value;
  return call(Op::past, whole, time() - lag);
}

// What the symbol means at the start, by its attributes.
Expr Scope::attribute_value(std::size_t symbol) {
  const Role& role = roles_[symbol];
  const Symbol& about = *role.symbol;
  const Expr one = at(Graph::one);
  if (role.algebraic != nullptr) return one.number(about.value.value_or(1));
  if (!about.value && !about.is_given &&
      (about.kind == Symbol::Kind::compartment || state(symbol))) {
    const bool is_size = about.kind == Symbol::Kind::compartment;
    model_.warnings.push_back(
        is_size ? "the compartment " + quote(about.id) + " has no size, so 1 is used"
                : "the file gives " + quote(about.id) + " no initial value, so its default is 0");
    return one.number(is_size ? 1 : 0);
  }
  const Expr given = one.number(about.value.value_or(std::numeric_limits<double>::quiet_NaN()));
  if (about.kind != Symbol::Kind::species || about.value_is_amount == about.means_amount ||
      !about.value)
    return given;
  const Expr volume = at_start(value(compartment(symbol)));
  return about.means_amount ? given * volume : given / volume;
}

// An initial assignment holds before the start too, and may read the time.
Expr Scope::given_value(std::size_t symbol) {
  return remembered(symbol, entries_[symbol].given, [&] {
    const Role& role = roles_[symbol];
    Expr result =
        role.initial != nullptr ? until_start(translate(*role.initial)) : attribute_value(symbol);
    for (const auto& [choice, math] : role.symbol->alternatives)
      result = select(value(roles_.find(choice, {})), at_start(translate(math)), result);
    return result;
  });
}

Expr Scope::own_start(std::size_t symbol) {
  return remembered(symbol, entries_[symbol].own_start, [&] {
    return new_parameter(symbol, roles_[symbol].symbol->id + "(0)", Parameter::Role::initial_value,
                         at_start(given_value(symbol)));
  });
}

Expr Scope::initial_value(std::size_t symbol) {
  Entry& entry = entries_[symbol];
  return remembered(symbol, entry.initial_value, [&] {
    if (!entry.as_amount) return own_start(symbol);
    return new_parameter(symbol, model_.states[entry.state.value_or(0)].name + "(0)",
                         Parameter::Role::initial_value,
                         own_start(symbol) * at_start(size(symbol)));
  });
}

std::optional<Id> Scope::history(std::size_t symbol) {
  if (roles_[symbol].symbol->kind == Symbol::Kind::reaction) return Graph::zero;
  if (roles_[symbol].initial == nullptr || roles_[symbol].algebraic != nullptr) return std::nullopt;
  const Expr given = given_value(symbol);
  if (!model_.graph[given.id].reads(Argument::time)) return std::nullopt;
  return (given * until_start(size(symbol))).id;
}

// The solver meets an algebraic rule only once the run begins, which is too late for an initial
// value. While its own rule is read, the unknown stands for itself.
Expr Scope::solve_at_start(std::size_t symbol) {
  Graph& graph = model_.graph;
  Entry& entry = entries_[symbol];
  const std::size_t index = entry.state.value_or(0);
  if (entry.solution.busy && !entry.solution.value) return at(graph.symbol(Argument::state, index));
  return remembered(symbol, entry.solution, [&] {
    const Symbol& about = *roles_[symbol].symbol;
    const Id residual = at_start(translate(*roles_[symbol].algebraic)).id;
    if (symbols_in(graph, residual, Argument::state) != std::vector{index})
      refuse_loop_at_start(about);
    const Id slope = tangents(graph, std::array{residual}, [](Slot slot) {
      return slot.argument == Argument::state ? Graph::one : Graph::zero;
    })[0];
    const auto where = [&](Id formula, Expr x) {
      return at(substitute(graph, formula, [&](Slot slot) {
        return slot.argument == Argument::state ? std::optional(x.id) : std::nullopt;
      }));
    };
    Expr x = at(Graph::zero);
    const std::string name = about.id + "(start)";
    if (graph[slope].reads(Argument::state)) {
      const Expr guess = own_start(symbol), unknown = at(graph.symbol(Argument::state));
      const Expr terms = where(size_of_terms(graph, residual), unknown) +
                         call(Op::abs, where(slope, unknown) * unknown);
      model_.implicit_blocks.push_back(
          {model_.parameters.size(),
           {std::vector{guess.id}, std::vector{where(residual, unknown).id, terms.id},
            std::vector{(at(graph.symbol(Argument::work)) / where(slope, unknown)).id}}});
      x = new_parameter(symbol, name, Parameter::Role::iterate, x);
    }
    // This Newton step solves a linear rule, and gives any other's solution its derivatives.
    return new_parameter(symbol, name, Parameter::Role::internal,
                         x - where(residual, x) / where(slope, x));
  });
}

}  // namespace odesmith::sbml
