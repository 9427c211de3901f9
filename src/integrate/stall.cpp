// What the driver tries where its steps have shrunk to nothing, or no longer get anywhere.

#include "integrate/diagnosis.hpp"
#include "integrate/integrator.hpp"
#include "integrate/recovery.hpp"

namespace odesmith {
namespace {

constexpr double longest_hop = 64;  // In sizes of the step that failed.
constexpr int max_zooms = 20;       // Each makes the clock 1e15 times finer.
constexpr int max_hops = 4;
// Over a singular point, as a share of the run. It follows the tolerance, so that the self-check
// sees its error.
constexpr double hop_per_root_of_rtol = 1e-3;

// A run is given this much work, in operations. Then it ends if its pace is steady and hopeless.
constexpr std::size_t patient_operations = 30'000'000, operations_of_a_step = 20;
constexpr std::int64_t patient_attempts = 20'000;
constexpr double hopeless_steps = 1e4 * step_limit, quickening = 3, crawling_share = 1e-6;

}  // namespace

void Integrator::stall(double size, bool undefined) {
  const double t = clock_.time();
  const double h = clock_.direction * size;
  if (const auto ahead = past_ ? past_->read_ahead(t) : std::nullopt) {
    trajectory_->breakdown = {Breakdown::Cause::future_value, t, *ahead};
    return;
  }
  if (undefined && selector_.give_up_series()) {
    trajectory_->method_changes.push_back({t, selector_.current().name});
    rejections_in_a_row_ = 0;
    workspace_.update_rhs(t);
    size_ = first_step_size(workspace_, t, span_left(), selector_.stepper().order());
    return restart_method();
  }
  if (weights_.after_stall(t, h)) {
    rejections_in_a_row_ = 0;
    size_ = longest_hop * std::max(size, epsilon * clock_.travelled);
    workspace_.update_rhs(t);
    return restart_method();
  }
  auto time = undefined ? hop_to_crossing(workspace_, events_, t, longest_hop * h) : std::nullopt;
  if (!time) time = hop_over_singularity();
  if (time) {
    rejections_in_a_row_ = 0;
    pass_instant(*time, 0);
    size_ = first_step_size(workspace_, *time, span_left(), selector_.stepper().order());
    return;
  }
  if (stall_.zooms == 0) stall_.first = diagnose_stall(workspace_, t, h);
  if (!zoom_in(size)) trajectory_->breakdown = stall_.first;
}

// An event may end a spike that takes less time than the clock resolves.
bool Integrator::zoom_in(double size) {
  if (!events_.needs_locating() || stall_.first.cause != Breakdown::Cause::unbounded ||
      clock_.travelled == 0 || ++stall_.zooms > max_zooms)
    return false;
  clock_.set(clock_.time());
  size_ = size / 2;
  rejections_in_a_row_ = 0;
  workspace_.update_rhs(clock_.time());
  restart_method();
  return true;
}

std::optional<double> Integrator::hop_over_singularity() {
  if (!system().has_algebraic) return std::nullopt;
  const double t = clock_.time();
  const double longest = hop_per_root_of_rtol * std::sqrt(workspace_.rtol()) *
                         std::abs(end_ - job_->experiment->start);
  stall_.hops = std::abs(t - std::exchange(stall_.hop_time, t)) > 2 * longest ? 1 : stall_.hops + 1;
  if (stall_.hops > max_hops) return std::nullopt;
  return hop_over_singular_point(workspace_, events_, weights_.peaks(), t,
                                 clock_.direction * std::min(longest, clock_.distance_to(stop_)));
}

// The pace is taken whenever the count of attempts has doubled.
bool Integrator::makes_progress(std::int64_t attempts) {
  if (attempts < 2 * pace_.attempts || is_fixed()) return true;
  const double t = clock_.time();
  const Pace last = std::exchange(pace_, {attempts, t, std::abs(t - pace_.time)});
  const double step = pace_.distance / static_cast<double>(attempts - last.attempts);
  // At the zero of a root, a series turns back as if nothing ended there.
  if (step < crawling_share * clock_.distance_to(end_) && selector_.current().name == "taylor" &&
      has_roots(system()) && selector_.give_up_series()) {
    trajectory_->method_changes.push_back({t, selector_.current().name});
    workspace_.update_rhs(t);
    restart_method();
  }
  const auto patience = static_cast<std::int64_t>(patient_operations /
                                                  (compiled_->rhs_size() + operations_of_a_step));
  if (attempts < std::max(patience, patient_attempts) ||
      pace_.distance > quickening * last.distance ||
      clock_.distance_to(end_) < hopeless_steps * step ||
      std::ranges::any_of(system().events, &Event::stops))
    return true;
  trajectory_->breakdown = diagnose_crawl(workspace_, t, step);
  return false;
}

}  // namespace odesmith
