#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace odesmith {

/// A name such as `u[3,4]`. Every format spells the elements of its arrays so.
struct ElementName {
  std::string_view array;
  std::vector<long> indices;
};

std::optional<ElementName> element_name(std::string_view name);

/// The places in `names` of the elements of `array`, in the order of their indices.
std::vector<std::size_t> elements_of(std::string_view array, std::span<const std::string> names);

/// "u[3,4]", or "u" without indices.
std::string element_text(std::string_view array, std::span<const long> indices);

/// `name` without the blanks among its indices.
std::string with_close_indices(std::string name);

/// Any name with its indices taken out: `u[3]'(0)` is element 3 of the array `u'(0)`.
struct ArrayMember {
  std::string array;
  std::vector<long> indices;  // There are none if it is no element.
};

ArrayMember array_member(std::string_view name);

bool is_element_of(std::string_view name, std::string_view array);

/// Sorts the elements of one array. `name_of` gives an item's name.
template <class Item, class NameOf>
void sort_by_indices(std::vector<Item>& items, const NameOf& name_of) {
  std::vector<std::pair<std::vector<long>, Item>> keyed;
  keyed.reserve(items.size());
  for (const Item& item : items) keyed.emplace_back(array_member(name_of(item)).indices, item);
  std::ranges::stable_sort(keyed, {}, [](const auto& one) -> const auto& { return one.first; });
  std::ranges::transform(keyed, items.begin(), [](const auto& one) { return one.second; });
}

}  // namespace odesmith
