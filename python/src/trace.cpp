// Traced values stand in for numbers, and note the arithmetic that a Python function does with
// them.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <cmath>

#include "traced_problem.hpp"

namespace odesmith::python {
namespace {

using Value = Recording::Value;

struct Traced {
  Value value;
  std::uint64_t trace;  // The time and the states suit any trace, and have 0 here.
};

// One attempt to trace. A function may catch the error of a refused operation, so that is noted
// too.
struct Trace {
  std::uint64_t number = 0;
  Recording recording;
  std::vector<double> numbers;
  const char* refusal = nullptr;
};

Trace& current() {
  thread_local Trace trace;
  return trace;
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

// Zeros, ones and small exponents decide the structure, so they stay literal.
Value add_number(double number, bool is_exponent) {
  Trace& trace = current();
  const bool is_literal =
      is_exponent ? 2 * number == std::round(2 * number) : number == 0 || std::abs(number) == 1;
  if (!is_literal) trace.numbers.push_back(number);
  return trace.recording.add({.is_parameter = !is_literal, .literal = is_literal ? number : 0});
}

// The result is empty for an array, or for anything else that is no real number.
std::optional<Value> value_of(nb::handle item, bool is_exponent = false) {
  if (item.type().is(traced_type())) {
    const Traced& traced = *nb::inst_ptr<Traced>(item);
    const bool belongs = traced.trace == 0 ? traced.value <= current().recording.states
                                           : traced.trace == current().number;
    if (!belongs) refuse_tracing("it keeps values from one call to the next");
    return traced.value;
  }
  if (PyFloat_Check(item.ptr()) != 0) return add_number(PyFloat_AsDouble(item.ptr()), is_exponent);
  const bool is_real =
      PyLong_Check(item.ptr()) != 0 ||
      (!nb::hasattr(item, "__len__") && nb::hasattr(item, "__float__") &&
       std::string_view(nb::inst_name(item).c_str()).find("complex") == std::string_view::npos);
  return is_real ? std::optional(add_number(nb::cast<double>(item), is_exponent)) : std::nullopt;
}

nb::object record(const Builtin* function, std::span<const nb::handle> items) {
  static const Builtin* const power_function = find_function("^", 2);
  Recording::Step step{function};
  for (std::size_t k = 0; k < items.size(); ++k) {
    const auto value = value_of(items[k], k == 1 && function == power_function);
    if (!value) return nb::not_implemented();
    step.arguments.at(k) = *value;
  }
  Trace& trace = current();
  nb::object result = nb::inst_alloc(traced_type());
  new (nb::inst_ptr<Traced>(result)) Traced{trace.recording.add(step), trace.number};
  nb::inst_mark_ready(result);
  return result;
}

nb::object apply_named(const std::string& name, const nb::args& arguments) {
  const Builtin* function = find_function(name, arguments.size());
  if (function == nullptr) refuse_tracing("it calls a function that odesmith lacks");
  const std::vector<nb::handle> items(arguments.begin(), arguments.end());
  return record(function, items);
}

void begin(std::size_t n) {
  static std::atomic<std::uint64_t> traces = 0;
  Trace& trace = current();
  trace.number = ++traces;
  trace.refusal = nullptr;
  trace.numbers.clear();
  trace.recording.states = n;
  trace.recording.steps.clear();
  trace.recording.rates.clear();
  trace.recording.events.clear();
}

// The result is empty unless `rates` is a flat sequence of the right length.
std::optional<TracedProblem> finish(nb::handle rates,
                                    const std::vector<std::tuple<nb::handle, int, int>>& events) {
  Trace& trace = current();
  if (trace.refusal != nullptr) throw nb::type_error(trace.refusal);
  if (PySequence_Check(rates.ptr()) == 0 ||
      PySequence_Size(rates.ptr()) != static_cast<Py_ssize_t>(trace.recording.states)) {
    PyErr_Clear();
    return std::nullopt;
  }
  trace.recording.rates.clear();
  for (const nb::handle rate : rates) {
    const auto value = value_of(rate);
    if (!value) return std::nullopt;
    trace.recording.rates.push_back(*value);
  }
  for (const auto& [function, direction, terminal] : events) {
    const auto value = value_of(function);
    if (!value) refuse_tracing("an event function gives no number");
    trace.recording.events.push_back({*value, direction, terminal});
  }
  return TracedProblem(trace.recording, trace.numbers);
}

// The commonest operators fill the type's own slots, which halves their cost.
template <char symbol>
PyObject* operate(PyObject* a, PyObject* b) noexcept {
  static const Builtin* const function = find_function(std::string{symbol}, 2);
  try {
    return record(function, std::array<nb::handle, 2>{a, b}).release().ptr();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  }
  return nullptr;
}

PyObject* power(PyObject* base, PyObject* exponent, PyObject* modulus) noexcept {
  return modulus == Py_None ? operate<'^'>(base, exponent) : nb::not_implemented().release().ptr();
}

const std::array<PyType_Slot, 6> operator_slots{
    {{Py_nb_add, reinterpret_cast<void*>(operate<'+'>)},
     {Py_nb_subtract, reinterpret_cast<void*>(operate<'-'>)},
     {Py_nb_multiply, reinterpret_cast<void*>(operate<'*'>)},
     {Py_nb_true_divide, reinterpret_cast<void*>(operate<'/'>)},
     {Py_nb_power, reinterpret_cast<void*>(power)},
     {0, nullptr}}};

void bind_arithmetic(nb::class_<Traced>& traced) {
  using Names = std::pair<std::string, const char*>;
  // NumPy calls the method that has its function's name.
  for (const auto& [method, name] : std::initializer_list<Names>{
           {"__neg__", "negate"}, {"__abs__", "abs"},   {"fabs", "abs"},
           {"sqrt", "sqrt"},      {"exp", "exp"},       {"log", "log"},
           {"log10", "log10"},    {"sin", "sin"},       {"cos", "cos"},
           {"tan", "tan"},        {"arcsin", "asin"},   {"arccos", "acos"},
           {"arctan", "atan"},    {"sinh", "sinh"},     {"cosh", "cosh"},
           {"tanh", "tanh"},      {"arcsinh", "asinh"}, {"arccosh", "acosh"},
           {"arctanh", "atanh"},  {"log2", "log2"},     {"log1p", "log1p"},
           {"expm1", "expm1"},    {"cbrt", "cbrt"},     {"__floor__", "floor"},
           {"__ceil__", "ceil"}}) {
    traced.def(method.c_str(), [function = find_function(name, 1)](nb::handle a) {
      return record(function, std::array{a});
    });
  }
  const auto binary = [&](const std::string& method, const char* name, bool is_reflected) {
    traced.def(method.c_str(),
               [function = find_function(name, 2), is_reflected](nb::handle a, nb::handle b) {
                 return record(function, is_reflected ? std::array{b, a} : std::array{a, b});
               });
  };
  for (const auto& [method, name] :
       std::initializer_list<Names>{{"mod", "mod"}, {"and", "and"}, {"or", "or"}}) {
    binary("__" + method + "__", name, false);
    binary("__r" + method + "__", name, true);
  }
  for (const auto& [method, name] : std::initializer_list<Names>{{"__lt__", "<"},
                                                                 {"__le__", "<="},
                                                                 {"__gt__", ">"},
                                                                 {"__ge__", ">="},
                                                                 {"__eq__", "=="},
                                                                 {"__ne__", "!="},
                                                                 {"arctan2", "atan2"},
                                                                 {"hypot", "hypot"}}) {
    binary(method, name, false);
  }
  for (const char* method : {"__pos__", "conjugate"})
    traced.def(method, [](nb::handle a) { return nb::borrow(a); });
}

}  // namespace

void bind_trace(nb::module_& module) {
  nb::class_<Traced> traced(module, "Traced", nb::type_slots(operator_slots.data()));
  bind_arithmetic(traced);
  traced.def("__bool__", [](nb::handle) -> bool { refuse_tracing("it branches on a value"); });
  for (const char* method : {"__float__", "__int__", "__hash__"}) {
    traced.def(method, [](nb::handle) -> int { refuse_tracing("it needs a plain number"); });
  }
  module.def("leaf", [](Value value) { return Traced{value, 0}; });
  module.def("apply", apply_named);
  module.def("begin_trace", begin);
  module.def("finish_trace", finish);
  module.def("refusal",
             [] { return std::string(current().refusal != nullptr ? current().refusal : ""); });

  nb::class_<TracedProblem>(module, "TracedProblem")
      .def("is_checked", &TracedProblem::is_checked)
      .def("set_checked", &TracedProblem::set_checked)
      .def("evaluate", &TracedProblem::evaluate)
      .def("solve", &TracedProblem::solve);
}

}  // namespace odesmith::python
