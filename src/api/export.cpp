#include "odesmith/export.hpp"

#include "api/access.hpp"
#include "base/text.hpp"
#include "formats/export/export.hpp"
#include "formats/sbml/reader.hpp"
#include "simulate/solver.hpp"

namespace odesmith {

ExportFormat export_format_of(const std::filesystem::path& file) {
  const std::string extension = lower_case(file.extension().string());
  if (extension == ".ode") return ExportFormat::notation;
  if (extension == ".xml" || extension == ".sbml") return ExportFormat::sbml;
  refuse("cannot export to " + quote(file.string()),
         "give a name that ends in .xml for SBML, or in .ode");
}

ExportedModel export_model(const Model& model, ExportFormat format, const Values& set) {
  const Model sized = model.sized_for(set);
  const Equations& equations = *Access::equations(sized);
  const Trial& trial = equations.trial;
  if (!trial.routes.empty() || !trial.covariates.empty() || !trial.effects.empty())
    refuse("a model with a 'dose', 'column' or 'random' statement cannot be exported");
  const Overrides overrides = read_overrides(equations, set);
  require_finite(equations, parameter_values(equations, overrides));
  const auto write = format == ExportFormat::notation  ? exporting::as_notation
                     : sbml::is_sbml(equations.source) ? exporting::as_edited_sbml
                                                       : exporting::as_sbml;
  auto [text, warnings] = write(equations, overrides);
  warnings.insert(warnings.begin(), equations.warnings.begin(), equations.warnings.end());
  if (!trial.measures.empty() || !trial.priors.empty())
    warnings.emplace_back("the 'measure' statements and the priors are left out");
  return {std::move(text), std::move(warnings)};
}

}  // namespace odesmith
