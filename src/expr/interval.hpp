#pragma once

#include <span>
#include <vector>

#include "base/interval.hpp"
#include "expr/graph.hpp"

namespace odesmith {

/// Bounds expressions of the time and the states over intervals of those. What follows from the
/// parameters alone is kept until they change, and branches that they rule out are skipped.
class IntervalFunction {
 public:
  IntervalFunction() = default;
  IntervalFunction(const Graph& graph, std::span<const Id> roots);

  /// One interval for each root, valid until the next call.
  std::span<const Interval> operator()(const double* parameters, std::span<const Interval> states,
                                       Interval time);

 private:
  void follow(const double* parameters);
  std::uint8_t arguments_read_by(const Node& gate) const;
  void find_live_nodes();
  void evaluate(std::span<const Id> positions);

  std::vector<Node> nodes_;  // Their arguments are positions in this list.
  std::vector<std::size_t> roots_;
  std::vector<Id> parameters_, variables_;  // The symbols.
  std::vector<Id> fixed_, live_;  // Operations on parameters alone; the others that the roots need.
  std::vector<Id> gates_;  // Choices and products, in which a parameter may shut an argument out.
  std::vector<std::uint8_t> arguments_read_;
  bool is_first_call_ = true;
  std::vector<Interval> values_;
  std::vector<Interval> results_;
};

}  // namespace odesmith
