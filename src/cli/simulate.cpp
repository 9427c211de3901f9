#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/common.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "odesmith/analyse.hpp"
#include "odesmith/fit.hpp"
#include "odesmith/interruption.hpp"
#include "odesmith/petab.hpp"
#include "odesmith/report.hpp"
#include "odesmith/text.hpp"

namespace odesmith::cli {
namespace {

struct SimulateArguments {
  Common common;
  SimulateOptions options;
  std::vector<std::string> at, phase, range;
  std::string stats;
};

std::optional<PhaseOptions> phase_options(const SimulateArguments& arguments) {
  if (arguments.phase.empty()) {
    if (!arguments.range.empty()) refuse("--range is for the axes of --phase");
    return std::nullopt;
  }
  if (arguments.phase.size() != 2)
    refuse("--phase takes two names", "write --phase x,y, or --phase t,y for a direction field");
  if (arguments.common.plot.empty()) refuse("--phase needs a file", "add --plot FILE.svg");
  PhaseOptions phase{arguments.phase[0], arguments.phase[1]};
  for (const std::string& text : arguments.range) {
    const auto [name, ends] = split_pair("--range", text);
    const std::size_t colon = ends.find(':');
    if (colon == std::string::npos)
      refuse("--range: " + quote(ends) + " is not of the form LOW:HIGH");
    phase.range[name] = {option_number("--range", ends.substr(0, colon)),
                         option_number("--range", ends.substr(colon + 1))};
  }
  return phase;
}

StreamedSolution simulate_with_progress(const Model& model, const Data& data,
                                        const SimulateOptions& options) {
  ProgressBar bar;
  const Interruption watch([&] { bar.draw("solving", watch.share()); });
  return simulate_streamed(model, data, options);
}

int run_petab(const SimulateArguments& arguments) {
  const Common& common = arguments.common;
  const SimulateOptions& options = arguments.options;
  common.check_petab_options();
  if (common.from || common.to || options.points || options.every || !arguments.at.empty() ||
      !options.columns.empty() || !options.sensitivity.empty() || options.repeat ||
      !arguments.phase.empty() || !arguments.range.empty() || !arguments.stats.empty() ||
      common.json || !common.plot.empty()) {
    refuse(
        "a PEtab problem is simulated into its own table, with a row for each measurement",
        "leave out the options for times, columns and other outputs; fit --evaluate can draw it");
  }
  const std::string& encoding = common.data_options.encoding;
  common.check_files(Format::tsv, {}, petab_files(common.model_file, encoding));
  const PetabSimulation result =
      simulate_petab(common.model_file, common.values(), common.solver(), encoding);
  print_warnings(result.warnings);
  if (result.failure) {
    fmt::print(stderr, "error: {}\n", *result.failure);
  } else {
    write(common.output, result.table);
  }
  return common.exit_status(!result.failure, result.warnings);
}

int run_simulate(const SimulateArguments& arguments) {
  const Common& common = arguments.common;
  if (common.is_petab()) return run_petab(arguments);
  common.check_files(Format::csv, {{arguments.stats, Format::json}});
  const std::optional<PhaseOptions> phase = phase_options(arguments);
  const Model model = common.model();
  const Data data = common.data();
  SimulateOptions options = arguments.options;
  options.set = common.values();
  options.from = common.from;
  options.to = common.to;
  options.solver = common.solver();
  for (const std::string& time : arguments.at) options.at.push_back(option_time("--at", time));
  const StreamedSolution result = simulate_with_progress(model, data, options);
  const Solution& solution = result.summary;

  print_warnings(solution.warnings);
  if (solution.failure) fmt::print(stderr, "error: {}\n", solution.failure->message);
  if (!arguments.stats.empty()) write(arguments.stats, statistics_json(solution));
  bool has_rows = !solution.failure, is_empty = solution.failure.has_value();
  if (const auto& failure = solution.failure) {
    result.for_each_block([&](const RowBlock& block) {
      has_rows = true;
      is_empty &= std::ranges::all_of(block.times, [&](double t) { return t == failure->time; });
    });
  }
  const auto drawn = [&] {
    Curves found = curves(model, data, {options});
    found.logarithmic = common.log;
    return found;
  };
  if (!common.plot.empty() && has_rows && !(is_empty && keeps_older_result(common.plot)))
    write(common.plot,
          phase ? plot_svg(phase_plane(model, data, options, *phase)) : plot_svg(drawn()));
  if (!is_empty || !keeps_older_result(common.output)) {
    OutputStream stream(common.output);
    const TextSink sink = [&](std::string_view text) { stream.write(text); };
    common.writes_json() ? write_json(result, sink) : write_csv(result, sink);
    stream.finish();
  }
  return common.exit_status(!solution.failure, solution.warnings);
}

}  // namespace

std::function<int()> declare_simulate(Options& options) {
  const auto arguments = std::make_shared<SimulateArguments>();
  options.count("--points", arguments->options.points, "Evenly spaced rows (101 by default)");
  options.number("--every", arguments->options.every, "The spacing of the rows");
  options.list("--at", arguments->at, "T,T", "The times of the rows; inf is the steady state");
  options.list("--columns", arguments->options.columns, "A,B", "The variables to print and draw");
  options.list("--sensitivity", arguments->options.sensitivity, "K,K",
               "Add the derivatives by these parameters as columns");
  options.list("--phase", arguments->phase, "X,Y", "Plot a phase plane; t,Y is a direction field");
  options.list("--range", arguments->range, "NAME=LOW:HIGH,...", "The axes of --phase");
  options.text("--stats", arguments->stats, "FILE.json", "Write the counts and times of the solve");
  options.count("--repeat", arguments->options.repeat, "Time the solve on compiled code");
  arguments->common.declare(options);
  return [arguments] { return run_simulate(*arguments); };
}

}  // namespace odesmith::cli
