#include "integrate/events/bound_watch.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "lower/rounding.hpp"

namespace odesmith {
namespace {

// Smaller excesses may be the solver's errors: in tolerances, and as a share of the terms.
constexpr double excess_in_tolerances = 100, excess_of_terms = 1e-10;
constexpr std::size_t max_bound_notices = 5;

}  // namespace

BoundWatch::BoundWatch(Workspace& workspace) : workspace_(workspace) {
  std::vector<Id> roots;
  for (const Bound& bound : workspace.system.bounds)
    roots.insert(roots.end(), {bound.value, bound.limit});
  measure_ = workspace.compiled.kernel(roots);
  values_.resize(roots.size());
}

void BoundWatch::begin() {
  records_.assign(workspace_.system.bounds.size(), {});
  last_time_.reset();
}

void BoundWatch::observe(double t) {
  const std::vector<Bound>& bounds = workspace_.system.bounds;
  measure_(workspace_.parameters.data(), workspace_.now, values_.data(), t);
  bool has_sizes = false;
  for (std::size_t k = 0; k < records_.size(); ++k) {
    Record& record = records_[k];
    const double value = values_[2 * k];
    record.limit = values_[2 * k + 1];
    const double excess = bounds[k].is_min ? record.limit - value : value - record.limit;
    const double before = std::exchange(record.excess, excess);
    record.size = std::max(record.size, std::abs(value));
    if (!(excess > 0)) continue;
    if (!(before > 0))
      record.since = last_time_ ? t - (t - *last_time_) * excess / (excess - before) : t;
    const double slack = excess_in_tolerances * workspace_.rtol() * record.size;
    if (excess <= std::max(slack, record.worst)) continue;
    if (!term_sizes_) {
      std::vector<Id> roots(bounds.size());
      std::ranges::transform(bounds, roots.begin(), &Bound::value);
      term_sizes_ = workspace_.compiled.kernel(term_sizes(workspace_.compiled.graph(), roots));
      sizes_.resize(roots.size());
    }
    if (!std::exchange(has_sizes, true))
      term_sizes_(workspace_.parameters.data(), workspace_.now, sizes_.data(), t);
    if (excess <= excess_of_terms * sizes_[k]) continue;
    if (record.counted <= slack) record.left_at = record.since;
    if (record.left_at == record.since) record.counted = excess;
    record.worst = excess;
  }
  last_time_ = t;
}

void BoundWatch::report(Trajectory& trajectory) const {
  std::vector<std::size_t> passed;
  for (std::size_t k = 0; k < records_.size(); ++k) {
    if (records_[k].worst > excess_in_tolerances * workspace_.rtol() * records_[k].size)
      passed.push_back(k);
  }
  std::ranges::stable_sort(passed, {}, [&](std::size_t k) { return records_[k].left_at; });
  for (std::size_t i = 0; i < std::min(passed.size(), max_bound_notices); ++i) {
    const Bound& bound = workspace_.system.bounds[passed[i]];
    const Record& record = records_[passed[i]];
    trajectory.notices.push_back(fmt::format(
        "{} goes {} of {} near {} = {:.3g}, by up to {:.3g}", quote(bound.quantity->name),
        bound.is_min ? "below its 'min'" : "above its 'max'", record.limit,
        workspace_.system.model->time.name, record.left_at, record.worst));
  }
  if (passed.size() > max_bound_notices) {
    trajectory.notices.push_back(
        fmt::format("{} more variables leave their bounds", passed.size() - max_bound_notices));
  }
}

}  // namespace odesmith
