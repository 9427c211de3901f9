#pragma once

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "odesmith/simulate.hpp"

namespace odesmith::python {

/// Reads keyword arguments into options, and takes them out of their dictionary. None means unset.
class Keywords {
 public:
  explicit Keywords(nb::dict given) : given_(std::move(given)) {}

  template <class Value>
  void take(const char* name, Value& value) {
    const nb::object item = pop(name);
    if (!item.is_none() && !nb::try_cast(item, value)) refuse_value(name, item);
  }

  /// `parse` turns the name of a choice into its value.
  template <class Choice>
  void take(const char* name, Choice& value, Choice (*parse)(std::string_view)) {
    std::optional<std::string> text;
    take(name, text);
    if (text) value = parse(*text);
  }

  void take(SolverOptions& options);
  void take(Model& model, SimulateOptions& options);
  /// Those of `set` and `params`, whose sizes the model gets. A PEtab problem has no model.
  Values values(Model* model, const std::vector<std::string>& unbounded = {});
  /// Takes the tables and their options.
  Data data();

  /// Refuses the keywords that were not taken.
  void finish() const;

 private:
  nb::object pop(const char* name);
  [[noreturn]] static void refuse_value(const char* name, nb::handle item);

  nb::dict given_;
};

/// Tells Python's logger how the tables were read, where there was a choice.
void log_notes(const Model& model, const Data& data);

}  // namespace odesmith::python
