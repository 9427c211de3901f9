#pragma once

#include <vector>

#include "model/equations.hpp"

namespace odesmith {

/// The values of a growing graph at one typical point, for choices such as that of a pivot.
class Sample {
 public:
  /// The point lies a little beside `guesses`, one for each state symbol, to miss chance zeros.
  Sample(const Equations& model, std::vector<Id> guesses);

  double operator()(Id id);
  /// Whether no run can change the value: it reads only parameters that no event sets.
  bool is_invariant(Id id);

 private:
  double parameter(std::size_t index);
  double symbol(Slot slot);

  const Equations& model_;
  std::vector<Id> guesses_;
  std::vector<double> parameters_, values_;
  std::vector<bool> changing_;  // Whether a run changes each of the model's first parameters.
  std::vector<bool> is_open_;   // Whether its value is only a placeholder.
  std::vector<bool> varies_;
};

}  // namespace odesmith
