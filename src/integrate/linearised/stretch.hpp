#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "integrate/run_log.hpp"

namespace odesmith {

/// The solution over some steps in a row of a log. Places count from the last instant.
class Stretch {
 public:
  /// The steps are the entries from `first` up to `last`. There are `n` states.
  void assign(RunLog::Page& page, std::size_t first, std::size_t last, std::size_t n) {
    page_ = &page;
    steps_ = std::span(page.entries).subspan(first, last - first);
    current_ = 0;
    point_.resize(n);
  }

  double from() const { return steps_.front().from; }
  double to() const { return steps_.back().to; }
  /// The place of the time `t`.
  double place_of(double t) const { return std::clamp(t - steps_[0].t, from(), to()); }
  double time_at(double place) const { return steps_[0].t + std::clamp(place, from(), to()); }

  /// Makes the functions below describe the solution at `place`.
  void evaluate(double place) {
    const RunLog::Entry& step = seek(place);
    const std::size_t n = point_.size();
    const double* start = page_->numbers.data() + step.point + n;
    Polynomial{start, start + n, n, step.index}.evaluate((place - step.from) / step.size,
                                                         point_.data());
  }
  double* states() { return point_.data(); }
  double* slots() { return page_->numbers.data() + steps_[current_].slots; }
  const double* atol() const { return page_->numbers.data() + steps_[current_].point; }

  // The solution's own steps have resolved the equations' features, so no other step may pass over
  // more than one of them.
  double reach_ahead(double place) {
    seek(place);
    return steps_[std::min(current_ + 1, steps_.size() - 1)].to - place + steps_[current_].size / 8;
  }
  double reach_back(double place) {
    seek(place);
    return place - steps_[current_ - (current_ > 0 ? 1 : 0)].from + steps_[current_].size / 8;
  }

 private:
  const RunLog::Entry& seek(double place) {
    while (current_ + 1 < steps_.size() && place > steps_[current_].to) ++current_;
    while (current_ > 0 && place < steps_[current_].from) --current_;
    return steps_[current_];
  }

  RunLog::Page* page_ = nullptr;
  std::span<const RunLog::Entry> steps_;
  std::size_t current_ = 0;
  std::vector<double> point_;
};

}  // namespace odesmith
