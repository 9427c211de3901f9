#pragma once

#include <algorithm>
#include <cstring>
#include <span>

#include "lower/system.hpp"

namespace odesmith {

/// Calls `visit` with each place of `old` where `now` differs. An instant changes few of many
/// values, so equal blocks are passed over whole.
template <class Visitor>
void for_each_change(std::span<const double> old, const double* now, const Visitor& visit) {
  constexpr std::size_t block = 64;
  for (std::size_t first = 0; first < old.size(); first += block) {
    const std::size_t end = std::min(first + block, old.size());
    if (old.size() > block &&
        std::memcmp(&old[first], now + first, (end - first) * sizeof(double)) == 0)
      continue;
    for (std::size_t i = first; i < end; ++i) {
      if (!identical(old[i], now[i])) visit(i);
    }
  }
}

}  // namespace odesmith
