#include "infer/subjects.hpp"

#include <algorithm>

#include "infer/factor.hpp"
#include "numeric/matrix.hpp"

namespace odesmith {
namespace {

constexpr std::size_t subject_lanes = 8;
// A search for the deviates ends at these squared Newton steps, in standard errors. The results are
// then corrected to first order.
constexpr double rough_decrement = 1e-5, fine_decrement = 1e-10, noisy_decrement = 1e-3;
constexpr int max_mode_trials = 150, patient_trials = 12;
constexpr double longest_move = 2, wildest_start = 6;
// The reach of the differences, in standard errors of the deviates.
constexpr double first_reach = 0.01, second_reach = 0.05;

}  // namespace

Problem with_deviates(Problem problem) {
  for (Condition& condition : problem.conditions) {
    for (const RandomEffect& effect : problem.effects) {
      condition.setup.overrides[effect.deviate] = 0;
      condition.setup.unknowns[effect.deviate] = problem.unknowns.size();
      problem.unknowns.push_back(
          {.name = problem.model->parameters[effect.effect].name + "@" + condition.experiment.label,
           .bounds = {-infinity, infinity},
           .nominal = 1,
           .prior = Prior{}});
    }
  }
  return problem;
}

std::size_t fixed_count(const Problem& joint) {
  return joint.unknowns.size() - joint.effects.size() * joint.conditions.size();
}

struct SubjectSolver::Work {
  SubjectFit* fit = nullptr;
  Query current, trial;
  std::vector<Query> probes;
  std::vector<double> gradient, other, expected, matrix, step, earlier;
  std::vector<double> directions;  // For each deviate, a vector v. V' H V is the identity.
  std::vector<double> mixed;       // For each v, the change of the gradient along it.
  std::vector<double> slopes;      // Those of ln det H, by all of the query's values.
  LowerFactor factor, newton;
  double decrement = 0, share = 1, log_determinant = 0;
  int trials = 0;
  bool has_point = false, is_done = false;

  bool has_failed() const { return !fit->failure.empty(); }
  void fail(std::string why) {
    fit->failure = why.empty() ? "a solve takes too many steps" : std::move(why);
    is_done = true;
  }
};

SubjectSolver::SubjectSolver(const Problem& joint, const SolverOptions& options)
    : problem_(joint), cohort_(joint, options, subject_lanes) {
  const std::size_t fixed = fixed_count(joint);
  for (const auto& [parameter, unknown] : joint.conditions[0].setup.unknowns) {
    (unknown < fixed ? fixed_ : random_).push_back(all_.size());
    all_.push_back(all_.size());
  }
  for (const Condition& condition : joint.conditions) {
    for (const Datum& datum : condition.data)
      is_foce_ &= is_normal(joint.observables[datum.observable], datum);
  }
}

SubjectSolver::~SubjectSolver() = default;

// The deviates follow the logarithm of a typical value, where they multiply it.
void SubjectSolver::begin(Work& work, std::span<const double> x) {
  SubjectFit& fit = *work.fit;
  const std::size_t q = random_.size();
  Query& query = work.trial;
  query.values.clear();
  for (const auto& [parameter, unknown] : problem_.conditions[query.condition].setup.unknowns)
    query.values.push_back(unknown < x.size() ? x[unknown] : 0);
  fit.deviates.resize(q);
  fit.correction.resize(q * q);
  work.earlier = fit.deviates;
  for (std::size_t l = 0; l < fixed_.size() && !fit.response.empty(); ++l) {
    const double from = fit.values[l];
    const double to = query.values[fixed_[l]];
    const double change = from > 0 && to > 0 ? from * std::log(to / from) : to - from;
    for (std::size_t k = 0; k < q; ++k) fit.deviates[k] += fit.response[l * q + k] * change;
  }
  for (std::size_t k = 0; k < q; ++k) {
    const double limit = std::max(wildest_start, std::abs(work.earlier[k]) + longest_move);
    query.values[random_[k]] = std::clamp(fit.deviates[k], -limit, limit);
  }
  fit.values.clear();
  for (const std::size_t column : fixed_) fit.values.push_back(query.values[column]);
  fit.failure.clear();
  work.trials = 0;
  work.has_point = work.is_done = false;
}

double SubjectSolver::joint_cost(Query& query, std::vector<double>& gradient) const {
  gradient.resize(all_.size());
  double cost = cohort_.score(query, gradient);
  for (const std::size_t column : random_) {
    cost += query.values[column] * query.values[column] / 2;
    gradient[column] += query.values[column];
  }
  return cost;
}

void SubjectSolver::aim_step(Work& work, double tolerance) {
  const std::size_t q = random_.size();
  std::vector<double>& correction = work.fit->correction;
  work.matrix = work.expected;
  for (std::size_t k = 0; k < q * q; ++k) work.matrix[k] += correction[k];
  if (!work.factor.factor(work.expected, q))
    return work.fail("the information on the random effects is not finite" +
                     problem_.conditions[work.current.condition].where);
  if (!work.newton.factor(work.matrix, q)) {
    std::ranges::fill(correction, 0);
    work.newton = work.factor;
  }
  work.step.resize(q);
  for (std::size_t k = 0; k < q; ++k) work.step[k] = -work.gradient[random_[k]];
  work.newton.solve_lower(work.step);
  work.decrement = dot(work.step, work.step);
  work.newton.solve_upper(work.step);
  work.share = 1;
  for (const double part : work.step)
    work.share = std::min(work.share, longest_move / std::abs(part));
  work.is_done = work.decrement <= tolerance ||
                 (work.trials > patient_trials && work.decrement <= rough_decrement / 100);
}

// Scoring, with a secant update of what it lacks (Dennis, Gay and Welsch, ACM Trans. Math. Softw.
// 7 (1981) 348-368).
void SubjectSolver::take_trial(Work& work, double tolerance) {
  const std::size_t q = random_.size();
  SubjectFit& fit = *work.fit;
  const double cost = joint_cost(work.trial, work.other);
  ++work.trials;
  if (!work.has_point && cost == infinity) {
    if (work.trials > 2) return work.fail(work.trial.failure);
    for (std::size_t k = 0; k < q; ++k)
      work.trial.values[random_[k]] = work.trials == 1 ? work.earlier[k] : 0;
    return;
  }
  if (work.has_point &&
      !(cost < fit.joint + (work.decrement < noisy_decrement ? noisy_decrement : 0))) {
    work.share /= 4;
  } else {
    work.expected.assign(q * q, 0);
    for (std::size_t k = 0; k < q; ++k) work.expected[k * q + k] = 1;
    cohort_.add_information(work.trial, random_, work.expected);
    if (work.has_point && work.decrement * work.share * work.share < 4) {
      std::vector<double> bent(q), missed(q);
      for (double& part : work.step) part *= work.share;
      multiply(work.expected, work.step, bent);
      multiply(fit.correction, work.step, missed);
      for (std::size_t k = 0; k < q; ++k)
        missed[k] = work.other[random_[k]] - work.gradient[random_[k]] - bent[k] - missed[k];
      const double bend = dot(bent, work.step);
      const double along = dot(missed, work.step) / bend;
      for (std::size_t k = 0; k < q * q && bend > 0; ++k) {
        const auto [i, j] = std::pair{k / q, k % q};
        fit.correction[k] += (missed[i] * bent[j] + bent[i] * (missed[j] - along * bent[j])) / bend;
      }
    } else if (work.has_point) {
      std::ranges::fill(fit.correction, 0);
    }
    std::swap(work.current, work.trial);
    work.gradient.swap(work.other);
    fit.joint = cost;
    work.has_point = true;
    aim_step(work, tolerance);
  }
  work.trial.condition = work.current.condition;
  work.trial.values = work.current.values;
  for (std::size_t k = 0; k < q && !work.is_done; ++k)
    work.trial.values[random_[k]] += work.share * work.step[k];
  if (work.is_done || (work.trials < max_mode_trials && work.share > 1e-8)) return;
  work.is_done = true;
  if (work.decrement > noisy_decrement)
    work.fail("the most likely random effects were not found" +
              problem_.conditions[work.current.condition].where);
}

void SubjectSolver::find_modes(std::span<Work> works, double tolerance,
                               const Precision& precision) {
  while (true) {
    asked_.clear();
    for (Work& work : works) {
      if (!work.is_done) asked_.push_back(&work.trial);
    }
    if (asked_.empty()) break;
    cohort_.solve(asked_, precision);
    for (Work& work : works) {
      if (!work.is_done) take_trial(work, tolerance);
    }
  }
  for (Work& work : works) {
    for (std::size_t k = 0; k < random_.size() && !work.has_failed(); ++k)
      work.fit->deviates[k] = work.current.values[random_[k]];
  }
}

// Solves along the directions that whiten `factor`. `slopes` become those of Laplace's method: the
// sum of the gradient's second differences.
void SubjectSolver::probe(std::span<Work> works, double reach, bool is_central,
                          const Precision& precision) {
  const std::size_t q = random_.size();
  const std::size_t m = all_.size();
  asked_.clear();
  for (Work& work : works) {
    if (work.has_failed()) continue;
    work.directions.assign(q * q, 0);
    work.probes.resize(2 * q);
    for (std::size_t k = 0; k < (is_central ? 2 * q : q); ++k) {
      const std::span direction = std::span(work.directions).subspan(k % q * q, q);
      if (k < q) direction[k] = 1;
      if (k < q) work.factor.solve_upper(direction);
      Query& query = *asked_.emplace_back(&work.probes[k]);
      query.condition = work.current.condition;
      query.values = work.current.values;
      for (std::size_t i = 0; i < q; ++i)
        query.values[random_[i]] += (k < q ? reach : -reach) * direction[i];
    }
  }
  cohort_.solve(asked_, precision);
  for (Work& work : works) {
    work.mixed.assign(q * m, 0);
    work.slopes.assign(m, 0);
    for (std::size_t k = 0; k < (is_central ? 2 * q : q) && !work.has_failed(); ++k) {
      if (joint_cost(work.probes[k], work.other) == infinity) work.fail(work.probes[k].failure);
      const double weight = (k < q ? 1 : -1) / (is_central ? 2 * reach : reach);
      for (std::size_t l = 0; l < m; ++l) {
        work.mixed[k % q * m + l] += weight * (work.other[l] - work.gradient[l]);
        work.slopes[l] += (work.other[l] - work.gradient[l]) / (reach * reach);
      }
    }
  }
}

// The slope of ln det H is the sum of v' H v's, with each v held.
void SubjectSolver::add_foce_slopes(Work& work, double reach, bool is_central) const {
  const std::size_t q = random_.size();
  const std::size_t m = all_.size();
  const Query& query = work.current;
  const std::vector<Datum>& data = problem_.conditions[query.condition].data;
  std::ranges::fill(work.slopes, 0);
  for (std::size_t j = 0; j < data.size(); ++j) {
    const double* centre = query.argument(j, 0);
    const double* spread = query.argument(j, 1);
    const double per_centre =
        problem_.observables[data[j].observable].log_of_base > 0 ? 1 / *centre : 0;
    const double per_variance = 1 / (*spread * *spread);
    const std::array weights{per_variance * (per_centre != 0 ? per_centre * per_centre : 1),
                             2 * per_variance};
    std::array<double, 2> squares{};
    for (std::size_t a = 0; a < 2; ++a) {
      for (std::size_t k = 0; k < q; ++k) {
        double along = 0;
        for (std::size_t i = 0; i < q; ++i)
          along += query.argument(j, a)[1 + random_[i]] * work.directions[k * q + i];
        if (along == 0) continue;
        squares[a] += weights[a] * along * along;
        const double* ahead = work.probes[k].argument(j, a) + 1;
        const double* behind = (is_central ? work.probes[q + k] : query).argument(j, a) + 1;
        const double weight = weights[a] * along * (is_central ? 1 : 2) / reach;
        for (std::size_t l = 0; l < m; ++l) work.slopes[l] += weight * (ahead[l] - behind[l]);
      }
    }
    const double by_spread = 2 * (squares[0] + squares[1]) / *spread;
    for (std::size_t l = 0; l < m; ++l)
      work.slopes[l] -= by_spread * spread[1 + l] + 2 * squares[0] * per_centre * centre[1 + l];
  }
}

// Makes `matrix` and `newton` the Hessian in the deviates, and `mixed` the gradient's change with
// each deviate. The inverse of V is L'.
bool SubjectSolver::take_hessian(Work& work) const {
  const std::size_t q = random_.size();
  const std::size_t m = all_.size();
  for (std::size_t i = q; i-- > 0;) {
    for (std::size_t l = 0; l < m; ++l) {
      double sum = 0;
      for (std::size_t k = 0; k <= i; ++k) sum += work.factor(i, k) * work.mixed[k * m + l];
      work.mixed[i * m + l] = sum;
    }
  }
  for (std::size_t k = 0; k < q * q; ++k)
    work.matrix[k] =
        (work.mixed[k / q * m + random_[k % q]] + work.mixed[k % q * m + random_[k / q]]) / 2;
  const bool is_definite = work.newton.factor(work.matrix, q);
  if (!is_definite) work.newton = work.factor;
  for (std::size_t k = 0; k < q * q; ++k)
    work.fit->correction[k] = is_definite ? work.matrix[k] - work.expected[k] : 0;
  return is_definite;
}

void SubjectSolver::conclude(Work& work) const {
  const std::size_t q = random_.size();
  const std::size_t m = all_.size();
  SubjectFit& fit = *work.fit;
  fit.cost = 2 * fit.joint + work.log_determinant;
  for (std::size_t k = 0; k < q; ++k) work.step[k] = -work.gradient[random_[k]];
  work.newton.solve(work.step);
  for (std::size_t k = 0; k < q; ++k) {
    fit.deviates[k] += work.step[k];
    fit.cost += (work.slopes[random_[k]] + work.gradient[random_[k]]) * work.step[k];
  }
  fit.response.resize(fixed_.size() * q);
  fit.gradient.clear();
  for (std::size_t l = 0; l < fixed_.size(); ++l) {
    const std::span response = std::span(fit.response).subspan(l * q, q);
    for (std::size_t k = 0; k < q; ++k) response[k] = -work.mixed[k * m + fixed_[l]];
    double slope =
        2 * (work.gradient[fixed_[l]] - dot(response, work.step)) + work.slopes[fixed_[l]];
    work.newton.solve(response);
    for (std::size_t k = 0; k < q; ++k) slope += work.slopes[random_[k]] * response[k];
    fit.gradient.push_back(slope);
  }
}

// The expected information on the other unknowns, once the deviates have adjusted.
void SubjectSolver::add_curvature(Work& work, bool is_pooled) const {
  const std::size_t q = is_pooled ? 0 : random_.size();
  const std::size_t m = all_.size();
  const std::size_t n = fixed_.size();
  std::vector<double>& curvature = work.fit->curvature;
  work.other.assign(is_pooled ? n * n : m * m, 0);
  cohort_.add_information(work.current, is_pooled ? fixed_ : all_, work.other);
  std::vector<double> shared(n * q);
  const auto row = [&](std::size_t l) { return std::span(shared).subspan(l * q, q); };
  for (std::size_t l = 0; l < n && !is_pooled; ++l) {
    for (std::size_t k = 0; k < q; ++k) row(l)[k] = work.other[fixed_[l] * m + random_[k]];
    work.factor.solve_lower(row(l));
  }
  curvature.resize(n * n);
  for (std::size_t k = 0; k < n * n; ++k) {
    const auto [i, j] = std::pair{k / n, k % n};
    curvature[k] = 2 * (is_pooled ? work.other[k]
                                  : work.other[fixed_[i] * m + fixed_[j]] - dot(row(i), row(j)));
  }
}

void SubjectSolver::solve(std::span<const double> x, std::span<SubjectFit> fits, Task task,
                          bool wants_curvature, const Precision& precision) {
  if (works_.size() < fits.size()) works_.resize(fits.size());
  const std::span works = std::span(works_).first(fits.size());
  asked_.clear();
  for (std::size_t k = 0; k < fits.size(); ++k) {
    works[k].fit = &fits[k];
    works[k].trial.condition = fits[k].condition;
    begin(works[k], x);
    asked_.push_back(&works[k].trial);
  }
  if (task == Task::pooled) {
    cohort_.solve(asked_, precision);
    for (Work& work : works) {
      std::swap(work.current, work.trial);
      work.fit->cost = 2 * joint_cost(work.current, work.gradient);
      if (work.fit->cost == infinity) return work.fail(work.current.failure);
      work.fit->gradient.clear();
      for (const std::size_t column : fixed_)
        work.fit->gradient.push_back(2 * work.gradient[column]);
      if (wants_curvature) add_curvature(work, true);
    }
    return;
  }
  find_modes(works, task == Task::fine ? fine_decrement : rough_decrement, precision);
  if (task == Task::modes || std::ranges::any_of(works, &Work::has_failed)) return;
  const bool is_central = task == Task::fine || !is_foce_ || !precision.uses_lanes;
  probe(works, first_reach, is_central, precision);
  for (Work& work : works) {
    if (work.has_failed()) return;
    if (wants_curvature) add_curvature(work, false);
    if (is_foce_) add_foce_slopes(work, first_reach, is_central);
    if (!take_hessian(work) && !is_foce_)
      return work.fail("the likelihood has no peak in the random effects" +
                       problem_.conditions[work.current.condition].where);
    if (!is_foce_) work.factor = work.newton;
    work.log_determinant = work.factor.log_determinant();
  }
  if (!is_foce_) probe(works, second_reach, true, precision);
  for (Work& work : works) {
    if (work.has_failed()) return;
    if (!is_foce_) take_hessian(work);
    conclude(work);
  }
}

}  // namespace odesmith
