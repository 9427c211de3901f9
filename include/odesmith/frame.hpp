#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <variant>
#include <vector>

namespace odesmith {

/// A date, a time of day or a duration.
struct Time {
  enum class Kind : std::uint8_t {
    local,     ///< A date and time with no time zone, counted from 1970.
    utc,       ///< A date and time in UTC, counted from 1970.
    clock,     ///< A time of day, counted from midnight.
    duration,  ///< The time since the experiment began.
  };
  Kind kind;
  std::chrono::microseconds value;
};

/// A cell is empty, a number, a time or text. NaN counts as empty.
using CellValue = std::variant<std::monostate, double, Time, std::string>;

struct FrameColumn {
  std::string heading;
  std::vector<CellValue> cells;
};

/// A table in memory, whose columns have one length.
using Frame = std::vector<FrameColumn>;

/// A table's file that has been read into memory, so that it can travel.
struct TableBytes {
  std::string name, bytes;
  std::string sheet{};  ///< The one to be read, of a workbook.

  /// "book.xlsx:name" is one sheet of a workbook. Throws `InputError`.
  static TableBytes read(const std::filesystem::path& path);
};

/// A frame, or a CSV, TSV or XLSX file.
using TableInput = std::variant<std::filesystem::path, Frame, TableBytes>;

}  // namespace odesmith
