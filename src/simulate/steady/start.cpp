#include "simulate/steady/start.hpp"

namespace odesmith {

std::vector<std::size_t> open_states(const Equations& model) {
  std::vector<std::size_t> states(model.steady_start.size());
  for (std::size_t i = 0; i < model.states.size(); ++i) {
    if (const auto place = model.states[i].open) states[*place] = i;
  }
  return states;
}

std::vector<double> values_in(const Equations& model, const std::vector<bool>& given,
                              const Job& job) {
  Overrides overrides(model.parameters.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i]) overrides[i] = job.parameters[i];
  }
  return parameter_values(model, overrides);
}

}  // namespace odesmith
