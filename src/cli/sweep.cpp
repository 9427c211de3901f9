#include "odesmith/sweep.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/common.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "odesmith/fit.hpp"
#include "odesmith/text.hpp"

namespace odesmith::cli {
namespace {

struct SweepArguments {
  Common common;
  SweepOptions options;
  std::vector<std::string> vary, at, quantiles;
  std::string samples, stats, shard = "1/1";
  std::optional<std::size_t> seed;
};

void read_shard(const std::string& text, SweepOptions& options) {
  const char* end = text.data() + text.size();
  const auto [slash, first_error] = std::from_chars(text.data(), end, options.shard);
  if (first_error == std::errc() && slash != end && *slash == '/') {
    const auto [rest, second_error] = std::from_chars(slash + 1, end, options.shards);
    if (second_error == std::errc() && rest == end) return;
  }
  refuse("--shard: " + quote(text) + " is not of the form I/N", "the second of eight is 2/8");
}

SweepOptions sweep_options(const SweepArguments& arguments) {
  SweepOptions options = arguments.options;
  options.simulate.set = arguments.common.values();
  if (!options.draw.empty())
    options.spread = spread_for(arguments.common.model(), arguments.common.stored(),
                                arguments.common.given_values());
  options.simulate.from = arguments.common.from;
  options.simulate.to = arguments.common.to;
  options.simulate.solver = arguments.common.solver();
  for (const std::string& time : arguments.at)
    options.simulate.at.push_back(option_time("--at", time));
  for (const std::string& text : arguments.vary) options.vary.push_back(split_pair("--vary", text));
  options.seed = arguments.seed.value_or(0);
  read_shard(arguments.shard, options);
  return options;
}

std::vector<double> quantile_levels(const SweepArguments& arguments) {
  std::vector<double> levels;
  levels.reserve(arguments.quantiles.size());
  for (const std::string& level : arguments.quantiles)
    levels.push_back(option_number("--quantiles", level));
  return levels;
}

// Whether some run got past its first row.
bool has_any_result(const Sweep& part) {
  if (part.troubles.size() < part.runs) return true;
  const std::size_t width = part.names.size();
  const std::size_t second = std::min<std::size_t>(1, part.rows - 1);
  for (std::size_t run = 0; run < part.runs && width > 0 && part.rows > 0; ++run) {
    if (!std::isnan(part.values[(run * part.rows + second) * width])) return true;
  }
  return false;
}

int run_sweep(const SweepArguments& arguments) {
  const Common& common = arguments.common;
  common.check_files(Format::csv, {{arguments.stats, Format::json}}, {arguments.samples});
  const Model model = common.model();
  const Data data = common.data();
  SweepOptions options = sweep_options(arguments);
  std::vector<std::string> warnings;
  if (!arguments.samples.empty()) {
    Samples samples =
        Data::load({arguments.samples}, {.encoding = common.data_options.encoding}).samples(model);
    options.samples = std::move(samples.columns);
    warnings = std::move(samples.warnings);
  }

  const std::vector<double> levels = quantile_levels(arguments);
  SweepWriter text(common.writes_json() ? SweepWriter::Format::json : SweepWriter::Format::csv);
  OutputStream output(common.output);
  SweepStatistics counts;
  std::optional<ProgressBar> bar;
  if (!levels.empty() || !common.output.empty()) bar.emplace();
  bool has_result = false;
  const auto receive = [&](const Sweep& part) {
    counts.add(part);
    if (bar) bar->draw("sweeping", part.share_done);
    has_result = has_result || has_any_result(part);
    if (arguments.quantiles.empty()) output.write(text.rows(part));
  };
  SweepCurves found;
  if (!common.plot.empty()) {
    found = sweep_curves(model, data, options, levels, receive);
    found.curves.logarithmic = common.log;
  } else if (!levels.empty()) {
    found.warnings =
        found.bands.emplace(sweep_bands(model, data, options, levels, receive)).warnings;
  } else {
    found.warnings = sweep(model, data, options, receive);
  }
  bar.reset();
  if (!arguments.stats.empty()) write(arguments.stats, statistics_json(counts));
  warnings.insert(warnings.end(), found.warnings.begin(), found.warnings.end());
  print_warnings(warnings);
  if (found.bands && !levels.empty()) output.write(text.rows(*found.bands));
  output.write(text.end(warnings));
  const bool is_empty = counts.runs > 0 && !has_result;
  if (!is_empty || !keeps_older_result(common.output)) output.finish();
  if (!common.plot.empty()) write_result(common.plot, plot_svg(found), is_empty);
  return common.exit_status(counts.troubled < counts.runs || counts.runs == 0, warnings);
}

}  // namespace

std::function<int()> declare_sweep(Options& options) {
  const auto arguments = std::make_shared<SweepArguments>();
  SweepOptions& sweep = arguments->options;
  options.list("--vary", arguments->vary, "NAME=LO:HI:N",
               "A grid; or LO:HI:N:log, a list, or a distribution such as normal(MEAN,SD)");
  options.text("--samples", arguments->samples, "TABLE", "One run for each row of values");
  options.list("--draw", sweep.draw, "A,B",
               "Any of estimates, random and noise, from the model and --params");
  options.count("--runs", sweep.runs, "How many to draw from the distributions");
  options.count("--seed", arguments->seed, "Of the draws");
  options.count("--points", sweep.simulate.points, "Evenly spaced rows of a run (101 by default)");
  options.number("--every", sweep.simulate.every, "The spacing of the rows");
  options.list("--at", arguments->at, "T,T", "The times of the rows; inf is the steady state");
  options.list("--columns", sweep.simulate.columns, "A,B", "The variables to print and draw");
  options.list("--quantiles", arguments->quantiles, "Q,Q", "Print these in place of the runs");
  options.count("--threads", sweep.threads, "The result does not depend on it");
  options.text("--shard", arguments->shard, "I/N", "Do only one of N shares of the runs");
  options.text("--device", sweep.device, "opencl[:N]", "Solve on a GPU or another OpenCL device");
  options.text("--stats", arguments->stats, "FILE.json", "Write the counts of runs");
  arguments->common.declare(options);
  return [arguments] { return run_sweep(*arguments); };
}

}  // namespace odesmith::cli
