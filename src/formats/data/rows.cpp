// Which rows of a block hold data.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "formats/data/columns.hpp"

namespace odesmith {
namespace {

constexpr std::array words_for_summary{"total",   "totals", "sum", "mean",
                                       "average", "median", "sd",  "std"};

// Rows without a label serve the instrument if another column marks them, as references or
// comments. Otherwise the label was forgotten, or is written only in an experiment's first row.
bool are_service_rows(const Table& table, std::span<const std::uint32_t> rows, std::size_t group) {
  std::unordered_set<std::string_view> labels;
  std::size_t labelled = 0, width = 0;
  for (const std::size_t r : rows) {
    width = std::max(width, table.length(r));
    if (table.cell(r, group).text().empty()) continue;
    labels.insert(table.cell(r, group).text());
    ++labelled;
  }
  const auto marks_them = [&](std::size_t c) {
    std::unordered_set<std::string_view> marks;
    for (const std::size_t r : rows) {
      if (!table.cell(r, group).text().empty()) continue;
      const Cell mark = table.cell(r, c);
      if (mark.text().empty() || mark.is_number() || mark.timestamp()) return false;
      marks.insert(mark.text());
    }
    return 2 * marks.size() <= rows.size() - labelled &&
           std::ranges::none_of(rows, [&](std::size_t r) {
             const std::string_view own = table.cell(r, c).text();
             return !table.cell(r, group).text().empty() && (own.empty() || marks.contains(own));
           });
  };
  return labelled > labels.size() &&
         std::ranges::any_of(std::views::iota(std::size_t{0}, width), marks_them);
}

}  // namespace

bool Sheet::has_values(std::size_t row) const {
  return std::ranges::any_of(
      columns_, [&](const Column& one) { return one.holds_values() && !is_blank(row, one); });
}

// A line that starts with # is a comment if it lacks the table's shape, or is an ordinary row with
// a # put before it. Where all rows start so, it is part of their names.
void Sheet::drop_comments() {
  const auto is_marked = [&](std::size_t r) { return table_.is_comment(r); };
  if (std::ranges::none_of(rows_, is_marked)) return;
  const auto has_shape = [&](std::size_t r) {
    return table_.width(r) == table_.width(header_) &&
           std::ranges::any_of(columns_, [&](const Column& one) {
             return one.holds_values() && cell(r, one).is_number();
           });
  };
  const bool starts_with_text = std::ranges::none_of(columns_, [](const Column& one) {
    return one.position == 0 && (one.holds_values() || one.role == Column::Role::time);
  });
  if (starts_with_text && std::ranges::all_of(rows_, is_marked))
    return void(std::erase_if(rows_, std::not_fn(has_shape)));
  std::unordered_set<std::string_view> usual;
  for (std::size_t k = 0; starts_with_text && k < rows_.size(); ++k)
    usual.insert(table_.cell(rows_[k], 0).text());
  std::erase_if(rows_, [&](std::size_t r) {
    if (!is_marked(r)) return false;
    const std::string_view rest = table_.cell(r, 0).text().substr(1);
    if (starts_with_text && has_shape(r) && !usual.contains(rest) && !reads_as_number(rest)) {
      refuse(table_.cell(r, 0), "this row starts with #, so it may be data or a comment",
             "put the cell in quotes if it is data, or a space after the # if it is not");
    }
    return true;
  });
}

// A spreadsheet's last rows may sum up the others.
void Sheet::drop_summary(Remarks& remarks) {
  const auto sums_up = [&](std::size_t r) {
    std::string word = lower_case(table_.cell(r, 0).text());
    if (word.ends_with(':')) word.pop_back();
    return std::ranges::count(words_for_summary, word) > 0;
  };
  const auto first = std::ranges::find_if_not(rows_.rbegin(), rows_.rend(), sums_up).base();
  if (first == rows_.end() || first == rows_.begin() ||
      std::any_of(rows_.begin(), first, sums_up) ||
      std::any_of(first + 1, rows_.end(), [&](std::size_t r) {
        return table_.cell(r, 0).text() == table_.cell(*first, 0).text();
      }))
    return;
  remarks.notes.push_back(table_.cell(*first, 0).where() + ": the table ends above this row");
  rows_.erase(first, rows_.end());
}

// A remark such as "lid opened" holds no value, so nothing is lost with it.
void Sheet::drop_remarks() {
  const Column* time = find(Column::Role::time);
  if (time == nullptr) return;
  std::erase_if(rows_, [&](std::size_t r) {
    if (has_values(r)) return false;
    const Cell when = cell(r, *time);
    return !when.is_number() && !when.timestamp() && table_.length(r) <= table_.length(header_) &&
           (table_.length(r) == 1 || table_.delimiter() != ' ') &&
           when.text().find_first_of("0123456789") != 0;
  });
}

void Sheet::apply_filters() {
  for (const Column& column : columns_) {
    if (column.role != Column::Role::filter) continue;
    std::vector<std::string> labels;
    for (std::size_t k = 0; k < rows_.size() && labels.size() < 100; ++k) {
      if (std::ranges::count(labels, text(rows_[k], column)) == 0)
        labels.emplace_back(text(rows_[k], column));
    }
    const auto [first, last] = options_.where.equal_range(column.name);
    std::vector<std::uint32_t> kept;
    for (const auto& [name, wanted] : std::ranges::subrange(first, last)) {
      const std::size_t before = kept.size();
      const auto keep = [&](const auto& spelling) {
        const std::string key = spelling(label_key(wanted));
        std::ranges::copy_if(rows_, std::back_inserter(kept), [&](std::size_t r) {
          return spelling(label_key(text(r, column))) == key ||
                 (parse_number(wanted) &&
                  parse_number(wanted) ==
                      NumberStyle{table_.delimiter() == ';' &&
                                          text(r, column).find(',') != std::string_view::npos
                                      ? ','
                                      : '.'}
                          .read(text(r, column)));
        });
      };
      keep([](std::string label) { return label; });
      if (kept.size() == before) keep([](const std::string& label) { return lower_case(label); });
      if (kept.size() > before) continue;
      refuse(column.unit_cell,
             fmt::format("{}: no row has {} here", option("where"), quote(wanted)),
             suggestion(wanted, labels));
    }
    std::ranges::sort(kept);
    kept.erase(std::unique(kept.begin(), kept.end()), kept.end());
    rows_ = std::move(kept);
  }
}

void Sheet::drop_service_rows(Remarks& remarks) {
  const Column* group = find(Column::Role::group);
  if (group == nullptr) return;
  const auto lacks_label = [&](std::size_t r) { return text(r, *group).empty(); };
  const auto first = std::ranges::find_if(rows_, lacks_label);
  if (first == rows_.end()) return;
  if (are_service_rows(table_, rows_, group->position)) {
    remarks.notes.push_back(fmt::format("{}: this row and others with no {} are left out",
                                        table_.cell(*first, 0).where(), quote(group->heading)));
    std::erase_if(rows_, lacks_label);
  }
  std::erase_if(rows_, [&](std::size_t r) { return lacks_label(r) && !has_values(r); });
}

// Two stray quotes make one cell of all the rows between them.
void Sheet::refuse_quoted_rows() const {
  if (table_.cell(header_, 0).span().file->text.find('"') == std::string::npos) return;
  const auto is_row = [&](std::string_view line) {
    const std::size_t first = line.find(table_.delimiter());
    if (first == std::string_view::npos || table_.delimiter() == ' ') return false;
    const std::string_view second =
        line.substr(first + 1, line.find(table_.delimiter(), first + 1) - first - 1);
    const auto cells = static_cast<std::size_t>(std::ranges::count(line, table_.delimiter())) + 1;
    const auto is_value = [](std::string_view text) {
      return reads_as_number(text) || parse_timestamp(text);
    };
    return is_value(line.substr(0, first)) || (cells >= table_.length(header_) && is_value(second));
  };
  for (const std::size_t r : rows_) {
    for (const Cell cell : table_.row(r)) {
      const std::size_t line_end = cell.text().rfind('\n');
      const Span span = cell.span();
      const bool starts_a_line =
          cell.column > 0 && span.begin < span.end && span.file->text[span.begin - 1] == '\n';
      if ((line_end == std::string_view::npos && !starts_a_line) ||
          !is_row(cell.text().substr(line_end + 1)))
        continue;
      refuse(cell, "a quote opens here, and what look like rows of data are part of its cell",
             "delete the quote, or write it as \"\"\"\"");
    }
  }
}

}  // namespace odesmith
