#include "simulate/shooting.hpp"

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "expr/derivative.hpp"
#include "numeric/dense.hpp"
#include "numeric/newton.hpp"

namespace odesmith {
namespace {

constexpr double segment_rtol = 1e-12;
constexpr std::size_t max_segments = 256;
constexpr std::int64_t max_segment_steps = 20'000;
// These are in units of the states' sizes, and lie well above the error of a segment.
constexpr double zero_pivot = 1e-10, settled_step = 1e-10, met_condition = 1e-9;
constexpr NewtonOptions from_afar{
    .max_iterations = 40, .max_halvings = 10, .step_tolerance = settled_step};
constexpr NewtonOptions from_nearby{
    .max_iterations = 10, .max_halvings = 2, .step_tolerance = settled_step};
// A size may not fall below this share of the guess, or a solution that is zero could never be
// reached.
constexpr double min_size = 1e-3;

double largest(std::span<const double> values) {
  double result = 0;
  for (const double value : values) result = std::max(result, std::abs(value));
  return result;
}

double squares(std::span<const double> values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

}  // namespace

Shooting::Shooting(const Equations& model, const Boundary& boundary, const Experiment& experiment,
                   const Overrides& overrides, std::vector<Ends> ends)
    : ends_(std::move(ends)),
      n_(ends_.size()),
      first_time_(model.start),
      last_time_(boundary.time),
      graph_(model.graph),
      experiment_(experiment),
      job_{.experiment = &experiment_,
           .parameters = parameter_values(model, overrides),
           .from = first_time_,
           .to = last_time_,
           .tolerance = declared_tolerance(model, segment_rtol),
           .max_steps = max_segment_steps} {
  require_samples(model, job_);
  const auto segment = std::make_shared<Equations>(model);
  SystemRequest request;
  for (const auto& value : overrides) request.given.push_back(value.has_value());
  for (const Ends& one : ends_) {
    State& state = segment->states[one.index];
    state.nominal.reset();
    state.initial_value = request.varied.emplace_back(segment->parameters.size());
    add_parameter(*segment, {}, Parameter::Role::internal, Graph::zero);
    request.given.push_back(true);
    request.outputs.push_back({&state, Slot{Argument::state, one.index}});
  }
  job_.parameters.resize(segment->parameters.size());
  solver_.emplace(segment, std::move(request), SolverOptions{}, segment_rtol);
  prepare_coupled(model, boundary);
}

void Shooting::prepare_coupled(const Equations& model, const Boundary& boundary) {
  const auto renumbered = [&](Slot slot) -> std::optional<Id> {
    if (slot.argument != Argument::state) return std::nullopt;
    const std::string& name = boundary.read[slot.index / 2];
    for (std::size_t i = 0; i < n_; ++i) {
      if (model.states[ends_[i].index].name == name)
        return graph_.symbol(Argument::state, slot.index % 2 * n_ + i);
    }
    refuse("a boundary condition uses " + quote(name) + ", which has no differential equation");
  };
  const std::vector<Id> conditions = substitute(graph_, boundary.coupled, renumbered);
  const SparseRows rows = jacobian(graph_, conditions);
  for (std::size_t k = 0; k < conditions.size(); ++k) {
    coupled_.push_back(conditions[k]);
    const std::size_t first = coupled_.size();
    coupled_.resize(first + 2 * n_, Graph::zero);
    for (const auto& [column, entry] : rows[k]) coupled_[first + column] = entry;
  }
}

double Shooting::time(std::size_t node, std::size_t segments) const {
  return std::lerp(first_time_, last_time_,
                   static_cast<double>(node) / static_cast<double>(segments));
}

bool Shooting::run_segment(const Nodes& nodes, std::size_t segment) {
  const std::size_t segments = nodes.size() / n_;
  std::copy_n(&nodes[segment * n_], n_, &job_.parameters[job_.parameters.size() - n_]);
  experiment_.start = job_.from = time(segment, segments);
  job_.to = time(segment + 1, segments);
  job_.times = {job_.to};
  solver_->run(job_, trajectory_);
  return !trajectory_.breakdown && trajectory_.times.size() == 1 &&
         std::isfinite(squares(trajectory_.values));
}

std::optional<Shooting::Shot> Shooting::shoot(Nodes nodes) {
  Shot shot{std::move(nodes)};
  // At a singular point, no start but the given one has a finite solution.
  for (std::size_t i = 0; i < n_; ++i) shot.nodes[i] = ends_[i].first.value_or(shot.nodes[i]);
  if (!std::isfinite(squares(shot.nodes))) return std::nullopt;
  for (std::size_t k = 0; k < shot.nodes.size() / n_; ++k) {
    if (!run_segment(shot.nodes, k)) return std::nullopt;
    const std::span values(trajectory_.values);
    std::ranges::copy(values.first(n_), std::back_inserter(shot.arrivals));
    std::ranges::copy(values.subspan(n_), std::back_inserter(shot.jacobians));
  }
  shot.sizes = sizes_of(shot.nodes, shot.arrivals);
  if (coupled_.empty()) return shot;
  shot.coupled = evaluate(graph_, coupled_, [&](Slot slot) {
    if (slot.argument == Argument::parameter) return job_.parameters[slot.index];
    return slot.index < n_ ? shot.nodes[slot.index]
                           : shot.arrivals[shot.nodes.size() + slot.index - 2 * n_];
  });
  return std::isfinite(squares(shot.coupled)) ? std::optional(shot) : std::nullopt;
}

std::optional<Shooting::Shot> Shooting::tame_shot(const std::function<Nodes(std::size_t)>& guess) {
  for (std::size_t segments = min_segments;; segments *= 2) {
    std::optional<Shot> shot = shoot(guess(segments));
    bool is_tame = shot.has_value();
    for (std::size_t k = 0; shot && k < segments; ++k) is_tame &= growth(*shot, k) <= max_growth;
    if (is_tame || segments == max_segments || 2 * segments * n_ > max_unknowns) return shot;
  }
}

std::optional<Pieces> Shooting::steps_of(const Nodes& nodes) {
  Pieces steps;
  job_.is_dense = job_.keeps_steps = true;
  bool is_whole = true;
  for (std::size_t k = 0; is_whole && k < nodes.size() / n_; ++k) {
    is_whole = run_segment(nodes, k);
    steps.append(trajectory_.steps, solver_->system().block_size());
  }
  job_.is_dense = job_.keeps_steps = false;
  return is_whole ? std::optional(std::move(steps)) : std::nullopt;
}

Nodes Shooting::follow(Nodes nodes) {
  for (std::size_t k = 1; k < nodes.size() / n_ && run_segment(nodes, k - 1); ++k)
    std::copy_n(trajectory_.values.begin(), n_, &nodes[k * n_]);
  return nodes;
}

// The size is zero for a state that gives no hint of it.
std::vector<double> Shooting::sizes_of(const Nodes& nodes, const Nodes& more) const {
  std::vector<double> sizes(n_);
  for (const Nodes* list : {&nodes, &more}) {
    for (std::size_t k = 0; k < list->size(); ++k)
      sizes[k % n_] = std::max(sizes[k % n_], std::abs((*list)[k]));
  }
  for (std::size_t i = 0; i < n_; ++i) {
    sizes[i] = std::max(sizes[i], std::abs(ends_[i].last.value_or(0)));
    if (sizes[i] == 0 && !more.empty()) sizes[i] = 1;
    if (const auto rate = ends_[i].rate)
      sizes[*rate] = std::max(sizes[*rate], sizes[i] / (last_time_ - first_time_));
  }
  return sizes;
}

double Shooting::growth(const Shot& shot, std::size_t segment) const {
  std::vector<double> sums(n_);
  for (std::size_t k = 0; k < n_ * n_; ++k) {
    sums[k % n_] +=
        std::abs(shot.jacobians[segment * n_ * n_ + k]) * shot.sizes[k / n_] / shot.sizes[k % n_];
  }
  return largest(sums);
}

// The size of the terms of the condition that starts at `first` in `shot.coupled`.
double Shooting::coupled_size(const Shot& shot, std::size_t first) const {
  double size = 0;
  for (std::size_t k = 0; k < 2 * n_; ++k)
    size += std::abs(shot.coupled[first + 1 + k]) * shot.sizes[k % n_];
  return size > 0 ? size : 1;
}

// The gaps between segments come first, then the plain conditions, then the coupled ones.
std::vector<double> Shooting::residuals(const Shot& shot) const {
  const std::size_t last = shot.nodes.size() - n_;
  std::vector<double> list;
  list.reserve(shot.nodes.size());
  for (std::size_t k = 0; k < last; ++k) list.push_back(shot.arrivals[k] - shot.nodes[k + n_]);
  for (std::size_t i = 0; i < n_; ++i) {
    if (const auto value = ends_[i].first) list.push_back(shot.nodes[i] - *value);
    if (const auto value = ends_[i].last) list.push_back(shot.arrivals[last + i] - *value);
  }
  for (std::size_t first = 0; first < coupled_.size(); first += 2 * n_ + 1)
    list.push_back(shot.coupled[first]);
  return list;
}

std::vector<double> Shooting::residual_sizes(const Shot& shot) const {
  std::vector<double> list;
  list.reserve(shot.nodes.size());
  for (std::size_t k = n_; k < shot.nodes.size(); ++k) list.push_back(shot.sizes[k % n_]);
  for (std::size_t i = 0; i < n_; ++i) {
    if (ends_[i].first) list.push_back(shot.sizes[i]);
    if (ends_[i].last) list.push_back(shot.sizes[i]);
  }
  for (std::size_t first = 0; first < coupled_.size(); first += 2 * n_ + 1)
    list.push_back(coupled_size(shot, first));
  return list;
}

// The Jacobian of the residuals by the nodes, both in units of their sizes.
std::vector<double> Shooting::matrix(const Shot& shot) const {
  const std::size_t size = shot.nodes.size();
  std::vector<double> entries(size * size);
  std::size_t row = 0;
  const auto add_arrival = [&](std::size_t place, double weight) {
    const std::size_t i = place % n_;
    for (std::size_t column = place - i; column < place - i + n_; ++column) {
      entries[column * size + row] +=
          weight * shot.jacobians[column * n_ + i] * shot.sizes[column % n_] / shot.sizes[i];
    }
  };
  for (; row < size - n_; ++row) {
    entries[(row + n_) * size + row] = -1;
    add_arrival(row, 1);
  }
  for (std::size_t i = 0; i < n_; ++i) {
    if (ends_[i].first) entries[i * size + row++] = 1;
    if (!ends_[i].last) continue;
    add_arrival(size - n_ + i, 1);
    ++row;
  }
  for (std::size_t first = 0; first < coupled_.size(); first += 2 * n_ + 1, ++row) {
    const double scale = coupled_size(shot, first);
    for (std::size_t i = 0; i < n_; ++i) {
      entries[i * size + row] += shot.coupled[first + 1 + i] * shot.sizes[i] / scale;
      add_arrival(size - n_ + i, shot.coupled[first + 1 + n_ + i] * shot.sizes[i] / scale);
    }
  }
  return entries;
}

// The joints and the boundary conditions, as equations for the nodes.
class Shooting::Conditions final : public NonlinearSystem {
 public:
  Conditions(Shooting& shooting, Shot first)
      : shooting_(shooting),
        guessed_(shooting.sizes_of(first.nodes, {})),
        trial_(std::move(first)) {}

  void evaluate(std::span<double> nodes, std::span<double> residuals) override {
    if (!trial_ || !std::ranges::equal(nodes, trial_->nodes))
      trial_ = shooting_.shoot({nodes.begin(), nodes.end()});
    std::ranges::fill(residuals, std::numeric_limits<double>::quiet_NaN());
    if (trial_) std::ranges::copy(shooting_.residuals(*trial_), residuals.begin());
  }

  // Only the length of the step ends the iteration, since the last pivots are needed too.
  bool is_solved(std::span<double> /*nodes*/, std::span<const double> /*residuals*/) override {
    return false;
  }

  bool factor(std::span<double> nodes) override {
    accepted = *trial_;
    for (std::size_t i = 0; i < guessed_.size(); ++i)
      accepted.sizes[i] = std::max(accepted.sizes[i], min_size * guessed_[i]);
    residual_sizes_ = shooting_.residual_sizes(accepted);
    accepted.pivot_ratio =
        factors_.emplace(shooting_.matrix(accepted), nodes.size(), zero_pivot).pivot_ratio();
    accepted.is_solution = largest(scaled(shooting_.residuals(accepted))) <= met_condition;
    return true;
  }

  void solve(std::span<double> right) override {
    const std::vector<double> step = factors_->solve(scaled({right.begin(), right.end()}));
    for (std::size_t k = 0; k < step.size(); ++k) right[k] = step[k] * scale(k, 0, 0);
  }

  double scale(std::size_t unknown, double /*value*/, double /*step*/) const override {
    return accepted.sizes[unknown % guessed_.size()];
  }

  Shot accepted;  // The shot of the last iterate.

 private:
  std::vector<double> scaled(std::vector<double> residuals) const {
    for (std::size_t k = 0; k < residuals.size(); ++k) residuals[k] /= residual_sizes_[k];
    return residuals;
  }

  Shooting& shooting_;
  std::vector<double> guessed_, residual_sizes_;
  std::optional<Shot> trial_;
  std::optional<LeastNorm> factors_;
};

Shooting::Shot Shooting::improve(Shot shot, bool is_near) {
  Nodes nodes = shot.nodes;
  Conditions conditions(*this, std::move(shot));
  solve_by_newton(conditions, nodes, is_near ? from_nearby : from_afar);
  return std::move(conditions.accepted);
}

}  // namespace odesmith
