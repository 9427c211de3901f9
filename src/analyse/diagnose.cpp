#include <fmt/core.h>

#include <algorithm>

#include "analyse/growth.hpp"
#include "analyse/lipschitz.hpp"
#include "analyse/stability.hpp"
#include "analyse/steady.hpp"
#include "base/curve_sorter.hpp"
#include "base/text.hpp"
#include "integrate/diagnosis.hpp"

namespace odesmith {
namespace {

// Explicit pairs of order 5 are stable up to about this step times rate (Hairer and Wanner, Solving
// Ordinary Differential Equations II, section IV.2).
constexpr double explicit_limit = 3.3;
// A problem is stiff if stability asks for many steps, and several times as many as accuracy does.
constexpr double many_steps = 100, stiff_ratio = 3, modest_rtol = 1e-4;
constexpr double ill_conditioned = 1e6;  // A start value's sixth digit then decides the first.
constexpr double path_rtol = 1e-8, reference_gain = 100, fixed_step_reference_rtol = 1e-10;
constexpr std::size_t max_kept_states = 8, max_kept_rows = 5000;

class Examination {
 public:
  Examination(const std::shared_ptr<const Equations>& model, Study study,
              const AnalysisOptions& options)
      : subject_(model, std::move(study), options, "diagnose"),
        model_(subject_.model()),
        has_fixed_step_(options.solver.step.has_value()),
        has_atol_(options.solver.atol.has_value()),
        solved_(subject_.solve()),
        path_(subject_, tolerance(path_rtol)),
        spectra_(spectra_along(model_, path_)),
        result_{.warnings = subject_.warnings()} {}

  Diagnosis run() {
    add_warnings(result_.warnings, solved_.warnings);
    add_warnings(result_.warnings, event_warnings(model_, solved_.trajectory));
    find_end();
    if (path_.rows() == 0) return result_;
    find_stiffness();
    find_stable_steps();
    if (!model_.delay) find_lipschitz_constant();
    if (!path_.breakdown()) {
      find_condition();
      find_global_error();
      diagnose_steady_states(subject_, path_, result_);
    }
    keep_solution();
    return result_;
  }

 private:
  // The checked solve's tolerance wins if it is tighter, since only it may find the true solution.
  Tolerance tolerance(double rtol) const {
    Tolerance result = solved_.tolerance;
    if (has_atol_) result.atol.clear();
    result.scale_to(has_fixed_step_ ? rtol : std::min(rtol, result.rtol));
    return result;
  }

  std::string at(double t) const { return fmt::format("{} = {:.6g}", model_.time.name, t); }
  std::string name(std::size_t state) const { return quote(model_.states[state].name); }

  void find_end() {
    const auto& breakdown = path_.breakdown();
    if (!breakdown) return;
    if (breakdown->cause != Breakdown::Cause::unbounded) {
      result_.failure = failure_of(*breakdown, model_);
      return;
    }
    result_.blow_up = breakdown->time;
    result_.findings.push_back(
        fmt::format("The solution blows up: {} becomes infinite at about {}, and does not exist "
                    "beyond. What follows holds up to there.",
                    quote(breakdown->variable), at(breakdown->time)));
    result_.warnings.push_back("the solution blows up in finite time, at " + at(breakdown->time));
  }

  void find_stiffness() {
    double stable_steps = 0;
    Point fastest{path_.time(0), 0};
    for (const Spectrum& spectrum : spectra_) {
      double rate = 0;
      for (const auto value : spectrum.eigenvalues) {
        if (value.real() < 0) rate = std::max(rate, std::abs(value));
      }
      stable_steps += rate * spectrum.duration / explicit_limit;
      result_.decay_rates.push_back({spectrum.time, rate});
      if (rate > fastest.y) fastest = result_.decay_rates.back();
    }
    if (stable_steps <= many_steps) {
      result_.findings.emplace_back(
          "The problem is not stiff: nothing in it decays fast enough to hold back an explicit "
          "method.");
      return;
    }
    Job job = subject_.job();
    job.tolerance = declared_tolerance(model_, modest_rtol);
    job.rows_per_step = 0;
    const auto steps = subject_.run(job, {.outputs = state_columns(model_)}, "rodas").counts.steps;
    result_.stiff = stable_steps > stiff_ratio * static_cast<double>(steps);
    result_.findings.push_back(fmt::format(
        "The problem is {}: an explicit method needs about {} steps to stay stable, and an "
        "implicit one {} to be accurate. The fastest decay has a time scale of {:.3g}, at {}.",
        result_.stiff ? "stiff" : "not stiff", rounded(stable_steps, 2), steps, 1 / fastest.y,
        at(fastest.x)));
  }

  void find_stable_steps() {
    if (model_.delay || std::ranges::any_of(model_.states, &State::algebraic)) return;
    const bool is_undamped = has_undamped_oscillation(spectra_);
    const double euler = largest_stable_step(
        spectra_, textbook_method("euler"),
        is_undamped ? Oscillations::must_not_double : Oscillations::must_not_grow);
    const double rk4 =
        largest_stable_step(spectra_, textbook_method("rk4"), Oscillations::must_not_grow);
    if (!std::isfinite(euler)) {
      result_.findings.emplace_back(
          "Nothing decays, so stability sets no limit to the step of Euler's method or RK4.");
      return;
    }
    result_.euler_step = euler;
    result_.rk4_step = rk4;
    const std::string unit = model_.time.unit.empty() ? "" : " " + printable(model_.time.unit);
    const std::string of_euler = stable_step_text(euler) + unit;
    const std::string of_rk4 = stable_step_text(rk4) + unit;
    result_.findings.push_back(
        is_undamped
            ? fmt::format(
                  "The largest stable step of RK4 is about {}. Euler's method amplifies an "
                  "undamped "
                  "oscillation at any step; up to about {} it at most doubles it in this run.",
                  of_rk4, of_euler)
            : fmt::format("The largest stable step is about {} for Euler's method, and {} for RK4.",
                          of_euler, of_rk4));
  }

  void find_lipschitz_constant() {
    if (const auto rough = find_rough_point(model_, path_)) {
      is_steep_ = !rough->jumps;
      const std::string place =
          fmt::format("the equation of {} {} at {} = {:.6g}, which the solution meets near {}",
                      name(rough->equation), rough->jumps ? "jumps" : "is infinitely steep",
                      model_.states[rough->state].name, rough->value + 0.0, at(rough->time));
      result_.findings.push_back(fmt::format("There is no Lipschitz constant: {}. {}", place,
                                             rough->jumps
                                                 ? "It is unique as long as it crosses there."
                                                 : "Other solutions may branch off there."));
      result_.warnings.push_back(
          "there is no Lipschitz constant, so the solution may not be unique: " + place);
    } else if (result_.blow_up) {
      result_.findings.emplace_back("No Lipschitz constant holds for the whole run.");
    } else {
      result_.lipschitz = std::ranges::max(spectra_, {}, &Spectrum::norm).norm;
      result_.findings.push_back(
          fmt::format("The Lipschitz constant along the solution is about {}, so the solution "
                      "is unique.",
                      rounded(*result_.lipschitz, 3)));
    }
  }

  void find_condition() {
    Tolerance looser = tolerance(path_rtol);
    looser.scale_to(looser.rtol * reference_gain);
    const Growth growth = growth_of_changes(subject_, path_, looser);
    double condition = 0;
    double lowest = infinity;  // After a deep fall.
    std::optional<double> lost, regrown;
    for (std::size_t row = 0; row < growth.times.size(); ++row) {
      result_.growth.push_back({growth.times[row], growth.factors[row]});
      condition = std::max(condition, growth.factors[row]);
      if (!lost && condition > ill_conditioned) lost = growth.times[row];
      // With a delay, even a single state's change can pass through zero.
      if (condition > ill_conditioned * growth.factors[row] && !model_.delay)
        lowest = std::min(lowest, growth.factors[row]);
      if (!regrown && growth.factors[row] > ill_conditioned * lowest) regrown = growth.times[row];
    }
    if (const auto& erased = solved_.trajectory.lost_growth) regrown = erased->time;
    if (!lost && (regrown || solved_.tolerance.follows_growth)) return report_regrowth(regrown);
    // Where a derivative is infinite, the linearisation says nothing of a change, however small.
    if (!lost && (growth.overflows || is_steep_)) {
      result_.findings.emplace_back("How a change of the start values grows could not be found.");
      return;
    }
    result_.condition = condition;
    const std::string factor =
        fmt::format("a relative change of the start values grows by a factor of {} {}, most in {}",
                    growth.overflows ? "more than" : "at most", rounded(condition, 3),
                    name(growth.worst_state));
    if (!lost)
      return result_.findings.push_back("The problem is well-conditioned: " + factor + ".");
    result_.findings.push_back(
        fmt::format("The problem is ill-conditioned: {}. From {} on, the result depends on more "
                    "than six digits of them, whatever the method.",
                    factor, at(*lost)));
    result_.warnings.push_back("the problem is ill-conditioned: " + factor);
  }

  // The start values may be forgotten, and errors on the way still grow.
  void report_regrowth(std::optional<double> t) {
    const std::string cause = "a deviation that has become very small grows again" +
                              (t ? ", and shows by " + at(*t) : std::string());
    result_.findings.push_back("The problem is ill-conditioned on the way: " + cause +
                               ". Any disturbance while it is small would change the result.");
    result_.warnings.push_back("the problem is ill-conditioned: " + cause);
  }

  void find_global_error() {
    const Trajectory& solved = solved_.trajectory;
    Job job = subject_.job();
    job.times = solved.times;
    job.rows_per_step = 0;
    // With no room to tighten, a looser solve gives a bound.
    const double rtol = solved_.tolerance.rtol;
    const double other =
        rtol < 2 * tightest_rtol ? 10 * rtol : std::max(rtol / reference_gain, tightest_rtol);
    job.tolerance = tolerance(fixed_step_reference_rtol);
    if (!has_fixed_step_) job.tolerance.scale_to(other);
    const Trajectory reference = subject_.run(job, {.outputs = state_columns(model_)});

    const std::size_t n = model_.states.size();
    std::vector<double> errors(n);
    for (std::size_t k = 0; k < std::min(solved.values.size(), reference.values.size()); ++k) {
      const double error = std::abs(solved.values[k] - reference.values[k]);
      if (!(error <= errors[k % n])) errors[k % n] = error;
    }
    std::size_t worst = 0;
    const auto share = [&](std::size_t i) { return errors[i] / path_.sizes()[i]; };
    for (std::size_t i = 0; i < n; ++i) {
      result_.global_error.push_back({model_.states[i].name, errors[i], share(i)});
      if (share(i) > share(worst)) worst = i;
    }
    result_.findings.push_back(fmt::format(
        "The global error is largest in {}: about {:.1e} of its size.", name(worst), share(worst)));
  }

  void keep_solution() {
    result_.solution = subject_.empty_curves();
    CurveSorter sorter(labels_of(state_columns(model_)), {}, max_kept_states);
    const std::vector<std::size_t> rows = path_.some_rows(max_kept_rows);
    std::vector<double> times;
    times.reserve(rows.size());
    for (const std::size_t row : rows) times.push_back(path_.time(row));
    sorter.add("", times, [&](std::size_t row, std::size_t k) {
      return path_.state(rows[row], sorter.needed()[k]);
    });
    sorter.move_to(result_.solution);
  }

  Subject subject_;
  const Equations& model_;
  bool has_fixed_step_, has_atol_, is_steep_ = false;
  CheckedSolve solved_;
  Path path_;
  std::vector<Spectrum> spectra_;
  Diagnosis result_;
};

// For a model that has no span, not even from its data.
std::optional<double> settling_time(const std::shared_ptr<const Equations>& model,
                                    const Study& study, const AnalysisOptions& options) {
  const Experiment& experiment = study.experiments[0];
  if (!experiment.measurements.empty() || !experiment.forcing.doses.empty() ||
      !model->inputs.empty())
    return std::nullopt;
  const SimulateOptions at_rest{.set = options.set, .at = {infinity}};
  Simulation simulation(model, study, at_rest, state_columns(*model));
  const Experiment& own = simulation.study().experiments[0];
  Trajectory limit;
  simulation.solver(own).run(simulation.job(own), limit);
  return limit.breakdown ? std::nullopt : std::optional(limit.settled_by);
}

}  // namespace

Diagnosis diagnose(const std::shared_ptr<const Equations>& model, Study study,
                   const AnalysisOptions& options) {
  AnalysisOptions spanned = options;
  if (!options.to && !model->to) spanned.to = settling_time(model, study, options);
  return Examination(model, std::move(study), spanned).run();
}

}  // namespace odesmith
