#pragma once

#include <span>
#include <vector>

#include "formats/data/columns.hpp"

namespace odesmith {

/// The dates and times of one experiment in one table, in the order of the file.
struct LocalLog {
  struct Entry {
    Cell cell;
    Microseconds* moment;
  };
  std::vector<Entry> entries;
};

/// Takes a change to or from summer time out of local times, where a regular log shows one.
void undo_summer_time(std::span<LocalLog> logs, Remarks& remarks);

}  // namespace odesmith
