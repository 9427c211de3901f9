#include "lower/initial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "base/text.hpp"
#include "lower/index_reduction.hpp"
#include "lower/linear.hpp"
#include "lower/rounding.hpp"
#include "lower/system.hpp"

namespace odesmith {
namespace {

using Start = Variable::Start;

constexpr double same_value = 1e-9;
constexpr const char* surplus_hint = "remove one, or set fixed = false on a variable";

// The unknowns are the states and, after them, the free parameters.
class Initializer {
 public:
  Initializer(Equations& model, Dae& dae, const Sorted& sorted)
      : model_(model), graph_(model.graph), dae_(dae), sorted_(sorted), n_(model.states.size()) {
    for (const std::size_t v : sorted.variables) {
      const Variable& variable = dae.variables[v];
      guesses_.push_back(variable.parameter
                             ? graph_.symbol(Argument::parameter, *variable.parameter)
                             : variable.start);
    }
    for (const FreeParameter& free : dae.free_parameters) {
      unknown_of_[free.index] = guesses_.size();
      guesses_.push_back(model.parameters[free.index].value);
    }
    for (const Event& event : model.events) {
      for (const auto& [slot, value] : event.assignments) {
        if (event.phase == Event::Phase::advancing && graph_.constant_value(value))
          flags_.insert(slot.index);
      }
    }
    if (model.terminal) flags_.insert(*model.terminal);
    matching_.row_of.resize(guesses_.size());
    values_.resize(guesses_.size());
  }

  void run() {
    add_model_equations();
    add_conditions();
    add_defaults();
    Sample sample(model_, guesses_);
    for (Block& block : needed_blocks()) solve(sample, block);
    assign_states();
    note_overruled();
    replace_free_parameters();
  }

 private:
  Id unknown(std::size_t index) { return graph_.symbol(Argument::state, index); }
  const Quantity& quantity(std::size_t index) const {
    if (index < n_) return model_.states[index];
    return model_.parameters[dae_.free_parameters[index - n_].index];
  }

  Id at_start(Id expression) {
    return substitute(graph_, expression, [&](Slot slot) -> std::optional<Id> {
      if (slot.argument == Argument::time) return graph_.constant(model_.start);
      const auto place = unknown_of_.find(slot.index);
      if (slot.argument != Argument::parameter) return std::nullopt;
      if (place != unknown_of_.end()) return unknown(place->second);
      if (flags_.contains(slot.index)) return model_.parameters[slot.index].value;
      return std::nullopt;
    });
  }

  Id in_states(Id expression) {
    return substitute(graph_, expression, [&](Slot slot) {
      return slot.argument == Argument::state ? std::optional(sorted_.values[slot.index])
                                              : std::nullopt;
    });
  }

  // Returns false if the equations so far leave this one nothing to determine.
  bool add(Id residual, Span span) {
    residuals_.push_back(at_start(residual));
    spans_.push_back(span);
    matching_.rows.push_back(smooth_incidence(graph_, {&residuals_.back(), 1})[0]);
    return matching_.augment(residuals_.size() - 1);
  }

  bool add_start(std::size_t v) {
    Variable& variable = dae_.variables[v];
    if (graph_[at_start(variable.start)].reads(Argument::state))
      return add(graph_.make(Op::sub, sorted_.values[v], variable.start), variable.span);
    if (!add(sorted_.values[v], variable.span)) return false;
    residuals_.back() = graph_.make(Op::sub, residuals_.back(), start_parameter(model_, variable));
    return true;
  }

  std::string surplus_message() const {
    std::vector<Span> rivals;
    rivals.reserve(matching_.reached.size());
    for (const std::size_t column : matching_.reached)
      rivals.push_back(spans_[matching_.row_of[column].value_or(0)]);
    return "too many initial conditions: this one has nothing left to determine" +
           (rivals.empty() ? "" : " after those on " + lines_in_words(rivals));
  }

  void add_model_equations() {
    for (const State& state : model_.states) {
      if (state.algebraic) add(state.equation, state.span);
    }
    for (const Block& block : sorted_.constraints) {
      for (const Id residual : block.residuals) add(residual, quantity(block.unknowns[0]).span);
    }
    for (const Event& event : model_.events) {
      if (event.phase != Event::Phase::relations && event.phase != Event::Phase::bodies) continue;
      for (const auto& [slot, value] : event.assignments) {
        add(graph_.make(Op::sub, graph_.symbol(slot.argument, slot.index), value),
            model_.parameters[slot.index].span);
      }
    }
  }

  void add_conditions() {
    for (std::size_t v = 0; v < dae_.variables.size(); ++v) {
      if (dae_.variables[v].kind == Start::fixed && !add_start(v)) overruled_.push_back(v);
    }
    for (const auto& [left, right, span] : dae_.initial_equations) {
      if (add(in_states(graph_.make(Op::sub, left, right)), span)) continue;
      if (!model_.iterates_events()) refuse(span, surplus_message(), surplus_hint);
      surplus_.push_back(
          {{at_start(in_states(left)), at_start(in_states(right)), span}, surplus_message()});
    }
  }

  // Marks the states that the constraints are steepest in, and so are best left to determine.
  std::vector<bool> dependent_states() {
    std::vector<bool> dependent(n_);
    Sample sample(model_, guesses_);
    for (const auto& [residuals, rows, unknowns] : sorted_.constraints) {
      const SymbolicElimination elimination(
          graph_, sample, transposed(jacobian_by(graph_, residuals, unknowns), unknowns.size()),
          residuals.size());
      for (std::size_t k = 0; k < unknowns.size(); ++k)
        dependent[unknowns[k]] = elimination.has_pivot(k);
    }
    return dependent;
  }

  // What is still open takes its start value. Variables that were given one come first.
  void add_defaults() {
    for (std::size_t k = 0; k < dae_.free_parameters.size(); ++k) {
      if (!dae_.free_parameters[k].has_default) continue;
      add(graph_.make(Op::sub, unknown(n_ + k), guesses_[n_ + k]), quantity(n_ + k).span);
    }
    const std::vector<bool> dependent = dependent_states();
    std::vector<std::pair<int, std::size_t>> candidates;
    for (std::size_t v = 0; v < dae_.variables.size(); ++v) {
      const Variable& variable = dae_.variables[v];
      Node node = graph_[sorted_.values[v]];
      if (node.op == Op::neg) node = graph_[node.args[0]];
      const bool is_state = node.is_symbol(Argument::state);
      if (variable.kind == Start::fixed || (is_state && model_.states[node.slot().index].algebraic))
        continue;
      const bool is_own = is_state && sorted_.variables[node.slot().index] == v;
      if (is_own || (is_state && variable.kind == Start::guess)) {
        const int rank = variable.kind == Start::none ? 4 : dependent[node.slot().index] ? 2 : 0;
        candidates.emplace_back(rank + (is_own ? 0 : 1), v);
      } else if (variable.kind == Start::wanted) {
        candidates.emplace_back(3, v);
      }
    }
    std::ranges::sort(candidates);
    for (const auto& [rank, v] : candidates) {
      if (!add_start(v) && dae_.variables[v].kind == Start::wanted) overruled_.push_back(v);
    }
    if (const auto open = matching_.undetermined(); !open.empty()) {
      refuse(quantity(open[0]).span,
             "no initial equation determines " + quote(quantity(open[0]).name),
             "add one, or give it a value");
    }
  }

  // Algebraic states that nothing here depends on are left to the solver.
  std::vector<Block> needed_blocks() {
    std::vector<bool> needed(guesses_.size(), true);
    for (std::size_t i = 0; i < n_; ++i) needed[i] = !model_.states[i].algebraic;
    for (std::size_t i = n_; i < needed.size(); ++i)
      needed[i] = !dae_.free_parameters[i - n_].is_discrete;
    const auto need = [&](Id expression) {
      for (const std::size_t i : symbols_in(graph_, expression, Argument::state)) needed[i] = true;
    };
    for (const std::size_t v : overruled_) need(sorted_.values[v]);
    for (const auto& [equation, message] : surplus_)
      need(graph_.make(Op::sub, equation.left, equation.right));
    std::vector<Block> blocks = sort_blocks(graph_, residuals_, matching_);
    for (std::size_t k = blocks.size(); k-- > 0;) {
      if (std::ranges::any_of(blocks[k].unknowns, [&](std::size_t i) { return needed[i]; })) {
        std::ranges::for_each(blocks[k].residuals, need);
      } else {
        blocks[k].unknowns.clear();
      }
    }
    std::erase_if(blocks, [](const Block& block) { return block.unknowns.empty(); });
    return blocks;
  }

  Id solved(Id expression, Span span) {
    return substitute(graph_, expression, [&](Slot slot) -> std::optional<Id> {
      if (slot.argument == Argument::state) return values_[slot.index];
      if (model_.parameters[slot.index].role == Parameter::Role::from_data) {
        refuse(span, "a start that depends on an input is not supported",
               "use a parameter for the input's first value");
      }
      return std::nullopt;
    });
  }

  Quantity internal_name(std::size_t index) const {
    return {.name = quantity(index).name + "(start)", .span = quantity(index).span};
  }

  std::vector<Id> solve_linear(Sample& sample, const Block& block) {
    const SparseRows rows = jacobian_by(graph_, block.residuals, block.unknowns);
    std::vector<Id> right = with_values(graph_, block.residuals, block.unknowns);
    for (Id& entry : right) entry = graph_.make(Op::neg, entry);
    if (rows.size() == 1 && rows[0].size() == 1 && graph_[rows[0][0].value].op != Op::constant) {
      // 0 x = 0 leaves the guess, as for the speed of a pendulum that starts level and at rest.
      const Expr factor(graph_, rows[0][0].value);
      const Expr numerator(graph_, right[0]);
      const Expr size = call(Op::abs, factor) + call(Op::abs, numerator);
      return {select(call(Op::equal, size, size.number(0)), {graph_, guesses_[block.unknowns[0]]},
                     numerator / factor)
                  .id};
    }
    const SymbolicElimination elimination(graph_, sample, rows, rows.size());
    if (elimination.is_regular()) return elimination.solve(right);
    std::vector<Span> spans;
    spans.reserve(block.rows.size());
    for (const std::size_t row : block.rows) spans.push_back(spans_[row]);
    refuse(spans[0],
           fmt::format("the initial conditions on {} are not independent", lines_in_words(spans)),
           "in a closed system, replace one steady-state equation by the total amount");
  }

  // The block is solved at run time. One more Newton step is then written out, from a solution that
  // counts as constant. The step's derivatives are those of the implicit function theorem.
  std::vector<Id> solve_nonlinear(Sample& sample, const Block& block) {
    const auto& [residuals, rows, unknowns] = block;
    const SparseRows jacobian = jacobian_by(graph_, residuals, unknowns);
    const SymbolicElimination elimination(graph_, sample, jacobian, unknowns.size());
    const std::vector<Id> terms = term_sizes(graph_, residuals);
    const std::size_t first_parameter = model_.parameters.size();
    std::vector<Id> guesses;
    std::vector<Id> renumbered;
    std::vector<Id> right;
    std::vector<Id> solution;
    std::vector<Id> with_sizes = residuals;
    for (std::size_t k = 0; k < unknowns.size(); ++k) {
      guesses.push_back(guesses_[unknowns[k]]);
      renumbered.push_back(unknown(k));
      right.push_back(graph_.symbol(Argument::work, k));
      solution.push_back(
          add_parameter(model_, internal_name(unknowns[k]), Parameter::Role::iterate, Graph::zero));
      Expr size(graph_, terms[k]);
      for (const auto& [j, entry] : jacobian[k])
        size = size + call(Op::abs, Expr(graph_, entry) * Expr(graph_, unknown(unknowns[j])));
      with_sizes.push_back(size.id);
    }
    model_.implicit_blocks.push_back(
        {first_parameter,
         {guesses, with_values(graph_, with_sizes, unknowns, renumbered),
          with_values(graph_, elimination.solve(right), unknowns, renumbered)}});

    const auto steps = with_values(graph_, elimination.solve(residuals), unknowns, solution);
    for (std::size_t k = 0; k < steps.size(); ++k) {
      const Expr x(graph_, solution[k]);
      const Expr step(graph_, steps[k]);
      const Expr limit = x.number(std::numeric_limits<double>::infinity());
      solution[k] = select(call(Op::less, call(Op::abs, step), limit), x - step, x).id;
    }
    return solution;
  }

  void solve(Sample& sample, Block& block) {
    for (std::size_t k = 0; k < block.rows.size(); ++k)
      block.residuals[k] = solved(block.residuals[k], spans_[block.rows[k]]);
    const std::vector<Id> values = is_linear(graph_, block.residuals, block.unknowns)
                                       ? solve_linear(sample, block)
                                       : solve_nonlinear(sample, block);
    for (std::size_t k = 0; k < values.size(); ++k) {
      const Node node = graph_[values[k]];
      const bool is_start = node.op == Op::symbol && model_.parameters[node.slot().index].role ==
                                                         Parameter::Role::initial_value;
      values_[block.unknowns[k]] = is_start
                                       ? values[k]
                                       : add_parameter(model_, internal_name(block.unknowns[k]),
                                                       Parameter::Role::internal, values[k]);
    }
  }

  void assign_states() {
    for (std::size_t i = 0; i < n_; ++i) {
      const auto known = values_[i];
      const Id value =
          known ? *known : start_parameter(model_, dae_.variables[sorted_.variables[i]]);
      model_.states[i].initial_value = graph_[value].slot().index;
    }
  }

  void note_overruled() {
    // Libraries often state one condition twice, which does no harm where both agree.
    for (const auto& [equation, message] : surplus_) {
      const Expr left(graph_, solved(equation.left, equation.span));
      const Expr right(graph_, solved(equation.right, equation.span));
      model_.requirements.push_back(
          {call(Op::less_equal, call(Op::abs, left - right), same_value * call(Op::abs, left)).id,
           equation.span, message, surplus_hint});
    }
    for (const std::size_t v : overruled_) {
      Variable& variable = dae_.variables[v];
      const Expr given(graph_, start_parameter(model_, variable));
      const Expr found(graph_, solved(at_start(sorted_.values[v]), variable.span));
      if (variable.kind == Start::wanted) {
        model_.overruled.push_back({graph_[given.id].slot().index, found.id});
        continue;
      }
      model_.requirements.push_back(
          {call(Op::less_equal, call(Op::abs, given - found), same_value * call(Op::abs, given)).id,
           variable.span,
           "too many initial conditions: the others give " + quote(variable.name) +
               " a different value",
           "set fixed = false on one of them"});
    }
  }

  void replace_free_parameters() {
    if (dae_.free_parameters.empty()) return;
    std::map<std::size_t, Id> replacement;
    for (std::size_t k = 0; k < dae_.free_parameters.size(); ++k) {
      const FreeParameter& free = dae_.free_parameters[k];
      if (!values_[n_ + k]) continue;
      replacement[free.index] =
          add_parameter(model_, internal_name(n_ + k), Parameter::Role::internal, *values_[n_ + k]);
    }
    const Binding binding = [&](Slot slot) -> std::optional<Id> {
      const auto place = replacement.find(slot.index);
      if (slot.argument != Argument::parameter || place == replacement.end()) return std::nullopt;
      return place->second;
    };
    substitute_all(model_, binding);
    for (Event& event : model_.events) {
      for (Assignment& assignment : event.assignments) {
        if (const auto symbol = binding(assignment.slot)) assignment.slot = graph_[*symbol].slot();
      }
    }
    // A placeholder must not be taken for a column of data.
    for (const FreeParameter& free : dae_.free_parameters)
      model_.parameters[free.index].name += "(guess)";
  }

  Equations& model_;
  Graph& graph_;
  Dae& dae_;
  const Sorted& sorted_;
  std::size_t n_;
  std::vector<Id> guesses_;
  std::map<std::size_t, std::size_t> unknown_of_;  // The key is a free parameter.
  std::set<std::size_t> flags_;  // Parameters such as initial(), whose value at the start is plain.
  std::vector<std::pair<Equality, std::string>> surplus_;
  std::vector<Id> residuals_;
  std::vector<Span> spans_;
  Matching matching_;
  std::vector<std::size_t> overruled_;
  std::vector<std::optional<Id>> values_;  // Each is the symbol of a parameter.
};

}  // namespace

void solve_initial_values(Equations& model, Dae& dae, const Sorted& sorted) {
  Initializer(model, dae, sorted).run();
}

void substitute_all(Equations& model, const Binding& binding) {
  std::vector<Id*> places;
  places.reserve(model.states.size() + model.derived.size());
  for (State& state : model.states) places.push_back(&state.equation);
  for (Derived& derived : model.derived) places.push_back(&derived.value);
  for (Event& event : model.events)
    std::ranges::copy(event.expressions(), std::back_inserter(places));
  std::vector<Id> roots;
  roots.reserve(places.size());
  for (const Id* place : places) roots.push_back(*place);
  roots = substitute(model.graph, roots, binding);
  for (std::size_t k = 0; k < roots.size(); ++k) *places[k] = roots[k];
}

}  // namespace odesmith
