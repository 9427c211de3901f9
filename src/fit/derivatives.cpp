// The predictor's derivatives along the stored solution, for many unknowns.

#include <algorithm>

#include "fit/objective.hpp"
#include "fit/steady_state.hpp"

namespace odesmith {
namespace {

constexpr double loosest_derivative_rtol = 1e-3, tightest_derivative_rtol = 1e-12;

double derivative_rtol(const Job& job, const EvaluationOptions& evaluation) {
  const double rtol = job.tolerance.rtol;
  return std::clamp(evaluation.derivative_slack * rtol, std::min(rtol, tightest_derivative_rtol),
                    std::max(rtol, loosest_derivative_rtol));
}

// Each datum's output, and then that of its standard deviation if it has one.
std::vector<Probe> probes_of(std::span<const Datum> data, std::span<const std::size_t> rows) {
  std::vector<Probe> probes;
  for (std::size_t m = 0; m < data.size(); ++m) {
    probes.push_back({rows[m], data[m].output});
    if (const auto output = data[m].sd_output) probes.push_back({rows[m], *output});
  }
  return probes;
}

// The states in the row that is `back` rows before the last.
void add_states(const Job& job, std::size_t back, std::size_t n, std::vector<Probe>& probes) {
  for (std::size_t i = 0; i < n; ++i) probes.push_back({job.times.size() - 1 - back, i});
}

}  // namespace

double Predictor::size_of(std::size_t j, std::span<const double> x) const {
  const Unknown& unknown = problem_.unknowns[j];
  if (unknown.logarithmic == true && x[j] != 0) return std::abs(x[j]);
  return std::max(std::abs(x[j]), typical_size(unknown));
}

// Returns false where sensitivities must be carried as states instead.
bool Predictor::solve_with_log(Stage& stage, std::span<const double> x) {
  if (!stage.may_log) return false;
  if (stage.logged == nullptr) {
    Solver& plain = plain_solver(stage);
    auto& logged = logged_[{&plain, stage.request.varied}];
    if (!logged) logged = std::make_unique<LoggedSolver>(plain, stage.request, options_);
    stage.logged = logged.get();
  }
  std::vector<double> sizes(stage.request.varied.size());
  for (std::size_t k = 0; k < stage.unknowns.size(); ++k) sizes[k] = size_of(stage.unknowns[k], x);
  if (!stage.logged->run(stage.job, sizes, trajectory_)) return false;
  rhs_evaluations_ += trajectory_.counts.rhs_evaluations;
  return true;
}

// Leaves a trajectory whose last two rows have their sensitivities.
bool Predictor::solve_rest_in_lanes(Stage& stage, std::span<const double> x,
                                    const EvaluationOptions& evaluation) {
  if (!solve_with_log(stage, x)) return false;
  if (trajectory_.breakdown || trajectory_.stopped) return true;
  const std::size_t n = model_.states.size(), count = stage.unknowns.size();
  const std::size_t rows = stage.job.times.size();
  Matrix seeds(count, count);
  // Whether they are at rest is judged by the states' own tolerance.
  DerivativeTolerance tolerance{
      std::min(derivative_rtol(stage.job, evaluation), 10 * stage.job.tolerance.rtol), {}};
  for (std::size_t k = 0; k < count; ++k) {
    seeds(k, k) = 1;
    tolerance.sizes.push_back(size_of(stage.unknowns[k], x));
  }
  std::vector<Probe> probes;
  add_states(stage.job, 1, n, probes);
  add_states(stage.job, 0, n, probes);
  if (!stage.logged->tangents(seeds, probes, tolerance, slopes_)) return false;
  std::vector<double> values(rows * n * (1 + count));
  for (std::size_t row = 0; row < rows; ++row)
    std::copy_n(&trajectory_.values[row * n], n, &values[row * n * (1 + count)]);
  for (std::size_t k = 0; k < count; ++k) {
    for (std::size_t p = 0; p < probes.size(); ++p)
      values[(probes[p].row * (1 + count) + k + 1) * n + probes[p].output] = slopes_(p, k);
  }
  trajectory_.values = std::move(values);
  return true;
}

// There is a lane for each unknown that the run or its steady start depends on.
bool Predictor::add_slopes_in_lanes(const Run& run, std::span<const double> x,
                                    const EvaluationOptions& evaluation, Prediction& prediction) {
  const Stage& stage = run.stage;
  std::vector<std::size_t> lanes = stage.unknowns;
  if (run.rest) std::ranges::copy(rests_[*run.rest].stage.unknowns, std::back_inserter(lanes));
  std::ranges::sort(lanes);
  lanes.erase(std::unique(lanes.begin(), lanes.end()), lanes.end());
  Matrix seeds(stage.request.varied.size(), lanes.size());
  DerivativeTolerance tolerance{derivative_rtol(stage.job, evaluation), {}};
  for (std::size_t k = 0; k < stage.unknowns.size(); ++k)
    seeds(k, column_of(lanes, stage.unknowns[k])) = 1;
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    tolerance.sizes.push_back(size_of(lanes[lane], x));
    for (std::size_t k = stage.unknowns.size(); k < seeds.rows(); ++k) {
      const std::size_t state = run.condition->carried[k - stage.unknowns.size()];
      seeds(k, lane) = rests_[run.rest.value_or(0)].jacobian(state, lanes[lane]);
    }
  }
  const auto data = std::span(run.condition->data).first(prediction.values.size());
  if (!stage.logged->tangents(seeds, probes_of(data, run.rows), tolerance, slopes_)) return false;
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    const std::size_t column = column_of(run.unknowns, lanes[lane]);
    for (std::size_t m = 0, probe = 0; m < data.size(); ++m) {
      prediction.jacobian(m, column) = slopes_(probe++, lane);
      if (data[m].sd_output) prediction.sd_jacobian(m, column) = slopes_(probe++, lane);
    }
  }
  return true;
}

bool Predictor::add_adjoint(const Run& run, const Prediction& prediction, const Weigher& weigh,
                            double rtol, std::span<double> gradient) {
  const Stage& stage = run.stage;
  const std::size_t count = prediction.values.size();
  std::vector<double> by_value(count), by_sd(count), weights, slopes;
  if (!weigh(prediction, by_value, by_sd)) return false;
  const auto data = std::span(run.condition->data).first(count);
  const std::vector<Probe> probes = probes_of(data, run.rows);
  for (std::size_t m = 0; m < count; ++m) {
    weights.push_back(by_value[m]);
    if (data[m].sd_output) weights.push_back(by_sd[m]);
  }
  for (std::size_t p = 0; p < probes.size(); ++p) {
    const auto partials = problem_.partials.find(probes[p].output);
    if (partials == problem_.partials.end()) continue;
    const double* values = &trajectory_.values[probes[p].row * problem_.outputs.size()];
    for (const Problem::Partial& partial : partials->second) {
      const auto link = stage.setup->unknowns.find(partial.parameter);
      if (link != stage.setup->unknowns.end())
        gradient[link->second] += weights[p] * values[partial.output];
    }
  }
  if (!stage.logged->adjoint(probes, weights, rtol, slopes)) return false;
  for (std::size_t k = 0; k < slopes.size(); ++k) {
    if (k < stage.unknowns.size()) {
      gradient[stage.unknowns[k]] += slopes[k];
    } else {
      const std::size_t state = run.condition->carried[k - stage.unknowns.size()];
      rests_[run.rest.value_or(0)].weights[state] += slopes[k];
    }
  }
  return true;
}

// The states may rest long before their derivatives do, so those of an earlier row must agree.
bool Predictor::add_adjoint_of_rest(SteadyState& rest, std::span<const double> x,
                                    const EvaluationOptions& evaluation,
                                    std::span<double> gradient) {
  Stage& stage = rest.stage;
  const std::size_t n = model_.states.size();
  const double rtol = derivative_rtol(stage.job, evaluation);
  double size = 0;
  for (std::size_t i = 0; i < n; ++i) size += std::abs(rest.weights[i] * rest.states[i]);
  if (!solve_with_log(stage, x) || trajectory_.breakdown) return false;
  std::array<std::vector<double>, 2> slopes;
  for (std::size_t back = 0; back < 2; ++back) {
    std::vector<Probe> probes;
    add_states(stage.job, back, n, probes);
    if (!stage.logged->adjoint(probes, rest.weights, rtol, slopes[back])) return false;
  }
  for (std::size_t k = 0; k < stage.unknowns.size(); ++k) {
    const double floor = size / size_of(stage.unknowns[k], x);
    if (std::abs(slopes[0][k] - slopes[1][k]) >
        resting_sensitivity_change * rtol * (std::abs(slopes[0][k]) + floor))
      return false;
    gradient[stage.unknowns[k]] += slopes[0][k];
  }
  return true;
}

bool Predictor::adjoint(std::span<const double> x, EvaluationOptions evaluation,
                        const Weigher& weigh, std::vector<Prediction>& predictions,
                        std::span<double> gradient) {
  evaluation.values_only = true;
  predictions.resize(runs_.size());
  for (SteadyState& rest : rests_) rest.weights.assign(model_.states.size(), 0);
  for (std::size_t r = 0; r < runs_.size(); ++r) {
    Run& run = runs_[r];
    const std::size_t count = data_within(*run.condition, evaluation.horizon);
    if (!prepare(r, x, evaluation, count) || !solve_with_log(run.stage, x) || !is_solved(run))
      return false;
    begin_prediction(run, count, false, predictions[r]);
    if (!read_all(run, predictions[r]) ||
        !add_adjoint(run, predictions[r], weigh, derivative_rtol(run.stage.job, evaluation),
                     gradient))
      return false;
  }
  return std::ranges::all_of(rests_, [&](SteadyState& rest) {
    return add_adjoint_of_rest(rest, x, evaluation, gradient);
  });
}

}  // namespace odesmith
