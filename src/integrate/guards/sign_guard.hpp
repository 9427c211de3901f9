#pragma once

#include <vector>

#include "integrate/workspace.hpp"

namespace odesmith {

/// Keeps a state from turning negative by error alone, after which many models run away or meet a
/// pole. A crossing is real only if the state's own equation, with the state at zero, pushes it
/// down.
class SignGuard {
 public:
  explicit SignGuard(Workspace& workspace);

  /// Watches the states that are not negative now.
  void begin();
  /// Stops watching those that an event has made negative.
  void after_event();

  /// Whether the step to `next`, which ends at `t`, may stand. A slight false crossing is mended.
  bool allows_step(double t, double direction) {
    int crossed = 0;
    for (std::size_t i = 0; i < workspace_.n; ++i)
      crossed |= workspace_.next[i] < floor_[i] ? 1 : 0;
    return crossed == 0 || judge_crossings(t, direction);
  }

  /// Mends slight false crossings in `count` sets of states between steps.
  void mend(double* points, std::size_t count) {
    const std::size_t n = workspace_.n;
    for (std::size_t i = 0; i < n; ++i) {
      for (std::size_t place = i; floor_[i] == 0 && place < count * n; place += n) {
        if (points[place] < 0 && -points[place] < workspace_.atol()[i]) [[unlikely]]
          points[place] = 0;
      }
    }
  }

  /// For a step that met the edge of a root's domain: sets to zero the states that are within their
  /// tolerance of it and would stay there. False if there is none.
  bool settle_at_zero(double t, double direction);

  const std::vector<double>& floors() const { return floor_; }

  void keep(Archive& archive) { archive(floor_); }

 private:
  bool judge_crossings(double t, double direction);

  Workspace& workspace_;
  std::vector<double> floor_;  // 0 while a state is watched, and else minus infinity.
  std::vector<double> point_;  // The states, then the right-hand side.
};

}  // namespace odesmith
