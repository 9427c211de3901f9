#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "odesmith/output.hpp"
#include "report/check_text.hpp"
#include "report/tables.hpp"

namespace odesmith {
namespace {

constexpr double notable_order_gap = 0.3;

using Cells = std::vector<std::string>;

// The text is empty if there is only the heading.
std::string table(const std::vector<Cells>& rows) {
  std::vector<std::string> lines(rows.size());
  for (std::size_t c = 0; c < rows[0].size(); ++c) {
    std::size_t width = 0;
    for (const Cells& row : rows) width = std::max(width, character_count(row[c]));
    for (std::size_t r = 0; r < rows.size(); ++r)
      lines[r] += printable(rows[r][c]) + std::string(width + 2 - character_count(rows[r][c]), ' ');
  }
  std::string text;
  for (const std::string& line : lines) (text += trim(line)) += '\n';
  return rows.size() > 1 ? "\n" + text : "";
}

std::string wrapped(std::string_view text) {
  constexpr std::size_t width = 80;
  std::string lines;
  while (text.size() > width && text.rfind(' ', width) != std::string_view::npos) {
    const std::size_t end = text.rfind(' ', width);
    (lines += text.substr(0, end)) += '\n';
    text.remove_prefix(end + 1);
  }
  return (lines += text) += '\n';
}

std::vector<Cells> error_rows(const Convergence& convergence) {
  std::vector<Cells> rows{
      {"step", convergence.variable + " at the end", "largest error", "ratio", ""}};
  for (const auto& [step, value, error, ratio, stable] : convergence.rows) {
    rows.push_back({fmt::format("{:.6g}", step), fmt::format("{:.9g}", value),
                    fmt::format("{:.3e}", error), ratio ? rounded(*ratio, 3) : "-",
                    stable ? "" : "unstable"});
  }
  return rows;
}

bool shows_its_order(const Convergence& convergence) {
  return !convergence.order ||
         std::abs(*convergence.order - convergence.method_order) <= notable_order_gap;
}

}  // namespace

std::string scale_origin(const Check::Variable& variable) {
  constexpr std::array words{"none", "nominal", "propagated from ", "run", "initial value"};
  return words.at(static_cast<std::size_t>(variable.scale_from)) + variable.propagated_from;
}

std::string to_text(const Check& check) {
  std::string text;
  for (const std::vector<Cells>& rows : check_tables(check)) text += table(rows);
  text += reactions_text(check);
  return text.empty() ? text : text.substr(1);
}

std::string to_text(const Convergence& convergence) {
  if (convergence.rows.empty()) return {};
  std::string text = table(error_rows(convergence)).substr(1);
  if (!convergence.order) return text;
  text += fmt::format("\nobserved order {:.2f}\n", *convergence.order);
  if (shows_its_order(convergence)) return text;
  return text + fmt::format(
                    "The method has order {}. It shows that only with small enough steps, and on a "
                    "smooth solution.\n",
                    convergence.method_order);
}

std::string to_text(const MethodComparison& comparison) {
  std::vector<Cells> errors;
  std::vector<Cells> orders{{"method", "observed order", "in theory"}};
  for (const Convergence& one : comparison.methods) {
    if (one.rows.empty()) return {};
    std::vector<Cells> rows = error_rows(one);
    for (std::size_t k = errors.empty() ? 0 : 1; k < rows.size(); ++k) {
      rows[k].insert(rows[k].begin(), k == 0 ? "method" : one.method);
      errors.push_back(std::move(rows[k]));
    }
    orders.push_back({one.method, one.order ? fmt::format("{:.2f}", *one.order) : "-",
                      std::to_string(one.method_order)});
  }
  if (errors.empty()) return {};
  std::string text = table(errors).substr(1) + table(orders);
  if (!std::ranges::all_of(comparison.methods, shows_its_order))
    text += "A method shows its order only with small enough steps, and on a smooth solution.\n";
  return text;
}

std::string to_text(const Diagnosis& diagnosis) {
  std::string text;
  for (const std::string& finding : diagnosis.findings)
    text += (text.empty() ? "" : "\n") + wrapped(finding);
  std::vector<Cells> rows{{"state", "global error", "of its size"}};
  for (const auto& [name, absolute, relative] : diagnosis.global_error)
    rows.push_back({name, fmt::format("{:.1e}", absolute), fmt::format("{:.1e}", relative)});
  return text + table(rows);
}

std::string to_text(const ClosedForm& closed_form) {
  if (closed_form.solution.empty()) return {};
  std::string text;
  for (const auto& formula : closed_form.solution)
    text += formula.name + " = " + formula.text + "\n";
  if (const auto& constants = closed_form.constants; !constants.empty())
    text += fmt::format("  for any constant{} {}\n", constants.size() > 1 ? "s" : "",
                        in_words(constants));
  for (const std::string& condition : closed_form.conditions) text += "  if " + condition + "\n";
  text += "\nIn LaTeX:\n";
  for (const auto& formula : closed_form.solution) text += formula.latex + "\n";
  if (!closed_form.max_error) return text;
  return text + fmt::format("\n{} differs from the numerical solution by at most {:.1e}.\n",
                            closed_form.has_trial_values ? "With trial values, it" : "It",
                            *closed_form.max_error);
}

}  // namespace odesmith
