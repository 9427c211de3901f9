#pragma once

#include <memory>
#include <vector>

#include "integrate/linear/growing_modes.hpp"
#include "integrate/stepper.hpp"

namespace odesmith {

/// Looks for small deviations that should grow, and do not. A long implicit step damps a deviation
/// that is below the tolerance, and rounding erases one that is smaller still. Two solves would
/// lose it alike, so their comparison cannot show this.
///
/// Usually it takes a few samples of a run, and only reports. Under `Tolerance::follows_growth` it
/// judges every step.
class GrowthGuard {
 public:
  explicit GrowthGuard(Workspace& workspace)
      : workspace_(workspace),
        rhs_(workspace.n),
        can_move_(workspace.system.block_size()),
        is_stuck_(can_move_),
        is_sunk_(can_move_) {}

  /// `span` is the signed length of the run.
  void begin(const Job& job, Trajectory& trajectory, double t, double span);

  bool is_sample_due(double t) const { return span_ * (t - next_sample_) >= 0; }
  /// Looks at the workspace's `now`, where `stepper` takes steps of this size.
  void sample(const Stepper& stepper, double t, double size);

  bool follows() const { return follows_; }
  /// The longest step that follows the growth at the workspace's `next`. If `size` is no longer,
  /// that step is taken to stand.
  double judge(const Stepper& stepper, double t, double size);

  void keep(Archive& archive) {
    archive(next_sample_, follows_, lost_growth_, were_stuck_);
    if (modes_) modes_->restart();
  }

 private:
  GrowingModes::Fastest modes_of(const StateSet& states, double t, double* y, double size);
  double blur(std::size_t i, double value);
  bool may_drift();
  bool grows_from_depth(double t, double size);
  void sort_states(double t, double* y, double size);
  double longest_step(const Stepper& stepper, double t, double* y, double size);

  Workspace& workspace_;
  Trajectory* trajectory_ = nullptr;
  std::unique_ptr<GrowingModes> modes_;
  std::vector<double> start_, rhs_;
  StateSet can_move_;  // All but those that rest exactly where they were put.
  StateSet is_stuck_;  // Those of them that move by no more than their errors.
  StateSet were_stuck_, is_sunk_;
  double fineness_ = 1;
  double span_ = 0, end_ = 0, next_sample_ = 0;
  double stuck_rate_ = 0;   // How fast a deviation of the stuck states would grow now.
  double lost_growth_ = 0;  // The logarithm of how much it would have grown.
  bool follows_ = false, any_stuck_ = false;
};

}  // namespace odesmith
