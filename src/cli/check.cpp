#include "cli/commands.hpp"
#include "cli/common.hpp"
#include "cli/output.hpp"
#include "odesmith/analyse.hpp"

namespace odesmith::cli {
namespace {

int run_check(const Common& common) {
  if (!common.plot.empty()) refuse("--plot: 'check' draws nothing", "use 'simulate'");
  common.check_files(Format::text);
  const Model model = common.model();
  const Check result =
      check(model, common.data(), {common.values(), common.from, common.to, common.solver()});
  print_warnings(result.warnings);
  write(common.output, common.writes_json() ? to_json(result) : to_text(result));
  return common.exit_status(true, result.warnings);
}

}  // namespace

std::function<int()> declare_check(Options& options) {
  const auto common = std::make_shared<Common>();
  common->declare(options);
  return [common] { return run_check(*common); };
}

}  // namespace odesmith::cli
