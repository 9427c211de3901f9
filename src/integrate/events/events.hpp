#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "integrate/consistency.hpp"
#include "integrate/delays/past.hpp"
#include "integrate/events/bound_watch.hpp"
#include "integrate/events/contacts.hpp"
#include "integrate/events/event_queue.hpp"
#include "integrate/events/iteration.hpp"
#include "integrate/events/locator.hpp"
#include "integrate/events/time_events.hpp"
#include "integrate/recorder.hpp"
#include "integrate/run_log.hpp"

namespace odesmith {

/// Carries a run through its instants: the start, the crossings of switches, and the time events.
/// What goes wrong, and a `stop`, are left in the trajectory.
class Events {
 public:
  /// `past` is null without delays.
  Events(Workspace& workspace, Recorder& recorder, Past* past);

  /// Makes the start values consistent, and acts on what is due at the start.
  void begin(const Forcing& forcing, Trajectory& trajectory, double t, double direction);

  /// The next instant that is known beforehand, or infinity in the direction of the run.
  double next_time() const { return next_time_; }

  const ZeroCrossings& zero_crossings() const { return crossings_; }
  bool needs_locating() const { return locator_.is_needed(); }
  bool screens() const { return locator_.screens(); }
  bool locates_only_lags() const { return locates_only_lags_; }
  /// The share of a step at which switches cross. `process` must follow at that time.
  std::optional<double> locate(const Polynomial& solution, double t, double h) {
    located_.clear();
    return locator_.find(solution, t, h, located_);
  }

  /// Whether the equations lead against the crossing that was just located at `theta` and `t`.
  bool opposes_crossing(const Polynomial& solution, double theta, double t);

  /// Solves the algebraic equations from the present values. Returns false if that fails.
  bool solve_algebraic(double t) { return !consistency_.solve(t); }

  /// Rows within `blur` of `t` count as being at it.
  void process(double t, double blur);

  /// After each step.
  void watch_bounds(double t) {
    if (bounds_) [[unlikely]]
      bounds_->observe(t);
  }
  /// The run has come to its end at `t`.
  void end(double t);

  void keep(Archive& archive);

 private:
  void act_and_settle(double t, double blur);
  bool settle_switches(double t, double blur, bool is_exhausted);
  bool comes_to_rest(std::size_t crossing, std::size_t event, double t, double blur);
  bool is_set_off_by(std::size_t event, std::size_t crossing) const;
  double rest_share();
  void undo(std::size_t event, double t, double blur);
  void note_risen_conditions(double t);
  bool was_true(std::size_t event) const { return conditions_seen_[event] != 0; }
  void act_on_due(double t, double blur);
  bool is_at_timed_boundary() const;
  void leave_timed_boundary(double t, double blur);
  void take_schedules(double t);
  bool take_queued(double t);
  void fire(std::size_t event, double t);
  void make_consistent(double t);
  void solve_mixed(double t);
  bool end_round(double t);
  void follow_switches(double t);
  void settle_prehistory(double t, const Forcing& forcing);
  void pass_breaks_first(double t);
  void unshift_sensitivities(double t);
  void shift_sensitivities(double t, std::optional<std::size_t> by_switch);
  void add_shift(double t, double sign);
  void log(RunLog::Kind kind, std::size_t index, double t) {
    if (workspace_.log != nullptr) workspace_.log->add(kind, index, t);
  }
  void log_shift(RunLog::Kind kind, std::size_t index, double t, double periods = 0);
  void watch_for_accumulation(double t);
  void fail(Breakdown::Cause cause, double t, std::optional<std::size_t> by_switch,
            std::optional<Contact> contact = {});

  Workspace& workspace_;
  Recorder& recorder_;
  Past* past_;
  ZeroCrossings crossings_;
  Contacts contacts_;
  Locator locator_;
  TimeEvents time_events_;
  Consistency consistency_;
  std::unique_ptr<EventQueue> queue_;          // Only for a model with queued events.
  std::unique_ptr<EventIteration> iteration_;  // Only for a Modelica model that switches.
  std::unique_ptr<BoundWatch> bounds_;
  Kernel conditions_, shifts_;
  std::vector<Kernel> actions_;
  std::vector<double> values_;  // What a kernel has just computed.
  std::vector<double> point_;
  std::vector<double> conditions_seen_;
  std::vector<std::size_t> due_;                           // In any order, and some more than once.
  std::vector<bool> undone_;                               // At this instant.
  std::vector<std::size_t> fired_;                         // By their conditions, at this instant.
  std::vector<std::vector<std::size_t>> condition_slots_;  // The parameter slots that each reads.
  std::vector<Crossing> located_;
  Trajectory* trajectory_ = nullptr;
  std::optional<std::size_t> last_fired_;
  double start_ = 0, direction_ = 1, next_time_ = 0, last_instant_ = 0;
  int crowded_ = 0;  // Instants in a row that came all but at once.
  bool shifted_ = false, locates_only_lags_ = true;
  bool is_passed_on_ = false;  // Nothing but lags that meet breaks has caused this instant.
};

}  // namespace odesmith
