#pragma once

#include <string>
#include <vector>

#include "odesmith/analysis_results.hpp"

namespace odesmith {

/// The rows of each table of `check`, the first its heading. A long array takes one row.
std::vector<std::vector<std::vector<std::string>>> check_tables(const Check& check);

/// The equations of the species and what they conserve, each part after an empty line.
std::string reactions_text(const Check& check);

}  // namespace odesmith
