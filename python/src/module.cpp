#include <fmt/core.h>

#include "keywords.hpp"
#include "odesmith/analyse.hpp"
#include "odesmith/error.hpp"
#include "odesmith/spelling.hpp"
#include "odesmith/text.hpp"

namespace odesmith::python {
namespace {

std::string as_literal(std::string_view value) {
  return parse_number(value) ? std::string(value) : fmt::format("\"{}\"", value);
}

std::string as_keyword(std::string_view name, std::string_view value) {
  const std::string_view keyword = name == "from" ? "from_" : name;
  if (value.empty()) return fmt::format("`{}`", keyword);
  const std::size_t equals = value.rfind('=');
  if (equals == std::string_view::npos) return fmt::format("`{}={}`", keyword, as_literal(value));
  return fmt::format("`{}={{\"{}\": {}}}`", keyword, value.substr(0, equals),
                     as_literal(value.substr(equals + 1)));
}

nb::dict parameters_of(const Model& model) {
  nb::dict result;
  for (const ParameterInfo& parameter : model.parameters())
    result[parameter.name.c_str()] = parameter.value;
  return result;
}

void bind_model(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_static("load",
                  [](const std::string& file, const std::string& name, const std::string& encoding,
                     bool ignore_fast) { return Model::load(file, name, encoding, ignore_fast); })
      .def_static("read", [](const std::string& file, const std::string& text,
                             const std::string& name) { return Model::read(file, text, name); })
      .def("source",
           [](const Model& model) { return std::pair{model.file(), std::string(model.text())}; })
      .def("equations", &Model::equations)
      .def("units", &Model::units)
      .def("parameters", parameters_of);
}

std::pair<AnalysisOptions, Data> read_analysis(Model& model, nb::dict given) {
  Keywords keywords(std::move(given));
  AnalysisOptions options;
  options.set = keywords.values(&model);
  keywords.take("from_", options.from);
  keywords.take("to", options.to);
  keywords.take(options.solver);
  const Data data = keywords.data();
  log_notes(model, data);
  keywords.finish();
  return {options, data};
}

nb::tuple check_model(Model model, nb::dict given) {
  const auto read = read_analysis(model, std::move(given));
  const Check result = unlocked([&] { return check(model, read.second, read.first); });
  return nb::make_tuple(to_json(result), to_text(result));
}

nb::tuple diagnose_model(Model model, nb::dict given) {
  const auto read = read_analysis(model, std::move(given));
  const Diagnosis result = unlocked([&] { return diagnose(model, read.second, read.first); });
  return nb::make_tuple(to_json(result), plot_svg(result));
}

nb::tuple converge_model(Model model, nb::dict given) {
  Keywords keywords(std::move(given));
  ConvergeOptions options;
  std::vector<std::string> methods;
  options.set = keywords.values(&model);
  keywords.take("from_", options.from);
  keywords.take("to", options.to);
  keywords.take("methods", methods);
  keywords.take("steps", options.steps);
  keywords.take("exact", options.exact);
  keywords.take("columns", options.columns);
  const Data data = keywords.data();
  log_notes(model, data);
  keywords.finish();
  const MethodComparison result =
      unlocked([&] { return compare_methods(model, data, options, methods); });
  if (methods.size() > 1) return nb::make_tuple(to_json(result), to_text(result), plot_svg(result));
  return nb::make_tuple(to_json(result), to_text(result.methods[0]), plot_svg(result.methods[0]));
}

std::string solve_exactly(OpenModel open, nb::dict given) {
  Model& model = open.model;
  Keywords keywords(std::move(given));
  ExactOptions options;
  options.set = keywords.values(&model);
  keywords.take("from_", options.from);
  keywords.take("to", options.to);
  keywords.take("time_limit", options.time_limit);
  keywords.take("python", options.python);
  keywords.finish();
  const ClosedForm result = unlocked([&] { return exact(open, options); });
  return to_json(result);
}

nb::list arrays_among(const std::vector<std::string>& names,
                      const std::vector<std::string>& picked) {
  nb::list list;
  for (const ArrayColumns& array : find_arrays(names, picked)) {
    nb::list indices;
    for (const IndexRange& range : array.indices)
      indices.append(nb::make_tuple(range.first, range.count));
    list.append(nb::make_tuple(array.name, indices, array.cells, array.replaced));
  }
  return list;
}

}  // namespace
}  // namespace odesmith::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace odesmith::python;
  nb::set_leak_warnings(false);
  module.attr("version") = ODESMITH_VERSION;
  const nb::exception<odesmith::InputError> input_error(module, "InputError", PyExc_ValueError);
  odesmith::spell_options_with(as_keyword);
  bind_model(module);
  bind_simulate(module);
  bind_fit(module);
  bind_formats(module);
  bind_trace(module);
  module.def("check", check_model);
  module.def("diagnose", diagnose_model);
  module.def("converge", converge_model);
  module.def("exact", [](const odesmith::Model& model, nb::dict given) {
    return solve_exactly({model}, std::move(given));
  });
  module.def("exact_of_text", [](const std::string& text, nb::dict given) {
    return solve_exactly(odesmith::OpenModel::parse(text), std::move(given));
  });
  module.def("read_table", [](const std::string& path) {
    const auto [name, bytes, sheet] = odesmith::TableBytes::read(path);
    return nb::make_tuple(name, nb::bytes(bytes.data(), bytes.size()), sheet);
  });
  module.def("find_arrays", arrays_among);
}
