#include "integrate/delays/feedback.hpp"

#include <map>

#include "numeric/digraph.hpp"

namespace odesmith {

Feedback::Feedback(Workspace& workspace)
    : workspace_(workspace), gain_(workspace.system.block_size()), damping_(gain_) {
  const System& system = workspace.system;
  Graph& graph = workspace.compiled.graph();
  const std::size_t n = system.block_size();
  // A past value moves with its constant term, which is made a state after the others.
  std::map<std::size_t, Id> stand_ins;
  std::vector<std::size_t> sources, slots;
  for (const Lag& lag : system.delays.lags) {
    for (const Lag::Reading& reading : lag.readings) {
      const Node signal = graph[system.delays.signals[reading.signal]];
      if (reading.value == Graph::zero || !signal.is_symbol(Argument::state)) continue;
      stand_ins[reading.slot] = graph.symbol(Argument::state, n + sources.size());
      sources.push_back(signal.slot().index);
      slots.push_back(reading.slot);
    }
  }
  const SparseRows rows = jacobian(
      graph, substitute(graph, std::span(system.rhs).first(n), [&](Slot slot) -> std::optional<Id> {
        const auto place = stand_ins.find(slot.index);
        if (slot.argument != Argument::parameter || place == stand_ins.end()) return std::nullopt;
        return place->second;
      }));
  const auto source_of = [&](std::size_t column) {
    return column < n ? column : sources[column - n];
  };
  Adjacency needs(n);
  for (std::size_t i = 0; i < n; ++i) {
    for (const SparseEntry& entry : rows[i]) needs[i].push_back(source_of(entry.column));
  }
  std::vector<std::size_t> loop_of(n);
  for (const auto& loop : strong_components(needs)) {
    for (const std::size_t i : loop) loop_of[i] = loop[0];
  }
  std::vector<Id> entries;
  for (std::size_t i = 0; i < n; ++i) {
    for (const auto& [column, value] : rows[i]) {
      const bool counts = column < n ? column == i : loop_of[source_of(column)] == loop_of[i];
      if (!counts || workspace.mass[i] == 0) continue;
      couplings_.push_back({i, source_of(column), column >= n});
      entries.push_back(value);
    }
  }
  values_.resize(entries.size());
  kernel_ =
      workspace.compiled.kernel(substitute(graph, entries, [&](Slot slot) -> std::optional<Id> {
        if (slot.argument != Argument::state || slot.index < n) return std::nullopt;
        return graph.symbol(Argument::parameter, slots[slot.index - n]);
      }));
}

void Feedback::update(double t) {
  kernel_(workspace_.parameters.data(), workspace_.now, values_.data(), t);
  std::ranges::fill(gain_, 0);
  for (std::size_t k = 0; k < couplings_.size(); ++k) {
    const auto [row, source, is_delayed] = couplings_[k];
    if (!is_delayed) {
      damping_[row] = std::max(0.0, -values_[k]);
    } else if (row == source || workspace_.weight(row) > 2 * min_tolerance) {
      const double gain =
          std::abs(values_[k]) * (workspace_.weight(source) / workspace_.weight(row));
      if (gain < infinity) gain_[row] += gain;
    }
  }
}

double Feedback::longest_step() const {
  double excess = 0;
  for (std::size_t i = 0; i < gain_.size(); ++i) excess = std::max(excess, gain_[i] - damping_[i]);
  return 1 / excess;
}

double Feedback::contraction(double size) const {
  double largest = 0;
  for (std::size_t i = 0; i < gain_.size(); ++i)
    largest = std::max(largest, gain_[i] / (1 / size + damping_[i]));
  return largest;
}

}  // namespace odesmith
