#include "keywords.hpp"
#include "odesmith/export.hpp"
#include "odesmith/petab.hpp"

namespace odesmith::python {
namespace {

nb::tuple exported(Model model, const std::string& file, nb::dict given) {
  Keywords keywords(std::move(given));
  const Values set = keywords.values(&model);
  keywords.finish();
  const ExportedModel result = export_model(model, export_format_of(file), set);
  return nb::make_tuple(result.text, result.warnings);
}

nb::tuple simulated_petab(const std::string& file, nb::dict given) {
  Keywords keywords(std::move(given));
  const Values set = keywords.values(nullptr);
  SolverOptions solver;
  std::string encoding;
  keywords.take(solver);
  keywords.take("encoding", encoding);
  keywords.finish();
  const PetabSimulation result =
      unlocked([&] { return simulate_petab(file, set, solver, encoding); });
  return nb::make_tuple(result.values, result.table, result.warnings, result.failure);
}

}  // namespace

void bind_formats(nb::module_& module) {
  module.def("export", exported);
  module.def("simulate_petab", simulated_petab);
  module.def("petab_parameter_table", petab_parameter_table);
}

}  // namespace odesmith::python
