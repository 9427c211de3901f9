#include <algorithm>
#include <map>
#include <set>

#include "base/elements.hpp"
#include "odesmith/curves.hpp"

namespace odesmith {
namespace {

constexpr std::size_t handful = 7;      // So many curves have a colour each.
constexpr double least_fill = 1.0 / 3;  // A triangle fills half of its box.

struct NamedElement {
  std::vector<long> indices;
  std::size_t column;
  bool is_picked;
};

// The elements of one array. `suffix` is what follows the brackets.
struct ElementGroup {
  std::string_view array, suffix;
  std::vector<NamedElement> elements{};
};

std::vector<ElementGroup> element_groups(std::span<const std::string> names,
                                         std::span<const std::string> picked) {
  const std::set<std::string_view> is_picked(picked.begin(), picked.end());
  std::map<std::tuple<std::string_view, std::string_view, std::size_t>, std::size_t> places;
  std::vector<ElementGroup> groups;
  for (std::size_t column = 0; column < names.size(); ++column) {
    const std::string_view name = names[column];
    const std::size_t end = name.rfind(']') + 1;
    auto element = element_name(name.substr(0, end));
    if (!element) continue;
    const auto [place, is_new] = places.try_emplace(
        {element->array, name.substr(end), element->indices.size()}, groups.size());
    if (is_new) groups.push_back({element->array, name.substr(end)});
    groups[place->second].elements.push_back(
        {std::move(element->indices), column, is_picked.contains(name)});
  }
  return groups;
}

// The range of each index, unless the elements lie scattered in those.
std::optional<std::vector<IndexRange>> filled_box(const std::vector<NamedElement>& elements) {
  std::vector<IndexRange> box;
  double cells = 1;
  for (std::size_t k = 0; k < elements[0].indices.size(); ++k) {
    const auto [low, high] =
        std::ranges::minmax_element(elements, {}, [k](auto& one) { return one.indices[k]; });
    cells *= static_cast<double>(high->indices[k]) - static_cast<double>(low->indices[k]) + 1;
    if (least_fill * cells > static_cast<double>(elements.size())) return std::nullopt;
    box.push_back(
        {low->indices[k], static_cast<std::size_t>(high->indices[k] - low->indices[k]) + 1});
  }
  return box;
}

ArrayColumns columns_in_box(const ElementGroup& group, const std::vector<IndexRange>& box) {
  ArrayColumns array;
  std::vector<std::optional<long>> held;
  std::string slice;
  std::size_t cells = 1;
  for (const IndexRange& range : box) {
    const bool is_free = range.count > 1 && array.indices.size() < 2;
    const long middle = range.first + static_cast<long>((range.count - 1) / 2);
    held.push_back(is_free ? std::nullopt : std::optional(middle));
    slice += (slice.empty() ? "[" : ",") + (is_free ? ":" : std::to_string(middle));
    if (!is_free) continue;
    array.indices.push_back(range);
    cells *= range.count;
  }
  array.name = group.array;
  if (array.indices.size() < box.size() || group.suffix.starts_with('.')) array.name += slice + "]";
  array.name += group.suffix;
  array.cells.resize(cells);
  for (const auto& [indices, column, is_picked] : group.elements) {
    if (!is_picked) array.replaced.push_back(column);
    std::size_t cell = 0;
    bool is_drawn = true;
    for (std::size_t k = 0; k < box.size(); ++k) {
      is_drawn &= held[k].value_or(indices[k]) == indices[k];
      if (!held[k])
        cell = cell * box[k].count + static_cast<std::size_t>(indices[k] - box[k].first);
    }
    if (is_drawn) array.cells[cell] = column;
  }
  return array;
}

}  // namespace

std::vector<ArrayColumns> find_arrays(std::span<const std::string> names,
                                      std::span<const std::string> picked) {
  std::vector<ArrayColumns> arrays;
  for (const ElementGroup& group : element_groups(names, picked)) {
    std::set<std::vector<long>> unpicked;
    for (const NamedElement& element : group.elements) {
      if (!element.is_picked) unpicked.insert(element.indices);
    }
    if (unpicked.size() <= handful) continue;
    if (const auto box = filled_box(group.elements)) arrays.push_back(columns_in_box(group, *box));
  }
  return arrays;
}

}  // namespace odesmith
