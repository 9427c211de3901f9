// A start to which some states come back after one period.

#include <fmt/core.h>

#include <algorithm>

#include "integrate/diagnosis.hpp"
#include "integrate/integrator.hpp"
#include "numeric/dense.hpp"
#include "simulate/solver.hpp"
#include "simulate/steady/start.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_periodic_states = 200;
constexpr int max_period_iterations = 100, max_period_halvings = 4;
constexpr double period_gain =
    30;  // Errors of one period add up over many, so it is solved better.
constexpr double neutral_pivot = 1e-11, repelling_multiplier = 1 + 1e-6;

// Newton's method on the map over one period. Where its step is no better or makes an amount
// negative, the map itself is taken, as the doses would do.
class PeriodicFinder final : public StartFinder {
 public:
  PeriodicFinder(const Equations& model, const SystemRequest& request)
      : model_(std::make_shared<Equations>(model)),
        starts_(model.steady_start),
        n_(starts_.size()),
        given_(request.given),
        varied_(request.varied) {
    if (n_ > max_periodic_states)
      refuse(fmt::format("at most {} states may be periodic", max_periodic_states));
    Graph& graph = model_->graph;
    model_->steady_start.clear();
    model_->boundary.reset();
    SystemRequest own{.given = given_};
    for (const SteadyStart& start : starts_) {
      own.given[start.value] = true;
      own.varied.push_back(start.value);
    }
    own.varied.insert(own.varied.end(), varied_.begin(), varied_.end());
    own.given.push_back(true);
    // It is zero, but its derivatives are those of the period.
    const Expr overrun =
        Expr(graph, model.period) -
        Expr(graph, add_parameter(*model_, {}, Parameter::Role::internal, Graph::zero));
    const bool moves = graph[model.period].op != Op::constant;
    for (const bool before : {false, true}) {
      for (const std::size_t i : open_states(model)) {
        const State& state = model_->states[i];
        Expr value(graph, graph.symbol(Argument::state, i));
        if (moves) value = value + Expr(graph, state.equation) * overrun;
        own.outputs.push_back({&state, before ? call(Op::before, value).id : value.id});
      }
    }
    integrator_.emplace(std::make_shared<CompiledSystem>(System(model_, std::move(own))),
                        find_method("auto"));
  }

  Found find(const Job& asked) override {
    Shot shot{begin(asked)};
    if (!(job_.to > job_.from)) return failure("the period must be above zero");
    if (!shoot(shot)) return failure(describe_breakdown());
    const Shot first = shot;
    for (int iteration = 0; iteration < max_period_iterations; ++iteration) {
      const LeastNorm factors(matrix(shot), n_, neutral_pivot);
      const std::vector<double> step = solve(factors, shot, shot.gap);
      if (length(shot, step) <= asked.tolerance.rtol * settled_tolerances &&
          length(shot, shot.gap) <= asked.tolerance.rtol * settled_tolerances) {
        if (factors.pivot_ratio() > 0) return found(factors, shot, step);
        if (length(first, shot.gap) > asked.tolerance.rtol * settled_tolerances) break;
        return failure(
            "many starts repeat themselves; give the initial value of a state that "
            "only counts or that a total fixes");
      }
      if (factors.pivot_ratio() > 0 && improve(factors, shot, step)) continue;
      for (std::size_t i = 0; i < n_; ++i) shot.start[i] += shot.gap[i];
      if (!shoot(shot)) return failure(describe_breakdown());
    }
    return failure(
        "the states change from each period to the next, as where doses come faster "
        "than they are removed");
  }

 private:
  static constexpr double settled_tolerances = 10;

  struct Shot {
    std::vector<double> start;
    std::vector<double> gap{}, sizes{};  // The gap is the end less the start.
    std::vector<double> slopes{};        // Of the end, by each start and each varied parameter.
  };

  std::vector<double> begin(const Job& asked) {
    job_ = {asked.experiment, asked.parameters, asked.experiment->start};
    job_.parameters.push_back(0);
    job_.parameters = values_in(*model_, given_, job_);
    job_.parameters.back() = parameter_only_value(*model_, model_->period, job_.parameters);
    job_.to = job_.from + job_.parameters.back();
    job_.times = {job_.from, (job_.from + job_.to) / 2, job_.to};
    job_.tolerance = asked.tolerance;
    job_.tolerance.varied_sizes.clear();
    job_.tolerance.atol.resize(std::min(job_.tolerance.atol.size(), model_->states.size()));
    job_.tolerance.scale_to(std::max(asked.tolerance.rtol / period_gain, tightest_rtol));
    job_.max_steps = asked.max_steps;
    require_samples(*model_, job_);
    std::vector<double> guess;
    guess.reserve(starts_.size());
    for (const SteadyStart& start : starts_) guess.push_back(job_.parameters[start.guess]);
    return guess;
  }

  // An event at the start belongs to this period, and so the one at the end to the next.
  bool shoot(Shot& shot) {
    for (std::size_t i = 0; i < n_; ++i) job_.parameters[starts_[i].value] = shot.start[i];
    integrator_->run(job_, run_);
    if (run_.breakdown || run_.times != job_.times) return false;
    const std::size_t width = run_.values.size() / run_.times.size();
    const double* last = &run_.values[2 * width + (run_.acts_at_start ? n_ : 0)];
    shot.gap.clear();
    shot.sizes.clear();
    shot.slopes.clear();
    for (std::size_t i = 0; i < n_; ++i) {
      shot.gap.push_back(last[i] - shot.start[i]);
      const double size = std::max({std::abs(shot.start[i]), std::abs(last[i]),
                                    std::abs(run_.values[i]), std::abs(run_.values[width + i])});
      shot.sizes.push_back(size > 0 ? size : 1);
    }
    for (std::size_t first = 2 * n_; first < width; first += 2 * n_)
      shot.slopes.insert(shot.slopes.end(), last + first, last + first + n_);
    return std::isfinite(length(shot, shot.gap));
  }

  // The identity less the map's Jacobian, in units of the sizes.
  std::vector<double> matrix(const Shot& shot) const {
    std::vector<double> entries(n_ * n_);
    for (std::size_t j = 0; j < n_; ++j) {
      for (std::size_t i = 0; i < n_; ++i)
        entries[j * n_ + i] =
            (i == j ? 1 : 0) - shot.slopes[j * n_ + i] * shot.sizes[j] / shot.sizes[i];
    }
    return entries;
  }

  std::vector<double> solve(const LeastNorm& factors, const Shot& shot,
                            std::span<const double> right) const {
    std::vector<double> result(n_);
    for (std::size_t i = 0; i < n_; ++i) result[i] = right[i] / shot.sizes[i];
    result = factors.solve(result);
    for (std::size_t i = 0; i < n_; ++i) result[i] *= shot.sizes[i];
    return result;
  }

  double length(const Shot& shot, std::span<const double> change) const {
    double sum = 0;
    for (std::size_t i = 0; i < n_; ++i) sum += std::abs(change[i]) / shot.sizes[i];
    return sum / static_cast<double>(n_);
  }

  bool improve(const LeastNorm& factors, Shot& shot, std::span<const double> step) {
    for (int halvings = 0; halvings <= max_period_halvings; ++halvings) {
      Shot trial{shot.start};
      for (std::size_t i = 0; i < n_; ++i) {
        trial.start[i] += std::ldexp(step[i], -halvings);
        if (trial.start[i] < 0 && shot.start[i] >= 0 && shot.start[i] + shot.gap[i] >= 0)
          trial.start[i] = shot.start[i] + shot.gap[i];
      }
      if (!shoot(trial) || !(length(shot, solve(factors, shot, trial.gap)) < length(shot, step)))
        continue;
      shot = std::move(trial);
      return true;
    }
    return false;
  }

  Found found(const LeastNorm& factors, const Shot& shot, std::span<const double> step) const {
    Found result{shot.start};
    for (std::size_t i = 0; i < n_; ++i) result.values[i] += step[i];
    for (std::size_t k = 0; k < varied_.size(); ++k) {
      std::vector<double> slopes =
          solve(factors, shot, std::span(shot.slopes).subspan((n_ + k) * n_));
      if (std::ranges::count(starts_, varied_[k], &SteadyStart::value) > 0) slopes.assign(n_, 0);
      result.values.insert(result.values.end(), slopes.begin(), slopes.end());
    }
    for (const auto multiplier : eigenvalues(std::span(shot.slopes).first(n_ * n_), n_))
      result.is_unstable |= std::abs(multiplier) > repelling_multiplier;
    return result;
  }

  std::string describe_breakdown() const {
    return run_.breakdown ? describe(*run_.breakdown, *model_) : "the first period has no end";
  }

  Found failure(const std::string& cause) const {
    return {.failure = Breakdown{.cause = Breakdown::Cause::no_steady_start,
                                 .time = job_.from,
                                 .reason = "no periodic state was found: " + cause}};
  }

  std::shared_ptr<Equations> model_;
  std::vector<SteadyStart> starts_;
  std::size_t n_;
  std::vector<bool> given_;
  std::vector<std::size_t> varied_;
  std::optional<Integrator> integrator_;
  Job job_;
  Trajectory run_;
};

}  // namespace

std::unique_ptr<StartFinder> make_periodic_finder(const Equations& model,
                                                  const SystemRequest& request) {
  return std::make_unique<PeriodicFinder>(model, request);
}

}  // namespace odesmith
