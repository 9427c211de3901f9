#include "integrate/run_log.hpp"

#include "integrate/step.hpp"
#include "integrate/workspace.hpp"

namespace odesmith {

void RunLog::clear(const std::vector<double>& times) {
  times_ = &times;
  first_page = {};
  checkpoints.clear();
  peaks.assign(workspace_.n, 0);
  clear_page();
  is_whole_ = true;
}

void RunLog::clear_page() {
  page.entries.clear();
  page.numbers.clear();
  is_pending_.assign(workspace_.system.events.size(), false);
}

void RunLog::turn_page(Checkpoint checkpoint) {
  close_page();
  if (checkpoints.empty()) std::swap(first_page, page);
  checkpoints.push_back(std::move(checkpoint));
  clear_page();
}

std::size_t RunLog::keep(const double* values, std::size_t count) {
  page.numbers.insert(page.numbers.end(), values, values + count);
  return page.numbers.size() - count;
}

void RunLog::add_step(const Clock& clock, const Step& step, const Polynomial& solution) {
  const std::size_t n = workspace_.n;
  const System& system = workspace_.system;
  const bool is_first = page.entries.empty();
  // The driver may hop over a singular point, or set its clock anew.
  if (!is_first && page.entries.back().kind == Kind::step) {
    is_whole_ &= clock.origin == origin_ &&
                 std::abs(clock.travelled - travelled_) <= 4 * epsilon * travelled_;
  } else if (!is_first) {
    is_whole_ &= clock.travelled == 0;
  }
  origin_ = clock.origin;
  travelled_ = clock.travelled + step.theta * step.size;
  const bool has_new_slots =
      is_first || page.entries.back().kind != Kind::step || !system.delays.empty();
  const std::size_t slots =
      has_new_slots ? keep(workspace_.parameters.data(), system.slots) : page.entries.back().slots;
  page.entries.push_back({.kind = Kind::step,
                          .index = solution.degree,
                          .t = origin_,
                          .from = clock.travelled,
                          .to = travelled_,
                          .size = step.size,
                          .point = keep(workspace_.parameters.data() + system.slots + 1, n),
                          .slots = slots,
                          .rows = times_->size()});
  keep(solution.start, n);
  keep(solution.coefficients, solution.degree * n);
  for (std::size_t i = 0; i < n; ++i) peaks[i] = std::max(peaks[i], std::abs(solution.start[i]));
}

void RunLog::add(Kind kind, std::size_t index, double t, double count) {
  if (!page.entries.empty() && page.entries.back().kind == Kind::step) {
    const double gap = std::abs(t - origin_ - travelled_);
    is_whole_ &= gap <= 64 * epsilon * (std::abs(t) + travelled_);
  }
  // The notes of one event have only one place.
  if (kind == Kind::notes) is_whole_ &= !is_pending_[index];
  if (kind == Kind::notes || kind == Kind::action) is_pending_[index] = kind == Kind::notes;
  page.entries.push_back({.kind = kind,
                          .index = index,
                          .t = t,
                          .count = count,
                          .point = keep(workspace_.now, 2 * workspace_.n),
                          .slots = keep(workspace_.parameters.data(), workspace_.system.slots),
                          .rows = times_->size()});
}

}  // namespace odesmith
