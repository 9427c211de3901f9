#include "traced_problem.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <list>

namespace odesmith::python {
namespace {

// The times, and a row of states for each.
nb::tuple to_arrays(RecordedModel::Rows&& rows, std::size_t states) {
  const std::size_t count = rows.times.size();
  return nb::make_tuple(to_array(std::move(rows.times), {count}),
                        to_array(std::move(rows.values), {count, states}));
}

auto evaluate_pieces(const Pieces& pieces, const Numbers& times) {
  std::vector<double> values(times.size() * pieces.states);
  for (std::size_t k = 0; k < times.size(); ++k)
    pieces.evaluate(times(k), &values[k * pieces.states]);
  return to_array(std::move(values), {times.size(), pieces.states});
}

void bind_pieces(nb::module_& module) {
  using Doubles = std::vector<double>;
  using State = std::tuple<std::size_t, Doubles, Doubles, std::vector<std::size_t>, Doubles>;
  nb::class_<Pieces>(module, "Pieces")
      .def("evaluate", evaluate_pieces)
      .def("degree", &Pieces::degree)
      .def("breaks",
           [](const Pieces& one) { return to_array(Doubles(one.breaks), {one.breaks.size()}); })
      .def("__getstate__",
           [](const Pieces& one) {
             return State{one.states, one.breaks, one.sizes, one.ends, one.coefficients};
           })
      .def("__setstate__", [](Pieces& one, const State& state) {
        const auto& [states, breaks, sizes, ends, coefficients] = state;
        new (&one) Pieces{states, breaks, sizes, ends, coefficients};
      });
}

}  // namespace

TracedProblem::TracedProblem(Recording recording, Recording::Numbers numbers)
    : numbers_(std::move(numbers)) {
  constexpr std::size_t max_kept = 8;
  thread_local std::list<std::shared_ptr<Known>> kept;
  const auto same =
      std::ranges::find_if(kept, [&](const auto& known) { return known->recording == recording; });
  if (same != kept.end()) {
    kept.splice(kept.begin(), kept, same);
  } else {
    kept.push_front(std::make_shared<Known>(Known{std::move(recording)}));
    if (kept.size() > max_kept) kept.pop_back();
  }
  known_ = kept.front();
}

const RecordedModel& TracedProblem::model() const {
  if (!known_->model) known_->model.emplace(known_->recording);
  return *known_->model;
}

bool TracedProblem::gives(const std::vector<double>& values, double t,
                          const std::vector<double>& y) const {
  return model().gives(values, t, y, numbers_);
}

nb::object TracedProblem::solve(double from, double to, const std::vector<double>& y0,
                                const std::optional<Numbers>& times, bool keeps_steps,
                                const std::string& method, double rtol,
                                const std::vector<double>& atol, double first_step,
                                double max_step) const {
  RecordedModel::Options options{from, to,   {},         keeps_steps, method,
                                 rtol, atol, first_step, max_step};
  if (times) options.times.emplace(times->data(), times->size());
  const RecordedModel& recorded = model();
  RecordedModel::Result result = unlocked([&] { return recorded.solve(y0, numbers_, options); });
  if (result.is_forbidden) return nb::none();
  nb::list events;
  for (RecordedModel::Rows& event : result.events)
    events.append(to_arrays(std::move(event), y0.size()));
  return nb::make_tuple(to_arrays(std::move(result.rows), y0.size()), events,
                        keeps_steps ? nb::cast(std::move(result.steps)) : nb::none(),
                        result.rhs_evaluations, result.jacobians, result.factorizations,
                        result.stopped, result.failure ? result.failure->message : "",
                        result.warnings);
}

nb::object TracedProblem::solve_boundaries(const TracedProblem& conditions, const Numbers& mesh,
                                           const Numbers& guess) const {
  const RecordedModel& recorded = model();
  auto solution = unlocked([&] {
    return recorded.solve_boundaries(numbers_, conditions.known_->recording, conditions.numbers_,
                                     {to_vector(mesh), to_vector(guess)});
  });
  if (!solution) return nb::none();
  return nb::make_tuple(std::move(solution->steps), solution->rounds, solution->is_ill_conditioned);
}

nb::tuple TracedProblem::steps() const {
  using Kind = Recording::Step::Kind;
  nb::list list;
  std::size_t next = 0;
  for (const auto& [kind, arguments, function, literal] : known_->recording.steps) {
    if (kind != Kind::call) {
      list.append(kind == Kind::literal ? literal : numbers_.parameters.at(next++));
    } else {
      list.append(nb::make_tuple(std::string(name_of(*function)), arguments[0], arguments[1],
                                 arguments[2]));
    }
  }
  return nb::make_tuple(list, known_->recording.results, known_->recording.forbidden);
}

void bind_traced_problem(nb::module_& module) {
  bind_pieces(module);
  nb::class_<TracedProblem>(module, "TracedProblem")
      .def("is_checked", &TracedProblem::is_checked)
      .def("set_checked", &TracedProblem::set_checked)
      .def("gives", &TracedProblem::gives)
      .def("solve", &TracedProblem::solve)
      .def("solve_boundaries", &TracedProblem::solve_boundaries)
      .def("steps", &TracedProblem::steps);
}

}  // namespace odesmith::python
