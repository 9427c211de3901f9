#include "analyse/sweep_curves.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>

#include "base/curve_sorter.hpp"
#include "base/text.hpp"

namespace odesmith {
namespace {

constexpr double least_log_ratio = 8;  // The values 1, 2, 4 and 8 are spaced by factors.
constexpr int label_digits = 4, all_digits = 17;

// Whether these rising values leave a smaller gap on a logarithmic axis than on a linear one.
bool are_spaced_by_factors(const std::vector<double>& values) {
  if (values.size() < 3 || !(values[0] > 0) || values.back() < least_log_ratio * values[0])
    return false;
  double gap = 0;
  double log_gap = 0;
  for (std::size_t k = 1; k < values.size(); ++k) {
    gap = std::max(gap, (values[k] - values[k - 1]) / (values.back() - values[0]));
    log_gap = std::max(log_gap,
                       std::log(values[k] / values[k - 1]) / std::log(values.back() / values[0]));
  }
  return log_gap < gap;
}

class RunCurves {
 public:
  RunCurves(const Sweep& runs, const std::map<std::string, std::string>& units,
            std::span<const std::string> picked)
      : runs_(runs), units_(units), sorter_(labels(runs.names), picked) {
    for (std::size_t k = 0; k < runs.varied.size(); ++k) {
      std::set<double> values;
      for (std::size_t run = 0; run < runs.runs; ++run) values.insert(setting(run, k));
      levels_.emplace_back(values.begin(), values.end());
    }
  }

  SweepCurves result() {
    runs_.rows == 1 && !runs_.varied.empty() ? add_responses() : add_runs();
    result_.curves.doubtful = !runs_.troubles.empty();
    sorter_.move_to(result_.curves);
    return std::move(result_);
  }

 private:
  Label label_of(const std::string& name) const {
    const auto unit = units_.find(name);
    return {name, unit == units_.end() ? "" : unit->second};
  }

  std::vector<Label> labels(const std::vector<std::string>& names) const {
    std::vector<Label> list;
    list.reserve(names.size());
    for (const std::string& name : names) list.push_back(label_of(name));
    return list;
  }

  double setting(std::size_t run, std::size_t k) const {
    return runs_.settings[run * runs_.varied.size() + k];
  }
  double value(std::size_t run, std::size_t row, std::size_t k) const {
    return runs_.values[(run * runs_.rows + row) * runs_.names.size() + sorter_.needed()[k]];
  }
  bool is_troubled(std::size_t run) const { return runs_.troubles.contains(runs_.first_run + run); }

  // The values of a run but that of `skipped`, with digits enough to tell them from the others.
  std::string settings_text(std::size_t run, std::size_t skipped = SIZE_MAX) const {
    std::string text;
    for (std::size_t k = 0; k < runs_.varied.size(); ++k) {
      if (k == skipped) continue;
      int digits = label_digits;
      const auto look_alike = [&](double a, double b) {
        return rounded(a, digits) == rounded(b, digits);
      };
      while (digits < all_digits &&
             std::ranges::adjacent_find(levels_[k], look_alike) != levels_[k].end())
        ++digits;
      text += fmt::format("{}{} = {}", text.empty() ? "" : ", ", runs_.varied[k],
                          rounded(setting(run, k), digits));
    }
    return text;
  }

  void add_runs() {
    Curves& curves = result_.curves;
    curves.time = label_of(runs_.time_name);
    curves.from = std::numeric_limits<double>::infinity();
    curves.to = -curves.from;
    for (std::size_t run = 0; run < runs_.runs; ++run) {
      auto times = std::span(runs_.times).subspan(run * runs_.rows, runs_.rows);
      while (!times.empty() && std::isnan(times.back())) times = times.first(times.size() - 1);
      for (const double t : times) {
        curves.from = std::min(curves.from, t);
        if (std::isfinite(t)) curves.to = std::max(curves.to, t);
      }
      const std::string label = settings_text(run) + (is_troubled(run) ? " *" : "");
      if (runs_.runs == 1 && !label.empty()) result_.note = label + ". ";
      sorter_.add(runs_.runs == 1 ? "" : label, times,
                  [&](std::size_t row, std::size_t k) { return value(run, row, k); });
    }
    if (!runs_.troubles.empty()) result_.note += "* The run failed, or is not to be trusted.";
  }

  // The runs that differ only in the parameter `x`, each group in the order of that.
  std::vector<std::vector<std::size_t>> groups_along(std::size_t x) {
    std::vector<std::size_t> order(runs_.runs);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t run) { return setting(run, x); });
    std::map<std::vector<double>, std::vector<std::size_t>> by_others;
    for (const std::size_t run : order) {
      std::vector<double> others(runs_.varied.size());
      for (std::size_t k = 0; k < runs_.varied.size(); ++k)
        others[k] = k == x ? 0 : setting(run, k);
      by_others[others].push_back(run);
      if (by_others.size() > max_labelled_curves) break;
    }
    if (by_others.size() > max_labelled_curves ||
        (by_others.size() == runs_.runs && runs_.runs > 1)) {
      result_.kind = SweepCurves::Kind::scatter;
      return {order};
    }
    std::vector<std::vector<std::size_t>> groups;
    groups.reserve(by_others.size());
    for (auto& [others, group] : by_others) groups.push_back(std::move(group));
    return groups;
  }

  void add_responses() {
    const auto most =
        std::ranges::max_element(levels_, {}, [](auto& values) { return values.size(); });
    const auto x = static_cast<std::size_t>(most - levels_.begin());
    result_.kind = SweepCurves::Kind::response;
    result_.logarithmic = are_spaced_by_factors(*most);
    result_.curves = {.time = label_of(runs_.varied[x]), .from = most->front(), .to = most->back()};
    const auto groups = groups_along(x);
    for (const std::vector<std::size_t>& group : groups) {
      std::vector<double> places;
      places.reserve(group.size());
      for (const std::size_t run : group) places.push_back(setting(run, x));
      sorter_.add(groups.size() == 1 ? "" : settings_text(group[0], x), places,
                  [&](std::size_t row, std::size_t k) {
                    return is_troubled(group[row]) ? std::nan("") : value(group[row], 0, k);
                  });
    }
    result_.note = moment();
    if (result_.kind == SweepCurves::Kind::scatter) result_.note += " Other parameters vary too.";
    if (!runs_.troubles.empty()) {
      result_.note +=
          fmt::format(" Left out: {} of {} runs, which failed or are not to be trusted.",
                      runs_.troubles.size(), runs_.runs);
    }
  }

  std::string moment() const {
    std::set<double> times;
    for (std::size_t run = 0; run < runs_.runs; ++run) {
      if (!is_troubled(run) && !std::isnan(runs_.times[run])) times.insert(runs_.times[run]);
    }
    if (times.size() != 1) return "At the end of each run.";
    if (std::isinf(*times.begin())) return "At the steady state.";
    const auto [name, unit] = label_of(runs_.time_name);
    return fmt::format("At {} = {}{}.", name, rounded(*times.begin(), 9),
                       unit.empty() ? "" : " " + unit);
  }

  const Sweep& runs_;
  const std::map<std::string, std::string>& units_;
  CurveSorter sorter_;
  std::vector<std::vector<double>> levels_;  // The values of each parameter, rising.
  SweepCurves result_;
};

}  // namespace

SweepCurves curves_of_runs(const Sweep& runs, const std::map<std::string, std::string>& units,
                           std::span<const std::string> picked) {
  return runs.runs == 0 ? SweepCurves{} : RunCurves(runs, units, picked).result();
}

}  // namespace odesmith
