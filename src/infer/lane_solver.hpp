#pragma once

#include "infer/lane_model.hpp"
#include "simulate/regimen.hpp"

namespace odesmith {

/// One solve of one condition.
struct LaneRun {
  const Condition* condition;
  const std::vector<double>* parameters;
  std::span<const std::size_t> varied;  // These take the `values` in place of `parameters`.
  std::span<const double> values;
  const DosePlan* plan;
  std::span<const std::size_t> rows;  // Of each datum, in the plan.
  std::int64_t max_steps;
  double* results;  // What the model's observables give, for one datum after another.
  std::int64_t steps = 0;
  bool is_solved = false;
};

/// Takes runs through the lanes of a `LaneModel`. A run does not depend on its neighbours.
class LaneSolver {
 public:
  LaneSolver(std::unique_ptr<LaneModel> model, std::size_t datum_size);

  void solve(std::span<LaneRun> runs, double rtol);

 private:
  struct Lane {
    LaneRun* run = nullptr;
    std::size_t dose = 0, datum = 0;
    std::vector<double> terms;
  };

  double& clock(std::size_t slot, std::size_t lane) {
    return state_[(model_->variables + slot) * width_ + lane];
  }
  bool start(std::size_t lane, LaneRun& run, double rtol);
  bool pass_stops(std::size_t lane, bool is_loaded);

  std::unique_ptr<LaneModel> model_;
  std::size_t width_, datum_size_;
  std::vector<Lane> lanes_;
  AlignedVector state_, terms_;
  std::vector<double> parameters_, point_;
};

}  // namespace odesmith
