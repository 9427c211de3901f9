#pragma once

#include <algorithm>
#include <vector>

#include "integrate/error_weights.hpp"

namespace odesmith {

/// Turns states into rows of outputs, and surveys the run for the self-check.
class Recorder {
 public:
  Recorder(Workspace& workspace, const ErrorWeights& weights);

  void begin(const Job& job, Trajectory& trajectory, double direction);

  /// The time of the next row that was asked for; infinity in the direction of the run at the end.
  double next_time() const { return next_time_; }
  /// The times of that row and all later ones.
  std::span<const double> times_left() const { return times_.subspan(next_row_); }
  std::size_t row_count() const { return times_.size(); }

  /// Records the next `count` rows from as many sets of states at `y`.
  void record_next(double* y, std::size_t count = 1);
  /// Records a row that was not asked for by its time.
  void record(double t, double* y);

  /// Notes the values before the events at `t`.
  void open_instant(double t);
  /// Records the rows that are due and come before dose `next_dose`.
  void record_due(double t, double blur, std::size_t next_dose);
  void close_instant() { in_instant_ = false; }

  void note_firing(std::size_t event, double t) {
    if (job_->survey) trajectory_->firings.push_back({event, t});
  }
  /// Takes note of the states that the workspace holds now.
  void survey(double t) {
    survey_outputs(t, workspace_.now);
    note_lowest({workspace_.now, workspace_.n});
  }
  void survey_outputs(double t, double* y) {
    if (copied_ < width_) survey_computed(t, y);
  }
  /// The least size of each state over steps that were not surveyed.
  void note_lowest(std::span<const double> sizes) {
    for (std::size_t i = 0; i < clearance_.size(); ++i)
      clearance_[i] = std::min(clearance_[i], workspace_.clearance(i, sizes[i]));
  }
  void finish_survey(double t);

  void keep(Archive& archive) { archive(clearance_, next_row_, next_time_); }

 private:
  void evaluate(Kernel& kernel, double t, double* y, double* results);
  void evaluate_row(double t, double* y, double* row);
  void survey_computed(double t, double* y);
  double size_so_far(std::size_t output) const;
  void save_before(const double* y);
  void aim_at_next_row();

  Workspace& workspace_;
  const ErrorWeights& weights_;
  std::size_t width_;
  std::size_t copied_ = 0;        // The first outputs are mostly the states, and need no kernel.
  Kernel computed_, term_sizes_;  // Of the others.
  bool reads_before_ = false, in_instant_ = false;
  std::vector<double> before_;  // The states, then the parameter slots.
  std::vector<double> row_, row_before_;
  std::vector<double> clearance_;  // Negative for a state that has sunk.
  const Job* job_ = nullptr;
  std::span<const double> times_;  // The job's on this side of the start, in the order of the run.
  std::span<const std::size_t> doses_before_;
  std::vector<double> reversed_times_;
  Trajectory* trajectory_ = nullptr;
  std::size_t next_row_ = 0;
  std::size_t most_held_ = SIZE_MAX;  // More rows than these go to a file.
  double next_time_ = 0, direction_ = 1;
};

}  // namespace odesmith
