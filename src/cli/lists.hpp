#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "odesmith/options.hpp"

namespace odesmith::cli {

/// The parts of `text` between the commas that lie outside square brackets.
std::vector<std::string> split_list(std::string_view text);

/// Reads "[1, 2]" or "[[1, 2], [3, 4]]". Refuses other text on behalf of `option`.
ArrayValue option_array(const std::string& option, std::string_view text);

}  // namespace odesmith::cli
