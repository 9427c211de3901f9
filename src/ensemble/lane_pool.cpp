#include "ensemble/lane_pool.hpp"

#include <algorithm>

#include "integrate/step_control.hpp"

namespace odesmith {

LanePool::LanePool(Integrator& example)
    : n_(example.workspace().n),
      at_(example.workspace()),
      order_(example.plan()->order),
      shift_(example.plan()->shift),
      parameters_(example.workspace().parameters.size() * width),
      now_(at_.changing * width),
      next_(now_),
      steady_(at_.steady * width),
      lowest_(n_) {
  rows_.fill(std::vector<double>(Integrator::longest_segment * n_));
  const Lanes lanes(width,
                    {Argument::parameter, Argument::state, Argument::result, Argument::work});
  step_ = example.workspace().compiled.kernel(lane_step(example.workspace(), *example.plan()),
                                              Graph::zero, lanes);
}

void LanePool::add(Integrator& run, const Integrator::Segment& segment) {
  const auto lane = static_cast<std::size_t>(std::ranges::find(runs_, nullptr) - runs_.begin());
  runs_[lane] = &run;
  ++size_;
  load(lane);
  set_segment(lane, segment);
}

void LanePool::load(std::size_t lane) {
  Integrator& run = *runs_[lane];
  const Workspace& workspace = run.workspace();
  for (std::size_t k = 0; k < workspace.parameters.size(); ++k)
    parameters_[k * width + lane] = workspace.parameters[k];
  for (std::size_t i = 0; i < n_; ++i) {
    changing(i, lane) = workspace.now[i];
    changing(n_ + i, lane) = workspace.now[n_ + i];
    changing(at_.peak + i, lane) = run.weights().peaks()[i];
    changing(at_.lowest + i, lane) = infinity;
    steady(LaneLayout::follow + i, lane) = run.weights().follow()[i];
    steady(at_.base + i, lane) = run.weights().bases()[i];
    steady(at_.relative + i, lane) = run.weights().relative_share(i);
    steady(at_.floor + i, lane) = run.signs().floors()[i];
  }
  const ZeroCrossings& zero_crossings = run.zero_crossings();
  for (std::size_t s = 0; s < zero_crossings.size(); ++s) {
    steady(at_.region + 2 * s, lane) = zero_crossings.region(s).low + zero_crossings.offset(s);
    steady(at_.region + 2 * s + 1, lane) = zero_crossings.region(s).high + zero_crossings.offset(s);
  }
  changing(at_.last_ideal, lane) = 0;
  changing(at_.max_growth, lane) = std::exp2(step_change::first_growth);
}

void LanePool::set_segment(std::size_t lane, const Integrator::Segment& segment) {
  segments_[lane] = segment;
  Workspace& workspace = runs_[lane]->workspace();
  for (std::size_t i = 0; i < n_; ++i)
    parameters_[(workspace.system.slots + 1 + i) * width + lane] = workspace.atol()[i];
  steady(LaneLayout::origin, lane) = segment.origin;
  aim(lane, segment.last_row);
  steady(LaneLayout::max_steps, lane) = static_cast<double>(segment.max_steps);
  changing(at_.travelled, lane) = segment.travelled;
  changing(at_.size, lane) = segment.size;
  changing(at_.steps, lane) = changing(at_.rejected, lane) = 0;
}

// At the next row that the lane has not passed, or else at the end of the segment.
void LanePool::aim(std::size_t lane, double last_row) {
  const Integrator::Segment& segment = segments_[lane];
  const double target = segment.passed < segment.rows.size()
                            ? segment.rows[segment.passed] - segment.origin
                            : segment.end;
  steady(LaneLayout::target, lane) = target;
  steady(LaneLayout::longest, lane) = (target - last_row) * segment.longest_share;
}

// Keeps the row that the lane has landed on, if any. True if the segment then goes on.
inline bool LanePool::pass_row(std::size_t lane) {
  Integrator::Segment& segment = segments_[lane];
  const double travelled = changing(at_.travelled, lane);
  if (travelled != steady(LaneLayout::target, lane) || segment.passed == segment.rows.size())
    return false;
  double* row = &rows_[lane][n_ * segment.passed++];
  for (std::size_t i = 0; i < n_; ++i) row[i] = changing(i, lane);
  aim(lane, travelled);
  return travelled < segment.end && changing(at_.steps, lane) < steady(LaneLayout::max_steps, lane);
}

void LanePool::hand_back(std::size_t lane) {
  Integrator& run = *runs_[lane];
  Workspace& workspace = run.workspace();
  const std::size_t first_atol = workspace.system.slots + 1;
  for (std::size_t i = 0; i < n_; ++i) {
    workspace.now[i] = changing(i, lane);
    workspace.now[n_ + i] = changing(n_ + i, lane);
    workspace.atol()[i] = parameters_[(first_atol + i) * width + lane];
    run.weights().peaks()[i] = changing(at_.peak + i, lane);
    lowest_[i] = changing(at_.lowest + i, lane);
  }
  Integrator::Segment& segment = segments_[lane];
  segment.travelled = changing(at_.travelled, lane);
  segment.size = changing(at_.size, lane);
  run.end_segment(segment,
                  {.steps = static_cast<std::int64_t>(changing(at_.steps, lane)),
                   .rejected = static_cast<std::int64_t>(changing(at_.rejected, lane))},
                  lowest_, rows_[lane].data());
}

// Lets the run's integrator do what its lane cannot. False if the run must leave the pool.
bool LanePool::attend(std::size_t lane) {
  Integrator& run = *runs_[lane];
  const Plan* plan = run.plan();
  const bool is_special = changing(at_.attention, lane) == LaneLayout::step_is_special;
  hand_back(lane);
  if (is_special && !run.is_done()) run.take_special_step();
  if (run.is_done() || run.plan() != plan) return false;
  const auto segment = run.next_segment();
  if (!segment) return false;
  if (is_special || segment->travelled == 0) load(lane);
  set_segment(lane, *segment);
  return true;
}

// An idle lane accepts no step, so its numbers stay ordinary, and quick to work on.
void LanePool::release(std::size_t lane) {
  runs_[lane] = nullptr;
  --size_;
  steady(at_.floor, lane) = infinity;
}

void LanePool::work(std::vector<Integrator*>& left) {
  for (const std::size_t before = size_; size_ == before;) {
    step_(parameters_.data(), now_.data(), next_.data(), 0, steady_.data());
    now_.swap(next_);
    unsigned asking = 0;
    for (std::size_t lane = 0; lane < width; ++lane)
      asking |= (changing(at_.attention, lane) != 0 ? 1U : 0U) << lane;
    for (; asking != 0; asking &= asking - 1) {
      const auto lane = static_cast<std::size_t>(std::countr_zero(asking));
      if (runs_[lane] == nullptr || pass_row(lane) || attend(lane)) continue;
      left.push_back(runs_[lane]);
      release(lane);
    }
  }
}

}  // namespace odesmith
