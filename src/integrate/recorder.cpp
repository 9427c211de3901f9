#include "integrate/recorder.hpp"

#include <algorithm>

#include "lower/rounding.hpp"

namespace odesmith {
namespace {

// Of the size of its terms: what rounding leaves in a difference, for each step and at most.
constexpr double noise_per_step = 16 * epsilon, cancellation_noise = 1e-11;
constexpr double noise_per_rounding = 1e3;  // The same for a state, in errors of one step.
constexpr double min_jump = 1e-9;           // Of an output's size.
constexpr std::size_t usual_steps = 128;

// A state is not fed by its own past.
void forget_past_of(std::span<const std::size_t> states, Workspace& workspace) {
  const System& system = workspace.system;
  for (const Lag& lag : system.delays.lags) {
    for (const Lag::Reading& reading : lag.readings) {
      const Node signal = system.graph[system.delays.signals[reading.signal]];
      if (signal.is_symbol(Argument::state) &&
          std::ranges::binary_search(states, signal.slot().index))
        std::fill_n(&workspace.parameters[reading.slot], reading_terms, 0);
    }
  }
}

}  // namespace

Recorder::Recorder(Workspace& workspace, const ErrorWeights& weights)
    : workspace_(workspace),
      weights_(weights),
      width_(workspace.system.outputs.size()),
      row_(width_),
      row_before_(width_) {
  Graph& graph = workspace.compiled.graph();
  const std::span<const Id> outputs = workspace.system.outputs;
  while (copied_ < std::min(width_, workspace.n) &&
         outputs[copied_] == graph.symbol(Argument::state, copied_))
    ++copied_;
  if (copied_ < width_) computed_ = workspace.compiled.kernel(outputs.subspan(copied_));
  for (const Id id : outputs) reads_before_ |= graph[id].reads(Argument::work);
  if (reads_before_) before_.resize(workspace.n + workspace.system.slots);
}

void Recorder::begin(const Job& job, Trajectory& trajectory, double direction) {
  job_ = &job;
  const std::size_t earlier = job.earlier_rows();
  times_ = std::span(job.times).subspan(earlier);
  doses_before_ = {};
  if (direction < 0) {
    reversed_times_.assign(job.times.rend() - static_cast<std::ptrdiff_t>(earlier),
                           job.times.rend());
    times_ = reversed_times_;
  } else if (!job.doses_before.empty()) {
    doses_before_ = std::span(job.doses_before).subspan(earlier);
  }
  trajectory_ = &trajectory;
  direction_ = direction;
  next_row_ = 0;
  in_instant_ = false;
  aim_at_next_row();
  most_held_ = job.spills ? 2 * rows_in_block(width_) + 4 : SIZE_MAX;
  const std::size_t rows =
      std::min(times_.size(), most_held_) + (job.rows_per_step > 0 ? usual_steps : 0);
  trajectory.times.reserve(rows);
  trajectory.values.reserve(rows * width_);
  if (!job.survey) return;
  trajectory.sizes.assign(width_, 0);
  trajectory.noise.assign(width_, 0);
  clearance_.assign(workspace_.system.block_size(), 0);
}

void Recorder::aim_at_next_row() {
  next_time_ = next_row_ < times_.size() ? times_[next_row_] : direction_ * infinity;
}

void Recorder::save_before(const double* y) {
  std::copy_n(workspace_.parameters.begin(), workspace_.system.slots,
              std::copy_n(y, workspace_.n, before_.begin()));
}

void Recorder::evaluate(Kernel& kernel, double t, double* y, double* results) {
  if (reads_before_ && !in_instant_) save_before(y);
  kernel(workspace_.parameters.data(), y, results, t, before_.data());
}

void Recorder::evaluate_row(double t, double* y, double* row) {
  std::copy_n(y, copied_, row);
  if (copied_ < width_) evaluate(computed_, t, y, row + copied_);
}

void Recorder::record(double t, double* y) {
  trajectory_->times.push_back(t);
  evaluate_row(t, y, row_.data());
  trajectory_->values.insert(trajectory_->values.end(), row_.begin(), row_.end());
}

void Recorder::record_next(double* y, std::size_t count) {
  const std::size_t n = workspace_.n;
  const std::span<const double> times = times_left().first(count);
  auto& values = trajectory_->values;
  if (trajectory_->times.size() + count > most_held_ && !trajectory_->spill(width_)) [[unlikely]]
    most_held_ = SIZE_MAX;
  trajectory_->times.insert(trajectory_->times.end(), times.begin(), times.end());
  if (copied_ == width_ && width_ == n) {
    values.insert(values.end(), y, y + count * n);
  } else {
    const std::size_t first = values.size();
    values.resize(first + count * width_);
    for (std::size_t k = 0; k < count; ++k)
      evaluate_row(times[k], y + k * n, values.data() + first + k * width_);
  }
  next_row_ += count;
  aim_at_next_row();
}

void Recorder::open_instant(double t) {
  if (reads_before_) save_before(workspace_.now);
  in_instant_ = true;
  if (job_->survey) evaluate_row(t, workspace_.now, row_before_.data());
}

void Recorder::record_due(double t, double blur, std::size_t next_dose) {
  while ((direction_ * (next_time_ - t) <= blur || same_instant(t, next_time_)) &&
         (doses_before_.empty() ? next_dose == SIZE_MAX : doses_before_[next_row_] <= next_dose)) {
    record_next(workspace_.now);
    for (std::size_t k = 0; job_->survey && in_instant_ && k < width_; ++k) {
      const std::size_t place = trajectory_->values.size() - width_ + k;
      const double change = std::abs(trajectory_->values[place] - row_before_[k]);
      if (change > min_jump * std::max(size_so_far(k), std::abs(row_before_[k]))) {
        trajectory_->jumps.push_back(place);
      }
    }
  }
}

double Recorder::size_so_far(std::size_t output) const {
  return output < copied_ ? weights_.peaks()[output] : trajectory_->sizes[output];
}

void Recorder::survey_computed(double t, double* y) {
  if (!term_sizes_) {
    term_sizes_ = workspace_.compiled.kernel(term_sizes(
        workspace_.compiled.graph(), std::span(workspace_.system.outputs).subspan(copied_)));
  }
  const auto raise = [&](Kernel& kernel, std::vector<double>& largest) {
    evaluate(kernel, t, y, &row_[copied_]);
    for (std::size_t k = copied_; k < width_; ++k) {
      if (std::isfinite(row_[k])) largest[k] = std::max(largest[k], std::abs(row_[k]));
    }
  };
  raise(computed_, trajectory_->sizes);
  raise(term_sizes_, trajectory_->noise);
}

void Recorder::finish_survey(double t) {
  for (std::size_t k = 0; k < copied_; ++k)
    trajectory_->sizes[k] = std::isfinite(size_so_far(k)) ? size_so_far(k) : 0;
  const double steps = static_cast<double>(workspace_.counts.steps) + 4;
  for (double& terms : trajectory_->noise)
    terms *= std::min(noise_per_step * steps, cancellation_noise);
  const std::size_t n = workspace_.n;
  std::vector<double> point(weights_.noise());
  if (std::ranges::any_of(point, [](double noise) { return noise > 0; })) {
    for (std::size_t i = 0; i < n; ++i)
      point[i] = workspace_.now[i] + noise_per_rounding * point[i];
    evaluate_row(t, workspace_.now, row_before_.data());
    evaluate_row(t, point.data(), row_.data());
    for (std::size_t k = 0; k < width_; ++k) {
      trajectory_->noise[k] = std::max(trajectory_->noise[k], std::abs(row_[k] - row_before_[k]));
    }
  }

  // States that something else feeds recover from an error; those that feed only each other do not.
  // Nor do any whose errors grow.
  auto& sunk = trajectory_->sunk;
  for (std::size_t i = 0; i < clearance_.size(); ++i) {
    if (clearance_[i] < 0 && weights_.peaks()[i] > 0 && workspace_.mass[i] > 0) sunk.push_back(i);
  }
  if (job_->tolerance.follows_growth) return;
  forget_past_of(sunk, workspace_);
  std::vector<double> rhs(n);
  for (std::size_t fed = 1; fed > 0 && !sunk.empty();) {
    std::copy_n(workspace_.now, n, point.begin());
    for (const std::size_t i : sunk) point[i] = 0;
    workspace_.rhs(t, point.data(), rhs.data());
    fed = std::erase_if(sunk, [&](std::size_t i) { return rhs[i] != 0; });
  }
}

}  // namespace odesmith
