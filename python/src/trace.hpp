#pragma once

#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "odesmith/recording.hpp"

namespace odesmith::python {

/// A function is too large or has too many branches to gain from being compiled.
class TooLarge : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The arithmetic of all paths through a function. Equal operations on equal values are one.
class Trace {
 public:
  using Value = Recording::Value;

  struct Decision {
    Value condition;
    bool outcome;
  };

  /// The leaves are the time and `states` more. Only if it `samples_time` are tables of the time
  /// kept apart.
  void begin(std::size_t states, std::size_t max_bulk, bool samples_time);
  std::size_t states() const { return states_; }
  /// Throws `TooLarge` if one operation on arrays may not take so many steps.
  void require_room(std::size_t steps) const;

  Value number(double value, bool is_exponent = false);
  Value call(const Builtin* function, Value a, Value b = 0, Value c = 0);
  /// The function of `x` that is `values[k]` from `breaks[k - 1]` on.
  Value look_up(Value x, Recording::Table table);

  std::optional<double> number_of(Value value) const;
  /// Whether the value is 0 or 1 by construction.
  bool is_condition(Value value) const { return is_step(value) && node(value).is_condition; }
  /// Whether it may stay constant for a while and then jump.
  bool is_stepped(Value value) const { return is_step(value) && node(value).is_stepped; }

  /// Begins a path. Its first decisions come out as planned, and later ones as true.
  void follow(std::vector<bool> plan);
  bool decide(Value condition);
  const std::vector<Decision>& decisions() const { return decisions_; }

  /// Takes the `roots` in the trace's numbering, and adds the steps that they need.
  std::pair<Recording, Recording::Numbers> finish(Recording roots) const;

 private:
  struct Node {
    Recording::Step step;  // A parameter has its value here, and a table its place.
    bool is_condition = false, is_stepped = false;
  };

  bool is_step(Value value) const { return value > states_; }
  const Node& node(Value value) const { return nodes_[value - states_ - 1]; }
  Value intern(const Node& made);
  Value& place_of(const Recording::Step& step);
  Value choose(Value x, const Recording::Table& table, std::size_t first, std::size_t last);

  std::size_t states_ = 0, max_bulk_ = 0;
  bool samples_time_ = false;
  std::vector<Node> nodes_;
  std::vector<Value> places_;  // A hash table with open addressing; 0 is vacant.
  std::vector<Recording::Table> tables_;
  std::vector<bool> plan_;
  std::vector<Decision> decisions_;
};

}  // namespace odesmith::python
