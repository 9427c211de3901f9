#include "integrate/delays/signals.hpp"

#include <set>

namespace odesmith {
namespace {

// Of a step's change. The interpolants of high order sum terms that are far larger than that.
constexpr double polynomial_rounding = 8000 * epsilon;
constexpr double longest_guess = 2;  // In lengths of the last step.

// Just after `t`. Before the first sample it has that one's value.
std::pair<double, double> level_and_slope(const Forcing::Samples& samples, double t) {
  const auto& [times, values, held] = samples;
  const auto next = static_cast<std::size_t>(std::ranges::upper_bound(times, t) - times.begin());
  if (next == 0) return {values[0], 0};
  if (held || next == times.size()) return {values[next - 1], 0};
  const double slope = (values[next] - values[next - 1]) / (times[next] - times[next - 1]);
  return {values[next - 1] + slope * (t - times[next - 1]), slope};
}

}  // namespace

SignalWriter::SignalWriter(Workspace& workspace, History& history)
    : workspace_(workspace), history_(history), delays_(workspace.system.delays) {
  Graph& graph = workspace.compiled.graph();
  std::vector<Assignment> others;
  for (const Id signal : delays_.signals) {
    const std::size_t place = 2 * states_.size();
    if (graph[signal].is_symbol(Argument::state)) {
      states_.emplace_back(graph[signal].slot().index);
      continue;
    }
    states_.emplace_back();
    others.push_back({{Argument::result, place}, signal});
    others.push_back(
        {{Argument::result, place + 1}, time_derivatives(graph, std::array{signal})[0]});
  }
  values_.resize(2 * states_.size());
  if (!others.empty()) others_ = workspace.compiled.kernel(others);
}

void SignalWriter::evaluate_others(double t) {
  if (others_) others_(workspace_.parameters.data(), nullptr, values_.data(), t);
}

double SignalWriter::weight(std::size_t signal, double value) {
  const auto state = states_[signal];
  return workspace_.rtol() * std::abs(value) + (state ? workspace_.atol()[*state] : min_tolerance);
}

void SignalWriter::measure(double t, std::vector<double>& values) {
  evaluate_others(t);
  values.resize(delays_.block_size);
  for (std::size_t s = 0; s < values.size(); ++s) {
    const auto state = states_[s];
    values[s] = state ? workspace_.now[*state] : values_[2 * s];
  }
}

bool SignalWriter::has_jumped(double t, const std::vector<double>& before) {
  evaluate_others(t);
  for (std::size_t s = 0; s < before.size(); ++s) {
    const auto state = states_[s];
    const double value = state ? workspace_.now[*state] : values_[2 * s];
    const bool is_exact = state && workspace_.mass[*state] > 0;
    if (std::abs(value - before[s]) > (is_exact ? 0 : weight(s, value))) return true;
  }
  return false;
}

std::vector<double> SignalWriter::write_prehistory(double t, const Forcing& forcing) {
  const std::vector<Input>& inputs = workspace_.system.model->inputs;
  std::vector<const Forcing::Samples*> samples(states_.size());
  std::set<double> times;
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    const auto signal = std::ranges::find(delays_.signals, inputs[k].value);
    if (signal == delays_.signals.end()) continue;
    const Forcing::Samples& own = forcing.inputs[k];
    samples[static_cast<std::size_t>(signal - delays_.signals.begin())] = &own;
    times.insert(own.times.begin(), std::ranges::lower_bound(own.times, t));
  }
  evaluate_others(t);
  history_.clear(states_.size());
  const auto write = [&](double start, double per_size) {
    history_.add({start, per_size, 1});
    for (std::size_t s = 0; s < states_.size(); ++s) {
      double* terms = history_.terms(history_.size() - 1, s);
      const auto state = states_[s];
      std::tie(terms[1], terms[2]) =
          samples[s] != nullptr ? level_and_slope(*samples[s], start)
                                : std::pair(state ? workspace_.now[*state] : values_[2 * s], 0.0);
      terms[0] = workspace_.rtol() * std::abs(terms[1]) + min_tolerance;
    }
    history_.commit();
  };
  write(std::numeric_limits<double>::lowest() / 4, 0);
  for (const double time : times) write(time, 1);
  return {times.begin(), times.end()};
}

void SignalWriter::write_step(const Polynomial& solution, double t, double size) {
  evaluate_others(t);
  history_.add({t, 1 / size, solution.degree});
  double* terms = history_.terms(history_.size() - 1, 0);
  for (std::size_t s = 0; s < states_.size(); ++s, terms += solution.degree + 2) {
    if (const auto state = states_[s]) {
      terms[1] = solution.start[*state];
      for (std::size_t k = 1; k <= solution.degree; ++k)
        terms[k + 1] = solution.coefficient(k, *state);
      terms[0] = weight(s, std::max(std::abs(terms[1]), std::abs(workspace_.next[*state]))) +
                 polynomial_rounding * std::abs(terms[2]);
      continue;
    }
    std::fill_n(terms, solution.degree + 2, 0);
    terms[1] = values_[2 * s];
    terms[2] = values_[2 * s + 1] * size;
    terms[0] = weight(s, std::abs(terms[1]) + std::abs(terms[2]));
  }
}

void SignalWriter::write_tangents(double t) {
  evaluate_others(t);
  history_.add({t, 1, 1});
  const double* y = workspace_.now;
  for (std::size_t s = 0; s < states_.size(); ++s) {
    double* terms = history_.terms(history_.size() - 1, s);
    const auto state = states_[s];
    terms[1] = state ? y[*state] : values_[2 * s];
    terms[2] = state ? workspace_.mass[*state] * y[workspace_.n + *state] : values_[2 * s + 1];
    if (!std::isfinite(terms[2])) terms[2] = 0;
    terms[0] = weight(s, terms[1]);
  }
}

void SignalWriter::write_guess(double t, double size) {
  history_.drop_provisional();
  const History::Piece& last = history_[history_.size() - 1];
  if (!(size * last.per_size <= longest_guess)) write_tangents(t);
}

}  // namespace odesmith
