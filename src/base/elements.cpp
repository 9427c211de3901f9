#include "base/elements.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

namespace odesmith {

std::optional<ElementName> element_name(std::string_view name) {
  const std::size_t bracket = name.rfind('[');
  if (bracket == std::string_view::npos || bracket == 0 || !name.ends_with(']')) return {};
  ElementName element{.array = name.substr(0, bracket), .indices = {}};
  const char* const last = &name.back();
  for (const char* at = &name[bracket]; at != last;) {
    long index = 0;
    const auto [end, error] = std::from_chars(at + 1, last, index);
    if (error != std::errc{} || (end != last && *end != ',')) return {};
    element.indices.push_back(index);
    at = end;
  }
  return element;
}

std::vector<std::size_t> elements_of(std::string_view array, std::span<const std::string> names) {
  std::vector<std::pair<std::vector<long>, std::size_t>> found;
  for (std::size_t place = 0; place < names.size(); ++place) {
    if (!names[place].starts_with(array)) continue;
    auto element = element_name(names[place]);
    if (element && element->array == array) found.emplace_back(std::move(element->indices), place);
  }
  std::ranges::sort(found);
  std::vector<std::size_t> places;
  places.reserve(found.size());
  for (const auto& element : found) places.push_back(element.second);
  return places;
}

}  // namespace odesmith
