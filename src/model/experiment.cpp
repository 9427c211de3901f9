#include "model/experiment.hpp"

#include <algorithm>

namespace odesmith {

std::string label_key(std::string_view label) {
  const std::size_t digits = std::min(label.find_first_not_of("0123456789"), label.size());
  const std::string_view rest = label.substr(digits);
  const bool is_whole = rest.empty() || (rest.size() > 1 && (rest[0] == '.' || rest[0] == ',') &&
                                         rest.find_first_not_of('0', 1) == std::string_view::npos);
  if (digits == 0 || !is_whole) return std::string(label);
  const std::size_t first = std::min(label.find_first_not_of('0'), digits - 1);
  return std::string(label.substr(first, digits - first));
}

}  // namespace odesmith
