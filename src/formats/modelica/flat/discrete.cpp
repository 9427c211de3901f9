#include <algorithm>

#include "base/text.hpp"
#include "expr/traverse.hpp"
#include "formats/modelica/flat/flatten.hpp"
#include "numeric/matching.hpp"

namespace odesmith::modelica {
namespace {

class Separation {
 public:
  explicit Separation(FlatModel& flat)
      : flat_(flat),
        model_(flat.model),
        graph_(flat.graph),
        dae_(flat.dae),
        slots_(flat.dae.variables.size()) {}

  void run() {
    Event relations = part(Event::Phase::relations);
    Event bodies = part(Event::Phase::bodies);
    for (const Equality& one : flat_.bodies) define(one, bodies);
    for (const Equality& one : flat_.definitions) define(one, relations);
    for (const Equality& one : solved_discrete_equations()) define(one, relations);
    drop_derivatives();
    check_discreteness();
    for (Event* event : {&relations, &bodies}) {
      if (!event->assignments.empty()) flat_.events.push_back(std::move(*event));
    }
    for (const Event& event : flat_.events) {
      for (const auto& [slot, value] : event.assignments) {
        if (slot.argument == Argument::state) reset_.insert(slot.index);
      }
    }
    resolve_all();
    for (const Id flag : flat_.flags)
      advancing_.assignments.push_back({graph_[flag].slot(), Graph::zero});
    if (!advancing_.assignments.empty()) flat_.events.push_back(std::move(advancing_));
    model_.events = std::move(flat_.events);
  }

 private:
  Event part(Event::Phase phase) const {
    return {.trigger = Event::When{Graph::zero}, .span = model_.source.span(0, 0), .phase = phase};
  }
  std::size_t index(Id symbol) const { return graph_[symbol].slot().index; }
  Id symbol(std::size_t v) { return graph_.symbol(Argument::state, v); }

  Id add_slot(std::size_t v, Id value, std::optional<FreeParameter> free) {
    if (free)
      dae_.free_parameters.push_back(
          {model_.parameters.size(), free->has_default, free->is_discrete});
    const Variable& variable = dae_.variables[v];
    return add_parameter(model_, {.name = variable.name, .span = variable.span},
                         Parameter::Role::internal, value);
  }

  void define(const Equality& equation, Event& event) {
    const std::size_t v = index(equation.left);
    Variable& variable = dae_.variables[v];
    if (slots_[v])
      refuse(equation.span,
             quote(variable.name) + " is set by another when-equation or algorithm too",
             "join the two with 'elsewhen'");
    if (variable.rate_of ||
        (variable.derivative && std::ranges::count(flat_.written_derivatives, v) > 0)) {
      refuse(equation.span, "a when-equation cannot set " + quote(variable.name) + " with '='",
             "a state is set with reinit(x, value)");
    }
    if (event.phase == Event::Phase::bodies &&
        std::ranges::binary_search(symbols_in(graph_, equation.right, Argument::state), v)) {
      refuse(equation.span,
             "this when-equation defines " + quote(variable.name) + " in terms of its new value",
             "for the value before the event, write pre(" + variable.name + ")");
    }
    variable.discrete = true;
    if (std::exchange(variable.kind, Variable::Start::none) == Variable::Start::fixed)
      fixed_.insert(v);
    slots_[v] = add_slot(v, variable.start, FreeParameter{.is_discrete = true});
    dae_.equations.push_back({equation.left, *slots_[v], equation.span});
    event.assignments.push_back({graph_[*slots_[v]].slot(), equation.right});
  }

  // Each gives a variable that stands alone on one of its sides. Others are solved like Real ones.
  std::vector<Equality> solved_discrete_equations() {
    const std::vector<Equality>& equations = flat_.discrete_equations;
    Adjacency rows;
    for (const Equality& one : equations) {
      auto& row = rows.emplace_back();
      for (const Id side : {one.left, one.right}) {
        if (const auto v = flat_.variable_of(side); v && !slots_[*v]) row.push_back(*v);
      }
    }
    std::vector<Equality> solved;
    std::vector<bool> is_used(equations.size());
    const auto row_of = match_rows(std::move(rows), dae_.variables.size());
    for (std::size_t v = 0; v < row_of.size(); ++v) {
      if (!row_of[v]) continue;
      const auto& [left, right, span] = equations[*row_of[v]];
      is_used[*row_of[v]] = true;
      solved.push_back({symbol(v), left == symbol(v) ? right : left, span});
    }
    std::set<std::size_t> implicit;
    for (std::size_t k = 0; k < equations.size(); ++k) {
      if (is_used[k]) continue;
      dae_.equations.push_back(equations[k]);
      for (const Id side : {equations[k].left, equations[k].right})
        std::ranges::copy(symbols_in(graph_, side, Argument::state),
                          std::inserter(implicit, implicit.end()));
    }
    for (const auto& [v, traits] : flat_.traits) {
      if (traits.type == Base::real || slots_[v] || row_of[v] || implicit.contains(v)) continue;
      refuse(dae_.variables[v].span,
             "no equation of its type determines " + quote(dae_.variables[v].name),
             "add one; a Real becomes an Integer by integer(x)");
    }
    return solved;
  }

  // `der` of an expression was taken before it was known which variables when-equations set.
  void drop_derivatives() {
    for (std::size_t v = 0; v < slots_.size(); ++v) {
      const auto rate =
          slots_[v] ? std::exchange(dae_.variables[v].derivative, std::nullopt) : std::nullopt;
      if (!rate) continue;
      dae_.variables[*rate].rate_of.reset();
      dae_.equations.push_back({symbol(*rate), Graph::zero, dae_.variables[v].span});
    }
  }

  // The variables and the time, as SIZE_MAX, that an equation reads outside relations.
  std::set<std::size_t> smoothly_read(const Equality& equation) const {
    std::set<std::size_t> read;
    std::unordered_set<Id> seen;
    for (std::vector<Id> pending{equation.left, equation.right}; !pending.empty();) {
      const Id id = pending.back();
      const Node node = graph_[id];
      pending.pop_back();
      if (!seen.insert(id).second || is_comparison(node.op) || node.op == Op::floor) continue;
      if (node.is_symbol(Argument::state)) read.insert(node.slot().index);
      if (node.is_symbol(Argument::time)) read.insert(SIZE_MAX);
      std::ranges::copy(node.operands(), std::back_inserter(pending));
    }
    return read;
  }

  // A Real changes only at events if an equation gives it in terms of others that do.
  void check_discreteness() {
    const auto is_doubtful = [&](const auto& entry) {
      return !dae_.variables[entry.first].discrete &&
             (entry.second.is_declared_discrete || entry.second.pre_outside_when);
    };
    if (std::ranges::none_of(flat_.traits, is_doubtful)) return;
    std::vector<std::set<std::size_t>> reads;
    reads.reserve(dae_.equations.size());
    for (const Equality& equation : dae_.equations) reads.push_back(smoothly_read(equation));
    for (bool grows = true; std::exchange(grows, false);) {
      for (std::set<std::size_t>& read : reads) {
        std::erase_if(read, [&](std::size_t v) {
          return v != SIZE_MAX && (dae_.variables[v].discrete || stepwise_.contains(v));
        });
        if (read.size() == 1 && *read.begin() != SIZE_MAX)
          grows |= stepwise_.insert(*read.begin()).second;
      }
    }
    for (const auto& entry : flat_.traits) {
      const Variable& variable = dae_.variables[entry.first];
      if (!is_doubtful(entry) || stepwise_.contains(entry.first)) continue;
      if (entry.second.is_declared_discrete)
        refuse(variable.span,
               quote(variable.name) + " is declared discrete, but no when-equation sets it");
      refuse(*entry.second.pre_outside_when, "'pre' of the continuous variable " +
                                                 quote(variable.name) +
                                                 " can stand only in the body of a when-equation");
    }
  }

  // For a discrete variable, `fixed` speaks of the value before the start (section 8.6).
  Id earlier(std::size_t v) {
    if (reset_.contains(v)) return symbol(v);
    const auto [place, added] = memories_.try_emplace(v);
    if (!added) return place->second;
    Variable& variable = dae_.variables[v];
    const bool is_discrete = variable.discrete || stepwise_.contains(v);
    if (is_discrete && variable.kind == Variable::Start::fixed) fixed_.insert(v);
    if (is_discrete) variable.kind = Variable::Start::none;
    const bool is_plain = std::ranges::all_of(
        symbols_in(graph_, variable.start, Argument::parameter), [&](std::size_t i) {
          return model_.parameters[i].is_public() || model_.parameters[i].is_final;
        });
    const bool is_given = fixed_.contains(v) && is_plain;
    const Id start = is_given ? start_parameter(model_, variable) : variable.start;
    const Id slot =
        add_slot(v, start,
                 is_given || !is_discrete ? std::nullopt
                                          : std::optional(FreeParameter{.has_default = true}));
    if (is_discrete && !is_given && (fixed_.contains(v) || !is_plain))
      late_.push_back({slot, start, variable.span});
    advancing_.assignments.push_back({graph_[slot].slot(), symbol(v)});
    advancing_.span = variable.span;
    return place->second =
               is_discrete ? slot : graph_.make(Op::select, flat_.initial(), symbol(v), slot);
  }

  void resolve_all() {
    std::vector<Id*> places;
    for (auto* list : {&dae_.equations, &dae_.initial_equations}) {
      for (Equality& one : *list) places.insert(places.end(), {&one.left, &one.right});
    }
    for (Event& event : flat_.events)
      std::ranges::copy(event.expressions(), std::back_inserter(places));
    std::erase_if(places, [&](const Id* place) { return !graph_[*place].reads(Argument::work); });
    std::vector<Id> roots(places.size());
    std::ranges::transform(places, roots.begin(), [](const Id* place) { return *place; });
    roots = substitute(graph_, roots, [&](Slot slot) {
      return slot.argument == Argument::work ? std::optional(earlier(slot.index)) : std::nullopt;
    });
    for (std::size_t k = 0; k < roots.size(); ++k) *places[k] = roots[k];
    dae_.initial_equations.insert(dae_.initial_equations.end(), late_.begin(), late_.end());
  }

  FlatModel& flat_;
  Equations& model_;
  Graph& graph_;
  Dae& dae_;
  std::vector<std::optional<Id>> slots_;  // Each discrete variable's parameter.
  std::map<std::size_t, Id> memories_;    // The value of `pre`, by variable.
  std::set<std::size_t> fixed_, reset_, stepwise_;
  std::vector<Equality> late_;  // Start values that follow from parameters with `fixed = false`.
  Event advancing_ = part(Event::Phase::advancing);
};

}  // namespace

void separate_discrete_variables(FlatModel& flat) { Separation(flat).run(); }

}  // namespace odesmith::modelica
