#include "cli/analysis.hpp"
#include "cli/commands.hpp"
#include "odesmith/text.hpp"

namespace odesmith::cli {
namespace {

struct ConvergeArguments {
  Common common;
  std::vector<std::string> steps, exact, columns;
};

std::vector<std::string> method_names(std::string_view list) {
  std::vector<std::string> names;
  for (std::size_t comma = 0; comma != std::string_view::npos; list.remove_prefix(comma + 1)) {
    comma = list.find(',');
    names.emplace_back(trim(list.substr(0, comma)));
  }
  return names;
}

int run_converge(const ConvergeArguments& arguments) {
  const Common& common = arguments.common;
  common.check_files(Format::text);
  const SolverOptions solver = common.solver();
  if (solver.rtol || solver.atol) refuse("a method with a fixed step takes no --rtol or --atol");
  if (solver.step && !arguments.steps.empty()) refuse("give only one of --step and --steps");
  ConvergeOptions options{.set = common.values(),
                          .from = common.from,
                          .to = common.to,
                          .method = solver.method,
                          .columns = arguments.columns};
  if (solver.step) options.steps = {*solver.step};
  for (const std::string& step : arguments.steps)
    options.steps.push_back(option_number("--steps", step));
  for (const std::string& text : arguments.exact)
    options.exact.push_back(split_pair("--exact", text));

  const Model model = common.model();
  const std::vector<std::string> methods = method_names(solver.method);
  if (methods.size() == 1) return deliver(common, converge(model, common.data(), options));
  return deliver(common, compare_methods(model, common.data(), options, methods));
}

}  // namespace

std::function<int()> declare_converge(Options& options) {
  const auto arguments = std::make_shared<ConvergeArguments>();
  options.list("--steps", arguments->steps, "H,H", "The steps; a single one is halved four times");
  options.list("--exact", arguments->exact, "NAME=EXPR", "A state's exact solution");
  options.list("--columns", arguments->columns, "A,B", "The states whose errors count");
  arguments->common.declare(options);
  return [arguments] { return run_converge(*arguments); };
}

}  // namespace odesmith::cli
