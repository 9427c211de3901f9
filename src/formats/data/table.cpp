#include "formats/data/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/typography.hpp"
#include "formats/data/numbers.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_cells = 50'000'000;  // With all that is made of them, they take 4 GB.

void limit_cells(const std::string& name, std::size_t cells) {
  if (cells > max_cells) refuse(quote(name) + " has more than 50 million cells");
}

// The columns of a sheet are called A, B, ... Z, AA, AB, and so on.
std::string column_letters(std::size_t index) {
  const auto letter = static_cast<char>('A' + index % 26);
  return (index < 26 ? "" : column_letters(index / 26 - 1)) + letter;
}

}  // namespace

void refuse_as_empty(const std::string& name) {
  refuse(quote(name) + " is empty", "a table needs a header row and rows of numbers");
}

Table::Table(Source source)
    : name_(source.name()), format_(Format::delimited), source_(std::move(source)) {
  limit_cells(name_, count_cells(text()));
  grid_ = split_delimited(text());
  if (rows() == 0) refuse_as_empty(name_);
}

Table::Table(const Frame& frame) : name_("data"), format_(Format::frame) {
  for (std::size_t c = 0; c < frame.size(); ++c) {
    if (frame[c].cells.size() != frame[0].cells.size())
      refuse("the columns of a table must have one length");
    add(0, c, frame[c].heading);
  }
  for (std::size_t r = 0; !frame.empty() && r < frame[0].cells.size(); ++r) {
    for (std::size_t c = 0; c < frame.size(); ++c) add(r + 1, c, frame[c].cells[r]);
  }
  if (rows() == 0) refuse_as_empty(name_);
}

void Table::add(std::size_t row_number, std::size_t column, const CellValue& value) {
  Stored kept;
  std::string written;
  if (const auto* number = std::get_if<double>(&value); number != nullptr && !std::isnan(*number)) {
    kept = *number;
    written = exact_digits(*number);
  } else if (const auto* time = std::get_if<Time>(&value)) {
    kept = *time;
    written = iso_text(*time);
  } else if (const auto* words = std::get_if<std::string>(&value)) {
    written = trim_blanks(*words);
  }
  if (written.empty()) return;
  if (rows() == 0 || row_numbers_.back() != row_number) {
    if (rows() > 0) cells_above_ += length(rows() - 1);
    row_numbers_.push_back(static_cast<std::uint32_t>(row_number));
    grid_.row_ends.emplace_back();
  }
  limit_cells(name_, cells_above_ + column + 1);
  if (shown_.size() + written.size() > INT32_MAX)
    refuse(quote(name_) + " holds more than 2 GiB of text");
  const auto begin = static_cast<std::uint32_t>(shown_.size());
  grid_.cells.push_back({begin, begin + static_cast<std::uint32_t>(written.size())});
  grid_.row_ends.back() = static_cast<std::uint32_t>(grid_.cells.size());
  columns_.push_back(static_cast<std::uint32_t>(column));
  values_.push_back(kept);
  shown_.append(written).push_back(' ');
}

std::size_t Table::length(std::size_t index) const {
  return is_delimited() ? grid_.row(index).size() : columns_[grid_.row_ends[index] - 1] + 1;
}

bool Table::follows_gap(std::size_t index) const {
  if (index == 0 || is_turned_) return false;
  if (!is_delimited()) return row_numbers_[index] > row_numbers_[index - 1] + 1;
  const std::size_t from = grid_.row(index - 1).back().end;
  return std::ranges::count(text().substr(from, grid_.row(index)[0].begin - from), '\n') > 1;
}

bool Table::is_comment(std::size_t index) const {
  const auto [begin, end] = grid_.row(index)[0];
  return is_delimited() && begin > 0 && begin < end && text()[begin - 1] == '\n' &&
         starts_comment(text().substr(begin));
}

Table Table::turned(std::size_t first, std::size_t end, std::size_t side) const {
  Table result(name_);
  result.format_ = format_;
  result.source_ = source_;
  result.is_turned_ = true;
  result.grid_.delimiter = delimiter();
  std::vector<std::size_t> kept;
  std::size_t columns = 0;
  for (std::size_t r = first; r < end; ++r) {
    if (is_comment(r)) continue;
    kept.push_back(r);
    columns = std::max(columns, length(r));
    if (!is_delimited()) result.turned_from_.push_back(row_numbers_[r]);
  }
  limit_cells(name_, columns * kept.size());
  for (std::size_t c = side; c < columns; ++c) {
    for (std::size_t k = 0; k < kept.size(); ++k) {
      const Cell from = cell(kept[k], c);
      if (is_delimited()) {
        result.grid_.cells.push_back(range(from));
      } else if (const double* number = from.stored_number()) {
        result.add(c, k, *number);
      } else if (const auto* time = std::get_if<Time>(stored(from))) {
        result.add(c, k, *time);
      } else {
        result.add(c, k, std::string(from.text()));
      }
    }
    if (is_delimited()) result.grid_.end_row();
  }
  return result;
}

std::optional<std::size_t> Table::find(Cell cell) const {
  if (cell.column >= length(cell.row)) return std::nullopt;
  const std::size_t first = grid_.first_cell(cell.row);
  if (is_delimited()) return first + cell.column;
  const auto columns = std::span(columns_).subspan(first, grid_.row(cell.row).size());
  const auto place = std::ranges::lower_bound(columns, cell.column);
  if (*place != cell.column) return std::nullopt;
  return first + static_cast<std::size_t>(place - columns.begin());
}

Grid::Range Table::range(Cell cell) const {
  if (const auto cells = grid_.row(cell.row); is_delimited() && cell.column < cells.size())
    return cells[cell.column];
  if (const auto index = find(cell)) return grid_.cells[*index];
  const std::uint32_t end = grid_.row(cell.row).back().end;
  return {end, end};
}

const Table::Stored* Table::stored(Cell cell) const {
  const auto index = is_delimited() ? std::nullopt : find(cell);
  return index ? &values_[*index] : nullptr;
}

std::string_view Cell::text() const {
  const auto [begin, end] = table->range(*this);
  return table->text().substr(begin, end - begin);
}

const double* Cell::stored_number() const { return std::get_if<double>(table->stored(*this)); }

bool Cell::is_number() const {
  return stored_number() != nullptr || reads_as_number(percentage_in(text()).value_or(text()));
}

std::optional<Timestamp> Cell::timestamp() const {
  if (const auto* time = std::get_if<Time>(table->stored(*this))) return to_timestamp(*time);
  return stored_number() != nullptr ? std::nullopt : parse_timestamp(text());
}

Span Cell::span() const {
  const auto [begin, end] = table->range(*this);
  return table->is_delimited() ? table->source_.span(begin, end) : Span{};
}

std::string Cell::where() const {
  const std::string name = printable(table->name());
  const std::size_t number =
      table->is_delimited() ? span().line()
      : table->is_turned_   ? table->turned_from_[std::min(column, table->turned_from_.size() - 1)]
                            : table->row_numbers_[row];
  if (table->format() != Table::Format::frame) return fmt::format("{}:{}", name, number);
  return number == 0 ? name : fmt::format("{}, row {}", name, number);
}

void refuse(Cell cell, std::string_view message, std::string_view hint) {
  const Table& table = *cell.table;
  if (table.is_delimited()) refuse(cell.span(), message, hint);
  const std::string place =
      table.format() == Table::Format::frame || table.is_turned_
          ? cell.where()
          : fmt::format("{}:{}{}", printable(table.name()), column_letters(cell.column),
                        table.row_numbers_[cell.row]);
  const auto cells = table.grid_.row(cell.row);
  refuse_in_line(place, table.text().substr(0, cells.back().end).substr(cells[0].begin),
                 cell.text(), message, hint);
}

}  // namespace odesmith
