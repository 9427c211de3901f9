#include "formats/petab/origin.hpp"

#include <algorithm>
#include <functional>

namespace odesmith::petab {
namespace {

std::string as_cell(std::string_view text) {
  if (text.find_first_of("\t\n\"") == std::string_view::npos && !text.starts_with('#'))
    return std::string(text);
  // A cell's text is as the file has it, so its own quotes are still doubled.
  std::string quoted = "\"";
  for (std::size_t k = 0; k < text.size(); ++k) {
    quoted += text[k] == '"' ? "\"\"" : std::string(1, text[k]);
    if (text.substr(k).starts_with("\"\"")) ++k;
  }
  return quoted + '"';
}

// The records with all columns of their tables. The column `old` becomes `name`, with new values.
std::string rewritten(std::span<const Record> records, std::string_view old, std::string_view name,
                      const std::function<double(std::size_t)>& value_of) {
  std::vector<std::string_view> columns;
  const auto add = [&](std::string_view heading) {
    if (!heading.empty() && std::ranges::count(columns, heading) == 0) columns.push_back(heading);
  };
  for (const Record& record : records) {
    if (record.row > 1) continue;
    for (const Cell heading : record.table->row(0)) {
      if (heading.text() == old || heading.text() != name) add(heading.text());
    }
  }
  add(old);
  std::string text;
  const auto add_row = [&](const auto& cell_of) {
    for (const std::string_view column : columns) (text += cell_of(column)) += '\t';
    text.back() = '\n';
  };
  add_row([&](std::string_view column) { return as_cell(column == old ? name : column); });
  for (std::size_t k = 0; k < records.size(); ++k) {
    add_row([&](std::string_view column) {
      return column == old ? exact_digits(value_of(k)) : as_cell(records[k][column].span.text());
    });
  }
  return text;
}

}  // namespace

std::string simulation_table(const Files& files, std::span<const double> simulated) {
  return rewritten(files.measurements, "measurement", "simulation",
                   [&](std::size_t row) { return simulated[row]; });
}

std::string parameter_table(const Files& files, const Values& values) {
  return rewritten(files.parameters, "nominalValue", "nominalValue", [&](std::size_t row) {
    return values.at(files.parameters[row]["parameterId"].text());
  });
}

}  // namespace odesmith::petab
