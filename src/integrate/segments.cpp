// The driver's part in a run whose plain steps an ensemble takes.

#include <algorithm>

#include "integrate/integrator.hpp"

namespace odesmith {

void Integrator::take_special_step() {
  // The lanes may have moved on since the method's last step.
  if (plan() != nullptr) restart_method();
  if (same_instant(stop_, clock_.time())) clock_.set(stop_);
  take_step();
}

std::optional<Integrator::Segment> Integrator::next_segment() {
  std::span<const double> rows = recorder_.times_left();
  rows = {rows.begin(), std::ranges::partition_point(rows, [&](double row) {
            return row < stop_ && !same_instant(row, stop_);
          })};
  const double origin = clock_.origin;
  const double end = stop_ - origin;
  const double target = rows.empty() ? end : rows[0] - origin;
  if (!(target > clock_.travelled) || same_instant(stop_, clock_.time()) || !may_go_on())
    return std::nullopt;
  const std::vector<double>& done = trajectory_->times;
  return Segment{.origin = origin,
                 .travelled = clock_.travelled,
                 .size = size_,
                 .rows = rows,
                 .end = end,
                 .last_row = done.empty() ? 0 : std::max(done.back() - origin, 0.0),
                 .longest_share = 1 / job_->steps_per_row,
                 .max_steps = std::min(longest_segment, selector_.steps_to_review())};
}

void Integrator::end_segment(const Segment& segment, const Counts& counts,
                             std::span<const double> lowest, double* points) {
  workspace_.counts += counts;
  clock_.travelled = segment.travelled;
  size_ = segment.size;
  if (job_->survey) recorder_.note_lowest(lowest);
  for (std::size_t k = 0; job_->survey && k < segment.passed; ++k)
    recorder_.survey_outputs(segment.rows[k], points + k * workspace_.n);
  recorder_.record_next(points, segment.passed);
  const bool lands = clock_.travelled == stop_ - clock_.origin;
  while (!lands && same_instant(clock_.time(), recorder_.next_time()))
    recorder_.record_next(workspace_.now);
  if (job_->survey) recorder_.survey(lands ? stop_ : clock_.time());
  if (counts.steps > 0 && growth_.is_sample_due(clock_.time()))
    growth_.sample(selector_.stepper(), clock_.time(), size_);
  if (lands) pass_stop();
  if (!is_done() && counts.steps > 0 && selector_.is_review_due(counts.steps)) review_method();
}

}  // namespace odesmith
