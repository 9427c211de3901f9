#include "analyse/steady.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>

#include "analyse/spectrum.hpp"
#include "base/text.hpp"
#include "expr/derivative.hpp"
#include "integrate/diagnosis.hpp"
#include "numeric/dense.hpp"

namespace odesmith {
namespace {

using Roots = std::vector<std::complex<double>>;

constexpr std::size_t max_dense_size = 400, delay_nodes = 24, max_listed_values = 6;
constexpr double neutral_share = 1e-10;  // Of the largest root. Less is zero but for errors.

// A state with all that the equations read, as `Path::point` has it.
struct AtRest {
  double time;
  std::vector<double> point;
};

// The rates with a block of states after the model's for each delay, and the sizes of those delays.
struct Unfolded {
  Graph graph;
  std::vector<Id> rates, delays;
  bool is_autonomous = true;
};

Unfolded unfold_delays(const Equations& model) {
  Unfolded result{model.graph};
  Graph& graph = result.graph;
  const std::size_t n = model.states.size();
  result.rates = rewrite(graph, right_hand_sides(model), [&](Id id) {
    const Node node = graph[id];
    if (node.op != Op::past) return id;
    const Id delay = graph.make(Op::sub, graph.symbol(Argument::time), node.args[1]);
    result.is_autonomous &= time_derivatives(graph, std::array{delay})[0] == Graph::zero;
    if (std::ranges::count(result.delays, delay) == 0) result.delays.push_back(delay);
    const auto block =
        static_cast<std::size_t>(std::ranges::find(result.delays, delay) - result.delays.begin());
    return substitute(graph, node.args[0], [&](Slot slot) -> std::optional<Id> {
      if (slot.argument != Argument::state) return std::nullopt;
      result.is_autonomous &= slot.index < n;
      return graph.symbol(Argument::state, (block + 1) * n + slot.index % n);
    });
  });
  return result;
}

// The values of each node's Lagrange polynomial at `x`, or with `slopes` their derivatives at the
// node `x`.
std::vector<double> lagrange_at(std::span<const double> nodes, double x, bool slopes) {
  const auto weight = [&](std::size_t j) {
    return (j % 2 == 0 ? 1.0 : -1.0) / (j == 0 || j + 1 == nodes.size() ? 2 : 1);
  };
  const auto own = static_cast<std::size_t>(std::ranges::find(nodes, x) - nodes.begin());
  std::vector<double> values(nodes.size());
  double sum = 0;
  for (std::size_t j = 0; j < nodes.size(); ++j) {
    if (j != own && (slopes || own == nodes.size())) sum += values[j] = weight(j) / (x - nodes[j]);
  }
  for (double& value : values) value /= own < nodes.size() ? weight(own) : sum;
  if (own < nodes.size()) values[own] = slopes ? -sum / weight(own) : 1;
  return values;
}

// The rightmost roots of the characteristic equation are eigenvalues of the equation's generator on
// Chebyshev points (Breda, Maset and Vermiglio, SIAM J. Sci. Comput. 27 (2005) 482-495).
Roots characteristic_roots(const Equations& model, const AtRest& rest) {
  Unfolded unfolded = unfold_delays(model);
  const std::size_t n = model.states.size();
  const std::size_t size = n * delay_nodes;
  if (!unfolded.is_autonomous || size > max_dense_size ||
      std::ranges::any_of(model.states, &State::algebraic))
    return {};
  const auto values_of = [&](std::span<const Id> roots) {
    return evaluate(unfolded.graph, roots, [&](Slot slot) {
      if (slot.argument == Argument::time) return rest.time;
      return rest.point[slot.argument == Argument::state ? slot.index % n : n + slot.index];
    });
  };
  std::vector<double> delays = values_of(unfolded.delays);
  delays.insert(delays.begin(), 0);
  const double longest = std::ranges::max(delays);
  if (!(longest > 0)) return {};
  std::vector<double> nodes(delay_nodes);
  for (std::size_t j = 0; j < delay_nodes; ++j)
    nodes[j] =
        longest * (std::cos(std::numbers::pi * static_cast<double>(j) / (delay_nodes - 1)) - 1) / 2;

  std::vector<double> matrix(size * size);
  const auto add = [&](std::size_t row, std::size_t state, double factor,
                       std::span<const double> by) {
    for (std::size_t j = 0; j < delay_nodes; ++j)
      matrix[(j * n + state) * size + row] += factor * by[j];
  };
  const SparseRows rows = jacobian(unfolded.graph, unfolded.rates);
  for (std::size_t i = 0; i < n; ++i) {
    for (const auto& [column, entry] : rows[i])
      add(i, column % n, values_of(std::array{entry})[0],
          lagrange_at(nodes, -delays[column / n], false));
    for (std::size_t j = 1; j < delay_nodes; ++j)
      add(j * n + i, i, 1, lagrange_at(nodes, nodes[j], true));
  }
  return eigenvalues(matrix, size);
}

// The sentence goes on from "It is". Sets `is_stable` unless the roots leave that open.
std::string stability_of(const Equations& model, const Path& path, const AtRest& rest,
                         std::optional<bool>& is_stable) {
  Roots roots;
  if (model.delay && contains(model.graph, right_hand_sides(model), Op::past)) {
    roots = characteristic_roots(model, rest);
  } else if (model.states.size() <= max_dense_size) {
    roots = all_eigenvalues(model, rest.time, rest.point, path.sizes());
  }
  if (roots.empty())
    return "not known whether it is stable, which takes a smaller or plainer model.";
  double largest = 0;
  for (const auto root : roots) largest = std::max(largest, std::abs(root));
  const auto zeros =
      std::erase_if(roots, [&](auto root) { return std::abs(root) <= neutral_share * largest; });
  const auto rightmost = std::ranges::max_element(roots, {}, [](auto root) { return root.real(); });
  if (rightmost == roots.end() || std::abs(rightmost->real()) <= neutral_share * largest)
    return "neutral: to first order, a small deviation neither grows nor dies away.";
  is_stable = rightmost->real() < 0;
  std::string text = fmt::format(
      "{} with a time scale of {:.3g}",
      *is_stable ? "stable: a small deviation dies away" : "unstable: a small deviation grows",
      1 / std::abs(rightmost->real()));
  if (std::abs(rightmost->imag()) > neutral_share * largest)
    text += fmt::format(", and oscillates with a period of {:.3g}",
                        2 * std::numbers::pi / std::abs(rightmost->imag()));
  return text + (zeros > 0 && *is_stable
                     ? ". One that changes a conserved total, or the like, stays."
                     : ".");
}

std::string values_in_words(const Equations& model, std::span<const double> point) {
  std::vector<std::string> values;
  values.reserve(model.states.size());
  for (std::size_t i = 0; i < model.states.size(); ++i)
    values.push_back(fmt::format("{} = {:.6g}", printable(model.states[i].name), point[i] + 0.0));
  return values.size() > max_listed_values ? "" : ", at " + in_words(values);
}

bool starts_at_rest(const Equations& model, const Job& job) {
  return !model.steady_start.empty() && std::ranges::all_of(model.states, [&](const State& state) {
    const auto rate = state.open ? model.steady_start[*state.open].rate : std::nullopt;
    return state.algebraic || (rate && job.parameters[*rate] == 0);
  });
}

}  // namespace

void diagnose_steady_states(const Subject& subject, const Path& path, Diagnosis& result) {
  const Equations& model = subject.model();
  std::vector<Output> columns = state_columns(model);
  for (std::size_t i = 0; i < model.parameters.size(); ++i)
    columns.push_back({&model.parameters[i], Slot{Argument::parameter, i}});
  Job job = subject.job();
  const double start = job.from = job.to = job.experiment->start;
  job.rows_per_step = 0;
  job.tolerance = declared_tolerance(model, default_rtol / 100);
  if (starts_at_rest(model, job) && path.time(0) == start) {
    std::optional<bool> is_stable;
    const AtRest rest{start, path.point(0)};
    result.findings.push_back(fmt::format("The run starts at rest{}. There it is {}",
                                          values_in_words(model, rest.point),
                                          stability_of(model, path, rest, is_stable)));
  }
  if (!model.inputs.empty() || model.boundary || model.period != Graph::zero) return;
  job.times = {infinity};
  const Trajectory limit = subject.run(job, {.outputs = columns});
  if (limit.stopped) return;
  if (limit.breakdown)
    return result.findings.push_back("In the long run, " + describe(*limit.breakdown, model) + ".");
  for (std::size_t i = 0; i < model.states.size(); ++i)
    result.steady_state[model.states[i].name] = limit.values[i];
  const AtRest rest{limit.rested_until, limit.values};
  result.findings.push_back(fmt::format("The run comes to a steady state{}. It is {}",
                                        values_in_words(model, rest.point),
                                        stability_of(model, path, rest, result.stable)));
}

}  // namespace odesmith
