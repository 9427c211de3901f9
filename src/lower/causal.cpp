#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/text.hpp"
#include "lower/discrete.hpp"
#include "lower/index_reduction.hpp"
#include "lower/initial.hpp"
#include "lower/linear.hpp"
#include "lower/sort.hpp"
#include "lower/tearing.hpp"
#include "lower/varying_loop.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_chain_in_loop = 8;
constexpr std::size_t max_symbolic_loop = 2000;
constexpr int event_preference = 100;  // It beats all others, since an event can set only a state.

// Constraints that are linear in some variable remove it from the states (the dummy derivatives of
// Mattsson and Soederlind, SIAM J. Sci. Comput. 14 (1993) 677-692). For the others no one choice
// may serve the whole run, so their variables all stay states, and the equations read them
// projected onto the constraints.
class Sorter {
 public:
  Sorter(Equations& model, Dae& dae)
      : model_(model), graph_(model.graph), dae_(dae), written_(dae.variables.size()) {}

  void run() {
    prefer_written_states();
    std::vector<Id> guesses;
    guesses.reserve(written_);
    for (const Variable& variable : dae_.variables) guesses.push_back(variable.start);
    Sample sample(model_, std::move(guesses));
    system_ = reduce_index(model_, dae_, sample);
    require_plain_states();
    definitions_.resize(dae_.variables.size());
    projections_.resize(dae_.variables.size());
    residual_of_.resize(dae_.variables.size());
    for (Block& stage : constraint_stages()) solve_constraints(sample, stage);
    for (Block& block : sort_blocks(graph_, system_.residuals, system_.matching))
      solve_block(sample, block);
    choose_states();
    sorted_.values = resolve(false);
    fill_model(sorted_.constraints.empty() ? sorted_.values : resolve(true));
    if (model_.iterates_events()) inline_discrete_variables(model_, dae_, sorted_);
    solve_initial_values(model_, dae_, sorted_);
  }

 private:
  void prefer_written_states() {
    for (Variable& variable : dae_.variables) {
      if (variable.derivative) ++variable.preference;
    }
    for (const Event& event : model_.events) {
      for (const auto& [slot, value] : event.assignments) {
        if (slot.argument == Argument::state)
          dae_.variables[slot.index].preference = event_preference;
      }
    }
  }

  // Sorting takes a past value for known, and would lose a history or a steady start with its
  // state.
  void require_plain_states() const {
    if (model_.iterates_events() || (!model_.delay && model_.steady_start.empty())) return;
    const auto reduced = std::ranges::max_element(system_.depths);
    if (reduced != system_.depths.end() && *reduced > 0) {
      refuse(system_.spans[static_cast<std::size_t>(reduced - system_.depths.begin())],
             "a constraint between states is not supported beside delays or a steady start");
    }
    for (const Id id : Subgraph(graph_, system_.residuals)) {
      if (graph_[id].op != Op::past) continue;
      for (const std::size_t v : symbols_in(graph_, id, Argument::state)) {
        if (dae_.variables[v].derivative) continue;
        refuse(model_.delay.value_or(Span()),
               "beside implicit equations, a past value may read only states, and " +
                   quote(dae_.variables[v].name) + " is none",
               "solve the equations for their derivatives, as in x' = ...");
      }
    }
    for (const Variable& variable : dae_.variables) {
      if (variable.history && !variable.derivative && !variable.rate_of)
        refuse(variable.span, "beside implicit equations, only a state may have a history");
    }
  }

  // A stage holds the equations and variables with the same number of derivatives above them.
  std::vector<Block> constraint_stages() const {
    std::vector<Block> stages;
    for (std::size_t row = 0; row < system_.depths.size(); ++row) {
      const std::size_t depth = system_.depths[row];
      if (depth == 0) continue;
      stages.resize(std::max(stages.size(), depth));
      stages[depth - 1].rows.push_back(row);
      stages[depth - 1].residuals.push_back(system_.residuals[row]);
    }
    for (std::size_t v = 0; v < dae_.variables.size(); ++v) {
      std::size_t depth = 0;
      for (auto above = dae_.variables[v].derivative; above;
           above = dae_.variables[*above].derivative)
        ++depth;
      if (depth > 0 && depth <= stages.size()) stages[depth - 1].unknowns.push_back(v);
    }
    return stages;
  }

  [[noreturn]] void refuse_singular(const Block& block) const {
    std::vector<Span> spans;
    spans.reserve(block.rows.size());
    for (const std::size_t row : block.rows) spans.push_back(system_.spans[row]);
    refuse(spans[0],
           fmt::format("the equations on {} do not determine {}", lines_in_words(spans),
                       names_in_words(dae_, block.unknowns)),
           "one of them may follow from the others, or a factor may be zero");
  }

  // Constraints that leave no freedom need no projection, and those that switch allow none. For
  // them one choice of states is made, and the other variables become algebraic.
  void take_fixed_choices(Sample& sample, Block& stage) {
    std::erase_if(stage.unknowns, [&](std::size_t v) { return definitions_[v].has_value(); });
    const SparseRows rows = jacobian_by(graph_, stage.residuals, stage.unknowns);
    const std::size_t count = rows.size();
    Adjacency neighbours(count + stage.unknowns.size());
    for (std::size_t i = 0; i < count; ++i) {
      for (const SparseEntry& entry : rows[i]) {
        neighbours[i].push_back(count + entry.column);
        neighbours[count + entry.column].push_back(i);
      }
    }
    Block rest;
    for (const auto& group : strong_components(neighbours)) {
      Block block;
      for (const std::size_t k : group) {
        if (k >= count) {
          block.unknowns.push_back(stage.unknowns[k - count]);
          continue;
        }
        block.rows.push_back(stage.rows[k]);
        block.residuals.push_back(stage.residuals[k]);
      }
      const bool switches =
          std::ranges::any_of(block.residuals, [&](Id id) { return can_jump(id); });
      if (!block.rows.empty() && (switches || block.unknowns.size() == block.rows.size())) {
        solve_for_dummies(sample, block);
        continue;
      }
      std::ranges::copy(block.rows, std::back_inserter(rest.rows));
      std::ranges::copy(block.residuals, std::back_inserter(rest.residuals));
      std::ranges::copy(block.unknowns, std::back_inserter(rest.unknowns));
    }
    std::ranges::sort(rest.unknowns);
    stage = std::move(rest);
  }

  void solve_for_dummies(Sample& sample, const Block& block) {
    const SparseRows rows = jacobian_by(graph_, block.residuals, block.unknowns);
    std::vector<std::size_t> order(block.unknowns.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t k) {
      const Variable& variable = dae_.variables[block.unknowns[k]];
      return std::pair(variable.preference, variable.kind);
    });
    // The variables take rows in that order, and those that find none stay states.
    Matching by_variable;
    by_variable.row_of.resize(rows.size());
    for (const auto& column : transposed(rows, order.size())) {
      auto& list = by_variable.rows.emplace_back();
      for (const SparseEntry& entry : column) list.push_back(entry.column);
    }
    for (const std::size_t k : order) by_variable.augment(k);
    Matching matching;
    matching.row_of.resize(dae_.variables.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (!by_variable.row_of[i]) refuse_singular(block);
      matching.row_of[block.unknowns[*by_variable.row_of[i]]] = i;
    }
    for (Block& part : sort_blocks(graph_, block.residuals, matching)) {
      for (std::size_t& row : part.rows) row = block.rows[row];
      solve_block(sample, part);
    }
  }

  void solve_constraints(Sample& sample, Block& stage) {
    tear(graph_, dae_, sample, SIZE_MAX, stage, definitions_);
    if (model_.iterates_events()) take_fixed_choices(sample, stage);
    if (stage.rows.empty()) return;
    const SparseRows columns =
        transposed(jacobian_by(graph_, stage.residuals, stage.unknowns), stage.unknowns.size());
    std::vector<std::size_t> tied;
    std::vector<Id> point;
    for (std::size_t k = 0; k < columns.size(); ++k) {
      if (columns[k].empty()) continue;
      tied.push_back(stage.unknowns[k]);
      point.push_back(graph_.symbol(Argument::work, stage.unknowns[k]));
    }
    stage.unknowns = tied;
    const std::vector<Id> projected = project(graph_, sample, stage, point);
    if (projected.empty()) refuse_singular(stage);
    for (std::size_t k = 0; k < tied.size(); ++k) projections_[tied[k]] = projected[k];
    sorted_.constraints.push_back(stage);
  }

  // A loop is solved here only if no run can make a pivot vanish.
  bool solve_linear(Sample& sample, const Block& block) {
    const auto& [residuals, places, unknowns] = block;
    if (unknowns.size() > max_symbolic_loop || !is_linear(graph_, residuals, unknowns))
      return false;
    const SparseRows rows = jacobian_by(graph_, residuals, unknowns);
    std::vector<Id> right = with_values(graph_, residuals, unknowns);
    for (Id& entry : right) entry = graph_.make(Op::neg, entry);
    if (rows.size() == 1 && rows[0].size() == 1) {
      const Id factor = rows[0][0].value;
      if (sample.is_invariant(factor) && sample(factor) == 0) refuse_singular(block);
      definitions_[unknowns[0]] = graph_.constant_value(factor) == -1
                                      ? graph_.make(Op::neg, right[0])
                                      : graph_.make(Op::div, right[0], factor);
      return true;
    }
    for (const auto& row : rows) {
      for (const SparseEntry& entry : row) {
        if (!sample.is_invariant(entry.value)) return false;
      }
    }
    const SymbolicElimination elimination(graph_, sample, rows, unknowns.size());
    if (!elimination.is_regular()) refuse_singular(block);
    const std::vector<Id> values = elimination.solve(right);
    for (std::size_t k = 0; k < values.size(); ++k) definitions_[unknowns[k]] = values[k];
    return true;
  }

  // Whether it changes only at events, given the variables that have been solved for.
  bool is_stepwise(Id root) {
    for (std::vector<Id> pending{root}; !pending.empty();) {
      const Id id = pending.back();
      const Node node = graph_[id];
      const auto definition =
          node.is_symbol(Argument::state) ? definitions_[node.slot().index] : std::nullopt;
      std::vector<Id> needs(node.operands().begin(), node.operands().end());
      if (definition) needs = {*definition};
      if (node.is_parameter_only() || is_comparison(node.op) || node.op == Op::floor) needs.clear();
      const std::size_t depth = pending.size();
      std::ranges::copy_if(needs, std::back_inserter(pending),
                           [&](Id need) { return !stepwise_.contains(need); });
      if (pending.size() > depth) {
        stepwise_[id] = false;  // Until its needs are known, so that a cycle ends.
        continue;
      }
      const bool is_leaf = node.op == Op::symbol && !definition && !node.is_parameter_only();
      stepwise_[id] =
          !is_leaf && std::ranges::all_of(needs, [&](Id need) { return stepwise_[need]; });
      pending.pop_back();
    }
    return stepwise_[root];
  }

  // Ideal switches and friction make linear loops whose coefficients change.
  bool solve_varying(const Block& block) {
    const auto& [residuals, places, unknowns] = block;
    if (!is_linear(graph_, residuals, unknowns)) return false;
    std::vector<Id> right = with_values(graph_, residuals, unknowns);
    for (Id& entry : right) entry = graph_.make(Op::neg, entry);
    const std::vector<Id> values =
        solve_varying_loop(graph_, jacobian_by(graph_, residuals, unknowns), right,
                           [&](Id id) { return is_stepwise(id); });
    for (std::size_t k = 0; k < values.size(); ++k) definitions_[unknowns[k]] = values[k];
    return !values.empty();
  }

  void solve_block(Sample& sample, Block& block) {
    if (solve_linear(sample, block)) return;
    tear(graph_, dae_, sample, max_chain_in_loop, block, definitions_);
    if (solve_linear(sample, block) || (model_.iterates_events() && solve_varying(block))) return;
    Matching matching;
    matching.row_of.resize(block.unknowns.size());
    for (const auto& row : jacobian_by(graph_, block.residuals, block.unknowns)) {
      auto& columns = matching.rows.emplace_back();
      for (const SparseEntry& entry : row) columns.push_back(entry.column);
      if (!matching.augment(matching.rows.size() - 1)) refuse_singular(block);
    }
    for (std::size_t k = 0; k < block.unknowns.size(); ++k)
      residual_of_[block.unknowns[k]] = block.residuals[matching.row_of[k].value_or(0)];
  }

  void choose_states() {
    state_of_.resize(dae_.variables.size());
    for (const bool algebraic : {false, true}) {
      for (std::size_t v = 0; v < dae_.variables.size(); ++v) {
        const Variable& variable = dae_.variables[v];
        if (definitions_[v] || residual_of_[v].has_value() != algebraic) continue;
        state_of_[v] = sorted_.variables.size();
        sorted_.variables.push_back(v);
        const Id rate = graph_.symbol(Argument::state, variable.derivative.value_or(v));
        model_.states.push_back({variable, residual_of_[v].value_or(rate), 0, algebraic});
      }
    }
  }

  // Writes each variable in terms of the states. A projection reads the unprojected ones from the
  // work argument.
  std::vector<Id> resolve(bool projected) {
    Definitions definitions = definitions_;
    Adjacency needs(definitions.size());
    for (std::size_t v = 0; v < definitions.size(); ++v) {
      if (projected && projections_[v]) definitions[v] = projections_[v];
      needs[v] = symbols_in(graph_, definitions[v].value_or(Graph::zero), Argument::state);
    }
    std::vector<Id> values(definitions.size());
    const Binding binding = [&](Slot slot) -> std::optional<Id> {
      if (slot.argument == Argument::work)
        return graph_.symbol(Argument::state, state_of_[slot.index]);
      return slot.argument == Argument::state ? std::optional(values[slot.index]) : std::nullopt;
    };
    for (const auto& group : strong_components(needs)) {
      const std::size_t v = group[0];
      if (group.size() > 1) {
        refuse(dae_.variables[v].span,
               "a constraint that switches on its own forces is not supported: " +
                   names_in_words(dae_, group) + " depend on each other");
      }
      values[v] =
          substitute(graph_, definitions[v].value_or(graph_.symbol(Argument::work, v)), binding);
    }
    return values;
  }

  static Binding variables_as(const std::vector<Id>& values) {
    return [&values](Slot slot) {
      return slot.argument == Argument::state ? std::optional(values[slot.index]) : std::nullopt;
    };
  }

  bool can_jump(Id residual) const {
    const auto used = symbols_in(graph_, residual, Argument::parameter);
    for (const Event& event : model_.events) {
      for (const auto& [slot, value] : event.assignments) {
        if (slot.argument == Argument::parameter && std::ranges::binary_search(used, slot.index))
          return true;
      }
    }
    return std::ranges::any_of(std::array{Op::less, Op::less_equal, Op::floor},
                               [&](Op op) { return switches_by(residual, op); });
  }

  // A jump would leave the states off the constraints, where the true motion has an impact.
  void require_smooth(const Block& constraints) const {
    for (std::size_t k = 0; k < constraints.rows.size(); ++k) {
      if (can_jump(constraints.residuals[k])) {
        refuse(system_.spans[constraints.rows[k]],
               "a nonlinear constraint that switches during the run is not supported");
      }
    }
  }

  bool switches_by(Id root, Op op) const {
    return std::ranges::any_of(Subgraph(graph_, std::array{root}), [&](Id id) {
      return graph_[id].op == op && !graph_[id].is_parameter_only();
    });
  }

  void retarget_events() {
    for (Event& event : model_.events) {
      for (Assignment& assignment : event.assignments) {
        if (assignment.slot.argument != Argument::state) continue;
        const std::size_t v = assignment.slot.index;
        const Node node = graph_[sorted_.values[v]];
        if (!node.is_symbol(Argument::state) || model_.states[node.slot().index].algebraic ||
            projections_[sorted_.variables[node.slot().index]]) {
          refuse(event.span,
                 quote(dae_.variables[v].name) +
                     " follows from an equation or a constraint, so an event cannot set it",
                 "an event sets a state that is free to take any value");
        }
        assignment.slot = node.slot();
      }
    }
  }

  void fill_model(const std::vector<Id>& values) {
    for (Block& block : sorted_.constraints) {
      block.residuals = substitute(graph_, block.residuals, variables_as(sorted_.values));
      for (std::size_t& v : block.unknowns) v = state_of_[v];
      require_smooth(block);
    }
    std::vector<Derived> derived;
    for (std::size_t v = 0; v < written_; ++v) {
      const Variable& variable = dae_.variables[v];
      if (definitions_[v] && (variable.listed || !variable.rate_of))
        derived.push_back({variable, graph_.symbol(Argument::state, v)});
    }
    model_.derived.insert(model_.derived.begin(), derived.begin(), derived.end());
    substitute_all(model_, variables_as(values));
    retarget_events();
  }

  Equations& model_;
  Graph& graph_;
  Dae& dae_;
  std::size_t written_;  // The number of variables before index reduction added any.
  ReducedSystem system_;
  Definitions definitions_, projections_, residual_of_;
  std::vector<std::size_t> state_of_;
  std::unordered_map<Id, bool> stepwise_;
  Sorted sorted_;
};

}  // namespace

void make_causal(Equations& model, Dae dae) { Sorter(model, dae).run(); }

}  // namespace odesmith
