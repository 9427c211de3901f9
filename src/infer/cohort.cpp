#include "infer/cohort.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "integrate/diagnosis.hpp"
#include "odesmith/interruption.hpp"
#include "simulate/self_check.hpp"

namespace odesmith {
namespace {

constexpr double tightening = 4;
constexpr double reference_rtol = 1e-9, tightest_cohort_rtol = 1e-12;
// A step in a lane costs about this share of an `Integrator`'s, so it may take more of them.
constexpr std::int64_t lane_steps_per_step = 25, lane_steps_per_stop = 12, spare_lane_steps = 300;
constexpr std::int64_t spare_steps = 20'000, wild_step_factor = 100;
constexpr std::int64_t stages_of_a_lane_step = 10;

// Whether two trains of doses give the same predictions.
bool is_settled(const Query& query, std::span<const double> earlier, const Condition& condition,
                double share) {
  const std::size_t size = query.results.size() / condition.data.size();
  std::map<std::size_t, std::pair<double, double>> extremes;  // The largest value and change.
  for (std::size_t j = 0; j < condition.data.size(); ++j) {
    auto& [value, change] = extremes[condition.data[j].observable];
    value = std::max(value, std::abs(query.results[j * size]));
    change = std::max(change, std::abs(query.results[j * size] - earlier[j * size]));
  }
  return std::ranges::all_of(
      extremes, [&](auto& one) { return one.second.second <= share * one.second.first; });
}

}  // namespace

Cohort::Cohort(const Problem& problem, const SolverOptions& options, std::size_t width)
    : problem_(problem), options_(options), solvers_(problem.model, options, reference_rtol) {
  for (const auto& [parameter, unknown] : problem.conditions[0].setup.unknowns)
    varied_.push_back(parameter);
  if (std::ranges::count(problem.observables, Shape::student, &Observable::shape) > 0)
    arguments_ = 3;
  for (const Condition& condition : problem.conditions) {
    Member member{&group_for(condition, width),
                  {.experiment = &condition.experiment,
                   .parameters = parameter_values(*problem.model, condition.setup.overrides)}};
    Job& job = member.job;
    for (const Datum& datum : condition.data) {
      if (job.times.empty() || job.times.back() != datum.time ||
          job.doses_before.back() != datum.doses_before) {
        job.times.push_back(datum.time);
        job.doses_before.push_back(datum.doses_before);
      }
      member.rows.push_back(job.times.size() - 1);
      member.is_normal &= is_normal(problem.observables[datum.observable], datum);
    }
    job.span_times();
    require_samples(*problem.model, job);
    const Forcing& forcing = condition.experiment.forcing;
    member.has_trains = std::ranges::any_of(
        forcing.doses, [](auto& dose) { return dose.record && dose.record->steady > 0; });
    member.has_fixed_plans = !member.group->regimen.moves_with(varied_, forcing);
    members_.push_back(std::move(member));
  }
}

Cohort::Group& Cohort::group_for(const Condition& condition, std::size_t width) {
  std::vector<bool> given;
  for (const auto& value : condition.setup.overrides) given.push_back(value.has_value());
  for (Group& group : groups_) {
    if (group.request.given == given) return group;
  }
  Group& group = groups_.emplace_back(Group{
      {.given = given, .varied = varied_, .outputs = problem_.outputs}, {*problem_.model, given}});
  if (options_.method != "auto" || options_.atol) return group;
  if (auto model = LaneModel::compile(problem_, given, varied_, arguments_, width))
    group.lanes.emplace(std::move(model), arguments_ * (1 + varied_.size()));
  return group;
}

void Cohort::aim(Query& query, std::size_t condition, std::span<const double> x) const {
  query.condition = condition;
  query.values.clear();
  for (const auto& [parameter, unknown] : problem_.conditions[condition].setup.unknowns)
    query.values.push_back(x[unknown]);
}

Job Cohort::job_of(const Query& query) const {
  Job job = members_[query.condition].job;
  for (std::size_t k = 0; k < varied_.size(); ++k) job.parameters[varied_[k]] = query.values[k];
  return job;
}

const DosePlan* Cohort::plan_for(Query& query, std::size_t train, std::size_t place) {
  Member& member = members_[query.condition];
  if (const auto known = member.plans.find(train); known != member.plans.end())
    return &known->second;
  while (plans_.size() <= place) plans_.emplace_back();
  const Job job = member.has_fixed_plans ? member.job : job_of(query);
  if (auto failure = member.group->regimen.plan(job, train, plans_[place])) {
    query.failure = *failure + problem_.conditions[query.condition].where;
    return nullptr;
  }
  return member.has_fixed_plans ? &(member.plans[train] = plans_[place]) : &plans_[place];
}

void Cohort::run_lanes(Group& group, std::span<Query* const> queries, std::size_t train,
                       const Precision& precision) {
  runs_.clear();
  for (Query* query : queries) {
    const Member& member = members_[query->condition];
    query->is_solved = false;
    const DosePlan* plan = plan_for(*query, member.has_trains ? train : 0, runs_.size());
    if (plan == nullptr) continue;
    const auto stops = std::ssize(plan->doses) + std::ssize(plan->times);
    const std::int64_t usual = precision.steps ? (*precision.steps)[query->condition] : 0;
    runs_.push_back({&problem_.conditions[query->condition], &member.job.parameters, varied_,
                     query->values, plan, member.rows,
                     spare_lane_steps + lane_steps_per_stop * stops + lane_steps_per_step * usual,
                     query->results.data()});
  }
  group.lanes->solve(runs_, precision.rtol);
  auto query = queries.begin();
  for (const LaneRun& run : runs_) {
    while ((*query)->results.data() != run.results) ++query;
    (*query)->is_solved = run.is_solved;
    rhs_evaluations_ += stages_of_a_lane_step * run.steps;
  }
}

void Cohort::solve_in_lanes(Group& group, std::vector<Query*> queries, const Precision& precision) {
  std::size_t train = shortest_train;
  run_lanes(group, queries, train, precision);
  std::erase_if(queries, [&](const Query* one) {
    return !one->is_solved || !members_[one->condition].has_trains;
  });
  while (!queries.empty() && train < longest_train) {
    std::map<const Query*, std::vector<double>> earlier;
    for (const Query* one : queries) earlier[one] = one->results;
    run_lanes(group, queries, train *= 2, precision);
    std::erase_if(queries, [&](const Query* one) {
      return !one->is_solved ||
             is_settled(*one, earlier.at(one), problem_.conditions[one->condition],
                        train_slack * precision.rtol);
    });
    if (!precision.is_patient && train > longest_train / 32) break;
  }
  for (Query* one : queries) one->is_solved = false;
}

bool Cohort::is_complete(const Trajectory& trajectory, Query& query) const {
  const std::string& where = problem_.conditions[query.condition].where;
  if (trajectory.breakdown) {
    query.failure = describe(*trajectory.breakdown, *problem_.model) + where;
  } else if (trajectory.times != members_[query.condition].job.times) {
    query.failure = "an event stops the run before the last measurement" + where;
  }
  return query.failure.empty();
}

void Cohort::solve_alone(Query& query, const Precision& precision) {
  const Member& member = members_[query.condition];
  Solver*& solver = member.group->augmented;
  if (solver == nullptr) solver = &solvers_.get(member.group->request);
  Job job = job_of(query);
  job.tolerance = solver->tolerance();
  if (!solver->has_fixed_step() && !options_.atol) job.tolerance.scale_to(precision.rtol);
  for (std::size_t k = 0; k < varied_.size(); ++k) {
    const bool is_deviate = !problem_.model->parameters[varied_[k]].is_public();
    job.tolerance.varied_sizes.push_back(is_deviate ? 1 : std::abs(query.values[k]));
  }
  if (precision.steps)
    job.max_steps = (precision.is_patient ? spare_steps : spare_lane_steps) +
                    (precision.is_patient ? wild_step_factor : lane_steps_per_step) *
                        (*precision.steps)[query.condition];
  solver->run(job, trajectory_);
  rhs_evaluations_ += trajectory_.counts.rhs_evaluations;
  query.is_solved = is_complete(trajectory_, query);
  const std::size_t width = problem_.outputs.size();
  const std::size_t blocks = 1 + varied_.size();
  const std::vector<Datum>& data = problem_.conditions[query.condition].data;
  for (std::size_t j = 0; j < data.size() && query.is_solved; ++j) {
    const double* row = &trajectory_.values[member.rows[j] * width * blocks];
    const std::array outputs{std::optional(data[j].output), data[j].sd_output,
                             data[j].freedom_output};
    for (std::size_t a = 0; a < arguments_; ++a) {
      for (std::size_t k = 0; k < blocks; ++k)
        query.results[(j * arguments_ + a) * blocks + k] =
            outputs[a] ? row[k * width + *outputs[a]] : 0;
    }
  }
}

void Cohort::solve(std::span<Query* const> queries, const Precision& precision) {
  Interruption::poll();
  const std::size_t blocks = 1 + varied_.size();
  for (Query* query : queries) {
    query->arguments = arguments_;
    query->results.resize(problem_.conditions[query->condition].data.size() * arguments_ * blocks);
    query->is_solved = false;
    query->failure.clear();
  }
  for (Group& group : groups_) {
    if (!group.lanes || !precision.uses_lanes) continue;
    std::vector<Query*> own;
    std::ranges::copy_if(queries, std::back_inserter(own), [&](const Query* one) {
      return members_[one->condition].group == &group;
    });
    solve_in_lanes(group, std::move(own), precision);
  }
  for (Query* query : queries) {
    const Condition& condition = problem_.conditions[query->condition];
    const bool was_in_lanes = precision.uses_lanes && members_[query->condition].group->lanes;
    if (!query->is_solved && query->failure.empty() && (precision.is_patient || !was_in_lanes))
      solve_alone(*query, precision);
    for (std::size_t j = 0; j < condition.data.size(); ++j) {
      if (!condition.data[j].sd) continue;
      double* spread = &query->results[(j * arguments_ + 1) * blocks];
      std::fill_n(spread, blocks, 0);
      *spread = *condition.data[j].sd;
    }
  }
}

// Logarithms would take much of a sampler's time, so normal densities take them a vector at a
// time. The result is not finite where `density_of` must say more.
double Cohort::score_normal(const Query& query, std::span<double> gradient) const {
  const std::vector<Datum>& data = problem_.conditions[query.condition].data;
  const std::size_t n = data.size();
  const std::size_t padded = (2 * n + Lanes::block - 1) / Lanes::block * Lanes::block;
  logs_.assign(2 * padded, 1);
  for (std::size_t j = 0; j < n; ++j) {
    const bool is_log = problem_.observables[data[j].observable].log_of_base > 0;
    if (is_log) logs_[j] = data[j].value / *query.argument(j, 0);
    logs_[n + j] = *query.argument(j, 1) * (is_log ? data[j].value : 1);
  }
  double* const found = logs_.data() + padded;
  elementary_batch(Op::log, false)(logs_.data(), logs_.data(), found, padded);
  std::ranges::fill(gradient, 0);
  double sum = static_cast<double>(n) * log_root_two_pi;
  for (std::size_t j = 0; j < n; ++j) {
    const bool is_log = problem_.observables[data[j].observable].log_of_base > 0;
    const double* centre = query.argument(j, 0);
    const double* spread = query.argument(j, 1);
    const double per_sd = 1 / *spread;
    const double z = (is_log ? found[j] : data[j].value - *centre) * per_sd;
    const double by_centre = -z * (is_log ? per_sd / *centre : per_sd);
    const double by_spread = (1 - z * z) * per_sd;
    sum += z * z / 2 + found[n + j];
    for (std::size_t k = 0; k < gradient.size(); ++k)
      gradient[k] += by_centre * centre[1 + k] + by_spread * spread[1 + k];
  }
  return sum + 0 * std::reduce(gradient.begin(), gradient.end());
}

double Cohort::score(Query& query, std::span<double> gradient) const {
  if (!query.is_solved) return infinity;
  if (members_[query.condition].is_normal) {
    if (const double sum = score_normal(query, gradient); std::isfinite(sum)) return sum;
  }
  const Condition& condition = problem_.conditions[query.condition];
  std::ranges::fill(gradient, 0);
  double sum = 0;
  for (std::size_t j = 0; j < condition.data.size(); ++j) {
    const Datum& datum = condition.data[j];
    const Observable& observable = problem_.observables[datum.observable];
    const Density density = density_of(observable, datum, query.given(j));
    sum += density.value;
    for (std::size_t a = 0; a < arguments_; ++a) {
      const double* slopes = query.argument(j, a) + 1;
      for (std::size_t k = 0; k < gradient.size(); ++k) gradient[k] += density.slope[a] * slopes[k];
    }
    if (std::isfinite(sum)) continue;
    query.failure = fmt::format(
        "the model gives {} = {:.6g} with a spread of {:.3g} at {} = {}{}, which rules out the "
        "measurement {}",
        printable(observable.name), query.given(j)[0], query.given(j)[1], problem_.model->time.name,
        datum.time, condition.where, datum.value);
    break;
  }
  if (query.failure.empty() && !std::isfinite(std::reduce(gradient.begin(), gradient.end())))
    query.failure = "a derivative of the likelihood is not a finite number" + condition.where;
  query.is_solved = query.failure.empty();
  return query.is_solved ? sum : infinity;
}

void Cohort::add_information(const Query& query, std::span<const std::size_t> columns,
                             std::span<double> matrix) const {
  const Condition& condition = problem_.conditions[query.condition];
  const std::size_t n = columns.size();
  for (std::size_t j = 0; j < condition.data.size(); ++j) {
    const Datum& datum = condition.data[j];
    const Density density =
        density_of(problem_.observables[datum.observable], datum, query.given(j));
    for (std::size_t a = 0; a < arguments_; ++a) {
      for (std::size_t b = 0; b < arguments_; ++b) {
        if (density.information[a][b] == 0) continue;
        const double* left = query.argument(j, a) + 1;
        const double* right = query.argument(j, b) + 1;
        for (std::size_t r = 0; r < n; ++r) {
          const double weight = density.information[a][b] * left[columns[r]];
          for (std::size_t c = 0; c < n && weight != 0; ++c)
            matrix[r * n + c] += weight * right[columns[c]];
        }
      }
    }
  }
}

Solver& Cohort::plain_solver(Group& group) {
  if (group.plain == nullptr)
    group.plain =
        &solvers_.get({.given = group.request.given, .varied = {}, .outputs = problem_.outputs});
  return *group.plain;
}

Precision Cohort::calibrate(std::span<const double> x, double rtol) {
  std::vector<Query> queries(members_.size());
  std::vector<Query*> solvable;
  std::vector<std::int64_t> steps;
  for (std::size_t c = 0; c < members_.size(); ++c) {
    aim(queries[c], c, x);
    Solver& solver = plain_solver(*members_[c].group);
    Job job = job_of(queries[c]);
    job.tolerance = solver.tolerance();
    solver.run(job, trajectory_);
    rhs_evaluations_ += trajectory_.counts.rhs_evaluations;
    steps.push_back(trajectory_.counts.steps);
    if (!trajectory_.breakdown && members_[c].group->lanes) solvable.push_back(&queries[c]);
  }
  Precision precision{options_.rtol.value_or(rtol), !solvable.empty(), false,
                      std::make_shared<std::vector<std::int64_t>>(std::move(steps))};
  solve(solvable, precision);
  precision.uses_lanes &=
      2 * std::ranges::count(solvable, true, &Query::is_solved) > std::ssize(solvable);
  precision.is_patient = true;
  return precision;
}

double Cohort::squared_error(const Query& query, const Trajectory& reference) const {
  if (!query.is_solved) return infinity;
  const std::vector<Datum>& data = problem_.conditions[query.condition].data;
  double sum = 0;
  for (std::size_t j = 0; j < data.size(); ++j) {
    const double* row =
        &reference.values[members_[query.condition].rows[j] * problem_.outputs.size()];
    const DensityArguments given = query.given(j);
    const Density density = density_of(problem_.observables[data[j].observable], data[j], given);
    sum += density.information[0][0] * std::pow(given[0] - row[data[j].output], 2);
    if (data[j].sd_output)
      sum += density.information[1][1] * std::pow(given[1] - row[*data[j].sd_output], 2);
  }
  return sum;
}

std::vector<std::string> Cohort::verify(std::span<const double> x, double allowed,
                                        Precision& precision) {
  std::vector<std::string> names, warnings;
  for (const Output& output : problem_.outputs) names.push_back(output.quantity->name);
  std::vector<Query> queries(members_.size());
  std::vector<Query*> checked;
  std::vector<CheckedSolve> references(members_.size());
  for (std::size_t c = 0; c < members_.size(); ++c) {
    aim(queries[c], c, x);
    Solver& solver = plain_solver(*members_[c].group);
    if (solver.has_fixed_step() || solver.sampled() != nullptr) return {};
    Job job = job_of(queries[c]);
    job.tolerance = solver.tolerance();
    solve_checked(solver, job, names, std::max(job.tolerance.rtol, default_rtol / 10),
                  references[c]);
    add_warnings(warnings, event_warnings(*problem_.model, references[c].trajectory));
    for (const std::string& warning : references[c].warnings)
      warnings.push_back(warning + problem_.conditions[c].where);
    if (is_complete(references[c].trajectory, queries[c])) {
      checked.push_back(&queries[c]);
    } else {
      warnings.push_back("at a tighter tolerance the model cannot be solved: " +
                         queries[c].failure);
    }
  }
  for (const double first_rtol = precision.rtol; true; precision.rtol /= tightening) {
    if (precision.rtol < tightest_cohort_rtol && std::exchange(precision.uses_lanes, false))
      precision.rtol = std::min(first_rtol, default_rtol);
    solve(checked, precision);
    double squares = 0;
    for (const Query* one : checked)
      squares += squared_error(*one, references[one->condition].trajectory);
    if (squares <= allowed * allowed) return warnings;
    if (precision.rtol >= tightest_cohort_rtol) continue;
    warnings.push_back(
        fmt::format("the solver's errors may move the estimates by {} standard errors",
                    rounded(std::sqrt(squares), 2)));
    return warnings;
  }
}

}  // namespace odesmith
