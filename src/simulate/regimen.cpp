#include "simulate/regimen.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "expr/traverse.hpp"
#include "integrate/clock.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_planned_doses = 2'000'000;

}  // namespace

double DosePlan::unshifted(double t) const {
  double shift = 0;
  for (const auto& [at, length] : insertions) shift += std::clamp(t - at, 0.0, length);
  return t - shift;
}

bool DosePlan::is_inserted(double t) const {
  return std::ranges::any_of(
      insertions, [&](const Insertion& one) { return t >= one.at && t < one.at + one.length; });
}

std::vector<Id> in_given_parameters(const Equations& model, Graph& graph,
                                    const std::vector<bool>& given) {
  std::vector<Id> values;
  for (const Parameter& parameter : model.parameters) {
    const bool is_slot = given[values.size()] || parameter.role == Parameter::Role::from_data ||
                         parameter.role == Parameter::Role::iterate;
    values.push_back(is_slot ? graph.symbol(Argument::parameter, values.size())
                             : substitute(graph, parameter.value,
                                          [&](Slot slot) { return values[slot.index]; }));
  }
  return values;
}

// Goes through the records and the rows in their order. What a record sets off waits until it is
// due, which is before any row or record of that time.
class Regimen::Planner {
 public:
  Planner(Regimen& regimen, const Job& job, std::size_t train, DosePlan& plan)
      : regimen_(regimen),
        trial_(regimen.model_.trial),
        job_(job),
        train_(train),
        plan_(plan),
        end_(job.ends_at_rest() ? HUGE_VAL : job.to),
        running_(trial_.routes.size()),
        set_aside_(running_) {}

  std::optional<std::string> run() {
    const std::vector<Forcing::Dose>& records = job_.experiment->forcing.doses;
    for (std::size_t k = 0; k < records.size() && is_due(records[k].time, end_); ++k) {
      const Forcing::Dose& dose = records[k];
      add_rows_before(k);
      release(dose.time);
      if (dose.record) {
        if (auto failure = add_record(dose)) return failure;
      } else if (!is_overruled(dose)) {
        emit(dose);
      }
    }
    add_rows_before(records.size());
    release(end_);
    plan_.to = job_.to + shift_;
    return std::nullopt;
  }

 private:
  struct Waiting {
    Forcing::Dose dose;
    std::size_t route;
    int change;  // In the number of infusions that run.
  };

  static bool is_due(double time, double now) { return time <= now || same_instant(time, now); }

  // A value that the user gives takes the place of a whole column.
  bool is_overruled(const Forcing::Dose& dose) const {
    const auto column = std::ranges::find(trial_.covariates, dose.event, &Covariate::event);
    return column != trial_.covariates.end() && is_set_by_user(column->parameter);
  }
  bool is_set_by_user(std::size_t parameter) const {
    const auto& firsts = job_.experiment->forcing.first_values;
    return !firsts.contains(parameter) || !job_.experiment->settings.contains(parameter) ||
           firsts.at(parameter) != job_.parameters[parameter];
  }

  void emit(Forcing::Dose dose) {
    latest_ = dose.time = std::max(latest_, dose.time + shift_);
    plan_.doses.push_back(std::move(dose));
  }

  // The end of the last infusion leaves no rounding error in the rate.
  void release(double now) {
    while (!waiting_.empty() && is_due(waiting_.begin()->first, now)) {
      auto [dose, route, change] = std::move(waiting_.extract(waiting_.begin()).mapped());
      running_[route] += change;
      if (change != 0) dose.row.emplace_back(trial_.controls.keeps_flow, running_[route] > 0);
      dose.time = std::min(dose.time, now);
      emit(std::move(dose));
    }
  }

  void add_rows_before(std::size_t record) {
    const std::vector<Forcing::Dose>& records = job_.experiment->forcing.doses;
    for (std::size_t row = plan_.times.size(); row < job_.times.size(); ++row) {
      const double t = job_.times[row];
      if (record < records.size()) {
        const Forcing::Dose& next = records[record];
        const bool is_later = next.trails ? !is_due(t, next.time) : is_due(next.time, t);
        if (job_.doses_before.empty() ? is_later : job_.doses_before[row] > record) return;
      }
      release(t);
      const bool is_earlier = t < job_.experiment->start;
      plan_.times.push_back(is_earlier ? t : latest_ = std::max(latest_, t + shift_));
      plan_.doses_before.push_back(plan_.doses.size());
    }
  }

  void wait(Waiting one) {
    if (waiting_.size() + plan_.doses.size() > max_planned_doses)
      refuse(trial_.routes[one.route].span, "the records ask for more than 2 million doses");
    const double time = one.dose.time;
    waiting_.emplace(time, std::move(one));
  }

  void add_dose(const Forcing::Dose& dose, std::size_t r, double time) {
    const Trial::Controls& control = trial_.controls;
    const Route& route = trial_.routes[r];
    const double rate = dose.record->rate;
    const double lag = regimen_.values_[3 * r];
    const double duration =
        rate > 0 ? regimen_.values_[3 * r + 1] * dose.amount / rate : regimen_.values_[3 * r + 2];
    const auto add = [&](double delay, int change) {
      Forcing::Dose action{time + delay, change == 0 ? route.bolus : route.flow, dose.amount, row_};
      action.row.emplace_back(control.delay, delay);
      if (change != 0) {
        action.row.insert(action.row.end(), {{control.rate, rate},
                                             {control.sign, change},
                                             {control.lag_share, 1},
                                             {control.duration_share, change < 0}});
      }
      wait({std::move(action), r, change});
    };
    add(lag, rate == 0 ? 0 : 1);
    if (rate != 0) add(lag + duration, -1);
  }

  void add_endless_infusion(const Forcing::Dose& dose, std::size_t r, double length) {
    const Trial::Controls& control = trial_.controls;
    for (const int change : {1, -1}) {
      Forcing::Dose action{dose.time - (change > 0 ? length : 0), trial_.routes[r].flow, 0, row_};
      action.row.insert(action.row.end(), {{control.rate, dose.record->rate},
                                           {control.sign, change},
                                           {control.lag_share, 0},
                                           {control.duration_share, 0},
                                           {control.delay, 0}});
      wait({std::move(action), r, change});
    }
  }

  // An endless infusion has no interval, so the length of the experiment stands for one.
  void add_train(const Forcing::Dose& dose) {
    const Forcing::Record& record = *dose.record;
    const double span = job_.to - job_.experiment->start;
    const double interval = dose.amount > 0 ? record.interval : span > 0 ? span : 1;
    std::size_t count = train_;
    for (const std::size_t r : record.routes) {
      const double late = std::min(regimen_.values_[3 * r] / interval, 1.0 * longest_train);
      count = std::max(count, train_ + static_cast<std::size_t>(late));
    }
    const double length = static_cast<double>(count) * interval;
    std::multimap<double, Waiting> others = std::exchange(waiting_, {});
    set_aside_ = running_;
    if (record.steady == 2) emit({dose.time, trial_.set_aside, 0});
    reset(dose.time);
    plan_.insertions.push_back({latest_, length});
    shift_ += length;
    for (const std::size_t r : record.routes) {
      if (dose.amount == 0) add_endless_infusion(dose, r, length);
      for (std::size_t k = count; k > 0 && dose.amount > 0; --k)
        add_dose(dose, r, dose.time - static_cast<double>(k) * interval);
    }
    release(dose.time);
    if (record.steady != 2) return;
    emit({dose.time, trial_.put_back, 0});
    waiting_.merge(others);
    for (std::size_t r = 0; r < running_.size(); ++r) running_[r] += set_aside_[r];
  }

  void reset(double time) {
    waiting_.clear();
    std::ranges::fill(running_, 0);
    emit({time, trial_.reset, 0});
  }

  std::optional<std::string> find_attributes(const Forcing::Dose& dose) {
    row_.clear();
    for (const Covariate& column : trial_.covariates) {
      const auto own = std::ranges::find(dose.row, column.own, [](auto& one) { return one.first; });
      const bool has_own = own != dose.row.end() && !is_set_by_user(column.parameter);
      row_.emplace_back(column.own, has_own ? own->second : job_.parameters[column.parameter]);
    }
    for (const auto& [slot, value] : row_) regimen_.parameters_[slot] = value;
    regimen_.kernel_(regimen_.parameters_.data(), nullptr, regimen_.values_.data(), 0);
    for (const std::size_t r : dose.record->routes) {
      constexpr std::array names{"lag", "fraction", "duration"};
      for (std::size_t k = 0; k < (dose.record->rate < 0 ? 3 : 2); ++k) {
        const double value = regimen_.values_[3 * r + k];
        if (std::isfinite(value) && (k == 2 ? value > 0 : value >= 0)) continue;
        return fmt::format("the {} of the dose into {} is {:.6g}", names.at(k),
                           quote(trial_.routes[r].state), value);
      }
    }
    return std::nullopt;
  }

  std::optional<std::string> add_record(const Forcing::Dose& dose) {
    const Forcing::Record& record = *dose.record;
    if (record.resets) reset(dose.time);
    if (auto failure = find_attributes(dose)) return failure;
    if (record.steady > 0) add_train(dose);
    for (std::size_t k = 0; dose.amount > 0 && static_cast<double>(k) <= record.additional; ++k) {
      const double time = dose.time + static_cast<double>(k) * record.interval;
      if (!is_due(time, end_)) break;
      for (const std::size_t r : record.routes) add_dose(dose, r, time);
    }
    release(dose.time);
    return std::nullopt;
  }

  Regimen& regimen_;
  const Trial& trial_;
  const Job& job_;
  std::size_t train_;
  DosePlan& plan_;
  double end_, shift_ = 0, latest_ = -HUGE_VAL;
  std::multimap<double, Waiting> waiting_;
  std::vector<int> running_, set_aside_;
  std::vector<std::pair<std::size_t, double>> row_;
};

Regimen::Regimen(const Equations& model, const std::vector<bool>& given)
    : model_(model), graph_(model.graph) {
  for (const std::size_t i : model.trial.written_out) {
    if (!given[i]) continue;
    refuse(model.parameters[i].span,
           quote(model.parameters[i].name) +
               " follows from a column for each dose, so it cannot be given a value",
           "set the parameters that it is defined from");
  }
  for (const Route& route : model.trial.routes)
    attributes_.insert(attributes_.end(),
                       {route.lag, route.fraction, route.duration.value_or(Graph::one)});
  const std::vector<Id> values = in_given_parameters(model, graph_, given);
  attributes_ = substitute(graph_, attributes_, [&](Slot slot) { return values[slot.index]; });
  kernel_ = Kernel(graph_, attributes_);
  values_.resize(attributes_.size());
}

bool Regimen::moves_with(std::span<const std::size_t> parameters, const Forcing& forcing) const {
  const auto moves = [&](Id id) {
    return std::ranges::any_of(symbols_in(graph_, id, Argument::parameter), [&](std::size_t i) {
      return std::ranges::count(parameters, i) > 0;
    });
  };
  return std::ranges::any_of(forcing.doses, [&](const Forcing::Dose& dose) {
    return dose.record && std::ranges::any_of(dose.record->routes, [&](std::size_t r) {
             const double rate = dose.record->rate;
             return moves(attributes_[3 * r]) ||
                    (rate != 0 && moves(attributes_[3 * r + (rate > 0 ? 1 : 2)]));
           });
  });
}

std::optional<std::string> Regimen::plan(const Job& job, std::size_t train, DosePlan& result) {
  result.doses.clear();
  result.times.clear();
  result.doses_before.clear();
  result.insertions.clear();
  parameters_ = job.parameters;
  return Planner(*this, job, train, result).run();
}

}  // namespace odesmith
