#include "analyse/growth.hpp"

#include <algorithm>
#include <utility>

#include "base/random.hpp"
#include "expr/traverse.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_separate_states = 20;  // Beyond it, all change at once,
constexpr std::size_t sign_patterns = 4;         // in so many patterns of signs.
constexpr std::size_t max_growth_rows = 1000;
constexpr double early_share = 0.01;  // This is a share of the run.
constexpr double swamping = 1e12;     // After this growth, a solution may be mostly its own errors.

// A state that starts at zero changes by a share of what it soon becomes.
double size_at_start(const Subject& subject, const Path& path, std::size_t i) {
  const Job& job = subject.job();
  double size = std::abs(job.parameters[subject.model().states[i].initial_value]);
  if (size > 0) return size;
  for (std::size_t row = 0; row < path.rows(); ++row) {
    if (std::abs(path.time(row) - job.experiment->start) <= early_share * (job.to - job.from))
      size = std::max(size, std::abs(path.state(row, i)));
  }
  return size > 0 ? size : path.sizes()[i];
}

// The parameters to differentiate by, and the change of each.
struct Directions {
  std::vector<std::size_t> parameters;
  std::vector<double> changes;
  bool separate;
};

// One for each initial value, but for those that a constraint makes follow others.
Directions separate_directions(const Subject& subject, const Path& path) {
  const Equations& model = subject.model();
  std::vector<bool> moves(model.parameters.size());
  std::vector<bool> follows(moves.size());
  for (const State& state : model.states) moves[state.initial_value] = !state.algebraic;
  for (std::size_t i = 0; i < moves.size(); ++i) {
    if (model.parameters[i].is_public()) continue;
    for (const std::size_t used :
         symbols_in(model.graph, model.parameters[i].value, Argument::parameter))
      follows[i] =
          follows[i] || follows[used] || (moves[used] && model.parameters[used].is_public());
  }
  Directions result{.separate = true};
  for (std::size_t i = 0; i < model.states.size(); ++i) {
    const std::size_t index = model.states[i].initial_value;
    if (!moves[index] || follows[index]) continue;
    result.parameters.push_back(index);
    result.changes.push_back(size_at_start(subject, path, i));
  }
  return result;
}

// Adds parameters to `model` that each move all initial values.
Directions joint_directions(const Subject& subject, const Path& path, Equations& model) {
  Directions result{.changes = std::vector(sign_patterns, 1.0), .separate = false};
  std::vector<Expr> shifts;
  for (std::size_t k = 0; k < sign_patterns; ++k) {
    result.parameters.push_back(model.parameters.size());
    shifts.emplace_back(model.graph,
                        add_parameter(model, {}, Parameter::Role::internal, Graph::zero));
  }
  RandomStream random;
  for (std::size_t i = 0; i < model.states.size(); ++i) {
    State& state = model.states[i];
    Expr shift = shifts[0];
    for (const Expr one : std::span(shifts).subspan(1))
      shift = random.sign() > 0 ? shift + one : shift - one;
    const Expr start(model.graph, model.graph.symbol(Argument::parameter, state.initial_value));
    state.initial_value = model.parameters.size();
    add_parameter(model, {}, Parameter::Role::internal,
                  (start + size_at_start(subject, path, i) * shift).id);
  }
  return result;
}

// The states' largest sizes; of a solution that its errors swamp, those from before that.
std::vector<double> trusted_sizes(const Subject& subject, const Path& path,
                                  std::span<const double> times, std::span<const double> moves) {
  const std::size_t n = path.sizes().size();
  bool is_swamped = false;
  for (std::size_t place = 0; place < moves.size(); ++place)
    is_swamped |= moves[place] > swamping * path.sizes()[place % n];
  if (!is_swamped || times[0] < subject.job().experiment->start) return path.sizes();
  std::vector<double> sizes;
  sizes.reserve(n);
  for (std::size_t i = 0; i < n; ++i) sizes.push_back(size_at_start(subject, path, i));
  std::size_t row = 0;
  for (std::size_t place = 0; place < moves.size(); ++place) {
    for (; row < path.rows() && path.time(row) <= times[place / n]; ++row) {
      for (std::size_t i = 0; i < n; ++i)
        sizes[i] = std::max(sizes[i], std::abs(path.state(row, i)));
    }
    if (moves[place] > swamping * sizes[place % n]) break;
  }
  return sizes;
}

}  // namespace

Growth growth_of_changes(const Subject& subject, const Path& path, const Tolerance& tolerance) {
  const auto model = std::make_shared<Equations>(subject.model());
  Job job = subject.job();
  // A steady start is changed like a given one.
  for (const SteadyStart& start : std::exchange(model->steady_start, {})) {
    job.parameters[start.value] = path.point(0)[model->states.size() + start.value];
    model->parameters[start.value].value = model->graph.constant(job.parameters[start.value]);
    model->boundary.reset();
  }
  const auto [directions, changes, separate] = model->states.size() <= max_separate_states
                                                   ? separate_directions(subject, path)
                                                   : joint_directions(subject, path, *model);
  job.parameters.resize(model->parameters.size());
  job.tolerance = tolerance;
  job.rows_per_step = 0;
  job.times.clear();
  for (const std::size_t row : path.some_rows(max_growth_rows)) job.times.push_back(path.time(row));
  job.times.erase(std::unique(job.times.begin(), job.times.end()), job.times.end());
  const Trajectory solved =
      subject.run(job, {.varied = directions, .outputs = state_columns(*model)}, "auto", model);

  const std::size_t n = model->states.size();
  std::vector<double> moves;  // Each row has a move for each state.
  for (std::size_t place = 0; place < solved.times.size() * n; ++place) {
    const double* values = &solved.values[place / n * n * (directions.size() + 1) + place % n];
    double move = 0;
    for (std::size_t k = 1; k <= directions.size(); ++k) {
      const double one = std::abs(values[k * n]) * changes[k - 1];
      move = separate ? move + one : std::max(move, one);
    }
    moves.push_back(move);
  }

  const std::vector<double> sizes = trusted_sizes(subject, path, solved.times, moves);
  Growth growth{.times = solved.times, .overflows = solved.breakdown.has_value()};
  growth.factors.resize(solved.times.size());
  double worst = 0;
  for (std::size_t place = 0; place < moves.size(); ++place) {
    const double factor = moves[place] / sizes[place % n];
    growth.factors[place / n] = std::max(growth.factors[place / n], factor);
    if (factor > worst) std::tie(worst, growth.worst_state) = std::pair(factor, place % n);
  }
  return growth;
}

}  // namespace odesmith
