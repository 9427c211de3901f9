// Traced values stand in for numbers, and note the arithmetic that a Python function does with
// them.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <atomic>

#include "trace.hpp"
#include "traced_problem.hpp"

namespace odesmith::python {
namespace {

using Value = Recording::Value;
using Indices = nb::ndarray<const std::int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

struct Traced {
  Value value;
  std::uint64_t attempt;  // The time and the states suit any attempt, and have 0 here.
};

// One attempt to trace. A function may catch the error of a refused operation, so that is noted
// too.
struct Attempt {
  std::uint64_t number = 0;
  Trace trace;
  bool is_eager = false;
  const char* refusal = nullptr;   // These two are of the current path.
  std::optional<Value> forbidden;  // Where it holds, the path does not.
};

Attempt& current() {
  thread_local Attempt attempt;
  return attempt;
}

// The type is looked up once, since nanobind would search its types at every operation.
nb::handle traced_type() {
  static const nb::handle type = nb::type<Traced>();
  return type;
}

[[noreturn]] void refuse_tracing(const char* reason) {
  if (current().refusal == nullptr) current().refusal = reason;
  throw nb::type_error(reason);
}

nb::object to_python(Value value) {
  nb::object result = nb::inst_alloc(traced_type());
  new (nb::inst_ptr<Traced>(result)) Traced{value, current().number};
  nb::inst_mark_ready(result);
  return result;
}

// The result is empty for anything but a traced value or one of Python's real numbers.
std::optional<Value> find_value(nb::handle item, bool is_exponent = false) {
  Attempt& attempt = current();
  if (item.type().is(traced_type())) {
    const Traced& traced = *nb::inst_ptr<Traced>(item);
    const bool belongs = traced.attempt == 0 ? traced.value <= attempt.trace.states()
                                             : traced.attempt == attempt.number;
    if (!belongs) refuse_tracing("it keeps values from one call to the next");
    return traced.value;
  }
  if (PyFloat_Check(item.ptr()) == 0 && PyLong_Check(item.ptr()) == 0) return std::nullopt;
  const double number = PyFloat_AsDouble(item.ptr());
  if (number == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return attempt.trace.number(number, is_exponent);
}

// NumPy's other scalars, and its arrays of no dimension, give up their number.
Value value_of(nb::handle item) {
  auto value = find_value(item);
  if (!value && nb::len(nb::getattr(item, "shape", nb::make_tuple(0))) == 0)
    value = find_value(item.attr("item")());
  if (!value) throw nb::type_error("it uses something else as a real number");
  return *value;
}

void forbid(Value condition) {
  static const Builtin* const either = find_function("or", 2);
  auto& forbidden = current().forbidden;
  forbidden = forbidden ? current().trace.call(either, *forbidden, condition) : condition;
}

// Where NumPy would mean something else than the equations do, the function is left to SciPy.
Value record(const Builtin* function, Value a, Value b) {
  static const std::array special{find_function("+", 2), find_function("==", 2),
                                  find_function("!=", 2), find_function("and", 2)};
  Trace& trace = current().trace;
  if (function == special[0] && trace.is_condition(a) && trace.is_condition(b))
    forbid(trace.call(special[3], a, b));  // To NumPy, True + True is True.
  const auto is_exact = [&](Value x) { return trace.number_of(x) || trace.is_condition(x); };
  if ((function == special[1] || function == special[2]) && !is_exact(a) && !is_exact(b))
    refuse_tracing("it tests two varying values for equality");
  return trace.call(function, a, b);
}

// Arrays and complex numbers are left to `Traced.combine`, which the package supplies.
nb::object operate(const Builtin* function, nb::handle a, nb::handle b) {
  static const Builtin* const power = find_function("^", 2);
  const auto left = find_value(a);
  const auto right = find_value(b, function == power);
  if (left && right) return to_python(record(function, *left, *right));
  return traced_type().attr("combine")(std::string(name_of(*function)), a, b);
}

// The commonest operators fill the type's own slots, which halves their cost.
template <char symbol>
PyObject* operator_slot(PyObject* a, PyObject* b) noexcept {
  static const Builtin* const function = find_function(std::string{symbol}, 2);
  try {
    return operate(function, a, b).release().ptr();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const TooLarge& error) {
    PyErr_SetString(nb::module_::import_("odesmith._core").attr("TooLarge").ptr(), error.what());
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  }
  return nullptr;
}

PyObject* power_slot(PyObject* base, PyObject* exponent, PyObject* modulus) noexcept {
  return modulus == Py_None ? operator_slot<'^'>(base, exponent)
                            : nb::not_implemented().release().ptr();
}

const std::array<PyType_Slot, 6> operator_slots{
    {{Py_nb_add, reinterpret_cast<void*>(operator_slot<'+'>)},
     {Py_nb_subtract, reinterpret_cast<void*>(operator_slot<'-'>)},
     {Py_nb_multiply, reinterpret_cast<void*>(operator_slot<'*'>)},
     {Py_nb_true_divide, reinterpret_cast<void*>(operator_slot<'/'>)},
     {Py_nb_power, reinterpret_cast<void*>(power_slot)},
     {0, nullptr}}};

// A Python function that records the notation's function `name`.
nb::object recorder(const std::string& name, std::size_t count) {
  const Builtin* function = find_function(name, count);
  if (function == nullptr) throw nb::key_error(name.c_str());
  if (count == 1) {
    return nb::cpp_function(
        [=](nb::handle a) { return to_python(current().trace.call(function, value_of(a))); });
  }
  if (count == 2) {
    return nb::cpp_function([=](nb::handle a, nb::handle b) {
      const Value left = value_of(a);
      return to_python(record(function, left, value_of(b)));
    });
  }
  return nb::cpp_function([=](nb::handle a, nb::handle b, nb::handle c) {
    const std::array values{value_of(a), value_of(b), value_of(c)};
    return to_python(current().trace.call(function, values[0], values[1], values[2]));
  });
}

void bind_traced(nb::module_& module) {
  nb::class_<Traced> traced(module, "Traced", nb::type_slots(operator_slots.data()));
  using Names = std::pair<const char*, const char*>;
  for (const auto& [method, name] : std::initializer_list<Names>{{"__lt__", "<"},
                                                                 {"__le__", "<="},
                                                                 {"__gt__", ">"},
                                                                 {"__ge__", ">="},
                                                                 {"__eq__", "=="},
                                                                 {"__ne__", "!="}}) {
    traced.def(
        method,
        [function = find_function(name, 2)](nb::handle a, nb::handle b) {
          return operate(function, a, b);
        },
        nb::arg().none());
  }
  for (const auto& [method, name] :
       std::initializer_list<Names>{{"__neg__", "negate"}, {"__abs__", "abs"}}) {
    traced.def(method, [function = find_function(name, 1)](nb::handle a) {
      return to_python(current().trace.call(function, value_of(a)));
    });
  }
  traced.def("__bool__", [](nb::handle a) { return current().trace.decide(value_of(a)); });
  for (const char* method : {"__float__", "__int__", "__index__", "__hash__"})
    traced.def(method, [](nb::handle) -> int { refuse_tracing("it needs a plain number"); });
  traced.def_prop_ro("is_condition",
                     [](nb::handle a) { return current().trace.is_condition(value_of(a)); });
  traced.def_prop_ro("is_stepped",
                     [](nb::handle a) { return current().trace.is_stepped(value_of(a)); });
}

// A matrix in compressed rows, times a vector.
nb::list product(const Indices& starts, const Indices& columns, const Numbers& entries,
                 const nb::list& vector) {
  static const Builtin *const add = find_function("+", 2), *const times = find_function("*", 2);
  Trace& trace = current().trace;
  trace.require_room(entries.size());
  std::vector<Value> factors;
  factors.reserve(vector.size());
  for (const nb::handle item : vector) factors.push_back(value_of(item));
  nb::list result;
  for (std::size_t row = 0; row + 1 < starts.size(); ++row) {
    Value sum = trace.number(0);
    for (std::int64_t k = starts(row); k < starts(row + 1); ++k) {
      const Value factor = factors.at(static_cast<std::size_t>(columns(k)));
      sum = trace.call(add, sum, trace.call(times, trace.number(entries(k)), factor));
    }
    result.append(to_python(sum));
  }
  return result;
}

void begin(std::size_t states, std::size_t max_bulk, bool samples_time, bool is_eager) {
  static std::atomic<std::uint64_t> attempts = 0;
  Attempt& attempt = current();
  attempt.number = ++attempts;
  attempt.is_eager = is_eager;
  attempt.trace.begin(states, max_bulk, samples_time);
}

void begin_path(std::vector<bool> plan) {
  Attempt& attempt = current();
  attempt.refusal = nullptr;
  attempt.forbidden.reset();
  attempt.trace.follow(std::move(plan));
}

// The conditions that were decided, where the path is forbidden, and what was refused on it.
nb::tuple end_path() {
  const Attempt& attempt = current();
  nb::list conditions;
  for (const Trace::Decision& one : attempt.trace.decisions())
    conditions.append(to_python(one.condition));
  return nb::make_tuple(conditions, attempt.forbidden ? to_python(*attempt.forbidden) : nb::int_(0),
                        attempt.refusal != nullptr ? attempt.refusal : "");
}

TracedProblem finish(const nb::list& results,
                     const std::vector<std::tuple<nb::handle, int, int>>& events,
                     nb::handle forbidden, bool runs_backwards) {
  Recording roots{.runs_backwards = runs_backwards};
  roots.results.reserve(results.size());
  for (const nb::handle result : results) roots.results.push_back(value_of(result));
  for (const auto& [function, direction, terminal] : events)
    roots.events.push_back({value_of(function), direction, terminal});
  if (forbidden.type().is(traced_type())) roots.forbidden = value_of(forbidden);
  auto [recording, numbers] = current().trace.finish(std::move(roots));
  return {std::move(recording), std::move(numbers)};
}

}  // namespace

void bind_trace(nb::module_& module) {
  const nb::exception<TooLarge> too_large(module, "TooLarge");
  bind_traced(module);
  bind_traced_problem(module);
  module.def("leaf", [](Value value) { return Traced{value, 0}; });
  module.def("stale", [] { return Traced{0, UINT64_MAX}; });
  module.def("recorder", recorder);
  module.def("product", product);
  module.def("look_up", [](nb::handle x, const Numbers& breaks, const Numbers& values) {
    if (values.size() != breaks.size() + 1) throw nb::value_error("a table needs one more value");
    return to_python(current().trace.look_up(value_of(x), {to_vector(breaks), to_vector(values)}));
  });
  module.def("forbid", [](nb::handle condition) { forbid(value_of(condition)); });
  module.def("require_room", [](std::size_t steps) { current().trace.require_room(steps); });
  module.def("is_eager", [] { return current().is_eager; });
  module.def("begin_trace", begin);
  module.def("begin_path", begin_path);
  module.def("end_path", end_path);
  module.def("finish_trace", finish);
}

}  // namespace odesmith::python
