#include "cli/lists.hpp"

#include "cli/options.hpp"
#include "odesmith/error.hpp"
#include "odesmith/text.hpp"

namespace odesmith::cli {

std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> parts(1);
  int depth = 0;
  for (const char c : text) {
    depth += (c == '[' ? 1 : 0) - (c == ']' ? 1 : 0);
    if (c == ',' && depth <= 0) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  return parts;
}

ArrayValue option_array(const std::string& option, std::string_view text) {
  constexpr std::size_t max_dimensions = 20;
  ArrayValue array;
  std::vector<std::string> entries{std::string(text)};
  while (trim(entries[0]).starts_with('[') && array.shape.size() < max_dimensions) {
    const std::vector<std::string> lists = std::exchange(entries, {});
    for (const std::string& spaced : lists) {
      const std::string_view list = trim(spaced);
      if (!list.starts_with('[') || !list.ends_with(']'))
        refuse(option + ": " + quote(list) + " is not a list", "write [1,2,3], within quotes");
      const std::vector<std::string> parts = split_list(list.substr(1, list.size() - 2));
      if (entries.empty()) array.shape.push_back(parts.size());
      if (parts.size() != array.shape.back())
        refuse(option + ": the rows of " + quote(text) + " differ in length");
      entries.insert(entries.end(), parts.begin(), parts.end());
    }
  }
  for (const std::string& entry : entries) array.values.push_back(option_number(option, entry));
  return array;
}

}  // namespace odesmith::cli
