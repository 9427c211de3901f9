#include "lower/sort.hpp"

#include <unordered_map>
#include <utility>

#include "base/text.hpp"
#include "expr/derivative.hpp"
#include "numeric/matching.hpp"

namespace odesmith {
namespace {

// Gives each algebraic state a constraint that contains it. Where a constraint is left over, this
// changes nothing and returns its place.
std::optional<Span> assign_constraints(Equations& model, std::span<const Constraint> constraints) {
  std::vector<Id> residuals;
  for (const Constraint& constraint : constraints) residuals.push_back(constraint.residual);
  Adjacency unknowns;
  for (const auto& row : jacobian(model.graph, residuals)) {
    auto& columns = unknowns.emplace_back();
    for (const SparseEntry& entry : row) {
      if (model.states[entry.column].algebraic) columns.push_back(entry.column);
    }
  }
  const auto equation_of = match_rows(unknowns, model.states.size());

  std::vector<bool> used(constraints.size());
  for (const auto& row : equation_of) {
    if (row) used[*row] = true;
  }
  for (std::size_t row = 0; row < constraints.size(); ++row) {
    if (!used[row]) return constraints[row].span;
  }
  for (std::size_t i = 0; i < model.states.size(); ++i) {
    State& state = model.states[i];
    if (const auto row = equation_of[i]) {
      state.equation = residuals[*row];
    } else if (state.algebraic) {
      refuse(state.span, quote(state.name) + " has an initial value but no equation",
             "add " + state.name + "' = ..., or an equation 0 = ... that contains it");
    }
  }
  return std::nullopt;
}

// The states have been chosen anew, and a species may be none of them.
void renumber_balances(Equations& model, std::span<const State> written) {
  if (model.balances.empty()) return;
  std::unordered_map<std::string_view, std::size_t> places;
  for (std::size_t i = 0; i < model.states.size(); ++i) places[model.states[i].name] = i;
  std::erase_if(model.balances,
                [&](const MassBalance& one) { return !places.contains(written[one.state].name); });
  for (MassBalance& balance : model.balances) balance.state = places[written[balance.state].name];
}

}  // namespace

Equations sort_equations(ParsedModel parsed) {
  Equations& model = parsed.model;
  for (const MassBalance& balance : parsed.balances)
    model.states[balance.state].equation = balance.rate(model.graph, parsed.reactions);
  model.balances = std::move(parsed.balances);
  if (parsed.constraints) {
    const auto left_over = assign_constraints(model, *parsed.constraints);
    if (!left_over) {
      model.reactions = std::move(parsed.reactions);
      return std::move(model);
    }
    if (!parsed.dae) {
      refuse(*left_over, "this equation has no unknown left to determine",
             "an equation among states alone (index above 1) is not supported");
    }
  }
  const std::vector<State> written = std::exchange(model.states, {});
  if (parsed.dae) make_causal(model, std::move(*parsed.dae));
  renumber_balances(model, written);
  return std::move(model);
}

}  // namespace odesmith
