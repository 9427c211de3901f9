#pragma once

#include <optional>
#include <ranges>
#include <string>
#include <variant>
#include <vector>

#include "base/source.hpp"
#include "formats/data/delimited.hpp"
#include "formats/data/timestamp.hpp"
#include "odesmith/frame.hpp"
#include "odesmith/options.hpp"

namespace odesmith {

class Table;

/// A place in a table. Beyond the end of its row, a cell is empty.
struct Cell {
  const Table* table;
  std::size_t row, column;

  /// The cell as its user sees it. That of a number or a time serves only as a label and in
  /// messages.
  std::string_view text() const;
  /// The value of a cell whose type is number.
  const double* stored_number() const;
  /// Whether it is a number by its type, or text that reads as one in any style, percentages too.
  bool is_number() const;
  /// The value of a cell whose type is time, or of text that reads as one.
  std::optional<Timestamp> timestamp() const;

  /// The cell in its file, if the table is delimited text; else the default span.
  Span span() const;
  /// The name of the table and the number of the row, for a message.
  std::string where() const;
};

/// Throws an `InputError` that shows the row and underlines `cell`.
[[noreturn]] void refuse(Cell cell, std::string_view message, std::string_view hint = {});

/// Rows of cells, which have no meaning for a model yet. The cells of a sheet or a frame have
/// types; those of delimited text are all text. Empty rows are left out.
class Table {
 public:
  enum class Format : std::uint8_t { delimited, sheet, frame };

  explicit Table(Source source);
  explicit Table(const Frame& frame);
  /// An empty sheet of a workbook.
  explicit Table(std::string name) : name_(std::move(name)), format_(Format::sheet) {}

  /// Adds a cell to a sheet or a frame, to the right of the last one or in a later row.
  void add(std::size_t row_number, std::size_t column, const CellValue& value);

  const std::string& name() const { return name_; }
  Format format() const { return format_; }
  bool is_delimited() const { return format_ == Format::delimited; }
  char delimiter() const { return grid_.delimiter; }
  std::size_t rows() const { return grid_.rows(); }
  /// The bytes that the text of all cells takes.
  std::size_t text_size() const { return text().size(); }

  Cell cell(std::size_t row, std::size_t column) const { return {this, row, column}; }
  /// The cells of a row, without the empty ones at its end.
  auto row(std::size_t index) const {
    struct CellAt {
      Cell first;
      Cell operator()(std::size_t column) const { return {first.table, first.row, column}; }
    };
    return std::views::transform(std::views::iota(std::size_t{0}, length(index)),
                                 CellAt{cell(index, 0)});
  }
  /// The number of cells in a row, without the empty ones at its end.
  std::size_t length(std::size_t index) const;
  /// The number of cells in a row of delimited text, with the empty ones at its end.
  std::size_t width(std::size_t index) const { return grid_.widths[index]; }
  /// Whether an empty row stands above this one.
  bool follows_gap(std::size_t index) const;
  /// Whether a row of delimited text starts with a # that is not in quotes.
  bool is_comment(std::size_t index) const;

  /// The rows from `first` to before `end` as columns, from the column `side` on.
  Table turned(std::size_t first, std::size_t end, std::size_t side) const;

 private:
  friend Cell;
  friend void refuse(Cell cell, std::string_view message, std::string_view hint);
  using Stored = std::variant<std::monostate, double, Time>;  // Text needs no value.

  std::string_view text() const { return is_delimited() ? source_.text() : shown_; }
  std::optional<std::size_t> find(Cell cell) const;
  Grid::Range range(Cell cell) const;
  const Stored* stored(Cell cell) const;

  std::string name_;
  Format format_;
  Grid grid_;
  Source source_;  // The text of a delimited table.
  // A sheet or a frame keeps only the cells that are not empty, each with its column.
  std::string shown_;
  std::vector<Stored> values_;
  std::vector<std::uint32_t> columns_, row_numbers_;
  std::vector<std::uint32_t> turned_from_;  // The row that each column was, if a sheet is turned.
  bool is_turned_ = false;
  std::size_t cells_above_ = 0;  // The cells above the last row, counting empty ones.
};

[[noreturn]] void refuse_as_empty(const std::string& name);

/// The one table of a text file or a frame, or the sheets of a workbook.
using TableFile = std::vector<Table>;

struct Tables {
  DataOptions options;
  std::vector<TableFile> files{};
};

}  // namespace odesmith
