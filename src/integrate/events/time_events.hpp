#pragma once

#include <optional>
#include <vector>

#include "integrate/workspace.hpp"
#include "model/experiment.hpp"

namespace odesmith {

/// The instants that are known beforehand: schedules, the samples of inputs, and doses.
class TimeEvents {
 public:
  explicit TimeEvents(Workspace& workspace);

  /// Gives the event, if any, whose schedule makes no sense.
  std::optional<std::size_t> begin(double t, double direction, const Forcing& forcing);

  /// Infinity in the direction of the run if there is none.
  double next_time() const;

  /// Sets the inputs' parameters for the time from `t` on.
  void advance_inputs(double t);

  std::size_t schedule_count() const { return schedules_.size(); }
  std::size_t scheduled_event(std::size_t k) const { return schedules_[k].event; }
  /// If the k-th schedule is due at `t`: how many periods lie before it. It is then done.
  std::optional<double> take_scheduled(std::size_t k, double t);

  /// The index of the next dose if it is due at `t`. It is then done.
  std::optional<std::size_t> take_dose(double t);
  const Forcing::Dose& dose(std::size_t index) const { return forcing_->doses[index]; }

  void keep(Archive& archive) { archive(schedules_, cursors_, piece_ends_, next_dose_); }

 private:
  struct Schedule {
    std::size_t event;
    double period = 0, from = 0, last = 0, count = 0;

    bool is_over() const { return count < 0 || count > last; }
    double time() const { return from + count * period; }
  };

  Workspace& workspace_;
  Kernel schedule_values_;
  std::vector<double> values_;
  std::vector<Schedule> schedules_;
  std::vector<std::size_t> cursors_;  // Each input's sample at the start of its piece.
  std::vector<double> piece_ends_;
  const Forcing* forcing_ = nullptr;
  std::size_t next_dose_ = 0;
  double direction_ = 1;
};

}  // namespace odesmith
