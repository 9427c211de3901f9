// A recording solved between conditions at both ends, from a guess on a mesh.

#include <algorithm>

#include "api/recording/equations.hpp"
#include "simulate/shooting.hpp"

namespace odesmith {
namespace {

// The guess at the starts of equal segments.
Nodes nodes_of(const RecordedModel::Rows& guess, const Shooting& shooting, std::size_t segments) {
  const std::vector<double>& mesh = guess.times;
  const std::size_t n = shooting.ends().size();
  Nodes nodes;
  nodes.reserve(segments * n);
  for (std::size_t k = 0, row = 0; k < segments; ++k) {
    const double t = shooting.time(k, segments);
    while (row + 2 < mesh.size() && mesh[row + 1] <= t) ++row;
    const double share = (t - mesh[row]) / (mesh[row + 1] - mesh[row]);
    for (std::size_t i = row * n; i < (row + 1) * n; ++i)
      nodes.push_back(std::lerp(guess.values[i], guess.values[i + n], share));
  }
  return nodes;
}

Boundary boundary_of(Equations& model, double end, const Recording& conditions,
                     std::span<const double> numbers) {
  Graph& graph = model.graph;
  const std::size_t n = model.states.size();
  Boundary boundary{end};
  std::vector<Expr> values{{graph, Graph::zero}};
  for (std::size_t k = 0; k < 2 * n; ++k)
    values.emplace_back(graph, graph.symbol(Argument::state, k % n * 2 + k / n));
  std::size_t next = 0;
  values = replay(conditions, std::move(values),
                  [&](Recording::Step::Kind) { return graph.constant(numbers[next++]); });
  for (std::size_t i = 0; i < n; ++i) {
    boundary.coupled.push_back(values.at(conditions.results.at(i)).id);
    boundary.read.push_back(model.states[i].name);
  }
  return boundary;
}

}  // namespace

std::optional<RecordedModel::BoundarySolution> RecordedModel::solve_boundaries(
    const Recording::Numbers& numbers, const Recording& conditions,
    const Recording::Numbers& their_numbers, const Rows& guess) const {
  Equations model = *equations_->model;
  const std::size_t n = model.states.size();
  if (guess.times.size() < 2 || guess.values.size() != n * guess.times.size() ||
      conditions.states != 2 * n || !model.inputs.empty() || !their_numbers.tables.empty())
    refuse("the guess and the conditions do not fit the recording");
  if (n > Shooting::max_states) return std::nullopt;
  model.start = guess.times.front();
  const Boundary boundary =
      boundary_of(model, guess.times.back(), conditions, their_numbers.parameters);
  const std::vector<double> parameters =
      equations_->parameters(model.start, std::span(guess.values).first(n), numbers);
  std::vector<Shooting::Ends> ends(n);
  for (std::size_t i = 0; i < n; ++i) ends[i].index = i;
  Shooting shooting(model, boundary, {.start = model.start},
                    Overrides(parameters.begin(), parameters.end()), std::move(ends));

  int rounds = 0;
  std::optional<Shooting::Shot> shot = shooting.tame_shot([&](std::size_t segments) {
    ++rounds;
    return nodes_of(guess, shooting, segments);
  });
  if (shot) shot = shooting.improve(std::move(*shot));
  if (!shot || !shot->is_solution || shot->pivot_ratio == 0) return std::nullopt;
  auto steps = shooting.steps_of(shot->nodes);
  if (!steps) return std::nullopt;
  return BoundarySolution{std::move(*steps), rounds, shot->pivot_ratio < Shooting::doubtful_pivot};
}

}  // namespace odesmith
