#include "cli/analysis.hpp"
#include "cli/commands.hpp"

namespace odesmith::cli {
namespace {

int run_diagnose(const Common& common) {
  common.check_files(Format::text);
  const Model model = common.model();
  const Diagnosis result =
      diagnose(model, common.data(), {common.values(), common.from, common.to, common.solver()});
  return deliver(common, result);
}

}  // namespace

std::function<int()> declare_diagnose(Options& options) {
  const auto common = std::make_shared<Common>();
  common->declare(options);
  return [common] { return run_diagnose(*common); };
}

}  // namespace odesmith::cli
