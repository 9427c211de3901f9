#pragma once

#include <string>
#include <vector>

#include "odesmith/analysis_results.hpp"
#include "odesmith/results.hpp"

namespace odesmith {

/// Text stays text: a spreadsheet would run a cell that starts like a formula.
std::string csv_cell(std::string_view text);
std::string json_string(const std::string& text);

/// Says in words where the variable's scale comes from.
std::string scale_origin(const Check::Variable& variable);

using Row = std::vector<std::string>;

/// A header, then a row for each estimate.
std::vector<Row> parameter_rows(const Fit& fit);

/// A header, then a row for each subject of a population.
std::vector<Row> subject_rows(const Fit::Population& population);

/// These lines stand below that table.
std::vector<std::string> summary_lines(const Fit& fit);

}  // namespace odesmith
