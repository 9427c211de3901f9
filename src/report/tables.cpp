#include "report/tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "odesmith/output.hpp"

namespace odesmith {
namespace {

constexpr double strong_correlation = 0.99;

std::string aligned(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(rows[0].size());
  for (const Row& row : rows) {
    for (std::size_t c = 0; c < row.size(); ++c)
      widths[c] = std::max(widths[c], character_count(row[c]));
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t c = 0; c < row.size(); ++c)
      line += row[c] + std::string(widths[c] - character_count(row[c]) + 2, ' ');
    text += std::string(trim(line)) + "\n";
  }
  return text;
}

std::string digits_of(std::string_view form, std::optional<double> value, const char* otherwise) {
  return value ? fmt::format(fmt::runtime(form), *value) : otherwise;
}

Row estimate_row(const Fit& fit, const Estimate& e) {
  // Digits that the data do not hold would mislead.
  const bool vague = fit.converged && e.standard_error.value_or(INFINITY) > std::abs(e.value);
  Row row{printable(e.name),
          digits_of(fit.posterior ? "{:.4g}"
                    : vague       ? "({:.2g})"
                                  : "{:.6g}",
                    e.value, ""),
          digits_of("{:.3g}", e.standard_error, "-")};
  if (fit.population) row.push_back(digits_of("{:.3g}", e.sandwich_error, "-"));
  row.push_back(e.lower || e.upper
                    ? digits_of("{:.4g}", e.lower, "?") + " to " + digits_of("{:.4g}", e.upper, "?")
                    : "not determined");
  if (fit.posterior)
    row.insert(row.end(), {digits_of("{:.3f}", e.rhat, "-"), digits_of("{:.0f}", e.ess, "-")});
  row.push_back(printable(e.unit));
  return row;
}

std::vector<std::string> opening_lines(const Fit& fit) {
  const char* doubt = fit.converged ? "" : ", not converged";
  if (const auto& posterior = fit.posterior) {
    return {fmt::format("{} measurements, {} chains of {} draws, {} divergences", fit.measurements,
                        posterior->chains, posterior->samples, posterior->divergences)};
  }
  if (!fit.population) {
    return {fmt::format("{} measurements, residual sum of squares {:.6g}, AIC {:.2f}{}",
                        fit.measurements, fit.rss, fit.aic, doubt)};
  }
  std::string shrinkage;
  for (const auto& [name, percent] : fit.population->shrinkage)
    shrinkage += fmt::format("{} {} {:.0f} %", shrinkage.empty() ? "" : ",", printable(name),
                             std::round(percent) + 0.0);
  return {fmt::format("{} subjects, {} measurements, objective {:.4f} by {}, AIC {:.2f}{}",
                      fit.population->subjects.size(), fit.measurements, fit.population->ofv,
                      fit.population->method, fit.aic, doubt),
          "shrinkage:" + shrinkage};
}

}  // namespace

std::string csv_cell(std::string_view text) {
  const bool like_formula = text.find_first_of("=+-@") == 0 && !parse_number(text);
  std::string cell = (like_formula ? "'" : "") + printable(text);
  if (cell.find_first_of(",\";") == std::string::npos) return cell;
  for (std::size_t at = 0; (at = cell.find('"', at)) != std::string::npos; at += 2)
    cell.insert(at, 1, '"');
  return '"' + cell + '"';
}

std::vector<Row> parameter_rows(const Fit& fit) {
  const bool has_units =
      std::ranges::any_of(fit.parameters, [](const Estimate& e) { return !e.unit.empty(); });
  std::vector<Row> rows{{"parameter", "value", "std. error", "95 % interval"}};
  if (fit.population) rows[0].insert(rows[0].end() - 1, "sandwich");
  if (fit.posterior)
    rows = {{"parameter", "median", "std. dev.", "95 % interval", "R-hat", "effective"}};
  rows[0].emplace_back(has_units ? "unit" : "");
  for (const Estimate& e : fit.parameters) rows.push_back(estimate_row(fit, e));
  for (const Estimate& e : fit.derived) rows.push_back(estimate_row(fit, e));
  return rows;
}

std::vector<Row> subject_rows(const Fit::Population& population) {
  std::vector<Row> rows{{"subject"}};
  for (const Fit::Subject& subject : population.subjects) {
    rows.push_back({printable(subject.label)});
    for (const Values* values : {&subject.effects, &subject.values}) {
      for (const auto& [name, value] : *values) {
        if (rows.size() == 2) rows[0].push_back(printable(name));
        rows.back().push_back(fmt::format("{:.4g}", value));
      }
    }
  }
  return rows;
}

std::vector<std::string> summary_lines(const Fit& fit) {
  if (fit.measurements == 0) return {};
  std::vector<std::string> lines = opening_lines(fit);
  bool is_weighted = false;
  for (const auto& [name, rmse] : fit.rmse) {
    std::string line = fmt::format("root mean square error of {}: {:.4g}", printable(name), rmse);
    const auto levels = fit.noise.find(name);
    is_weighted |= levels == fit.noise.end();
    for (const auto& [kind, level] : levels == fit.noise.end() ? Values() : levels->second) {
      if (kind != "sd" || levels->second.size() > 1 || fit.population || fit.posterior)
        line += fmt::format(", {} {:.3g}", kind, level);
    }
    if (fit.training && fit.training->validation_rmse.contains(name))
      line += fmt::format(" ({:.4g} on held-out data)", fit.training->validation_rmse.at(name));
    lines.push_back(std::move(line));
  }
  if (!fit.posterior && (is_weighted || (fit.parameters.empty() && !fit.training)))
    lines.push_back(fmt::format("negative log-likelihood {:.9g}", fit.nllh));
  if (fit.chi2) lines.push_back(fmt::format("chi2 {:.9g}", *fit.chi2));
  if (fit.log_posterior) lines.push_back(fmt::format("log-posterior {:.9g}", *fit.log_posterior));
  std::vector<std::string> pairs;
  for (std::size_t i = 0; i < fit.correlation.size(); ++i) {
    for (std::size_t j = i + 1; j < fit.correlation.size(); ++j) {
      if (!(std::abs(fit.correlation[i][j]) > strong_correlation)) continue;
      pairs.push_back(printable(fmt::format("{} with {} ({:.3f})", fit.parameters[i].name,
                                            fit.parameters[j].name, fit.correlation[i][j])));
    }
  }
  if (!pairs.empty()) lines.push_back("strongly correlated: " + in_words(pairs));
  if (const auto& training = fit.training) {
    lines.push_back(
        fmt::format("{} weights with a decay of {:.2g}; the data determine {:.0f} numbers; the "
                    "best of {} starts",
                    training->weights, training->decay, training->determined, fit.starts));
  } else if (fit.starts > 1) {
    lines.push_back(fmt::format("{} of {} starts reached this fit", fit.starts_agreed, fit.starts));
  }
  return lines;
}

std::string to_text(const Fit& fit) {
  std::string text =
      fit.parameters.empty() && fit.derived.empty() ? "" : aligned(parameter_rows(fit)) + "\n";
  for (const std::string& line : summary_lines(fit)) text += line + "\n";
  return text;
}

}  // namespace odesmith
