// A start at which some states have given rates.

#include <algorithm>

#include "lower/linear.hpp"
#include "model/delay.hpp"
#include "simulate/steady/limit.hpp"
#include "simulate/steady/start.hpp"

namespace odesmith {
namespace {

// A root is isolated if Newton's method comes back to it from this far away.
constexpr double root_nudge = 1e-4, same_root = 1e-8;

// Just before any jump at `t`.
double sample_at(const Forcing::Samples& samples, double t) {
  const auto& [times, values, held] = samples;
  const auto next = static_cast<std::size_t>(std::ranges::lower_bound(times, t) - times.begin());
  if (next == times.size()) return values.back();
  if (next == 0 || times[next] == t) return values[next];
  const double share = (t - times[next - 1]) / (times[next] - times[next - 1]);
  return held ? values[next - 1] : std::lerp(values[next - 1], values[next], share);
}

// The model at its start: time stands still, as its last parameter, and so do all differential
// states but the open ones. Those move by how far their rates are off.
Equations frozen(Equations model, const std::vector<bool>& given) {
  Graph& graph = model.graph;
  const std::vector<std::size_t> open = open_states(model);
  // What is defined from an open initial value follows that state.
  std::vector<std::optional<Id>> follows(model.parameters.size());
  const Binding parameters = [&](Slot slot) {
    return slot.argument == Argument::parameter ? follows[slot.index] : std::nullopt;
  };
  for (std::size_t k = 0; k < open.size(); ++k)
    follows[model.steady_start[k].value] = graph.symbol(Argument::state, open[k]);
  for (std::size_t i = 0; i < follows.size(); ++i) {
    if (follows[i] || given[i] || graph[model.parameters[i].value].op == Op::constant) continue;
    const Id value = substitute(graph, model.parameters[i].value, parameters);
    if (graph[value].reads(Argument::state)) follows[i] = value;
  }
  std::vector<Id> rates;
  for (const State& state : model.states) {
    const auto rate = state.open ? model.steady_start[*state.open].rate : std::nullopt;
    const Id wanted = rate ? graph.symbol(Argument::parameter, *rate) : Graph::zero;
    rates.push_back(rate || state.algebraic ? graph.make(Op::sub, state.equation, wanted)
                                            : Graph::zero);
  }
  const Id now = add_parameter(model, {}, Parameter::Role::internal, Graph::zero);
  rates = substitute(graph, without_delays(model, rates), [&](Slot slot) -> std::optional<Id> {
    if (slot.argument == Argument::time) return now;
    if (slot.argument != Argument::state) return parameters(slot);
    const State& state = model.states[slot.index];
    return state.open || state.algebraic ? std::nullopt : follows[state.initial_value];
  });
  for (std::size_t i = 0; i < rates.size(); ++i) model.states[i].equation = rates[i];
  model.events.clear();
  model.derived.clear();
  model.steady_start.clear();
  model.delay.reset();
  return model;
}

// Newton's method takes the root near the guess. Where that fails, or conserved totals leave the
// root open, or it makes an amount negative, the states run to rest from the guess instead.
class RestFinder final : public StartFinder {
 public:
  RestFinder(const Equations& model, const SystemRequest& request)
      : starts_(model.steady_start),
        moving_(frozen(model, request.given)),
        request_{.given = request.given, .varied = request.varied} {
    request_.given.push_back(true);
    const std::vector<std::size_t> open = open_states(model);
    auto solved = std::make_shared<Equations>(moving_);
    std::vector<Id> rates;
    std::vector<std::size_t> unknowns;
    for (const std::size_t i : open) {
      request_.outputs.push_back({&moving_.states[i], Slot{Argument::state, i}});
      solved->states[i].algebraic = true;
    }
    for (const State& state : solved->states) {
      if (state.algebraic) unknowns.push_back(rates.size());
      rates.push_back(state.equation);
    }
    is_linear_ = is_linear(solved->graph, rates, unknowns);
    SystemRequest from_guess = request_;
    for (const SteadyStart& start : starts_) from_guess.given[start.value] = true;
    newton_.emplace(std::make_shared<CompiledSystem>(System(solved, std::move(from_guess))),
                    find_method("bdf"));
  }

  Found find(const Job& asked) override {
    Job job = at_start(asked);
    const std::vector<double> parameters = values_in(moving_, request_.given, job);
    std::vector<double> guess;
    guess.reserve(starts_.size());
    for (const SteadyStart& start : starts_) guess.push_back(parameters[start.guess]);
    std::optional<std::vector<double>> root = solve(job, guess);
    if (root && !is_isolated(job, *root)) root.reset();
    if (root && (is_linear_ || !turns_negative(guess, *root))) return {*root};

    if (!limit_) limit_.emplace(moving_, request_);
    trajectory_.clear();
    limit_->add_row(job, trajectory_);
    if (!trajectory_.breakdown) return {trajectory_.values};
    if (root) return {*root};
    const std::string& name = request_.outputs[0].quantity->name;
    return {.failure = Breakdown{
                .cause = Breakdown::Cause::no_steady_start,
                .time = experiment_.start,
                .reason = "no initial values were found that give the rates at the start; if "
                          "there are some, give a guess near them, as in " +
                          name + "(0) = 1"}};
  }

 private:
  Job at_start(const Job& asked) {
    const double t = experiment_.start = asked.experiment->start;
    experiment_.forcing.inputs.clear();
    for (const Forcing::Samples& input : asked.experiment->forcing.inputs)
      experiment_.forcing.inputs.push_back({{t}, {sample_at(input, t)}});
    Job job{&experiment_, asked.parameters, t, t, {t}};
    job.parameters.push_back(t);
    job.tolerance = asked.tolerance;
    return job;
  }

  std::optional<std::vector<double>> solve(Job& job, std::span<const double> guess) {
    for (std::size_t k = 0; k < starts_.size(); ++k) job.parameters[starts_[k].value] = guess[k];
    newton_->run(job, trajectory_);
    const auto is_finite = [](double value) { return std::isfinite(value); };
    if (trajectory_.breakdown || !std::ranges::all_of(trajectory_.values, is_finite)) return {};
    return trajectory_.values;
  }

  bool is_isolated(Job& job, std::span<const double> root) {
    double largest = 0;
    for (const double value : root.first(starts_.size()))
      largest = std::max(largest, std::abs(value));
    std::vector<double> nudged, sizes;
    for (std::size_t k = 0; k < starts_.size(); ++k) {
      sizes.push_back(root[k] != 0 ? std::abs(root[k]) : root_nudge * (largest > 0 ? largest : 1));
      nudged.push_back(root[k] +
                       root_nudge * sizes[k] * (1 + std::sin(static_cast<double>(k)) / 2));
    }
    const auto again = solve(job, nudged);
    for (std::size_t k = 0; again && k < starts_.size(); ++k) {
      if (std::abs((*again)[k] - root[k]) > same_root * sizes[k]) return false;
    }
    return again.has_value();
  }

  static bool turns_negative(std::span<const double> guess, std::span<const double> root) {
    for (std::size_t k = 0; k < guess.size(); ++k) {
      if (guess[k] >= 0 && root[k] < 0) return true;
    }
    return false;
  }

  std::vector<SteadyStart> starts_;
  Equations moving_;
  SystemRequest request_;
  bool is_linear_ = false;
  std::optional<Integrator> newton_;
  std::optional<SteadyLimit> limit_;
  Experiment experiment_;
  Trajectory trajectory_;
};

}  // namespace

std::unique_ptr<StartFinder> make_rest_finder(const Equations& model,
                                              const SystemRequest& request) {
  return std::make_unique<RestFinder>(model, request);
}

}  // namespace odesmith
