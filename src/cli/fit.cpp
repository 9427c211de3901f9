#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include "cli/commands.hpp"
#include "cli/common.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "odesmith/petab.hpp"
#include "odesmith/report.hpp"
#include "odesmith/text.hpp"

namespace odesmith::cli {
namespace {

struct FitArguments {
  Common common;
  FitOptions options;
  std::vector<std::string> noise, sigma, bounds, prior;
  std::optional<std::size_t> seed, first_start;
  std::string report, stats, rows, draws;
  bool evaluate = false;
};

// The parts of `text` between colons, of which there must be as many as in `form`.
std::vector<std::string> fields(const std::string& option, const std::string& text,
                                std::string_view form) {
  std::vector<std::string> parts(1);
  for (const char c : text) {
    if (c == ':') {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  if (std::ssize(parts) != std::ranges::count(form, ':') + 1)
    refuse(fmt::format("{}: {} is not of the form {}", option, quote(text), form));
  return parts;
}

FitOptions fit_options(const FitArguments& arguments) {
  FitOptions options = arguments.options;
  options.solver = arguments.common.solver();
  options.seed = arguments.seed.value_or(0);
  options.first_start = arguments.first_start.value_or(0);
  for (const std::string& text : arguments.noise) {
    const bool is_for_all = text.find('=') == std::string::npos;
    if (is_for_all) options.noise = parse_noise(text);
    if (is_for_all) continue;
    const auto [name, kind] = split_pair("--noise", text);
    options.noise_of[name] = parse_noise(kind);
  }
  for (const std::string& text : arguments.sigma) {
    const auto [name, digits] = split_pair("--sigma", text);
    options.sigma[name] = option_number("--sigma", digits);
  }
  for (const std::string& text : arguments.bounds) {
    const auto [name, range] = split_pair("--bounds", text);
    const auto parts = fields("--bounds", range, "LOW:HIGH");
    constexpr double none = std::numeric_limits<double>::infinity();
    options.bounds[name] = {parts[0].empty() ? -none : option_number("--bounds", parts[0]),
                            parts[1].empty() ? none : option_number("--bounds", parts[1])};
  }
  const auto bounded = std::views::keys(options.bounds);
  options.set = arguments.common.values({bounded.begin(), bounded.end()});
  const Values given = arguments.common.given_values();
  for (const auto& [name, value] : arguments.common.stored().values) {
    if (!given.contains(name)) options.guessed.push_back(name);
  }
  for (const std::string& text : arguments.prior) {
    const auto [name, belief] = split_pair("--prior", text);
    const auto parts = fields("--prior", belief, "KIND:CENTRE:SD");
    options.prior[name] = {parse_prior_kind(parts[0]), option_number("--prior", parts[1]),
                           option_number("--prior", parts[2])};
  }
  return options;
}

Fit compute(const FitArguments& arguments) {
  const Common& common = arguments.common;
  FitOptions options = fit_options(arguments);
  Progress progress;
  options.progress = [&](std::string_view stage, double share) {
    return progress.report(stage, share);
  };
  if (common.is_petab()) {
    common.check_petab_options();
    return fit_petab(common.model_file, options, arguments.evaluate, common.data_options.encoding);
  }
  if ((options.estimate.empty() && options.each.empty() && !options.posterior) !=
      arguments.evaluate) {
    refuse("give either --estimate NAMES or --evaluate", "for example: --estimate k,x.0");
  }
  const Model model = common.model();
  return fit(model, common.data(), options);
}

int run_fit(const FitArguments& arguments) {
  const Common& common = arguments.common;
  const bool writes_table = common.is_petab() && lower_case(common.output).ends_with(".tsv");
  const Format draws_format = format_named_by(arguments.draws, Format::csv);
  if (!arguments.draws.empty() && !arguments.options.posterior) refuse("--draws needs --posterior");
  common.check_files(writes_table ? Format::tsv : Format::json,
                     {{arguments.report, Format::html},
                      {arguments.stats, Format::json},
                      {arguments.rows, Format::csv},
                      {arguments.draws, draws_format}},
                     common.is_petab()
                         ? petab_files(common.model_file, common.data_options.encoding)
                         : std::vector<std::string>());
  const Fit result = compute(arguments);
  print_warnings(result.warnings);
  const bool is_empty = std::isnan(result.rss);
  if (!common.output.empty())
    write_result(common.output, writes_table ? petab_parameter_table(result) : to_json(result),
                 is_empty);
  write("", common.json ? to_json(result) : to_text(result));
  if (!arguments.draws.empty() && result.posterior)
    write(arguments.draws, draws_format == Format::json ? draws_json(result) : draws_csv(result));
  if (!arguments.rows.empty()) write_result(arguments.rows, to_csv(rows(result)), is_empty);
  const auto drawn = [&](std::optional<double> from, std::optional<double> to) {
    FitCurves fitted = curves(result, from, to);
    fitted.curves.logarithmic = common.log;
    return fitted;
  };
  if (!common.plot.empty())
    write_result(common.plot, plot_svg(drawn(common.from, common.to)), is_empty);
  if (!arguments.report.empty())
    write_result(arguments.report, report_html(result, drawn({}, {}), diagnostics(result)),
                 is_empty);
  if (!arguments.stats.empty()) write(arguments.stats, statistics_json(result));
  return common.exit_status(result.converged, result.warnings);
}

}  // namespace

std::function<int()> declare_fit(Options& options) {
  const auto arguments = std::make_shared<FitArguments>();
  FitOptions& fit = arguments->options;
  options.list("--estimate", fit.estimate, "A,B",
               "The parameters and initial values (x.0) to estimate");
  options.flag("--evaluate", arguments->evaluate, "Score the given values without changing them");
  options.list("--each", fit.each, "A,B", "Estimate these once for each experiment");
  options.list("--noise", arguments->noise, "[VARIABLE=]KIND,...",
               "auto, shared, separate, proportional, combined, log or poisson");
  options.list("--sigma", arguments->sigma, "VARIABLE=SD,...", "Known standard deviations");
  options.list("--bounds", arguments->bounds, "NAME=LOW:HIGH,...",
               "In place of the model's min and max");
  options.list("--prior", arguments->prior, "NAME=KIND:CENTRE:SD,...",
               "A normal or lognormal prior");
  options.count("--starts", fit.starts, "How many starts; by default, until several agree");
  options.count("--seed", arguments->seed, "Of the random starts and the chains");
  options.count("--first-start", arguments->first_start, "To share the starts among machines");
  options.count("--threads", fit.threads, "The result does not depend on it");
  options.number("--decay", fit.decay, "Of a network's weights; by default the data choose it");
  options.number("--validation", fit.validation,
                 "The share of the data held out to choose a network");
  options.flag("--profile", fit.profile, "Intervals by profile likelihood");
  options.list("--derive", fit.derive, "A,B",
               "Give intervals for these values, which follow from the estimates");
  options.flag("--posterior", fit.posterior,
               "Draw from the posterior; by default of all that have a prior");
  options.count("--chains", fit.chains, "Of the posterior (4 by default)");
  options.count("--warmup", fit.warmup, "The draws in which each chain adapts (500 by default)");
  options.count("--samples", fit.samples, "The draws that each chain keeps (1000 by default)");
  options.text("--draws", arguments->draws, "FILE",
               "Write the posterior's draws as CSV, or as JSON for ArviZ");
  options.text("--rows", arguments->rows, "FILE.csv",
               "Write each measurement with its prediction and residuals");
  options.text("--report", arguments->report, "FILE.html", "Write the whole fit as one page");
  options.text("--stats", arguments->stats, "FILE.json",
               "Write the back end and the work of the fit");
  arguments->common.declare(options);
  return [arguments] { return run_fit(*arguments); };
}

}  // namespace odesmith::cli
