#include "integrate/events/events.hpp"

#include <algorithm>
#include <utility>

#include "integrate/events/changes.hpp"

namespace odesmith {
namespace {

using Cause = Breakdown::Cause;

constexpr std::size_t max_rounds = 100;      // At one instant, beyond one for each switch.
constexpr std::size_t max_queued = 100'000;  // Events that act at one instant.

}  // namespace

Events::Events(Workspace& workspace, Recorder& recorder, Past* past)
    : workspace_(workspace),
      recorder_(recorder),
      past_(past),
      crossings_(workspace),
      contacts_(workspace, crossings_),
      locator_(workspace, crossings_),
      time_events_(workspace),
      consistency_(workspace),
      conditions_seen_(workspace.system.events.size()) {
  const System& system = workspace.system;
  std::vector<Id> conditions;
  for (const Event& event : system.events) {
    const auto* when = std::get_if<Event::When>(&event.trigger);
    conditions.push_back(when != nullptr ? when->condition : Graph::zero);
    condition_slots_.push_back(symbols_in(system.graph, conditions.back(), Argument::parameter));
    std::vector<Assignment> actions = event.assignments;
    if (event.queued)
      std::erase_if(actions,
                    [](const Assignment& one) { return one.slot.argument != Argument::state; });
    if (event.queued && !queue_) queue_ = std::make_unique<EventQueue>(workspace);
    actions_.push_back(workspace.compiled.kernel(actions));
  }
  if (system.model->iterates_events() && (crossings_.size() > 0 || !system.events.empty()))
    iteration_ = std::make_unique<EventIteration>(workspace, crossings_, consistency_, actions_);
  if (!system.bounds.empty()) bounds_ = std::make_unique<BoundWatch>(workspace);
  conditions_ = workspace.compiled.kernel(conditions);
  for (std::size_t i = 0; i < crossings_.size(); ++i)
    locates_only_lags_ &= system.zero_crossings[i].is_timed || (past != nullptr && past->owns(i));

  // For each switch its shifts; then for each event, those of its period and start in turns.
  std::vector<Id> shifts;
  for (const ZeroCrossing& one : system.zero_crossings)
    std::ranges::copy(one.shifts, std::back_inserter(shifts));
  for (std::vector<Id> schedule : system.schedule_shifts) {
    schedule.resize(2 * system.directions);
    std::ranges::copy(schedule, std::back_inserter(shifts));
  }
  shifts_ = workspace.compiled.kernel(shifts);
  values_.resize(std::max(conditions.size(), shifts.size()));
}

void Events::fail(Cause cause, double t, std::optional<std::size_t> by_switch,
                  std::optional<Contact> contact) {
  Breakdown breakdown{.cause = cause, .time = t, .event = last_fired_, .contact = contact};
  if (by_switch) {
    const System& system = workspace_.system;
    const auto states =
        symbols_in(system.graph, system.zero_crossings[*by_switch].event_function, Argument::state);
    if (!states.empty()) breakdown.variable = system.state(states[0]).name;
  }
  trajectory_->breakdown = breakdown;
}

void Events::follow_switches(double t) {
  crossings_.follow(t);
  for (std::size_t round = 0; past_ != nullptr && round < max_rounds && past_->follow(t); ++round)
    crossings_.follow(t);
}

void Events::solve_mixed(double t) {
  for (std::size_t round = 0; round < max_rounds; ++round) {
    if (auto breakdown = iteration_->solve(t)) {
      trajectory_->breakdown = std::move(breakdown);
      return;
    }
    if (const auto state = consistency_.ambiguous_guess()) trajectory_->ambiguous_guess = state;
    if (past_ == nullptr || !past_->follow(t)) break;
  }
  log(RunLog::Kind::settle, 0, t);
}

// Returns whether another round of the event iteration must follow.
bool Events::end_round(double t) {
  if (!iteration_ || trajectory_->breakdown) return false;
  const bool goes_on = iteration_->end_round(t, *trajectory_);
  for (const std::size_t event : iteration_->acted()) {
    last_fired_ = event;
    recorder_.note_firing(event, t);
    fired_.push_back(event);
  }
  is_passed_on_ &= !goes_on;
  return goes_on;
}

void Events::end(double t) {
  const auto terminal = workspace_.system.model->terminal;
  if (terminal && iteration_ && !trajectory_->breakdown && direction_ > 0) {
    recorder_.open_instant(t);
    iteration_->advance(t);
    workspace_.parameters[*terminal] = 1;
    act_and_settle(t, 0);
  }
  if (bounds_) bounds_->report(*trajectory_);
}

void Events::make_consistent(double t) {
  if (iteration_) return solve_mixed(t);
  follow_switches(t);
  // The unknowns may move a switch, which changes their equations.
  for (std::size_t round = 0; workspace_.system.has_algebraic && round <= crossings_.size();
       ++round) {
    if (const auto state = consistency_.solve(t)) {
      trajectory_->breakdown = {Cause::no_algebraic_solution, t,
                                workspace_.system.state(*state).name};
      return;
    }
    if (const auto state = consistency_.ambiguous_guess()) trajectory_->ambiguous_guess = state;
    follow_switches(t);
  }
  log(RunLog::Kind::settle, 0, t);
}

void Events::note_risen_conditions(double t) {
  if (conditions_seen_.empty()) return;
  conditions_(workspace_.parameters.data(), nullptr, values_.data(), 0);
  for_each_change(conditions_seen_, values_.data(), [&](std::size_t e) {
    const bool is_true = values_[e] != 0;
    if (is_true == (std::exchange(conditions_seen_[e], values_[e]) != 0)) return;
    if (workspace_.system.events[e].phase != Event::Phase::triggered) return;
    if (direction_ < 0 && !workspace_.system.events[e].assignments.empty()) {
      if (!undone_[e]) due_.push_back(e);
    } else if (!queue_ || !workspace_.system.events[e].queued) {
      if (is_true) due_.push_back(e);
    } else if (is_true && queue_->must_wait(e)) {
      conditions_seen_[e] = 0;
    } else if (is_true) {
      log(RunLog::Kind::notes, e, t);
      queue_->trigger(e, t);
    } else {
      queue_->release(e);
    }
  });
}

void Events::begin(const Forcing& forcing, Trajectory& trajectory, double t, double direction) {
  trajectory_ = &trajectory;
  start_ = last_instant_ = t;
  direction_ = direction;
  crowded_ = 0;
  last_fired_.reset();
  located_.clear();
  if (const auto event = time_events_.begin(t, direction, forcing)) {
    trajectory.breakdown = {.cause = Cause::bad_schedule, .time = t, .event = event};
    return;
  }
  contacts_.begin();
  locator_.begin();
  if (past_ != nullptr) past_->begin(t, forcing);
  if (bounds_) bounds_->begin();
  if (iteration_) iteration_->begin(direction);
  crossings_.begin(t, direction);
  make_consistent(t);
  if (past_ != nullptr && workspace_.system.has_algebraic) settle_prehistory(t, forcing);
  if (trajectory.breakdown) return;
  for (std::size_t e = 0; e < conditions_seen_.size(); ++e) {
    const auto& queued = workspace_.system.events[e].queued;
    conditions_seen_[e] = queued && !queued->fires_at_start ? 1 : 0;
  }
  if (queue_) queue_->begin(direction);
  undone_.assign(conditions_seen_.size(), false);
  due_.clear();
  note_risen_conditions(t);
  for (const std::size_t e : due_) {
    if (was_true(e)) trajectory.true_at_start.push_back(e);
  }
  due_.clear();
  shifted_ = is_passed_on_ = false;
  recorder_.open_instant(t);
  end_round(t);
  act_and_settle(t, 0);
}

// Moves the sensitivities to or from the frame of an instant that itself depends on the parameters.
void Events::add_shift(double t, double sign) {
  const System& system = workspace_.system;
  const std::size_t n = system.block_size();
  consistency_.find_rates(t);
  for (std::size_t k = 0; k < system.directions; ++k) {
    const double shift = sign * workspace_.parameters[system.shift_slot + k];
    for (std::size_t i = 0; shift != 0 && i < n; ++i)
      workspace_.now[(k + 1) * n + i] += shift * workspace_.now[workspace_.n + i];
  }
}

void Events::log_shift(RunLog::Kind kind, std::size_t index, double t, double periods) {
  RunLog* const log = workspace_.log;
  if (log == nullptr || shifted_ || !log->moves(kind, index)) return;
  consistency_.find_rates(t);
  log->add(kind, index, t, periods);
  shifted_ = true;
}

void Events::shift_sensitivities(double t, std::optional<std::size_t> by_switch) {
  const System& system = workspace_.system;
  if (shifted_ || !by_switch) return;
  if (past_ != nullptr && past_->owns(*by_switch) && !past_->leads_to_jump(*by_switch)) return;
  if (system.directions == 0) return log_shift(RunLog::Kind::crossing, *by_switch, t);
  consistency_.find_rates(t);
  shifts_(workspace_.parameters.data(), workspace_.now, values_.data(), t);
  for (std::size_t k = 0; k < system.directions; ++k) {
    const double shift = values_[*by_switch * system.directions + k];
    workspace_.parameters[system.shift_slot + k] = std::isfinite(shift) ? shift : 0;
    shifted_ |= std::isfinite(shift) && shift != 0;
  }
  if (shifted_) add_shift(t, 1);
}

void Events::unshift_sensitivities(double t) {
  const System& system = workspace_.system;
  add_shift(t, -1);
  log(RunLog::Kind::unshift, 0, t);
  std::fill_n(workspace_.parameters.data() + system.shift_slot, system.directions, 0);
  shifted_ = false;
  make_consistent(t);
}

void Events::fire(std::size_t event, double t) {
  const Event& fired = workspace_.system.events[event];
  ++workspace_.counts.events;
  last_fired_ = event;
  is_passed_on_ = false;
  if (std::holds_alternative<Event::When>(fired.trigger)) {
    recorder_.note_firing(event, t);
    fired_.push_back(event);
  }
  log(RunLog::Kind::action, event, t);
  actions_[event](workspace_.parameters.data(), workspace_.now, nullptr, t);
  trajectory_->stopped |= fired.stops;
}

bool Events::opposes_crossing(const Polynomial& solution, double theta, double t) {
  point_.resize(2 * workspace_.n);
  solution.evaluate(theta, point_.data());
  workspace_.rhs(t, point_.data(), point_.data() + workspace_.n);
  crossings_.measure(t, point_.data());
  return std::ranges::any_of(located_, [&](const Crossing& one) {
    const Interval region = crossings_.region(one.index);
    const double heading = one.boundary == region.low ? -1 : 1;
    return region.width() > 0 && heading * crossings_.heading(one.index) < 0;
  });
}

void Events::process(double t, double blur) {
  recorder_.open_instant(t);
  crossings_.add_timed_crossings(t, located_);
  contacts_.open_instant(t);
  if (direction_ < 0) undone_.assign(conditions_seen_.size(), false);
  last_fired_.reset();
  shifted_ = false;
  if (past_ != nullptr) pass_breaks_first(t);
  for (const Crossing& crossing : located_) shift_sensitivities(t, crossing.index);
  if (iteration_) iteration_->advance(t);
  crossings_.touch(t, located_);
  note_risen_conditions(t);
  if (!is_at_timed_boundary()) crossings_.pass(t, located_);
  note_risen_conditions(t);
  act_and_settle(t, blur);
  if (iteration_) iteration_->add_dead_bands(located_, t, std::abs(t - start_));
  watch_for_accumulation(t);
  located_.clear();
}

// SBML's `time > 5` is still false at 5, so a row there comes before the event.
bool Events::is_at_timed_boundary() const {
  return queue_ && std::ranges::all_of(located_, [&](const Crossing& one) {
           return workspace_.system.zero_crossings[one.index].is_timed;
         });
}

void Events::leave_timed_boundary(double t, double blur) {
  if (shifted_) unshift_sensitivities(t);
  recorder_.record_due(t, blur, SIZE_MAX);
  for (const Crossing& crossing : located_) shift_sensitivities(t, crossing.index);
  crossings_.pass(t, located_);
  note_risen_conditions(t);
}

void Events::take_schedules(double t) {
  const System& system = workspace_.system;
  double* shift = workspace_.parameters.data() + system.shift_slot;
  for (std::size_t schedule = 0; schedule < time_events_.schedule_count(); ++schedule) {
    const auto periods = time_events_.take_scheduled(schedule, t);
    if (!periods) continue;
    const std::size_t e = due_.emplace_back(time_events_.scheduled_event(schedule));
    log_shift(RunLog::Kind::schedule, e, t, *periods);
    if (system.directions == 0 || shifted_) continue;
    shifts_(workspace_.parameters.data(), workspace_.now, values_.data(), t);
    for (std::size_t k = 0; k < system.directions; ++k) {
      const double* by = &values_[(crossings_.size() + 2 * e) * system.directions + 2 * k];
      shift[k] = *periods * by[0] + by[1];
      shifted_ |= shift[k] != 0;
    }
    if (shifted_) add_shift(t, 1);
  }
}

// Makes the next queued event due, if one is.
bool Events::take_queued(double t) {
  const auto event = queue_->take_due(t);
  if (!event) return false;
  due_.push_back(*event);
  const std::span<const double> shifts = queue_->shifts();
  if (!shifted_ && std::ranges::any_of(shifts, [](double shift) { return shift != 0; })) {
    std::ranges::copy(shifts, workspace_.parameters.data() + workspace_.system.shift_slot);
    shifted_ = true;
    add_shift(t, 1);
  }
  return true;
}

bool Events::is_set_off_by(std::size_t event, std::size_t crossing) const {
  return std::ranges::binary_search(condition_slots_[event],
                                    workspace_.system.zero_crossings[crossing].held);
}

// Events act in the order of the file, and are undone in the opposite one.
void Events::act_on_due(double t, double blur) {
  if (due_.size() > 1) {
    std::ranges::sort(due_);
    due_.erase(std::ranges::unique(due_).begin(), due_.end());
    if (direction_ < 0) std::ranges::reverse(due_);
  }
  for (const std::size_t event : due_) {
    const bool is_undone = direction_ < 0 && !workspace_.system.events[event].assignments.empty();
    is_undone ? undo(event, t, blur) : fire(event, t);
  }
  due_.clear();
}

void Events::act_and_settle(double t, double blur) {
  const System& system = workspace_.system;
  take_schedules(t);
  time_events_.advance_inputs(t);
  std::size_t queued = 0;
  bool is_at_boundary = is_at_timed_boundary();
  fired_.clear();

  // Each round acts on what is due; its effects may make more due, or turn a switch back.
  for (std::size_t round = 0; !trajectory_->breakdown; ++round) {
    act_on_due(t, blur);
    make_consistent(t);
    note_risen_conditions(t);
    const bool exhausted = round > max_rounds + crossings_.size();
    if (!due_.empty()) {
      if (exhausted) fail(Cause::endless_cascade, t, std::nullopt);
      continue;
    }
    if (end_round(t)) {
      if (round > max_rounds + crossings_.size() + system.model->parameters.size())
        trajectory_->breakdown = iteration_->endless(t);
      continue;
    }
    if (queue_ && take_queued(t)) {
      if (++queued > max_queued) fail(Cause::endless_cascade, t, std::nullopt);
      round = 0;
      continue;
    }
    if (const auto dose = time_events_.take_dose(t)) {
      recorder_.record_due(t, blur, *dose);
      const std::size_t event = time_events_.dose(*dose).event;
      workspace_.parameters[std::get<Event::On>(system.events[event].trigger).amount] =
          time_events_.dose(*dose).amount;
      for (const auto& [slot, value] : time_events_.dose(*dose).row)
        workspace_.parameters[slot] = value;
      due_.push_back(event);
      round = 0;
      continue;
    }
    if (trajectory_->stopped) break;
    if (std::exchange(is_at_boundary, false)) {
      leave_timed_boundary(t, blur);
      continue;
    }
    if (!settle_switches(t, blur, exhausted) &&
        (past_ == nullptr || !past_->mark(t, is_passed_on_)))
      break;
    note_risen_conditions(t);
  }
  due_.clear();

  if (iteration_ && !trajectory_->breakdown) iteration_->check(t, *trajectory_);
  watch_bounds(t);
  if (shifted_) unshift_sensitivities(t);
  if (past_ != nullptr) past_->close_instant(t);
  recorder_.record_due(t, blur, SIZE_MAX);
  crossings_.plan_timed_crossings(t);
  next_time_ = direction_ *
               std::min(direction_ * crossings_.next_time(), direction_ * time_events_.next_time());
  if (queue_)
    next_time_ = direction_ * std::min(direction_ * next_time_, direction_ * queue_->next_time());
}

void Events::keep(Archive& archive) {
  archive(conditions_seen_, next_time_, last_instant_, crowded_);
  located_.clear();
  crossings_.keep(archive);
  locator_.keep(archive);
  time_events_.keep(archive);
  if (queue_) queue_->keep(archive);
  if (bounds_) bounds_->keep(archive);
  if (iteration_) iteration_->keep(archive);
}

}  // namespace odesmith
