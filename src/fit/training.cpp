#include "fit/training.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/option_names.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "fit/details.hpp"
#include "fit/learner.hpp"
#include "fit/network_scales.hpp"
#include "fit/uncertainty.hpp"
#include "integrate/sampled/functions.hpp"
#include "model/network.hpp"

namespace odesmith {
namespace {

constexpr double training_rtol = 1e-4;  // See the table of docs/measurements.md.
constexpr double default_validation = 0.25;
constexpr std::size_t min_conditions_to_split = 4;  // With fewer, times are held out.
constexpr std::size_t max_training_starts = 10'000;
constexpr double notable_overfit = 5;
constexpr double unlearnt_share = 0.7;  // Of a variance.

// A step costs about data times unknowns times the lesser of the two. Above this, the budget is
// cut.
constexpr double cheap_step = 2e7;
struct Budget {
  std::size_t starts, finalists;
  int steps;
};
constexpr Budget generous{16, 4, 200}, sparing{4, 1, 60};

// Training forms no larger Jacobian.
constexpr std::size_t max_training_entries = 50'000'000;

// With these a start begins near the best constant, with its units in their curved parts.
constexpr double first_output_weights = 0.1, first_biases = 0.7;

// Where `auto` trains by `sampled`, the grid has at least so many instants: in all, and between two
// measurements.
constexpr double min_instants = 400, min_pieces = 3;

void add_instants(Condition& condition) {
  Experiment& experiment = condition.experiment;
  const double longest = (condition.data.back().time - experiment.start) / min_instants;
  double earlier = experiment.start;
  for (const Datum& datum : condition.data) {
    const double gap = datum.time - earlier;
    if (gap == 0) continue;
    const double pieces = std::max(min_pieces, std::ceil(gap / longest));
    const auto is_dense = [&](const Forcing::Samples& input) {
      return static_cast<double>(std::ranges::upper_bound(input.times, datum.time) -
                                 std::ranges::upper_bound(input.times, earlier)) >= pieces;
    };
    for (int k = static_cast<int>(pieces);
         k-- > 0 && std::ranges::none_of(experiment.forcing.inputs, is_dense);)
      experiment.forcing.instants.push_back(datum.time - gap * k / pieces);
    earlier = datum.time;
  }
  experiment.forcing.instants.push_back(earlier);
}

void warn_of_overfitting(const Values& held_out, Fit& fit) {
  std::vector<std::string> names;
  for (const auto& [name, rmse] : fit.rmse) {
    if (held_out.contains(name) && held_out.at(name) > notable_overfit * rmse)
      names.push_back(fmt::format("{} ({:.0f} times)", quote(name), held_out.at(name) / rmse));
  }
  if (names.empty()) return;
  fit.warnings.push_back(
      "the error on held-out data was far larger for " + in_words(names) +
      ", so expect that of new experiments; give more data, or a smaller network");
}

// Whether the fit explains a fair share of the variance of some variable.
bool has_learnt(const Problem& problem, const Fit& fit) {
  for (std::size_t k = 0; k < problem.observables.size(); ++k) {
    double count = 0, mean = 0, squares = 0;
    for (const Condition& condition : problem.conditions) {
      for (const Datum& datum : condition.data) {
        if (datum.observable != k) continue;
        const double change = datum.value - mean;
        mean += change / ++count;
        squares += change * (datum.value - mean);
      }
    }
    const auto rmse = fit.rmse.find(problem.observables[k].name);
    if (rmse == fit.rmse.end() || squares == 0 ||
        std::pow(rmse->second, 2) < unlearnt_share * squares / count)
      return true;
  }
  return false;
}

// The steps of a training, in the order in which `run` takes them.
class Training {
 public:
  Training(Problem problem, const FitOptions& options)
      : problem_(std::move(problem)),
        model_(*problem_.model),
        given_(options),
        options_(options),
        first_weight_(problem_.unknowns.size()) {}

  Fit run() {
    choose_solver();
    add_weights();
    hold_out();
    const auto n = static_cast<double>(data_count(problem_));
    const auto p = static_cast<double>(problem_.unknowns.size());
    budget_ = by_gradient_ || n * p * std::min(n, p) > cheap_step ? sparing : generous;
    WorkerPool pool(problem_, options_);
    std::vector<TrainingState> ends(options_.starts.value_or(budget_.starts));
    pool.run("training", ends.size(), [&](Objective& objective, std::size_t k) {
      Learner learner(problem_, objective, first_weight_, held_out_, options_.decay);
      ends[k] = descend(learner, {start(options_.first_start + k)}, pool);
    });
    std::ranges::stable_sort(ends, {}, &TrainingState::held_out_cost);
    finish(pool, ends);
    Fit fit = describe(ends);
    fit.rhs_evaluations += pool.rhs_evaluations();
    fit.converged &= best_.cost < infinity && !pool.interrupted();
    if (fit.converged && !has_learnt(problem_, fit)) {
      fit.converged = false;
      fit.warnings.emplace_back(
          "the training did not converge: the model follows the data little better than their "
          "mean; "
          "train on a shorter span first, and go on from there with " +
          option("params"));
    }
    if (pool.interrupted())
      fit.warnings.emplace_back(
          "the training was interrupted, so these are only the best weights so far");
    if (best_.cost == infinity)
      fit.warnings.emplace_back("no start of the training could be solved");
    return fit;
  }

 private:
  TrainingState descend(Learner& learner, TrainingState from, WorkerPool& pool) const {
    const auto go_on = [&] { return pool.go_on(); };
    return by_gradient_ ? learner.descend_by_gradient(std::move(from), budget_.steps, go_on)
                        : learner.descend(std::move(from), budget_.steps, go_on);
  }

  // `sampled` has the cheapest Jacobians. Only the adjoint does without one.
  void choose_solver() {
    SolverOptions& solver = options_.solver;
    std::size_t weights = 0;
    for (const std::size_t n : problem_.networks)
      weights += NetworkLayout(model_.networks[n]).weight_count();
    by_gradient_ = solver.method != "sampled" && !solver.step &&
                   weights * data_count(problem_) > max_training_entries;
    const auto starts_first = [](const Condition& condition) {
      return condition.data.front().time >= condition.experiment.start;
    };
    if (solver.method == "auto" && !by_gradient_ && sampled::can_solve(model_) &&
        std::ranges::all_of(problem_.conditions, starts_first)) {
      solver.method = "sampled";
      for (Condition& condition : problem_.conditions) add_instants(condition);
    }
    if (!solver.rtol) solver.rtol = training_rtol;
  }

  // A network that has weights already keeps them as its first start, and keeps its scales.
  void add_weights() {
    std::vector<std::size_t> fresh;
    for (const std::size_t n : problem_.networks) {
      const std::string& marker =
          model_.parameters[NetworkLayout(model_.networks[n]).marker()].name;
      if (!options_.set.contains(marker)) fresh.push_back(n);
    }
    is_warm_ = fresh.empty();
    scale_networks(problem_, fresh, options_.solver);
    for (const std::size_t n : problem_.networks) {
      const NetworkLayout layout(model_.networks[n]);
      for (std::size_t i = layout.first_weight(); i < layout.end(); ++i)
        estimate_everywhere(problem_, i);
    }
  }

  // Holds out whole experiments where there are enough, and else times. They are evenly spaced,
  // from an offset that the seed sets.
  void hold_out() {
    const double share = options_.validation.value_or(default_validation);
    const bool by_condition = problem_.conditions.size() >= min_conditions_to_split &&
                              share * static_cast<double>(problem_.conditions.size()) >= 1;
    double tally = std::fmod(static_cast<double>(options_.seed % 1000) * share + 1e-6, 1.0);
    bool is_out = false;
    for (const Condition& condition : problem_.conditions) {
      for (std::size_t m = 0; m < condition.data.size(); ++m) {
        if (m == 0 || (!by_condition && condition.data[m].time != condition.data[m - 1].time)) {
          tally += share;
          is_out = tally >= 1;
          tally -= is_out ? 1 : 0;
        }
        held_out_.push_back(is_out);
      }
    }
    const auto count = std::ranges::count(held_out_, true);
    if (count == 0 || count == std::ssize(held_out_)) held_out_.clear();
  }

  std::vector<double> start(std::size_t index) const {
    std::vector<double> x = guesses_of(problem_);
    if (is_warm_ && index == 0) return x;
    RandomStream random(options_.seed, index);
    std::size_t j = first_weight_;
    for (const std::size_t n : problem_.networks) {
      const std::vector<std::size_t>& widths = model_.networks[n].widths;
      for (std::size_t layer = 1; layer < widths.size(); ++layer) {
        const bool is_output = layer + 1 == widths.size();
        const double size = (is_output ? first_output_weights : 1) /
                            std::sqrt(static_cast<double>(widths[layer - 1]));
        for (std::size_t unit = 0; unit < widths[layer]; ++unit) {
          x[j] = is_output ? x[j] : first_biases * random.normal();
          ++j;
          for (std::size_t k = 0; k < widths[layer - 1]; ++k, ++j) x[j] = size * random.normal();
        }
      }
    }
    return x;
  }

  // The starts that did best on the held-out data go on with all the data.
  void finish(WorkerPool& pool, const std::vector<TrainingState>& ends) {
    std::vector<TrainingState> finalists(
        ends.begin(),
        ends.begin() + static_cast<std::ptrdiff_t>(std::min(budget_.finalists, ends.size())));
    std::vector<std::vector<std::optional<double>>> errors(finalists.size());
    const std::vector<bool> none;
    pool.run("refining", finalists.size(), [&](Objective& objective, std::size_t k) {
      Learner learner(problem_, objective, first_weight_, none, options_.decay);
      finalists[k] = descend(learner, finalists[k], pool);
      if (finalists[k].cost < infinity && !by_gradient_) errors[k] = learner.errors();
    });
    const auto akaike = [](const TrainingState& one) { return one.cost + 2 * one.determined; };
    chosen_ = static_cast<std::size_t>(std::ranges::min_element(finalists, {}, akaike) -
                                       finalists.begin());
    best_ = finalists[chosen_];
    errors_ = errors[chosen_];
    errors_.resize(first_weight_);
  }

  Problem trained_problem() const {
    Problem trained = frozen_at(problem_, best_.x);
    for (Condition& condition : trained.conditions) condition.experiment.forcing.instants.clear();
    const NetworkRanges ranges = ranges_in(trained, given_.solver);
    for (const std::size_t n : std::exchange(trained.networks, {})) {
      const NetworkLayout layout(model_.networks[n]);
      for (std::size_t i = 0; i < layout.network.inputs.size(); ++i) {
        const Interval range =
            ranges.of(n, i).low <= ranges.of(n, i).high ? ranges.of(n, i) : Interval{};
        set_everywhere(trained, layout.low(i), range.low);
        set_everywhere(trained, layout.high(i), range.high);
      }
      for (std::size_t i = layout.marker(); i < layout.end(); ++i)
        trained.fixed[model_.parameters[i].name] =
            trained.conditions[0].setup.overrides[i].value_or(0);
    }
    return trained;
  }

  // The scores are those of the method that was asked for, with its self-check.
  Fit describe(const std::vector<TrainingState>& ends) const {
    Fit fit = fit_problem(trained_problem(), {.solver = given_.solver, .threads = 1});
    for (std::size_t j = 0; j < first_weight_; ++j) {
      const Unknown& unknown = problem_.unknowns[j];
      Estimate estimate{unknown.name, unknown.unit, best_.x[j], errors_[j]};
      if (const auto error = errors_[j]) {
        estimate.lower = std::max(best_.x[j] - normal_quantile * *error, unknown.bounds.low);
        estimate.upper = std::min(best_.x[j] + normal_quantile * *error, unknown.bounds.high);
      }
      fit.parameters.push_back(std::move(estimate));
    }
    fit.aic += 2 * best_.determined;
    fit.training = {.weights = best_.x.size() - first_weight_,
                    .determined = best_.determined,
                    .decay = best_.decay};
    const std::vector<double>& squares = ends[chosen_].held_out_squares;
    for (std::size_t c = 0; c < squares.size(); ++c) {
      if (!std::isnan(squares[c]))
        fit.training->validation_rmse[problem_.observables[c].name] = std::sqrt(squares[c]);
    }
    warn_of_overfitting(fit.training->validation_rmse, fit);
    const auto details = std::make_shared<FitDetails>(*fit.details);
    for (const TrainingState& end : ends)
      details->findings.starts.push_back(end.held_out_cost - ends[0].held_out_cost);
    fit.details = details;
    fit.starts = ends.size();
    return fit;
  }

  Problem problem_;
  const Equations& model_;
  const FitOptions& given_;
  FitOptions options_;
  std::size_t first_weight_;
  bool is_warm_ = false, by_gradient_ = false;
  std::vector<bool> held_out_;
  Budget budget_{};
  TrainingState best_;
  std::size_t chosen_ = 0;
  std::vector<std::optional<double>> errors_;
};

}  // namespace

void check_training_options(const Problem& problem, const FitOptions& options) {
  if (problem.networks.empty()) {
    if (options.decay || options.validation)
      refuse(option("decay") + " and " + option("validation") + " are for training a network",
             "name one in " + option("estimate"));
    return;
  }
  if (options.decay && !(*options.decay > 0 && *options.decay < infinity))
    refuse(option("decay") + " must be above zero");
  if (options.validation && !(*options.validation >= 0 && *options.validation <= 0.5))
    refuse(option("validation") + " must lie between 0 and 0.5");
  if (options.starts == 0U || options.starts > max_training_starts)
    refuse(fmt::format("{} must lie between 1 and {} for a network", option("starts"),
                       max_training_starts));
  if (options.profile) refuse(option("profile") + " is not supported while a network is trained");
}

Fit train(Problem problem, const FitOptions& options) {
  return Training(std::move(problem), options).run();
}

}  // namespace odesmith
