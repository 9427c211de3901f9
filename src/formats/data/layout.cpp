// Instruments put titles above a table, other tables below it, and sometimes its names down the
// side.

#include "formats/data/layout.hpp"

#include <algorithm>
#include <set>

#include "formats/data/numbers.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_text_rows = 2000;  // So many are tried as headers, outside of tables.

bool has_digit(std::string_view text) {
  return text.find_first_of("0123456789") != std::string_view::npos;
}
bool is_value(Cell cell) { return cell.is_number() || read_truth(cell.text()); }
bool is_moment(Cell cell) { return cell.is_number() || cell.timestamp(); }

// A row that may be a header, and where it puts the time and the values.
class Candidate {
 public:
  Candidate(const Table& table, const Meanings& meanings, std::size_t row)
      : table_(table), row_(row) {
    std::set<std::pair<Column::Role, std::size_t>> names;
    for (const Cell cell : table.row(row)) {
      const std::vector<Column> columns = meanings.best_match(cell.text());
      if (columns.empty()) continue;
      fit_.asked += meanings.is_asked_for(cell.text()) ? 1 : 0;
      for (const Column& column : columns) {
        names.insert({column.role, column.target});
        if (column.role == Column::Role::time) times_.push_back(cell.column);
        if (column.holds_values()) values_.push_back(cell.column);
      }
    }
    fit_.names = names.size();
  }

  TableBlock::Fit fit() const { return fit_; }

  // A row of units or of remarks may come first.
  bool has_data(const Meanings& meanings) const {
    for (std::size_t r = row_ + 1, texts = 0; r < table_.rows() && texts <= max_rows_of_text; ++r) {
      if (has_time(r) || has_value(r)) return true;
      if (table_.is_comment(r)) continue;
      if (Candidate(table_, meanings, r).fit_ >= fit_) return false;
      ++texts;
    }
    return false;
  }

  // A row of text ends the table, unless more of the table follows.
  std::size_t find_end(const Meanings& meanings) const {
    std::optional<std::size_t> end;
    bool has_begun = false;
    for (std::size_t r = row_ + 1; r < table_.rows(); ++r) {
      if (table_.is_comment(r)) continue;
      if (end ? is_data(r) : !may_end(r)) {
        has_begun = true;
        end.reset();
      } else if (has_begun) {
        end = end.value_or(r);
        if (is_header(r, meanings, *end)) break;
      }
    }
    return end.value_or(table_.rows());
  }

 private:
  static constexpr std::size_t max_rows_of_text = 3;

  bool has_time(std::size_t r) const {
    return std::ranges::any_of(times_, [&](std::size_t c) { return is_moment(table_.cell(r, c)); });
  }
  bool has_value(std::size_t r) const {
    return std::ranges::any_of(values_, [&](std::size_t c) { return is_value(table_.cell(r, c)); });
  }
  bool is_data(std::size_t r) const { return (times_.empty() || has_time(r)) && has_value(r); }

  // Text with digits may be a mistyped time, and that must not pass for the end.
  bool may_end(std::size_t r) const {
    const auto has_digits = [&](std::size_t c) { return has_digit(table_.cell(r, c).text()); };
    const auto starts_with_digit = [&](std::size_t c) {
      return has_digit(table_.cell(r, c).text().substr(0, 1));
    };
    if (std::ranges::any_of(times_, starts_with_digit) || has_time(r)) return false;
    if (times_.empty()) return table_.follows_gap(r) && !has_value(r);
    if (!has_value(r)) return true;
    return table_.follows_gap(r) && std::ranges::none_of(times_, has_digits) &&
           !table_.cell(r, times_[0]).text().empty();
  }

  bool is_header(std::size_t r, const Meanings& meanings, std::size_t end) const {
    if (table_.length(r) < 2 || std::ranges::any_of(table_.row(r), is_moment)) return false;
    const std::size_t names = Candidate(table_, meanings, r).fit_.names;
    const bool stands_apart = table_.follows_gap(end) || r > end;
    return names > 1 || (stands_apart && r + 1 < table_.rows() &&
                         (names > 0 || table_.length(r + 1) == table_.length(r)));
  }

  const Table& table_;
  std::size_t row_;
  TableBlock::Fit fit_;
  std::vector<std::size_t> times_, values_;
};

bool starts_with_a_number(const Table& table, std::size_t r) {
  return table.length(r) > 1 && is_moment(table.cell(r, 0)) && is_moment(table.cell(r, 1));
}

// Adds the tables that have data and two names. Returns the best header, with or without those.
TableBlock add_blocks(const Table& table, const Meanings& meanings,
                      std::vector<TableBlock>& blocks) {
  TableBlock best{&table, 0, table.rows()};
  const std::size_t tries = table.format() == Table::Format::frame ? 1 : max_text_rows;
  for (std::size_t r = 0, tried = 0; r < table.rows() && tried < tries; ++r) {
    if (r > 0 && (table.is_comment(r) || starts_with_a_number(table, r))) continue;
    ++tried;
    const Candidate header(table, meanings, r);
    if (header.fit() > best.fit) best = {&table, r, table.rows(), header.fit()};
    if (header.fit().names < 2 || tries == 1 || !header.has_data(meanings)) continue;
    blocks.push_back({&table, r, header.find_end(meanings), header.fit()});
    r = blocks.back().end - 1;
  }
  return best;
}

// The cell that names the time, if the rest of its row holds the times.
std::optional<Cell> time_of_row(const Table& table, const Meanings& meanings, std::size_t r) {
  const std::size_t length = table.length(r);
  if (length < 3 || !is_moment(table.cell(r, length - 1)) || !is_moment(table.cell(r, length - 2)))
    return std::nullopt;
  for (const Cell cell : table.row(r)) {
    if (is_moment(cell)) break;
    const std::vector<Column> columns = meanings.best_match(cell.text());
    if (!columns.empty() && columns[0].role == Column::Role::time) return cell;
  }
  return std::nullopt;
}

void add_turned_blocks(const Table& table, const Meanings& meanings, std::deque<Table>& turned,
                       std::vector<TableBlock>& blocks) {
  for (std::size_t r = 0; r < std::min(table.rows(), max_text_rows); ++r) {
    const auto time = time_of_row(table, meanings, r);
    if (!time) continue;
    std::size_t first = r, end = r + 1;
    while (first > 0 && !table.follows_gap(first) && table.length(first - 1) == table.length(r))
      --first;
    while (end < table.rows() && !table.follows_gap(end) && !time_of_row(table, meanings, end))
      ++end;
    add_blocks(turned.emplace_back(table.turned(first, end, time->column)), meanings, blocks);
    r = end - 1;
  }
}

}  // namespace

std::vector<TableBlock> find_blocks(const Table& table, const Meanings& meanings,
                                    std::deque<Table>& turned) {
  std::vector<TableBlock> blocks;
  const TableBlock best = add_blocks(table, meanings, blocks);
  if (blocks.empty() && table.format() != Table::Format::frame)
    add_turned_blocks(table, meanings, turned, blocks);
  if (blocks.empty()) return {best};
  const std::size_t asked = std::ranges::max(blocks, {}, &TableBlock::fit).fit.asked;
  std::erase_if(blocks, [&](const TableBlock& one) { return one.fit.asked < asked; });
  return blocks;
}

}  // namespace odesmith
