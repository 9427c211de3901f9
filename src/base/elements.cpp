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

std::string element_text(std::string_view array, std::span<const long> indices) {
  std::string text(array);
  for (std::size_t k = 0; k < indices.size(); ++k)
    (text += k == 0 ? '[' : ',') += std::to_string(indices[k]);
  return indices.empty() ? text : text + ']';
}

std::string with_close_indices(std::string name) {
  for (std::size_t open = name.find('['); open != std::string::npos;
       open = name.find('[', open + 1)) {
    const std::size_t close = name.find_first_not_of("0123456789,- ", open + 1);
    if (close == std::string::npos || name[close] != ']') continue;
    std::string inside = name.substr(open, close - open);
    std::erase(inside, ' ');
    name.replace(open, close - open, inside);
  }
  return name;
}

ArrayMember array_member(std::string_view name) {
  ArrayMember member;
  for (std::size_t close = name.find(']'); close != std::string_view::npos;
       close = name.find(']')) {
    const auto element = element_name(name.substr(0, close + 1));
    member.array += element ? element->array : name.substr(0, close + 1);
    if (element)
      member.indices.insert(member.indices.end(), element->indices.begin(), element->indices.end());
    name.remove_prefix(close + 1);
  }
  member.array += name;
  return member;
}

bool is_element_of(std::string_view name, std::string_view array) {
  const std::size_t open = name.find('[');
  return open != std::string_view::npos && array.starts_with(name.substr(0, open)) &&
         name != array && array_member(name).array == array;
}

}  // namespace odesmith
