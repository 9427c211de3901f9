#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "integrate/trajectory.hpp"
#include "lower/system.hpp"

namespace odesmith {

/// Finds the initial values of a model's `steady_start`, anew for each job.
class StartFinder {
 public:
  struct Found {
    std::vector<double> values;  // They are followed by their derivatives by each varied parameter.
    bool is_unstable = false;
    std::optional<Breakdown> failure{};
  };

  StartFinder() = default;
  StartFinder(const StartFinder&) = delete;
  StartFinder& operator=(const StartFinder&) = delete;
  virtual ~StartFinder() = default;

  virtual Found find(const Job& job) = 0;
};

// Of the request, these read what is given and what is varied.
std::unique_ptr<StartFinder> make_rest_finder(const Equations& model, const SystemRequest& request);
std::unique_ptr<StartFinder> make_periodic_finder(const Equations& model,
                                                  const SystemRequest& request);

/// The index of the state of each steady start.
std::vector<std::size_t> open_states(const Equations& model);

/// All parameters' values in a job, which holds only the given ones.
std::vector<double> values_in(const Equations& model, const std::vector<bool>& given,
                              const Job& job);

}  // namespace odesmith
