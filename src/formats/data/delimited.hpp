#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace odesmith {

/// Where the cells of a table lie in its text. It has no row that is wholly empty.
struct Grid {
  struct Range {
    std::uint32_t begin, end;
    bool empty() const { return begin == end; }
  };

  std::size_t rows() const { return row_ends.size(); }
  std::size_t first_cell(std::size_t index) const { return index == 0 ? 0 : row_ends[index - 1]; }
  /// The cells of a row, without the empty ones at its end.
  std::span<const Range> row(std::size_t index) const {
    return std::span(cells).first(row_ends[index]).subspan(first_cell(index));
  }
  /// Makes a row of the cells after the last row, unless all are empty.
  void end_row();

  std::vector<Range> cells;
  std::vector<std::uint32_t> row_ends;
  std::vector<std::uint32_t> widths;  // The cells of each row, counting the empty ones at its end.
  char delimiter = '\t';
};

/// An estimate of the cells in `text`, which takes no memory.
std::size_t count_cells(std::string_view text);

bool starts_comment(std::string_view line);

/// Finds the delimiter of `text` and splits it. The quotes and blanks around each cell are left
/// out. So are comments, but for those that may be rows, with no space after their #.
Grid split_delimited(std::string_view text);

}  // namespace odesmith
