#include "odesmith/export.hpp"

#include "cli/commands.hpp"
#include "cli/common.hpp"

namespace odesmith::cli {
namespace {

int run_export(const Common& common) {
  if (common.output.empty())
    refuse("export needs a file to write", "add -o model.xml for SBML, or -o model.ode");
  if (!common.data_files.empty()) refuse("export takes a model, and no tables");
  const ExportFormat format = export_format_of(common.output);
  common.check_files(Format::model);
  const ExportedModel result = export_model(common.model(), format, common.values());
  print_warnings(result.warnings);
  write(common.output, result.text);
  return common.exit_status(true, result.warnings);
}

}  // namespace

std::function<int()> declare_export(Options& options) {
  const auto common = std::make_shared<Common>();
  common->declare_model(options);
  options.text("-o,--output", common->output, "FILE", "The file to write: .xml for SBML, or .ode");
  options.flag("--strict", common->strict, "Exit with 3 after a warning");
  return [common] { return run_export(*common); };
}

}  // namespace odesmith::cli
