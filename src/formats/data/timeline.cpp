#include "formats/data/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "expr/traverse.hpp"

namespace odesmith {
namespace {

using Role = Column::Role;

class Timeline {
 public:
  Timeline(const Equations& model, const DataOptions& options, const std::string& where,
           Experiment& experiment, std::vector<std::string>& warnings)
      : model_(model),
        options_(options),
        where_(where),
        experiment_(experiment),
        forcing_(experiment.forcing),
        warnings_(warnings) {}

  void fill(std::vector<TimedCell> cells) {
    refuse_restarts(cells);
    const auto order = [](const TimedCell& one) { return std::pair{one.time, one.rank}; };
    if (!std::ranges::is_sorted(cells, {}, order)) std::ranges::stable_sort(cells, {}, order);
    if (!model_.trial.covariates.empty()) {
      move_changes_ahead(cells);
      std::ranges::stable_sort(cells, {}, order);
    }
    if (std::ranges::adjacent_find(cells, std::not_equal_to(), &TimedCell::sheet) != cells.end())
      refuse_open_order(cells);
    forcing_.inputs.resize(model_.inputs.size());
    columns_ = forcing_.first_values;
    for (TimedCell& one : cells) {
      if (one.role == Role::input) {
        forcing_.inputs[one.target].times.push_back(one.time);
        forcing_.inputs[one.target].values.push_back(one.value);
      } else if (one.role == Role::setting) {
        add_change(one);
      } else if (one.role == Role::dose) {
        add_dose(one);
      } else {
        add_measurement(one);
      }
    }
  }

 private:
  // Rows may come in any order. But a dose that steps back behind a sample of an earlier dose may
  // as well begin a second occasion. For an `on` event, that is only one at the earlier dose's
  // time.
  void refuse_restarts(const std::vector<TimedCell>& cells) const {
    const Sheet* sheet = nullptr;
    std::map<std::pair<std::size_t, double>, std::size_t> places;  // Of doses, by event and time.
    std::vector<std::pair<std::size_t, double>> latest;  // Samples later than all after them.
    for (std::size_t k = 0; k < cells.size(); ++k) {
      const TimedCell& one = cells[k];
      if (std::exchange(sheet, one.sheet) != one.sheet) places.clear();
      if (one.role == Role::variable && std::isfinite(one.time)) {
        while (!latest.empty() && latest.back().second <= one.time) latest.pop_back();
        latest.emplace_back(k, one.time);
      }
      if (one.role != Role::dose) continue;
      const std::size_t earlier =
          places.try_emplace({one.target, one.record ? 0 : one.time}, k).first->second;
      const auto sample = std::ranges::upper_bound(latest, std::pair{earlier, HUGE_VAL});
      if (sample == latest.end() || sample->second <= std::max(one.time, cells[earlier].time))
        continue;
      refuse(
          one.cell,
          fmt::format("the time goes back to {} at this dose{}, so it may begin another occasion",
                      one.time, where_),
          fmt::format("tell subjects and occasions apart with {}, or sort the rows by time",
                      option("group", "ID,OCC")));
    }
  }

  // With `interpolate = next`, a value holds from the row before its own.
  void move_changes_ahead(std::vector<TimedCell>& cells) {
    std::map<std::size_t, double> last_times;
    for (TimedCell& one : cells) {
      if (one.role != Role::setting) continue;
      forcing_.first_values.try_emplace(one.target, one.value);
      const double earlier =
          std::exchange(last_times.try_emplace(one.target, one.time).first->second, one.time);
      if (!model_.trial.covariate(one.target)->looks_ahead || earlier == one.time) continue;
      one.time = earlier;
      one.rank = TimedCell::Rank::trails;
    }
    for (const TimedCell& one : cells) {
      const bool is_past = one.time < experiment_.start ||
                           (one.time == experiment_.start && one.rank == TimedCell::Rank::leads);
      if (one.role == Role::setting && is_past) forcing_.first_values[one.target] = one.value;
    }
    for (const auto& [parameter, value] : forcing_.first_values)
      experiment_.settings[parameter] = value;
  }

  bool changes_at_once(const Forcing::Dose& dose, std::size_t variable) {
    std::vector<std::size_t> events;
    if (!dose.record) {
      events.push_back(dose.event);
    } else if (dose.record->resets || dose.record->steady > 0) {
      events.push_back(model_.trial.reset);
    } else if (dose.record->rate == 0) {
      for (const std::size_t r : dose.record->routes) {
        const Route& route = model_.trial.routes[r];
        if (route.lag == Graph::zero) events.push_back(route.bolus);
      }
    }
    const std::size_t n = model_.states.size();
    const auto is_read = [&](const Assignment& one) {
      if (variable < n)
        return one.slot == Slot{Argument::state, variable} || model_.states[variable].algebraic;
      const Id value = model_.derived[variable - n].value;
      return std::ranges::binary_search(symbols_in(model_.graph, value, one.slot.argument),
                                        one.slot.index);
    };
    return std::ranges::any_of(events, [&](std::size_t e) {
      return std::ranges::any_of(model_.events[e].assignments, is_read);
    });
  }

  // Within a table, the order of the rows says whether a sample comes before its dose.
  void refuse_open_order(const std::vector<TimedCell>& cells) {
    for (const TimedCell& dose : cells) {
      if (dose.role != Role::dose) continue;
      for (const TimedCell& one :
           std::ranges::equal_range(cells, dose.time, {}, &TimedCell::time)) {
        if (one.role != Role::variable || one.sheet == dose.sheet ||
            !changes_at_once({.event = dose.target, .record = dose.record}, one.target))
          continue;
        refuse(one.cell,
               fmt::format("this sample may come before or after the dose of the same time at {}",
                           dose.cell.where()),
               "put both in one table, in their order, or give the sample a slightly earlier or "
               "later time");
      }
    }
  }

  void add_change(const TimedCell& one) {
    if (one.time < experiment_.start || std::isinf(one.time) ||
        std::exchange(columns_[one.target], one.value) == one.value)
      return;
    forcing_.doses.push_back({.time = one.time,
                              .event = model_.trial.covariate(one.target)->event,
                              .amount = one.value,
                              .trails = one.rank == TimedCell::Rank::trails});
    forcing_.needs_plan = true;
  }

  void add_dose(TimedCell& one) {
    if (one.time < experiment_.start) {
      refuse(fmt::format("there is a dose at {}{}, before the model starts at {}", one.time, where_,
                         experiment_.start),
             "give the initial values at that time, or " + option("start_from_data"));
    }
    if (one.record) {
      for (const auto& [parameter, value] : columns_)
        one.row.emplace_back(model_.trial.covariate(parameter)->own, value);
      forcing_.needs_plan = true;
      if (one.record->resets || one.record->steady == 1) repeated_.clear();
      if (one.record->additional > 0) repeated_.push_back(forcing_.doses.size());
    }
    forcing_.doses.push_back({one.time, one.target, one.value, std::move(one.row), one.record});
  }

  void warn_of_implied_dose(const TimedCell& sample) {
    constexpr std::string_view text =
        "a dose of ADDL falls on this sample's time, and acts before it; give a trough a slightly "
        "earlier time";
    for (const std::size_t k : repeated_) {
      const Forcing::Dose& dose = forcing_.doses[k];
      const double count = (sample.time - dose.time) / dose.record->interval;
      if (std::abs(count - std::round(count)) > 1e-12 || count < 0.5 ||
          count > dose.record->additional + 0.5)
        continue;
      const auto plain = std::make_shared<Forcing::Record>(
          Forcing::Record{.routes = dose.record->routes, .rate = dose.record->rate});
      if (changes_at_once({.record = plain}, sample.target) &&
          std::ranges::none_of(warnings_, [&](auto& one) { return one.ends_with(text); }))
        warnings_.push_back(fmt::format("{}: {}", sample.cell.where(), text));
    }
  }

  void add_measurement(const TimedCell& one) {
    if (options_.start_from_data && one.time == experiment_.start) {
      if (one.censoring != Censoring::none)
        refuse(one.cell, option("start_from_data") + " cannot start from a censored value");
      if (one.target < model_.states.size())
        experiment_.settings.try_emplace(model_.states[one.target].initial_value, one.value);
      return;
    }
    warn_of_implied_dose(one);
    experiment_.measurements.push_back({one.time, one.target, one.value, forcing_.doses.size(),
                                        one.sd, one.censoring, one.measure});
  }

  const Equations& model_;
  const DataOptions& options_;
  const std::string& where_;
  Experiment& experiment_;
  Forcing& forcing_;
  std::vector<std::string>& warnings_;
  std::map<std::size_t, double> columns_;  // Their present values.
  std::vector<std::size_t> repeated_;      // The doses with ADDL that still hold.
};

}  // namespace

void fill_timeline(const Equations& model, const DataOptions& options, std::vector<TimedCell> cells,
                   const std::string& where, Experiment& experiment,
                   std::vector<std::string>& warnings) {
  Timeline(model, options, where, experiment, warnings).fill(std::move(cells));
}

}  // namespace odesmith
