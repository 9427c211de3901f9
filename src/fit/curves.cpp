#include "fit/curves.hpp"

#include <algorithm>
#include <set>

#include "fit/bands.hpp"
#include "fit/density.hpp"

namespace odesmith {
namespace {

constexpr std::size_t band_rows = 400;
constexpr std::size_t max_data_rows = 2000;
constexpr std::size_t max_with_hidden = 12;  // Beyond so many observables, no hidden one is added.

std::string curve_label(const Problem& problem, const Condition& condition,
                        const Observable& observable) {
  return problem.conditions.size() == 1 ? observable.name
                                        : problem.group + " " + condition.experiment.label;
}

std::set<double> drawn_times(const Condition& condition, double from, double to) {
  std::set<double> times{to};
  for (std::size_t k = 0; k < band_rows; ++k)
    times.insert(from + (to - from) * static_cast<double>(k) / band_rows);
  const auto add = [&](double t) {
    if (t >= from && t <= to) times.insert(t);
  };
  // Samples crowd where much happens, and a dose should show as an upright line.
  for (std::size_t m = 0; m < condition.data.size() && condition.data.size() < max_data_rows; ++m) {
    const double earlier = m == 0 ? from : condition.data[m - 1].time;
    for (const double share : {0.25, 0.5, 0.75, 1.0})
      add(earlier + share * (condition.data[m].time - earlier));
  }
  for (const Forcing::Dose& dose : condition.experiment.forcing.doses) {
    add(dose.time - 1e-6 * (to - from));
    add(dose.time + 1e-6 * (to - from));
  }
  return times;
}

// Gives an observable to the variables and inputs that were not measured, and returns a datum of
// each.
std::map<std::size_t, Datum> add_hidden(Problem& problem) {
  std::vector<Output> all = variables(*problem.model);
  for (const Input& input : problem.model->inputs) all.push_back({&input, input.value});
  std::map<std::size_t, Datum> curves;
  for (const Output& one : all) {
    if (!one.quantity->listed || problem.observables.size() >= max_with_hidden ||
        std::ranges::count(problem.outputs, one.quantity, &Output::quantity) > 0)
      continue;
    curves.emplace(problem.outputs.size(),
                   Datum{0, 0, problem.observables.size(), problem.outputs.size()});
    problem.observables.push_back({one.quantity->name, one.quantity->unit});
    problem.outputs.push_back(one);
  }
  return curves;
}

// A measurement at rest is drawn at a time by which every experiment has settled.
Problem as_drawn(const FitDetails& details) {
  Problem problem = details.problem;
  const auto is_at_rest = [](const Condition& one) { return std::isinf(one.data.back().time); };
  if (std::ranges::none_of(problem.conditions, is_at_rest)) return problem;
  std::vector<Prediction> predictions;
  Predictor(details.problem, details.solver)
      .predict(details.findings.best.x, details.findings.evaluation, predictions);
  double end = -infinity;
  for (std::size_t r = 0; r < predictions.size(); ++r) {
    if (is_at_rest(problem.conditions[r])) end = std::max(end, predictions[r].settled_by);
    for (const Datum& datum : problem.conditions[r].data)
      end = std::isinf(datum.time) ? end : std::max(end, datum.time);
  }
  for (Condition& condition : problem.conditions) {
    for (Datum& datum : condition.data) datum.time = std::min(datum.time, end);
  }
  return problem;
}

// The same problem, with a datum wherever a curve is drawn.
Problem on_grid(Problem problem, std::optional<double> from, std::optional<double> to,
                bool with_hidden) {
  const auto hidden = with_hidden ? add_hidden(problem) : std::map<std::size_t, Datum>();
  for (Condition& condition : problem.conditions) {
    std::map<std::size_t, Datum> curves = hidden;
    for (const Datum& datum : condition.data) {
      Datum& drawn = curves.try_emplace(datum.output, datum).first->second;
      drawn.sd.reset();  // It is that of one row.
    }
    const auto [first, last] = Interval::between(
        from.value_or(std::min(condition.experiment.start, condition.data.front().time)),
        to.value_or(std::max(condition.experiment.start, condition.data.back().time)));
    std::vector<Datum> grid;
    const auto& doses = condition.experiment.forcing.doses;
    for (const double t : drawn_times(condition, first, last)) {
      for (auto [output, datum] : curves) {
        datum.time = t;
        datum.doses_before = static_cast<std::size_t>(
            std::ranges::upper_bound(doses, t, {}, &Forcing::Dose::time) - doses.begin());
        grid.push_back(datum);
      }
    }
    condition.data = std::move(grid);
  }
  return problem;
}

void add_row(double t, const PredictedRow& row, Curve& curve) {
  curve.line.push_back({t, row.value});
  const auto widen = [&](Curve::Band& band, const std::optional<Interval>& range) {
    if (!range) return;
    band.low.push_back({t, range->low});
    band.high.push_back({t, range->high});
  };
  widen(curve.confidence, row.confidence);
  widen(curve.prediction, row.prediction);
}

// The result spans the time of the data, and has no variables yet.
Curves over_time(const Problem& problem) {
  Curves result{.title = problem.title,
                .time = {problem.model->time.name, problem.model->time.unit},
                .from = infinity,
                .to = -infinity};
  for (const Condition& condition : problem.conditions) {
    result.from = std::min(result.from, condition.data.front().time);
    result.to = std::max(result.to, condition.data.back().time);
  }
  return result;
}

Curves standardised_residuals(const FitDetails& details) {
  const Problem problem = as_drawn(details);
  Curves result = over_time(problem);
  if (details.standardised.empty()) return result;
  const bool by_condition = problem.observables.size() == 1;
  std::vector<Curve>& curves = result.variables.emplace_back().curves;
  curves.resize(by_condition ? problem.conditions.size() : problem.observables.size());
  std::size_t row = 0;
  for (std::size_t r = 0; r < problem.conditions.size(); ++r) {
    for (const Datum& datum : problem.conditions[r].data) {
      const Observable& observable = problem.observables[datum.observable];
      Curve& curve = curves[by_condition ? r : datum.observable];
      curve.label =
          by_condition ? curve_label(problem, problem.conditions[r], observable) : observable.name;
      curve.measurements.push_back({datum.time, details.standardised[row++]});
    }
  }
  return result;
}

}  // namespace

FitCurves fitted_curves(const Fit& fit, const FitDetails& details, std::optional<double> from,
                        std::optional<double> to) {
  const Problem drawn = as_drawn(details);
  Problem grid;
  std::vector<Prediction> predictions, typical;
  std::string failure;
  const auto solve = [&](bool with_hidden) {
    grid = on_grid(drawn, from, to, with_hidden);
    Predictor predictor(grid, details.solver);
    const bool done =
        predictor.predict(details.findings.best.x, details.findings.evaluation, predictions);
    failure = predictor.failure();
    if (grid.effects.empty() ||
        !predictor.predict(typical_values(details), details.findings.evaluation, typical))
      typical.clear();
    return done;
  };
  // A PEtab problem says itself what is to be seen. A hidden variable may be undefined somewhere.
  const bool of_tables = details.problem.first_output_parameter == SIZE_MAX;
  const bool solved = (of_tables && solve(true)) || solve(false);
  FitCurves result{over_time(grid), details.uncertainty.has_errors || !details.draws.empty()};
  if (!solved) predictions.clear();
  const auto rows = predicted_rows(fit, grid, predictions);
  if (!solved) result.failure = failure;
  for (const Observable& observable : grid.observables)
    result.curves.variables.push_back({{observable.name, observable.unit}});
  for (std::size_t r = 0; r < grid.conditions.size(); ++r) {
    std::map<std::pair<std::size_t, std::size_t>, Curve> all;
    for (const Datum& datum : drawn.conditions[r].data)
      all[{datum.observable, datum.output}].measurements.push_back({datum.time, datum.value});
    for (std::size_t row = 0; solved && row < rows[r].size(); ++row) {
      const Datum& datum = grid.conditions[r].data[row];
      Curve& curve = all[{datum.observable, datum.output}];
      add_row(datum.time, rows[r][row], curve);
      if (typical.empty()) continue;
      curve.prediction = {};
      curve.typical.push_back({datum.time, expected_value(grid.observables[datum.observable].shape,
                                                          typical[r].arguments(row))});
    }
    for (auto& [key, curve] : all) {
      curve.label = curve_label(grid, grid.conditions[r], grid.observables[key.first]);
      result.curves.variables[key.first].curves.push_back(std::move(curve));
    }
  }
  return result;
}

FitDiagnostics diagnostics_of(const FitDetails& details) {
  FitDiagnostics result{
      .residuals = standardised_residuals(details),
      .profile_limit = details.uncertainty.quantile * details.uncertainty.quantile,
      .starts = details.findings.starts,
      .responses = network_responses(details.problem)};
  for (std::size_t j = 0; j < details.profiles.size(); ++j) {
    const Unknown& unknown = details.problem.unknowns[j];
    result.profiles.push_back({{unknown.name, unknown.unit}});
    for (const auto& [value, rise] : details.profiles[j].samples)
      result.profiles.back().samples.push_back({value, rise});
  }
  return result;
}

}  // namespace odesmith
