#include "integrate/row_finder.hpp"

#include <algorithm>
#include <utility>

#include "integrate/methods/late_rows.hpp"
#include "integrate/step_control.hpp"

namespace odesmith {
namespace {

// As a share of a step. One that has landed may grow eightfold, and so get past dense rows.
constexpr double shortest_landing = 0.18;
constexpr std::size_t max_rows_to_land_on = 24;  // More are cheaper to find late.
constexpr std::size_t rows_at_once = 16, values_at_once = 1 << 16;
constexpr double row_blur = 1e-12;  // A row within this share of a step's end is recorded there.

}  // namespace

RowFinder::RowFinder(Workspace& workspace, const Clock& clock, Recorder& recorder, SignGuard& signs,
                     bool fixed)
    : workspace_(workspace),
      clock_(clock),
      recorder_(recorder),
      signs_(signs),
      fixed_(fixed),
      shares_(std::clamp<std::size_t>(values_at_once / (workspace.n + 1), 1, rows_at_once)),
      points_(shares_.size() * workspace.n) {}

void RowFinder::begin(const Job& job) {
  job_ = &job;
  // An interrupted run leaves rows behind.
  if (waiting_ != nullptr) std::exchange(waiting_, nullptr)->clear();
}

void RowFinder::use(Stepper& stepper, bool locates) {
  stepper_ = &stepper;
  locates_ = locates;
  const bool has_polynomials = locates || job_->rows_per_step > 0;
  // Two solves that both land on the rows could take the same steps, and would check nothing.
  const bool may_land = stepper.interpolates_poorly() && !has_polynomials && !job_->survey;
  const bool defers = stepper.has_late_rows() && !has_polynomials && !workspace_.in_lanes &&
                      !(may_land && recorder_.row_count() <= max_rows_to_land_on);
  way_ = defers ? Way::late : (may_land ? Way::landing : Way::polynomial);
}

double RowFinder::clearance() const {
  if (job_->rows_per_step > 1) return infinity;
  return way_ == Way::landing ? 2 : stretch;
}

// Where rows are dense, short steps to each would cost more than a polynomial.
double RowFinder::limit(double size) const {
  const double distance = clock_.distance_to(recorder_.next_time());
  if (way_ != Way::landing || distance > 2 * size || distance < size * shortest_landing)
    return size;
  return distance > stretch * size ? distance / 2 : distance;
}

// The error of a crossing adds up, so it gets no slack.
double RowFinder::error_allowed() const {
  const Tolerance& tolerance = job_->tolerance;
  const double slack = locates_ ? 1 : std::max(1.0, tolerance.row_rtol / tolerance.rtol);
  return slack * slack;
}

void RowFinder::interpolate(const Step& step, const Polynomial& solution) {
  const double end = step.end - clock_.direction * step.blur();
  while (clock_.lies_before(recorder_.next_time(), end)) {
    const std::span<const double> times = recorder_.times_left();
    const std::size_t most = std::min(shares_.size(), times.size());
    std::size_t count = 0;
    for (; count < most && clock_.lies_before(times[count], end); ++count)
      shares_[count] = clock_.distance_to(times[count]) / step.size;
    solution.evaluate({shares_.data(), count}, points_.data());
    if (!fixed_) signs_.mend(points_.data(), count);
    recorder_.record_next(points_.data(), count);
  }
  for (std::size_t k = 1; k < job_->rows_per_step; ++k) {
    const double share =
        step.theta * static_cast<double>(k) / static_cast<double>(job_->rows_per_step);
    solution.evaluate(share, points_.data());
    recorder_.record(step.t + share * (clock_.direction * step.size), points_.data());
  }
}

void RowFinder::record_landing(const Step& step) {
  const double blur = row_blur * step.size + 4 * epsilon * clock_.travelled;
  while (std::abs(clock_.distance_to(recorder_.next_time())) <= blur)
    recorder_.record_next(workspace_.now);
}

// A row at the very end of the step is left to the next one.
void RowFinder::defer(const Step& step) {
  const std::span<const double> times = recorder_.times_left();
  const double end = clock_.time_after(step.size);
  std::size_t row = waiting_ != nullptr ? waiting_->size() : 0;
  if (row == times.size() || !clock_.lies_before(times[row], end)) return;
  if (waiting_ == nullptr) waiting_ = stepper_->late_rows();
  const double per_size = 1 / step.size;
  const Clock clock = clock_;  // A copy stays in registers.
  LateRows& late = *waiting_;
  for (; row < times.size() && clock.lies_before(times[row], end); ++row)
    late.add_row(clock.distance_to(times[row]) * per_size);
  waiting_->keep_step(step.t, clock_.direction * step.size);
  if (waiting_->is_full()) flush();
}

void RowFinder::flush() {
  if (waiting_ == nullptr) return;
  double* points = waiting_->solve(error_allowed());
  signs_.mend(points, waiting_->size());
  recorder_.record_next(points, waiting_->size());
  std::exchange(waiting_, nullptr)->clear();
}

}  // namespace odesmith
