#include "lower/delays.hpp"

#include "expr/traverse.hpp"
#include "lower/system.hpp"

namespace odesmith {

DelayLowering::DelayLowering(System& system, const std::vector<bool>& is_assigned)
    : system_(system), graph_(system.graph), delays_(system.delays), is_assigned_(is_assigned) {}

Expr DelayLowering::slot(std::size_t index) {
  return {graph_, graph_.symbol(Argument::parameter, index)};
}

std::size_t DelayLowering::take_slots(std::size_t count) {
  return (system_.slots += count) - count;
}

// The past of the time itself stands for the truth of "that is before the start".
Id DelayLowering::shifted(Id value, Id time, const std::function<Id(Id)>& resolve) {
  const Equations& model = *system_.model;
  const auto signal = [&](Id id, const std::optional<Id>& history) {
    const Id stored = graph_.make(Op::past, id, time);
    if (!history) return stored;
    const Id is_before = graph_.make(Op::past, graph_.symbol(Argument::time), time);
    // Later its time stands still, so that its switches and poles are not met again.
    const Id early = graph_.make(Op::select, is_before, time, graph_.constant(model.start));
    return graph_.make(Op::select, is_before, shifted(resolve(*history), early, resolve), stored);
  };
  const auto shift = [&](Id id, const Node& node, const std::array<Id, 3>& args) {
    if (node.op == Op::past) return graph_.make(Op::past, node.args[0], args[1]);
    if (node.is_symbol(Argument::time)) return time;
    if (node.is_symbol(Argument::state)) return signal(id, model.states[node.slot().index].history);
    if (node.is_symbol(Argument::parameter))
      return is_assigned_[node.slot().index] ? signal(id, {}) : id;
    for (const Input& input : model.inputs) {
      if (input.value == id) return signal(id, input.history);
    }
    return node.op == Op::constant ? id : graph_.make(node.op, args[0], args[1], args[2]);
  };
  return fold<Id>(graph_, std::array{value}, shift)[0];
}

std::vector<Id> DelayLowering::push_down(std::span<const Id> roots,
                                         const std::function<Id(Id)>& resolve) {
  std::vector<Id> result = rewrite(graph_, roots, [&](Id id) {
    const Node node = graph_[id];
    return node.op == Op::past ? shifted(node.args[0], node.args[1], resolve) : id;
  });
  has_roots_ |= contains(graph_, result, Op::sqrt) || contains(graph_, result, Op::pow);
  return result;
}

// Estrin's scheme, whose chain of operations is short.
Id DelayLowering::polynomial(const Lag& lag, std::size_t first) {
  Expr power = (Expr(graph_, lag.time) - slot(lag.first_slot + Lag::centre)) *
               slot(lag.first_slot + Lag::scale);
  std::vector<Expr> terms;
  terms.reserve(reading_terms);
  for (std::size_t k = 0; k < reading_terms; ++k) terms.push_back(slot(first + k));
  for (std::size_t count = reading_terms / 2; count > 0; count /= 2, power = power * power) {
    for (std::size_t k = 0; k < count; ++k) terms[k] = terms[2 * k] + terms[2 * k + 1] * power;
  }
  if (!has_roots_) return terms[0].id;
  // A root must not fail where the stored value is zero, and its polynomial a little less.
  const Expr value = terms[0];
  const Expr zero = value.number(0);
  const Expr is_error =
      call(Op::less, value, zero) * call(Op::less, -slot(first + reading_terms), value);
  return select(is_error, zero, value).id;
}

Id DelayLowering::read(const Node& past, const std::function<void(Id)>& watch) {
  const auto [what, time, unused] = past.args;
  const auto [place, is_new] = lag_of_.try_emplace(time, delays_.lags.size());
  if (is_new) {
    const std::size_t first = take_slots(Lag::slot_count);
    delays_.lags.push_back(
        {.time = time, .first_slot = first, .high_crossing = system_.zero_crossings.size()});
    for (const std::size_t bound : {Lag::high, Lag::low})
      watch((Expr(graph_, time) - slot(first + bound)).id);
  }
  Lag& lag = delays_.lags[place->second];
  if (graph_[what].is_symbol(Argument::time)) return slot(lag.first_slot + Lag::is_before_start).id;

  const auto [signal, is_new_signal] = signal_of_.try_emplace(what, delays_.signals.size());
  if (is_new_signal) delays_.signals.push_back(what);
  const auto [value, is_new_value] = values_.try_emplace({place->second, signal->second});
  if (is_new_value) {
    const std::size_t first = take_slots(reading_terms + 1);
    value->second = polynomial(lag, first);
    lag.readings.push_back({signal->second, first, value->second});
  }
  return value->second;
}

void DelayLowering::finish() {
  const std::vector<Parameter>& parameters = system_.model->parameters;
  delays_.block_size = delays_.signals.size();
  std::map<std::size_t, Id> floors;
  const Binding foreseen = [&](Slot one) -> std::optional<Id> {
    if (one.argument == Argument::time) return std::nullopt;
    if (one.argument == Argument::parameter) {
      if (const auto known = floors.find(one.index); known != floors.end()) return known->second;
      if (one.index < parameters.size() && !is_assigned_[one.index] &&
          parameters[one.index].role != Parameter::Role::from_data)
        return std::nullopt;
    }
    return graph_.symbol(Argument::state);
  };
  for (const ZeroCrossing& one : system_.zero_crossings) {
    if (one.is_floor)
      floors[one.held] = graph_.make(Op::floor, substitute(graph_, one.event_function, foreseen));
  }
  for (Lag& lag : delays_.lags) {
    lag.earliest = substitute(graph_, lag.time, foreseen);
    lag.shift_slot = take_slots(2 * system_.directions);
  }
}

void DelayLowering::add_direction(std::vector<Id>& slot_tangents) {
  slot_tangents.resize(system_.slots, Graph::zero);
  for (Lag& lag : delays_.lags) {
    slot_tangents[lag.first_slot + Lag::low] = slot(lag.shift_slot + 2 * directions_).id;
    slot_tangents[lag.first_slot + Lag::high] = slot(lag.shift_slot + 2 * directions_ + 1).id;
    const std::size_t count = lag.readings.size() / (directions_ + 1);
    for (std::size_t r = 0; r < count; ++r) {
      const Lag::Reading own = lag.readings[r];
      const std::size_t first = take_slots(reading_terms + 1);
      for (std::size_t k = 0; k < reading_terms; ++k)
        slot_tangents[own.slot + k] = slot(first + k).id;
      lag.readings.push_back({(directions_ + 1) * delays_.block_size + own.signal, first});
    }
  }
  ++directions_;
}

}  // namespace odesmith
