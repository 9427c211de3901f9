#include "lower/sample.hpp"

#include <algorithm>
#include <numbers>

#include "expr/traverse.hpp"

namespace odesmith {
namespace {

constexpr double displacement = 1e-3;  // It is relative, unless the guess is zero.

// The result lies between 1 and 2, and differs for every index.
double irregular(std::size_t index) {
  return 1 + std::fmod(std::numbers::phi * static_cast<double>(index + 1), 1.0);
}

}  // namespace

Sample::Sample(const Equations& model, std::vector<Id> guesses)
    : model_(model), guesses_(std::move(guesses)) {
  for (const Parameter& one : model.parameters) {
    changing_.push_back(one.role == Parameter::Role::from_data);
    is_open_.push_back(model.iterates_events() && one.role == Parameter::Role::internal &&
                       !one.is_final && one.value == Graph::zero);
  }
  for (const Event& event : model.events) {
    for (const Assignment& assignment : event.assignments) {
      if (assignment.slot.argument == Argument::parameter) changing_[assignment.slot.index] = true;
    }
  }
  for (std::size_t i = 0; i < changing_.size(); ++i) {
    for (const std::size_t used :
         symbols_in(model.graph, model.parameters[i].value, Argument::parameter))
      changing_[i] = changing_[i] || changing_[used];
  }
}

double Sample::parameter(std::size_t index) {
  if (index >= model_.parameters.size()) return 0;
  while (parameters_.size() <= index) append_parameter_value(model_, parameters_);
  return parameters_[index];
}

double Sample::symbol(Slot slot) {
  if (slot.argument == Argument::parameter) {
    const double value = parameter(slot.index);
    const bool is_unguessed = value == 0 && slot.index < is_open_.size() && is_open_[slot.index];
    return is_unguessed ? irregular(slot.index) : value;
  }
  if (slot.argument == Argument::time) return model_.start + displacement;
  const bool has_guess = slot.argument == Argument::state && slot.index < guesses_.size();
  const double guess = evaluate(model_.graph, std::array{has_guess ? guesses_[slot.index] : 0},
                                [&](Slot used) { return parameter(used.index); })[0];
  return guess + displacement * irregular(slot.index) * (guess == 0 ? 1 : guess);
}

double Sample::operator()(Id id) {
  while (values_.size() <= id) {
    const Node node = model_.graph[static_cast<Id>(values_.size())];
    if (node.op == Op::constant) {
      values_.push_back(node.value());
      varies_.push_back(false);
    } else if (node.op == Op::symbol) {
      const std::size_t index = node.slot().index;
      values_.push_back(symbol(node.slot()));
      varies_.push_back(!node.is_parameter_only() ||
                        (index < changing_.size() && changing_[index]));
    } else {
      const auto [a, b, c] = node.args;
      values_.push_back(apply(node.op, values_[a], values_[b], values_[c]));
      varies_.push_back(varies_[a] || varies_[b] || varies_[c]);
    }
  }
  return values_[id];
}

bool Sample::is_invariant(Id id) {
  (*this)(id);
  return !varies_[id];
}

}  // namespace odesmith
