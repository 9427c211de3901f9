#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "odesmith/output.hpp"
#include "report/tables.hpp"

namespace odesmith {

std::string SweepWriter::cell(const std::string& text) const {
  return json_ ? json_string(text) : csv_cell(text);
}

void SweepWriter::add_header(std::string& text, const std::vector<std::string>& names) {
  has_header_ = true;
  if (json_) text += R"({"header":[)";
  for (const std::string& name : names) (text += cell(name)) += ',';
  text.back() = json_ ? ']' : '\n';
  if (json_) text += R"(,"rows":[)";
}

void SweepWriter::add_number(std::string& text, double value) const {
  if (std::isfinite(value)) {
    std::array<char, 32> digits{};
    text.append(digits.data(),
                std::to_chars(digits.begin(), digits.end(), value == 0 ? 0.0 : value).ptr);
  } else {
    text += json_ ? "null" : std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf";
  }
  text += ',';
}

void SweepWriter::open_row(std::string& text) {
  if (json_) text += std::exchange(has_rows_, true) ? ",\n[" : "\n[";
}

std::string SweepWriter::rows(const Sweep& part) {
  std::string text;
  if (!has_header_) {
    std::vector<std::string> names{"sweep_run"};
    names.insert(names.end(), part.varied.begin(), part.varied.end());
    names.push_back(part.time_name);
    names.insert(names.end(), part.names.begin(), part.names.end());
    names.emplace_back("sweep_status");
    add_header(text, names);
  }
  const std::size_t width = part.names.size();
  const std::string ok = cell("ok");
  for (std::size_t run = 0; run < part.runs; ++run) {
    std::string start = fmt::format("{},", part.first_run + run);
    for (std::size_t k = 0; k < part.varied.size(); ++k)
      add_number(start, part.settings[run * part.varied.size() + k]);
    const auto trouble = part.troubles.find(part.first_run + run);
    const std::string status = trouble == part.troubles.end() ? ok : cell(trouble->second);
    const std::size_t first = run * part.rows;
    for (std::size_t row = first;
         row < first + part.rows && (row == first || !std::isnan(part.times[row])); ++row) {
      open_row(text);
      text += start;
      add_number(text, part.times[row]);
      for (std::size_t k = 0; k < width; ++k) add_number(text, part.values[row * width + k]);
      (text += status) += json_ ? ']' : '\n';
    }
  }
  return text;
}

std::string SweepWriter::rows(const Bands& bands) {
  std::string text;
  std::vector<std::string> names{"sweep_quantile", bands.time.name};
  for (const Label& variable : bands.variables) names.push_back(variable.name);
  add_header(text, names);
  for (std::size_t row = 0; row < bands.times.size(); ++row) {
    for (std::size_t j = 0; j < bands.levels.size(); ++j) {
      open_row(text);
      add_number(text, bands.levels[j]);
      add_number(text, bands.times[row]);
      for (std::size_t k = 0; k < bands.variables.size(); ++k)
        add_number(text, bands.value(row, k, j));
      text.back() = json_ ? ']' : '\n';
    }
  }
  return text;
}

std::string SweepWriter::end(const std::vector<std::string>& warnings) const {
  if (!json_) return "";
  std::string list;
  for (const std::string& warning : warnings) list += (list.empty() ? "" : ",") + cell(warning);
  return "],\n\"warnings\":[" + list + "]}\n";
}

}  // namespace odesmith
