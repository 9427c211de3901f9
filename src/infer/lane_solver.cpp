#include "infer/lane_solver.hpp"

#include <algorithm>

#include "integrate/clock.hpp"

namespace odesmith {

LaneSolver::LaneSolver(std::unique_ptr<LaneModel> model, std::size_t datum_size)
    : model_(std::move(model)),
      width_(model_->width),
      datum_size_(datum_size),
      lanes_(width_, {.terms = std::vector<double>(model_->terms + model_->variables)}),
      state_((model_->variables + LaneModel::peaks + model_->states) * width_),
      terms_((model_->step_terms + 1) * width_),
      point_(model_->action_size + 1) {}

// Acts on all that is due at the lane's time, and aims it at what comes next. Returns false once
// the run has ended.
bool LaneSolver::pass_stops(std::size_t lane, bool is_loaded) {
  auto& [run, dose, datum, terms] = lanes_[lane];
  const DosePlan& plan = *run->plan;
  const std::size_t count = model_->variables;
  const double t = clock(LaneModel::now, lane);
  for (std::size_t i = 0; i < count && !is_loaded; ++i) point_[i] = state_[i * width_ + lane];
  for (bool has_changed = is_loaded; datum < run->rows.size();) {
    const std::size_t row = run->rows[datum];
    const bool is_dose = dose < plan.doses_before[row];
    const double next = is_dose ? plan.doses[dose].time : plan.times[row];
    if (next > t && !same_instant(t, next) && model_->states > 0) {
      for (std::size_t i = 0; i < count && has_changed; ++i) state_[i * width_ + lane] = point_[i];
      clock(LaneModel::target, lane) = next;
      if (is_loaded) clock(LaneModel::size, lane) = next - t;
      return true;
    }
    if (!is_dose) {
      model_->observables[run->condition->data[datum].observable](
          nullptr, point_.data(), run->results + datum * datum_size_, next, terms.data());
      ++datum;
      continue;
    }
    const Forcing::Dose& action = plan.doses[dose++];
    point_[model_->controls[model_->amounts[action.event]]] = action.amount;
    for (const auto& [parameter, value] : action.row) point_[model_->controls[parameter]] = value;
    model_->actions.at(action.event)(nullptr, point_.data(), nullptr, next, terms.data());
    has_changed = true;
  }
  run->is_solved = true;
  return false;
}

bool LaneSolver::start(std::size_t lane, LaneRun& run, double rtol) {
  Lane& own = lanes_[lane];
  own.run = &run;
  own.dose = own.datum = 0;
  parameters_ = *run.parameters;
  for (std::size_t k = 0; k < run.varied.size(); ++k) parameters_[run.varied[k]] = run.values[k];
  model_->setup(parameters_.data(), nullptr, own.terms.data(), 0);
  for (std::size_t k = 0; k < model_->step_terms; ++k) terms_[k * width_ + lane] = own.terms[k];
  std::ranges::copy(std::span(own.terms).subspan(model_->terms), point_.begin());
  clock(LaneModel::now, lane) = run.condition->experiment.start;
  clock(LaneModel::tolerance, lane) = rtol;
  for (std::size_t i = 0; i < model_->states; ++i) clock(LaneModel::peaks + i, lane) = 0;
  return pass_stops(lane, true);
}

void LaneSolver::solve(std::span<LaneRun> runs, double rtol) {
  std::size_t next = 0;
  std::size_t busy = 0;
  const auto refill = [&](std::size_t lane) {
    while (next < runs.size()) {
      if (start(lane, runs[next++], rtol)) return void(++busy);
    }
    lanes_[lane].run = nullptr;
    clock(LaneModel::target, lane) = clock(LaneModel::now, lane);
    clock(LaneModel::size, lane) = 1;
  };
  for (std::size_t lane = 0; lane < width_; ++lane) refill(lane);
  while (busy > 0) {
    model_->step(nullptr, state_.data(), nullptr, 0, terms_.data());
    for (std::size_t lane = 0; lane < width_; ++lane) {
      LaneRun* const run = lanes_[lane].run;
      if (run == nullptr) continue;
      const bool has_arrived = clock(LaneModel::now, lane) == clock(LaneModel::target, lane);
      if (++run->steps <= run->max_steps && clock(LaneModel::size, lane) > 0 &&
          (!has_arrived || pass_stops(lane, false)))
        continue;
      --busy;
      refill(lane);
    }
  }
}

}  // namespace odesmith
