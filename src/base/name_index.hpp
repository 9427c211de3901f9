#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace odesmith {

/// Finds names in a list that is kept elsewhere. It takes a quarter of a map's memory, which counts
/// in a model of a million states.
class NameIndex {
 public:
  void add(std::string_view name, std::size_t place) {
    if (2 * ++count_ > entries_.size()) {
      const auto old = std::exchange(
          entries_, std::vector<Entry>(std::max<std::size_t>(64, 2 * entries_.size())));
      for (const Entry& entry : old) {
        if (entry.place != vacant) insert(entry);
      }
    }
    insert({hash_of(name), static_cast<std::uint32_t>(place)});
  }

  /// A place that may have `name`, and of which `is_it` holds.
  template <class Test>
  std::optional<std::size_t> find(std::string_view name, const Test& is_it) const {
    if (entries_.empty()) return std::nullopt;
    const std::uint32_t hash = hash_of(name);
    for (std::size_t k = wrap(hash); entries_[k].place != vacant; k = wrap(k + 1)) {
      if (entries_[k].hash == hash && is_it(entries_[k].place)) return entries_[k].place;
    }
    return std::nullopt;
  }

 private:
  static constexpr std::uint32_t vacant = UINT32_MAX;
  struct Entry {
    std::uint32_t hash = 0, place = vacant;
  };

  static std::uint32_t hash_of(std::string_view name) {
    return static_cast<std::uint32_t>(std::hash<std::string_view>()(name));
  }
  std::size_t wrap(std::size_t k) const { return k & (entries_.size() - 1); }
  void insert(Entry entry) {
    std::size_t k = wrap(entry.hash);
    while (entries_[k].place != vacant) k = wrap(k + 1);
    entries_[k] = entry;
  }

  std::vector<Entry> entries_;
  std::size_t count_ = 0;
};

}  // namespace odesmith
