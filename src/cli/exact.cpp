#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/common.hpp"
#include "cli/output.hpp"
#include "odesmith/analyse.hpp"

namespace odesmith::cli {
namespace {

struct ExactArguments {
  Common common;
  std::optional<double> time_limit;
};

int run_exact(const ExactArguments& arguments) {
  const Common& common = arguments.common;
  if (!common.plot.empty()) refuse("--plot: 'exact' draws nothing", "use 'simulate'");
  if (!common.data_files.empty()) refuse("'exact' takes no data", "give values with --set");
  common.check_files(Format::text);
  const OpenModel model = common.ignore_fast ? OpenModel{common.model()}
                                             : OpenModel::load(common.model_file, common.model_name,
                                                               common.data_options.encoding);
  common.use(model.model);
  ExactOptions options{common.values(), common.from, common.to};
  options.time_limit = arguments.time_limit.value_or(options.time_limit);
  const ClosedForm result = exact(model, options);
  print_warnings(result.warnings);
  if (result.failure) fmt::print(stderr, "error: {}\n", *result.failure);
  if (common.writes_json() || !result.failure)
    write_result(common.output, common.writes_json() ? to_json(result) : to_text(result),
                 result.failure.has_value());
  return common.exit_status(!result.failure, result.warnings);
}

}  // namespace

std::function<int()> declare_exact(Options& options) {
  const auto arguments = std::make_shared<ExactArguments>();
  options.number("--time-limit", arguments->time_limit, "Seconds to search for (5 by default)");
  arguments->common.declare(options);
  return [arguments] { return run_exact(*arguments); };
}

}  // namespace odesmith::cli
