#pragma once

#include <vector>

#include "integrate/linearised/linear_bdf.hpp"

namespace odesmith {

/// What the adjoint of a model with delays reads from later times: how much each past value has
/// counted there. Times are added as they fall.
class Echoes {
 public:
  explicit Echoes(std::size_t count) : count_(count) {}

  /// `order` is that of the step that has come to `t`, or 0 where the adjoint begins anew.
  void add(double t, std::size_t order, const double* values);
  /// It is 0 after the first time that was added.
  double at(double t, std::size_t index) const;
  /// How far back from `t` a step may read without passing over a whole stored one.
  double reach_back(double t) const;

 private:
  /// The first node at or below `t`.
  std::size_t find(double t) const;

  std::size_t count_;
  std::vector<double> times_, values_;
  std::vector<std::size_t> orders_;
};

}  // namespace odesmith
