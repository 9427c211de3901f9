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
  std::array<std::size_t, std::tuple_size_v<Row>> widths{};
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
  std::vector<Row> rows{
      {"parameter", "value", "std. error", "95 % interval", has_units ? "unit" : ""}};
  const auto limit = [](std::optional<double> value) {
    return value ? fmt::format("{:.4g}", *value) : "?";
  };
  for (const Estimate& e : fit.parameters) {
    // Digits that the data do not hold would mislead.
    const bool vague = fit.converged && e.standard_error.value_or(INFINITY) > std::abs(e.value);
    rows.push_back(
        {printable(e.name),
         vague ? fmt::format("({:.2g})", e.value) : fmt::format("{:.6g}", e.value),
         e.standard_error ? fmt::format("{:.3g}", *e.standard_error) : "-",
         e.lower || e.upper ? limit(e.lower) + " to " + limit(e.upper) : "not determined",
         printable(e.unit)});
  }
  return rows;
}

std::vector<std::string> summary_lines(const Fit& fit) {
  if (fit.measurements == 0) return {};
  std::vector<std::string> lines{
      fmt::format("{} measurements, residual sum of squares {:.6g}, AIC {:.2f}{}", fit.measurements,
                  fit.rss, fit.aic, fit.converged ? "" : ", not converged")};
  bool is_weighted = false;
  for (const auto& [name, rmse] : fit.rmse) {
    std::string line = fmt::format("root mean square error of {}: {:.4g}", printable(name), rmse);
    const auto levels = fit.noise.find(name);
    is_weighted |= levels == fit.noise.end();
    for (const auto& [kind, level] : levels == fit.noise.end() ? Values() : levels->second) {
      if (kind != "sd" || levels->second.size() > 1)
        line += fmt::format(", {} {:.3g}", kind, level);
    }
    if (fit.training && fit.training->validation_rmse.contains(name))
      line += fmt::format(" ({:.4g} on held-out data)", fit.training->validation_rmse.at(name));
    lines.push_back(std::move(line));
  }
  if (is_weighted || (fit.parameters.empty() && !fit.training))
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
  std::string text = fit.parameters.empty() ? "" : aligned(parameter_rows(fit)) + "\n";
  for (const std::string& line : summary_lines(fit)) text += line + "\n";
  return text;
}

}  // namespace odesmith
