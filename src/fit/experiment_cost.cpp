#include "fit/experiment_cost.hpp"

#include <algorithm>
#include <numeric>

#include "numeric/dense.hpp"

namespace odesmith {
namespace {

// The shared unknowns may move by this chi-square, which is a third of a standard error. The
// quadratic's error is a share of that, beside the 3.84 at which an interval ends.
constexpr double max_shared_rise = 0.1;
constexpr double max_shared_error = 0.2;  // Of the value. Beyond it such a move is not small.
constexpr double unseen_share = 1e-7;     // Of a scaled column.

bool is_sum_over_experiments(const Problem& problem, const NoiseModel& noise) {
  return (noise.is_plain() || !noise.is_estimated()) &&
         std::ranges::none_of(problem.unknowns,
                              [](const Unknown& one) { return one.prior.has_value(); }) &&
         std::ranges::none_of(problem.conditions,
                              [](const Condition& one) { return one.equilibration.has_value(); });
}

// C'C of the rows that the block's own free unknowns cannot cancel.
Matrix reduced_products(const ResidualBlock& block, const SharedInformation& information,
                        const Uncertainty& uncertainty) {
  const std::size_t shared = information.shared.size();
  std::vector<std::size_t> free;
  for (std::size_t k = 0; k < block.unknowns.size(); ++k) {
    const std::size_t j = block.unknowns[k];
    if (information.experiments[j] && uncertainty.status[j] != Uncertainty::Status::on_bound &&
        norm(block.jacobian.column(k)) > 0)
      free.push_back(k);
  }
  const std::size_t rows = std::max(block.residuals.size(), free.size());
  Matrix local(rows, free.size()), rest(rows, shared + 1);
  const auto copy_column = [&](std::size_t k, double scale, double* target) {
    std::ranges::transform(block.jacobian.column(k), target, [&](double x) { return x / scale; });
  };
  for (std::size_t c = 0; c < free.size(); ++c)
    copy_column(free[c], norm(block.jacobian.column(free[c])), &local(0, c));
  for (std::size_t c = 0; c < shared; ++c) {
    const auto place = std::ranges::find(block.unknowns, information.shared[c]);
    if (place == block.unknowns.end()) continue;
    copy_column(static_cast<std::size_t>(place - block.unknowns.begin()), information.scales[c],
                &rest(0, c));
  }
  std::ranges::copy(block.residuals, &rest(0, shared));
  const auto rank = static_cast<std::size_t>(std::ranges::count_if(
      Svd(local, &rest).values, [](double value) { return value > unseen_share; }));
  Matrix products(shared + 1, shared + 1);
  for (std::size_t a = 0; a <= shared; ++a) {
    for (std::size_t b = 0; b <= shared; ++b)
      products(a, b) = dot(rest.column(a).subspan(rank), rest.column(b).subspan(rank));
  }
  return products;
}

}  // namespace

std::optional<SharedInformation> SharedInformation::find(WorkerPool& pool,
                                                         const MultistartResult& findings,
                                                         const Uncertainty& uncertainty) {
  const Problem& problem = pool.problem();
  Linearisation point{findings.best.x};
  if (problem.conditions.size() <= few_experiments ||
      !is_sum_over_experiments(problem, pool.objective().noise()) ||
      !pool.objective().evaluate(findings.evaluation, point, Derivatives::gradient))
    return std::nullopt;
  SharedInformation result;
  result.cost_unit = odesmith::cost_unit(pool, findings.best);
  result.is_plain = pool.objective().noise().is_plain();
  result.experiments.resize(point.x.size());
  std::vector<std::size_t> readers(point.x.size());
  for (std::size_t b = 0; b < point.blocks.size(); ++b) {
    for (const std::size_t j : point.blocks[b].unknowns)
      result.experiments[j] = ++readers[j] == 1 ? std::optional(b) : std::nullopt;
  }
  const std::vector<double> norms = point.column_norms();
  for (std::size_t j = 0; j < norms.size(); ++j) {
    if (result.experiments[j]) continue;
    if (!(uncertainty.errors[j].value_or(infinity) <= max_shared_error * std::abs(point.x[j])))
      return std::nullopt;
    result.shared.push_back(j);
    result.scales.push_back(norms[j]);
  }
  const std::size_t size = result.shared.size() + 1;
  result.total.reset(size, size);
  for (const ResidualBlock& block : point.blocks) {
    const Matrix& own = result.own.emplace_back(reduced_products(block, result, uncertainty));
    for (std::size_t k = 0; k < size * size; ++k) result.total.data()[k] += own.data()[k];
  }
  return result;
}

ExperimentCost::ExperimentCost(WorkerPool& pool, const MultistartResult& findings,
                               const SharedInformation& information, std::size_t experiment)
    : pool_(pool),
      information_(information),
      unknowns_(information.shared),
      evaluation_{.max_steps = findings.evaluation.max_steps} {
  const Problem& whole = pool.problem();
  problem_ = {.model = whole.model,
              .observables = whole.observables,
              .outputs = whole.outputs,
              .partials = whole.partials,
              .first_output_parameter = whole.first_output_parameter,
              .conditions = {whole.conditions[experiment]}};
  for (auto& [parameter, unknown] : problem_.conditions[0].setup.unknowns) {
    if (place_of(unknown) == unknowns_.size()) unknowns_.push_back(unknown);
    unknown = place_of(unknown);
  }
  for (const std::size_t j : unknowns_) {
    problem_.unknowns.push_back(whole.unknowns[j]);
    best_.push_back(findings.best.x[j]);
  }
  if (!findings.evaluation.tolerances.empty())
    evaluation_.tolerances = {findings.evaluation.tolerances[experiment]};
  objective_ = std::make_unique<Objective>(problem_, pool.solver_options());
  set_others(information.own[experiment]);
  Linearisation point{best_};
  is_trusted_ = objective_->noise().is_plain() == information.is_plain && evaluate(point);
  offset_ = findings.best.cost - point.cost;
}

ExperimentCost::~ExperimentCost() {
  pool_.add_rhs_evaluations(objective_->predictor().rhs_evaluations());
}

std::size_t ExperimentCost::place_of(std::size_t unknown) const {
  return static_cast<std::size_t>(std::ranges::find(unknowns_, unknown) - unknowns_.begin());
}

// A square root of the others' C'C makes them one more block of residuals.
void ExperimentCost::set_others(const Matrix& own) {
  const std::size_t shared = information_.shared.size();
  Matrix curvature(shared, shared);
  std::vector<double> gradient(shared);
  for (std::size_t a = 0; a < shared; ++a) {
    gradient[a] = information_.total(a, shared) - own(a, shared);
    for (std::size_t b = 0; b < shared; ++b) curvature(a, b) = information_.total(a, b) - own(a, b);
  }
  const Svd svd(curvature);
  others_ = {std::vector<std::size_t>(shared), std::vector<double>(shared), {shared, shared}};
  std::iota(others_.unknowns.begin(), others_.unknowns.end(), 0);
  for (std::size_t k = 0; k < shared && std::sqrt(svd.values[k]) > unseen_share; ++k) {
    const double root = std::sqrt(svd.values[k]);
    others_.residuals[k] = dot(svd.v.column(k), gradient) / root;
    for (std::size_t a = 0; a < shared; ++a)
      others_.jacobian(k, a) = root * svd.v(a, k) * information_.scales[a];
  }
}

bool ExperimentCost::evaluate(Linearisation& point) {
  if (!objective_->evaluate(evaluation_, point, Derivatives::gradient)) return false;
  std::vector<double> move(point.x.size());
  std::ranges::transform(point.x, best_, move.begin(), std::minus());
  ResidualBlock& block = point.blocks.emplace_back(others_);
  block.add_change(move, block.residuals);
  point.cost += dot(block.residuals, block.residuals);
  return true;
}

double ExperimentCost::shared_rise(std::span<const double> x) const {
  const auto move = [&](std::size_t a) { return (x[a] - best_[a]) * information_.scales[a]; };
  double rise = 0;
  for (std::size_t a = 0; a < information_.shared.size(); ++a) {
    for (std::size_t b = 0; b < information_.shared.size(); ++b)
      rise += move(a) * information_.total(a, b) * move(b);
  }
  return rise / information_.cost_unit;
}

Optimum ExperimentCost::descend(std::vector<double> x, std::span<const Interval> bounds,
                                const OptimiserOptions& optimiser) {
  Linearisation point{std::move(x)};
  if (!is_trusted_ || !evaluate(point)) return {std::move(point.x)};
  const bool converged =
      minimise([this](Linearisation& at) { return evaluate(at); }, bounds, optimiser, point);
  is_trusted_ = converged && shared_rise(point.x) <= max_shared_rise;
  return {point.x, point.cost + offset_, point.slack(), converged};
}

}  // namespace odesmith
