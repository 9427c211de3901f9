#include <fmt/core.h>

#include <algorithm>

#include "analyse/stability.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "integrate/diagnosis.hpp"

namespace odesmith {
namespace {

constexpr double reference_rtol = 1e-13;
constexpr double rounding_level = 1e-13;  // An error below this share of a size shows no order.
constexpr double wrong_formula_level = 1e-5;
constexpr double first_steps = 10, step_slack = 1e-6;
constexpr std::size_t default_rows = 5;

class ConvergenceTest {
 public:
  ConvergenceTest(const std::shared_ptr<const Equations>& model, const Study& study,
                  const ConvergeOptions& options, const Graph& graph, std::span<const Id> formulas)
      : shared_model_(model),
        study_(study),
        options_(options),
        method_(textbook_method(options.method)),
        subject_(model, study, {options.set, options.from, options.to}, "converge"),
        model_(subject_.model()),
        n_(model_.states.size()),
        formulas_(graph, formulas, 0),
        result_{.method = options.method,
                .method_order = method_.order,
                .warnings = subject_.warnings()} {
    choose_states();
  }

  Convergence run() {
    const std::vector<double> all_steps = steps();
    const Path path(subject_, {reference_rtol});
    if (const auto& end = path.breakdown()) {
      result_.failure = failure_of(*end, model_);
      result_.failure->message.insert(0, "there is no solution to compare with: ");
      return result_;
    }
    add_truth(path);
    const std::vector<Spectrum> spectra = spectra_along(model_, path);
    for (const double step : all_steps) {
      const double limit = stable_step(spectra, method_, step);
      add_row({.step = step, .stable = limit == step});
      if (limit < step) stable_limit_ = std::min(stable_limit_, limit);
    }
    warn_of_instability();
    find_order(path);
    const State& state = model_.states[compared_[0]];
    result_.curves = subject_.empty_curves();
    result_.curves.variables.push_back({{state.name, state.unit}, std::move(curves_)});
    return result_;
  }

 private:
  std::size_t state_named(const std::string& name, const std::string& option) const {
    std::vector<std::string> names;
    names.reserve(n_);
    for (const State& state : model_.states) names.push_back(state.name);
    const auto place = std::ranges::find(names, name);
    if (place == names.end())
      refuse(option + ": " + quote(name) + " is not a state", suggestion(name, names));
    return static_cast<std::size_t>(place - names.begin());
  }

  void choose_states() {
    for (const std::string& name : options_.columns)
      compared_.push_back(state_named(name, option("columns")));
    for (const auto& [name, text] : options_.exact)
      known_.push_back(state_named(name, option("exact")));
    if (compared_.empty()) compared_ = known_;
    const bool all = compared_.empty();
    for (std::size_t i = 0; all && i < n_; ++i) compared_.push_back(i);
    result_.variable = model_.states[compared_[0]].name;
  }

  std::vector<double> steps() const {
    const double span = subject_.job().to - subject_.job().from;
    if (!(span > 0)) refuse("'converge' needs an interval that is not empty");
    std::vector<double> list = options_.steps;
    for (const double step : list) {
      if (!(step > 0 && step <= span))
        refuse(fmt::format("{}: {} does not lie between 0 and the span, {}", option("steps"), step,
                           span));
      if (std::ranges::count(list, step) > 1)
        refuse(fmt::format("{}: {} is there twice", option("steps"), step));
    }
    if (list.empty()) list = {span / first_steps};
    const bool halves = list.size() == 1;
    while (halves && list.size() < default_rows) list.push_back(list.back() / 2);
    return list;
  }

  // Puts the given formulas in place of the reference solution's states.
  void apply_formulas(double t, std::span<double> states) {
    if (known_.empty()) return;
    const std::vector<double> values = formulas_(t, subject_.job().parameters);
    for (std::size_t k = 0; k < known_.size(); ++k) states[known_[k]] = values[k];
  }

  void add_truth(const Path& path) {
    Curve truth{known_.empty() ? "reference" : "exact"};
    for (std::size_t row = 0; row < path.rows(); ++row) {
      std::vector<double> states = path.point(row);
      apply_formulas(path.time(row), states);
      truth.line.push_back({path.time(row), states[compared_[0]]});
      for (const std::size_t i : known_) {
        if (std::abs(states[i] - path.state(row, i)) <= wrong_formula_level * path.sizes()[i])
          continue;
        add_warnings(result_.warnings,
                     {"the formula for " + quote(model_.states[i].name) +
                      " does not seem to solve the model: an accurate solve differs from it"});
      }
    }
    curves_.push_back(std::move(truth));
  }

  // An event cuts a step short. A state may jump there, in the true solution a little apart.
  bool is_at_event(std::span<const double> times, std::size_t k, double step) const {
    if (model_.events.empty() || k == 0 || k + 1 == times.size()) return false;
    return std::min(times[k] - times[k - 1], times[k + 1] - times[k]) < step * (1 - step_slack);
  }

  void add_row(Convergence::Row row) {
    const double step = row.step;
    const SolverOptions solver{.method = options_.method, .step = step, .verify = false};
    const Trajectory fixed = Subject(shared_model_, study_,
                                     {options_.set, options_.from, options_.to, solver}, "converge")
                                 .solve()
                                 .trajectory;
    Job job = subject_.job();
    job.times = fixed.times;
    job.rows_per_step = 0;
    job.tolerance = declared_tolerance(subject_.model(), reference_rtol);
    Trajectory truth = subject_.run(job, {.outputs = state_columns(model_)});

    const bool runs_backwards = job.to <= job.experiment->start;
    Curve curve{fmt::format("step {:.4g}", step)};
    for (std::size_t k = 0; k < fixed.times.size(); ++k) {
      curve.line.push_back({fixed.times[k], fixed.values[k * n_ + compared_[0]]});
      if (k == 0 || !runs_backwards) row.value = curve.line.back().y;
      if (is_at_event(fixed.times, k, step)) continue;
      // After a `stop` the two end at different times.
      if (k >= truth.times.size() || !same_instant(truth.times[k], fixed.times[k])) continue;
      apply_formulas(fixed.times[k], std::span(truth.values).subspan(k * n_));
      for (const std::size_t i : compared_) {
        const double error = std::abs(fixed.values[k * n_ + i] - truth.values[k * n_ + i]);
        row.error = std::max(row.error, std::isnan(error) ? infinity : error);
      }
    }
    if (fixed.breakdown) {
      row.value = std::nan("");
      row.error = infinity;
    }
    if (fixed.breakdown && row.stable) {
      result_.warnings.push_back(fmt::format("with {} and the step {}, {}", method_.name, step,
                                             describe(*fixed.breakdown, model_)));
    }
    if (!result_.rows.empty()) {
      const double ratio = row.error / result_.rows.back().error;
      if (ratio > 0 && ratio < infinity) row.ratio = ratio;
    }
    result_.rows.push_back(row);
    curves_.push_back(std::move(curve));
  }

  void warn_of_instability() {
    std::vector<std::string> unstable;
    for (const Convergence::Row& row : result_.rows) {
      if (!row.stable) unstable.push_back(fmt::format("{}", row.step));
    }
    if (unstable.empty()) return;
    result_.warnings.push_back(fmt::format(
        "the step{} {} lie{} outside the stability region of {}, so errors grow from step to step; "
        "a step below {} would do",
        unstable.size() > 1 ? "s" : "", in_words(unstable), unstable.size() > 1 ? "" : "s",
        method_.name, stable_step_text(stable_limit_)));
  }

  void find_order(const Path& path) {
    const Convergence::Row& last = result_.rows.back();
    const Convergence::Row& before = result_.rows[result_.rows.size() - 2];
    double size = 0;
    for (const std::size_t i : compared_) size = std::max(size, path.sizes()[i]);
    if (std::min(last.error, before.error) <= rounding_level * size) {
      result_.warnings.push_back(fmt::format(
          "the last errors of {} are as small as rounding errors, so they show no order",
          method_.name));
    } else if (last.ratio) {
      result_.order = std::log(*last.ratio) / std::log(last.step / before.step);
    }
  }

  const std::shared_ptr<const Equations>& shared_model_;
  const Study& study_;
  const ConvergeOptions& options_;
  const TextbookMethod& method_;
  Subject subject_;
  const Equations& model_;
  std::size_t n_;
  std::vector<std::size_t> compared_, known_;
  PointFunction formulas_;  // It gives the states in `known_`.
  std::vector<Curve> curves_;
  double stable_limit_ = infinity;
  Convergence result_;
};

}  // namespace

Convergence converge(const std::shared_ptr<const Equations>& model, const Study& study,
                     const ConvergeOptions& options, const Graph& graph,
                     std::span<const Id> formulas) {
  return ConvergenceTest(model, study, options, graph, formulas).run();
}

}  // namespace odesmith
