#include "keywords.hpp"

#include <fmt/core.h>

#include "odesmith/fit.hpp"
#include "tables.hpp"

namespace odesmith::python {

nb::object Keywords::pop(const char* name) {
  PyObject* found = given_.empty() ? nullptr : PyDict_GetItemString(given_.ptr(), name);
  if (found == nullptr) return nb::none();
  nb::object item = nb::borrow(found);
  PyDict_DelItemString(given_.ptr(), name);
  return item;
}

void Keywords::refuse_value(const char* name, nb::handle item) {
  throw nb::type_error(fmt::format("'{}' cannot be {:.200}", name, nb::repr(item).c_str()).c_str());
}

void Keywords::finish() const {
  if (given_.empty()) return;
  throw nb::type_error(
      fmt::format("there is no option {}", nb::repr(given_.keys()[0]).c_str()).c_str());
}

void Keywords::take(SolverOptions& options) {
  take("method", options.method);
  take("step", options.step);
  take("rtol", options.rtol);
  take("atol", options.atol);
  take("verify", options.verify);
}

Values Keywords::values(Model* model, const std::vector<std::string>& unbounded) {
  Values set;
  StoredFit stored;
  take("set", set);
  take("stored_values", stored.values);
  take("stored_units", stored.units);
  take("stored_time_unit", stored.time_unit);
  std::map<std::string, std::pair<std::vector<std::size_t>, std::vector<double>>> sequences;
  take("set_arrays", sequences);
  Values all = set;
  all.insert(stored.values.begin(), stored.values.end());
  if (model == nullptr) {
    if (!sequences.empty()) throw nb::type_error("a PEtab problem has no arrays");
    return all;
  }
  ArrayValues arrays;
  for (auto& [name, array] : sequences)
    arrays[name] = {std::move(array.first), std::move(array.second)};
  *model = model->sized_for(all);
  all = values_for(*model, stored, model->with_arrays(std::move(set), arrays), unbounded);
  *model = model->sized_for(all);
  return all;
}

void Keywords::take(Model& model, SimulateOptions& options) {
  options.set = values(&model);
  take("to", options.to);
  take("at", options.at);
  take("points", options.points);
  take("from_", options.from);
  take("every", options.every);
  take("columns", options.columns);
  take(options.solver);
}

Data Keywords::data() {
  const nb::object tables = pop("tables");
  if (tables.is_none() || nb::len(tables) == 0) return {};
  DataOptions options;
  std::vector<std::pair<std::string, std::string>> missing, where;
  take("map", options.map);
  take("missing", missing);
  take("where", where);
  take("table", options.table);
  take("group", options.group);
  take("start_from_data", options.start_from_data);
  take("interpolate", options.interpolate, parse_interpolation);
  take("encoding", options.encoding);
  options.missing.insert(missing.begin(), missing.end());
  options.where.insert(where.begin(), where.end());
  return Data::load(table_inputs(tables), options);
}

void log_notes(const Model& model, const Data& data) {
  for (const std::string& note : data.notes(model)) {
    const nb::object logger = nb::module_::import_("logging").attr("getLogger")("odesmith");
    logger.attr("warning")("note: %s", note);  // Lower levels are not shown by default.
  }
}

}  // namespace odesmith::python
