#include "simulate/logged_solver.hpp"

#include "integrate/linearised/adjoint.hpp"
#include "integrate/linearised/tangents.hpp"

namespace odesmith {
namespace {

constexpr double hiding_share = 1e-6;  // Of its size: so small a factor may hide a term.

std::vector<std::size_t> with_start_values(std::vector<std::size_t> varied,
                                           const Equations& model) {
  for (const SteadyStart& start : model.steady_start) varied.push_back(start.value);
  return varied;
}

}  // namespace

LoggedSolver::LoggedSolver(const Solver& plain, const SystemRequest& request,
                           const SolverOptions& options, std::size_t page_size)
    : model_(*plain.system().model),
      varied_(request.varied),
      run_(plain.compiled(), find_method(options.method), with_start_values(varied_, model_),
           page_size) {
  if (model_.steady_start.empty()) return;
  start_ = model_.steady_start[0].rate ? make_rest_finder(model_, request)
                                       : make_periodic_finder(model_, request);
}

bool LoggedSolver::may_miss_a_term(const Job& job) const {
  for (std::size_t j = 0; j < varied_.size() && run_.has_timed_terms(); ++j) {
    if (model_.parameters[varied_[j]].role == Parameter::Role::ordinary &&
        std::abs(job.parameters[varied_[j]]) <= hiding_share * sizes_[j])
      return true;
  }
  return false;
}

bool LoggedSolver::is_found(std::size_t j) const {
  return std::ranges::count(model_.steady_start, varied_[j], &SteadyStart::value) > 0;
}

bool LoggedSolver::run(Job job, std::span<const double> sizes, Trajectory& trajectory) {
  sizes_.assign(sizes.begin(), sizes.end());
  if (!obstacle().empty() || job.ends_at_rest() || job.from < job.experiment->start ||
      may_miss_a_term(job))
    return false;
  if (start_) {
    job.tolerance.varied_sizes = sizes_;
    found_ = start_->find(job);
    job.tolerance.varied_sizes.clear();
    if (found_.failure) return false;
    for (std::size_t k = 0; k < model_.steady_start.size(); ++k)
      job.parameters[model_.steady_start[k].value] = found_.values[k];
  }
  return run_.run(job, trajectory) || trajectory.breakdown.has_value();
}

bool LoggedSolver::tangents(const Matrix& seeds, std::span<const Probe> probes,
                            const DerivativeTolerance& tolerance, Matrix& result) {
  if (!start_) return tangents_along(run_, seeds, probes, tolerance, result);
  const std::size_t count = varied_.size();
  Matrix all(count + model_.steady_start.size(), seeds.columns());
  for (std::size_t lane = 0; lane < seeds.columns(); ++lane) {
    for (std::size_t j = 0; j < count; ++j) {
      if (seeds(j, lane) == 0) continue;
      if (!is_found(j)) all(j, lane) = seeds(j, lane);
      for (std::size_t k = 0; k < model_.steady_start.size(); ++k)
        all(count + k, lane) += start_slope(k, j) * seeds(j, lane);
    }
  }
  return tangents_along(run_, all, probes, tolerance, result);
}

bool LoggedSolver::adjoint(std::span<const Probe> probes, std::span<const double> weights,
                           double rtol, std::vector<double>& gradient) {
  if (!adjoint_along(run_, probes, weights, {rtol, sizes_}, gradient)) return false;
  const std::size_t count = varied_.size();
  for (std::size_t j = 0; j < count && start_; ++j) {
    if (is_found(j)) gradient[j] = 0;
    for (std::size_t k = 0; k < model_.steady_start.size(); ++k)
      gradient[j] += start_slope(k, j) * gradient[count + k];
  }
  gradient.resize(count);
  return true;
}

}  // namespace odesmith
