#pragma once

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

}  // namespace odesmith
