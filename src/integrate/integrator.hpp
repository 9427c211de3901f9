#pragma once

#include "integrate/driver.hpp"
#include "integrate/events/events.hpp"
#include "integrate/guards/growth_guard.hpp"
#include "integrate/guards/term_guard.hpp"
#include "integrate/row_finder.hpp"
#include "integrate/selector.hpp"
#include "integrate/setup_kernel.hpp"

namespace odesmith {

/// The driver of every method that chooses its own instants. Its loop is in step_loop.cpp.
class Integrator : public Driver {
 public:
  enum class Direction : bool { forwards, backwards };

  /// Refuses a method that cannot solve the system. Only a fixed-step method reads `fixed_step`.
  Integrator(std::shared_ptr<CompiledSystem> compiled, const Method& method, double fixed_step = 0);

  void run(const Job& job, Trajectory& trajectory) override;
  const System& system() const override { return workspace_.system; }

  // A run in parts. It goes from the experiment's start in one direction.

  /// The job and the trajectory must outlive the run.
  void begin(const Job& job, Trajectory& trajectory, Direction direction = Direction::forwards);
  bool is_done() const { return !is_running() || !(clock_.distance_to(end_) > 0); }
  /// Goes on until one more step has been accepted, or the run is done.
  void take_step();
  void finish();

  /// Factors that a method keeps are dropped, so a run takes the same steps from here on whether or
  /// not it is restored.
  Checkpoint checkpoint();
  /// The checkpoint may come from any integrator that has begun the same job on the same system.
  void restore(const Checkpoint& checkpoint);

  /// Makes all later runs write to `log`, which must outlive them.
  void write_log(RunLog& log) { workspace_.log = &log; }
  /// Writes the log's page again that began at this checkpoint of the last run.
  void replay(const Checkpoint& checkpoint);

  // An ensemble takes a run's plain steps in SIMD lanes; see segments.cpp.

  /// A stretch that plain steps may cover. Its distances count from `origin`.
  struct Segment {
    double origin, travelled, size;
    std::span<const double> rows;  // Steps land on these times.
    double end;                    // The next instant.
    double last_row;               // The row or the instant before the segment.
    double longest_share;          // One step may take this share of the gap between two rows.
    std::int64_t max_steps;
    std::size_t passed = 0;  // So many of the rows lie behind.
  };
  static constexpr std::int64_t longest_segment = 256;  // In steps.

  /// For a run that goes forwards. Gives nothing where the next step is not a plain one.
  std::optional<Segment> next_segment();
  /// Takes the run back after `counts.steps` steps, whose end has been left in the workspace and
  /// the error weights. `points` are the states at the rows that were passed.
  void end_segment(const Segment& segment, const Counts& counts, std::span<const double> lowest,
                   double* points);
  /// Takes a step that a lane could not.
  void take_special_step();

  const Plan* plan() const {
    return is_fixed() || growth_.follows() ? nullptr : selector_.stepper().plan();
  }
  Workspace& workspace() { return workspace_; }
  ErrorWeights& weights() { return weights_; }
  const SignGuard& signs() const { return signs_; }
  const ZeroCrossings& zero_crossings() const { return events_.zero_crossings(); }

 private:
  bool is_fixed() const { return fixed_step_ > 0; }
  bool is_running() const { return !trajectory_->breakdown && !trajectory_->stopped; }
  double span_left() const { return clock_.direction * clock_.distance_to(end_); }

  // The loop and its phases.
  void advance(std::int64_t last_step = INT64_MAX);
  bool may_go_on();
  Step limit();
  bool judge(Attempt attempt, Step& step);
  bool passes_guards(Attempt& attempt, double t);
  bool judge_special(const Attempt& attempt, Step& step);
  bool locate(Step& step);
  void accept(const Step& step);
  void notify(const Step& step);
  void reject(double size, double next_size, bool undefined = false);

  // A step with delays; see delayed_step.cpp.
  Attempt attempt_with_delays(Step& step);
  bool remember(const Step& step);
  Polynomial polynomial_to_store(const Polynomial& own, double t, double size);

  // The instants, at which steps begin anew.
  void start(bool repeat);
  void pass_stop();
  void pass_instant(double t, double blur);
  void leave_instant();
  void record_end();

  // Where no step can be taken.
  void stall(double size, bool undefined);
  bool zoom_in(double size);
  std::optional<double> hop_over_singularity();
  bool makes_progress(std::int64_t attempts);
  bool rerun_with_remedy();

  void review_method();
  void restart_method();
  void keep(Archive& archive);
  void advance_by_pages();

  std::shared_ptr<CompiledSystem> compiled_;
  const Method& method_;
  double fixed_step_;
  Workspace workspace_;
  SetupKernel setup_;
  Clock clock_;
  Selector selector_;
  ErrorWeights weights_;
  SignGuard signs_;
  TermGuard terms_;
  GrowthGuard growth_;
  Recorder recorder_;
  RowFinder rows_;
  std::unique_ptr<Past> past_;  // Only for a system with delays.
  Events events_;
  bool reads_every_step_ = false;  // Something needs each step's polynomial.

  const Job* job_ = nullptr;
  Trajectory* trajectory_ = nullptr;
  Trajectory backward_;
  Polynomial solution_;  // Within the current step, if anything reads it.
  std::vector<double> cubic_;
  double end_ = 0;
  double stop_ = 0;  // The next instant that is known, or the end.
  double size_ = 0;  // The next step has this size, unless something cuts it short.
  double max_size_ = infinity;
  double clearance_ = 0;        // A plain step begins so many of its sizes before a row or a stop.
  std::int64_t next_poll_ = 0;  // At this count of attempts, the run looks up from its work.
  int rejections_in_a_row_ = 0;

  struct Stall {
    int zooms = 0, hops = 0;
    double hop_time = 0;
    Breakdown first{};  // The diagnosis from before the first zoom.
  } stall_;
  struct Pace {
    std::int64_t attempts = 0;
    double time = 0,
           distance =
               0;  // When it was last taken, and how far the run had come since the time before.
  } pace_;
  std::map<Remedies, std::unique_ptr<Integrator>> reruns_;
};

}  // namespace odesmith
