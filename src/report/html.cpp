#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/option_names.hpp"
#include "odesmith/output.hpp"
#include "report/fit_figures.hpp"
#include "report/inference_figures.hpp"
#include "report/tables.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_correlated = 16;  // A larger table is no longer read.

constexpr std::string_view style = R"(
body { font: 15px/1.45 Helvetica, Arial, sans-serif; color: #222; background: white;
       max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h2 { margin-top: 2rem; border-bottom: 1px solid #ddd; }
table { border-collapse: collapse; display: block; overflow-x: auto; white-space: nowrap; }
th, td { padding: .2rem .7rem; text-align: right; font-variant-numeric: tabular-nums; }
tr > :first-child { text-align: left; }
tr:first-child { border-bottom: 1px solid #555; }
pre { background: #f6f6f6; padding: 1rem; white-space: pre-wrap; }
svg { max-width: 100%; height: auto; }
.warnings { background: #fff4e0; border-left: 4px solid #d55e00; padding: .6rem 2rem; }
)";

template <class Rows>
std::string html_table(const Rows& rows) {
  std::string html = "<table>\n";
  for (const auto& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row)
      html += fmt::format("<{0}>{1}</{0}>", &row == &rows.front() ? "th" : "td", escaped(cell));
    html += "</tr>\n";
  }
  return html + "</table>\n";
}

std::string list(const std::vector<std::string>& items, std::string_view kind) {
  std::string html;
  for (const std::string& item : items) html += "<li>" + escaped(item) + "</li>\n";
  return items.empty() ? "" : fmt::format("<ul class=\"{}\">\n{}</ul>\n", kind, html);
}

std::string section(std::string_view title, const std::string& body) {
  return body.empty() ? "" : fmt::format("<h2>{}</h2>\n{}", title, body);
}

std::string correlations(const Fit& fit) {
  if (fit.correlation.size() < 2 || fit.correlation.size() > max_correlated) return "";
  std::vector<std::vector<std::string>> rows{{""}};
  for (std::size_t i = 0; i < fit.correlation.size(); ++i) {
    rows[0].push_back(fit.parameters[i].name);
    rows.push_back({fit.parameters[i].name});
    for (const double value : fit.correlation[i])
      rows.back().push_back(std::isnan(value) ? "-" : fmt::format("{:.2f}", value));
  }
  return html_table(rows);
}

std::string alternatives(const Fit& fit) {
  if (fit.alternatives.empty()) return "";
  std::vector<std::vector<std::string>> rows{{"parameter", "reported"}};
  for (const Estimate& estimate : fit.parameters)
    rows.push_back({estimate.name, fmt::format("{:.4g}", estimate.value)});
  rows.push_back({"negative log-likelihood", fmt::format("{:.3f}", fit.nllh)});
  for (const auto& [values, nllh] : fit.alternatives) {
    rows[0].emplace_back("other");
    for (std::size_t j = 0; j < fit.parameters.size(); ++j)
      rows[j + 1].push_back(fmt::format("{:.4g}", values.at(fit.parameters[j].name)));
    rows.back().push_back(fmt::format("{:.3f}", nllh));
  }
  return html_table(rows);
}

std::string equations(const Fit& fit, const std::string& text) {
  std::string html = "<pre>";
  for (std::size_t begin = 0; begin < text.size();) {
    const std::size_t end = std::min(text.find('\n', begin), text.size());
    html += escaped(std::string_view(text).substr(begin, end - begin)) + "\n";
    begin = end + 1;
  }
  std::vector<std::string> fixed;
  fixed.reserve(fit.fixed.size());
  for (const auto& [name, value] : fit.fixed)
    fixed.push_back(fmt::format("{} was set to {}", name, value));
  return html + "</pre>\n" + list(fixed, "fixed");
}

}  // namespace

std::string report_html(const Fit& fit, FitCurves fitted, const FitDiagnostics& diagnostics) {
  const bool has_errors = fitted.has_bands && !fit.posterior;
  const bool logarithmic = fitted.curves.logarithmic;
  const Label time = fitted.curves.time;
  std::string html = fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<title>Fit of {0}</title>\n<style>{1}</style>\n</head>\n<body>\n<h1>Fit of {0}</h1>\n",
      escaped(fitted.curves.title), style);
  html += list(fit.warnings, "warnings");
  html += section("Estimates", (fit.parameters.empty() ? "" : html_table(parameter_rows(fit))) +
                                   list(summary_lines(fit), "summary"));
  html += section("Fit", plot_svg(std::move(fitted)));
  std::string networks;
  for (const auto& response : diagnostics.responses) networks += to_svg(response_figure(response));
  html += section("What the networks learned", networks);
  std::string residuals;
  if (!diagnostics.residuals.variables.empty() && diagnostics.checks.empty())
    residuals += to_svg(residuals_figure(diagnostics.residuals));
  if (!diagnostics.rows.empty()) residuals += to_svg(goodness_grid(diagnostics.rows, time));
  html += section("Residuals", residuals);
  std::string checks;
  for (const auto& check : diagnostics.checks)
    checks += to_svg(check_figure(check, time, logarithmic));
  html += section("Predictive check", checks);
  if (fit.population) html += section("Subjects", html_table(subject_rows(*fit.population)));
  if (fit.posterior)
    html += section("Posterior", to_svg(trace_grid(fit)) +
                                     (fit.parameters.size() > 1 ? to_svg(pair_grid(fit)) : ""));
  html += section("Correlations", correlations(fit));
  std::string profiles;
  for (const auto& profile : diagnostics.profiles)
    profiles += to_svg(profile_figure(profile, diagnostics.profile_limit));
  if (profiles.empty() && has_errors)
    profiles = "<p>The intervals come from the linearised model. With <code>" + option("profile") +
               "</code> they come from profiles, which are drawn here.</p>\n";
  html += section("Profiles", profiles);
  if (fit.starts > 1) html += section("Starts", to_svg(starts_figure(diagnostics.starts)));
  html += section("Other optima", alternatives(fit));
  html += section("Equations", equations(fit, diagnostics.equations));
  return html + "</body>\n</html>\n";
}

}  // namespace odesmith
