#pragma once

#include <compare>
#include <deque>

#include "formats/data/meanings.hpp"

namespace odesmith {

/// The rows of a file or a sheet that make one table.
struct TableBlock {
  /// How well a header suits the model.
  struct Fit {
    std::size_t asked = 0;  // The columns that options name.
    std::size_t names = 0;  // The different names of the model.

    auto operator<=>(const Fit&) const = default;
  };

  const Table* table;
  std::size_t header = 0, end = 0;
  Fit fit{};
};

/// The blocks that suit the model best, in the order of the file. There is at least one. A table
/// with a row for each name is turned round, and kept in `turned`.
std::vector<TableBlock> find_blocks(const Table& table, const Meanings& meanings,
                                    std::deque<Table>& turned);

}  // namespace odesmith
