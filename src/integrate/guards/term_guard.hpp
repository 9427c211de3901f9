#pragma once

#include "integrate/guards/kink_search.hpp"
#include "integrate/guards/term_influence.hpp"
#include "integrate/stepper.hpp"

namespace odesmith {

/// Keeps a step from jumping over a narrow feature of the right-hand side, whose tails may be too
/// thin to show in an error estimate. It also makes steps end on kinks.
class TermGuard {
 public:
  struct Verdict {
    double share = 1;           // Below 1, only so much of the step may be tried again.
    bool is_undefined = false;  // The step leaves the domain of a root.
    bool is_blurred = false;    // It meets a pulse that is about as narrow as the tolerance.
  };

  explicit TermGuard(Workspace& workspace);

  bool is_needed() const { return !kinds_.empty(); }
  void begin();

  /// Judges the step that `stepper` has just attempted. It passes any below the size `shortest`.
  Verdict judge(Stepper& stepper, double t, double h, double shortest);

  /// Whether the last steps have had to be shortened. The next should then not grow at once.
  bool is_approaching() const { return passes_ == 1 && free_size_ > 0 && !is_cornering_; }

  void keep(Archive& archive) { archive(free_size_, passes_, is_cornering_); }

 private:
  bool is_suspect(std::size_t term) const;
  Verdict examine(Stepper& stepper, double t, double h);
  double smooth_share(std::size_t term) const;
  bool leaves_domain();

  Workspace& workspace_;
  TermSampler sampler_;
  KinkSearch kink_search_;
  std::optional<TermInfluence> influence_;
  std::vector<NarrowTerm::Kind> kinds_;
  std::vector<std::size_t> suspects_, kinks_;
  double density_ = 1;
  double free_size_ = 0;  // The step that error control had chosen when this guard began to act.
  int passes_ = 0;        // Steps in a row that have passed.
  bool is_cornering_ = false;  // The last step that it shortened was to end on a kink.
};

}  // namespace odesmith
