#include "formats/data/columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "base/typography.hpp"
#include "formats/data/timestamp.hpp"

namespace odesmith {
namespace {

using Role = Column::Role;
using Likeness = Meanings::Likeness;

std::string_view fix_for_long_row(const Table& table, std::size_t row) {
  if (std::ranges::none_of(table.row(row), &Cell::is_number))
    return "put an empty row above a second table, and start a remark with #";
  if (table.delimiter() == ',')
    return "write decimals with a point, or separate the cells with semicolons";
  return table.delimiter() == ' ' ? "put a cell that holds a space in quotes"
                                  : "give every column a name";
}

}  // namespace

std::string_view fix_for_remark(const Table& table) {
  return table.is_delimited() ? "delete a row that holds no data, or start it with #"
                              : "delete a row that holds no data";
}

Sheet::Sheet(const TableBlock& block, const Meanings& meanings, Labels& labels, Remarks& remarks)
    : table_(*block.table),
      options_(meanings.options()),
      labels_(labels),
      header_(block.header),
      rows_(block.end - header_ - 1) {
  const Table& table = table_;
  std::iota(rows_.begin(), rows_.end(), header_ + 1);
  match_columns(meanings);
  if (block.fit.names == 0) {
    refuse(table.cell(0, 0),
           "no column is named after anything in " + printable(meanings.model().source.name()),
           "the first row must name the columns; " + option("map", "COLUMN=NAME") + " renames one");
  }
  refuse_doubtful_case(meanings);
  warn_of_swapped_case(remarks);
  if (table.is_delimited()) {
    drop_comments();
    refuse_quoted_rows();
    skip_row_names(remarks);
  }
  find_unnamed_time(meanings);
  read_units_row(remarks);
  drop_summary(remarks);
  drop_remarks();
  if (rows_.empty()) refuse(table.cell(header_, 0), "the table has no rows below its header");
  if (table.is_delimited()) check_row_lengths();
  apply_filters();
  drop_service_rows(remarks);
  warn_of_unnamed_columns(remarks);
  find_timestamps();
  find_conversions(meanings.model());
  find_truths();
  find_number_style();
  for (const Column& column : columns_) {
    if (column.role != Role::variable || first_value(column)) continue;
    remarks.warnings.push_back(fmt::format("{}: the column {} has no values",
                                           printable(table.name()), quote(column.heading)));
  }
}

const Column* Sheet::find(Role role) const {
  const auto place = std::ranges::find(columns_, role, &Column::role);
  return place == columns_.end() ? nullptr : &*place;
}

const Column* Sheet::deviations(const Column& measured) const {
  const auto place = deviations_.find(measured.target);
  if (measured.role != Role::variable || place == deviations_.end()) return nullptr;
  return &columns_[place->second];
}

void Sheet::match_columns(const Meanings& meanings) {
  const auto cells = table_.row(header_);
  std::vector<bool> matched(table_.length(header_));
  std::map<std::pair<Role, std::size_t>, std::string> headings;
  for (const Likeness likeness : Meanings::likenesses) {
    for (const Cell cell : cells) {
      if (matched[cell.column]) continue;
      for (Column& column : meanings.match(cell.text(), likeness)) {
        column.position = cell.column;
        column.unit_cell = cell;
        const auto [first, is_new] =
            headings.try_emplace({column.role, column.target}, column.heading);
        if (!is_new && likeness == Likeness::word_for_date) dates_ = column;
        // Two columns of one name are replicates, but "x" beside "X" is something else.
        if (!is_new && likeness != Likeness::same && first->second != column.heading) continue;
        if (!is_new && column.role != Role::variable)
          refuse(cell, "a second column is named " + quote(column.name));
        columns_.push_back(std::move(column));
        matched[cell.column] = true;
      }
    }
  }
  match_records(meanings, matched);
  for (const Cell cell : cells) {
    if (matched[cell.column] || meanings.may_match(cell.text()))
      require_decoded(cell.span(), "heading");
    const std::string* other = meanings.mapped(cell.text());
    if (!matched[cell.column] && !cell.text().empty() && (other == nullptr || !other->empty()))
      unmatched_.emplace_back(cell.text());
  }
}

// A name of the model comes first, unless only the heading is spelt as NONMEM spells it. The
// columns that describe a dose mean nothing in a table without AMT.
void Sheet::match_records(const Meanings& meanings, std::vector<bool>& matched) {
  const bool has_routes = !meanings.model().trial.routes.empty();
  std::vector<Column> records;
  for (const Cell cell : table_.row(header_)) {
    auto record = meanings.match_record(cell.text());
    if (!record) continue;
    record->position = cell.column;
    record->unit_cell = cell;
    records.push_back(std::move(*record));
  }
  const auto has = [&](RecordField field) {
    return std::ranges::count(records, field, &Column::field) > 0;
  };
  for (const Column& record : records) {
    const RecordField field = *record.field();
    if ((field <= RecordField::cmt && !has(RecordField::amt)) ||
        (field == RecordField::limit && !has(RecordField::cens)))
      continue;
    const auto is_here = [&](const Column& one) { return one.position == record.position; };
    const bool is_meant = record.heading == record.name && has_routes;
    std::erase_if(columns_, [&](const Column& one) {
      return is_here(one) && (one.role == Role::record ||
                              (is_meant && one.role == Role::setting && one.name != record.name));
    });
    const bool is_the_models = std::ranges::any_of(columns_, [&](const Column& one) {
      const bool may_share = field == RecordField::amt
                                 ? one.role == Role::dose
                                 : one.role == Role::setting &&
                                       meanings.model().trial.covariate(one.target) != nullptr;
      return is_here(one) && one.holds_values() && !may_share && field != RecordField::evid &&
             field != RecordField::mdv;
    });
    if (is_the_models) continue;
    if (std::ranges::count(columns_, field, &Column::field) > 0)
      refuse(record.unit_cell, "a second column is named " + quote(record.name));
    columns_.push_back(record);
    // Without a 'dose' statement these two are only looked at, which the user should know.
    if (has_routes || (field != RecordField::amt && field != RecordField::cmt))
      matched[record.position] = true;
  }
  for (std::size_t k = 0; k < columns_.size(); ++k) {
    if (columns_[k].role == Role::deviation) deviations_[columns_[k].target] = k;
  }
}

// pandas writes the times that index a table into a first column with no heading.
void Sheet::find_unnamed_time(const Meanings& meanings) {
  if (find(Role::time) != nullptr || rows_.empty() || shift_ > 0 ||
      !table_.cell(header_, 0).text().empty())
    return;
  const auto is_no_count = [&](std::size_t r) {
    const Cell cell = table_.cell(r, 0);
    return cell.is_number() ? table_.format() == Table::Format::frame ||
                                  cell.text().find('.') != std::string_view::npos
                            : cell.timestamp().has_value();
  };
  const auto needs_time = [](const Column& column) {
    return column.holds_values() && column.role != Role::setting;
  };
  if (!is_no_count(rows_.back()) || std::ranges::none_of(columns_, needs_time)) return;
  const Quantity& time = meanings.model().time;
  columns_.push_back({.role = Role::time,
                      .name = time.name,
                      .unit = time.unit,
                      .heading = time.name,
                      .unit_cell = table_.cell(header_, 0)});
}

// One letter in another case is often another quantity, unless the whole header is in that case.
void Sheet::refuse_doubtful_case(const Meanings& meanings) const {
  for (const Column& column : columns_) {
    if (column.role != Role::setting || column.heading.size() != 1 || column.name.size() != 1 ||
        column.heading == column.name || meanings.mapped(column.unit_cell.text()) != nullptr)
      continue;
    const bool is_capital = column.heading != lower_case(column.heading);
    const auto keeps_its_case = [&](const Column& other) {
      return std::ranges::any_of(other.heading, [&](char c) {
        return is_capital ? c >= 'a' && c <= 'z' : c >= 'A' && c <= 'Z';
      });
    };
    if (std::ranges::none_of(columns_, keeps_its_case)) continue;
    refuse(column.unit_cell,
           fmt::format("the column {} may be the parameter {}, or something else",
                       quote(column.heading), quote(column.name)),
           fmt::format("give {} if it is, or {} to ignore it",
                       option("map", column.heading + "=" + column.name),
                       option("map", column.heading + "=")));
  }
}

// Tables begin with their time, so "T, t" may be "t, T" in another letter case.
void Sheet::warn_of_swapped_case(Remarks& remarks) const {
  const Column* time = find(Role::time);
  for (const Column& twin : columns_) {
    if (time == nullptr || twin.position >= time->position ||
        folded(twin.heading) != folded(time->heading) || options_.map.contains(twin.heading))
      continue;
    remarks.warnings.push_back(fmt::format(
        "{}: {} is read as the time, though {} comes before it; if their letter case is "
        "swapped, give {} {}",
        twin.unit_cell.where(), quote(time->heading), quote(twin.heading),
        option("map", printable(twin.heading + "=" + time->name)),
        option("map", printable(time->heading + "=" + twin.name))));
  }
}

void Sheet::read_units_row(Remarks& remarks) {
  if (rows_.empty()) return;
  const std::size_t row = rows_[0];
  bool has_unit = false;
  for (const Column& column : columns_) {
    if (column.is_label() || is_blank(row, column)) continue;
    const Cell cell = this->cell(row, column);
    const bool like_value =
        cell.text().find_first_of("0123456789<>=#") == 0 && !cell.text().starts_with("1/");
    if (like_value || cell.is_number() || cell.timestamp() || read_truth(cell.text())) return;
    has_unit = true;
  }
  if (!has_unit) return;
  for (Column& column : columns_) {
    const std::string_view cell = text(row, column);
    const std::string_view unit = without_brackets(cell);
    if (column.is_label() || is_missing(unit) || is_dashes(unit) || cell == column.unit_cell.text())
      continue;
    column.written_unit = unit;
    column.unit_cell = this->cell(row, column);
    require_decoded(column.unit_cell.span(), "unit");
    // With no unit in the model to check it against, this could be a row such as "before, none".
    if (column.role == Role::time && column.unit.empty() && unit == cell &&
        !find_conversion(unit, "s"))
      remarks.notes.push_back(column.unit_cell.where() + ": this row is taken for units");
  }
  if (dates_) dates_->written_unit += without_brackets(text(row, *dates_));
  rows_.erase(rows_.begin());
}

// R's write.table puts row names in a first column that has no heading.
void Sheet::skip_row_names(Remarks& remarks) {
  bool all_quoted = true;
  bool has_last_cell = false;
  std::size_t count = 0;
  for (const std::size_t r : rows_) {
    const Span first = table_.cell(r, 0).span();
    const bool quoted = first.file->text[first.begin - 1] == '"';
    // In "1,2,5" the second comma could as well mark decimals.
    const bool counts = table_.delimiter() != ',' && first.text() == std::to_string(++count);
    if (table_.width(r) != table_.width(header_) + 1 || (!quoted && !counts)) return;
    all_quoted &= quoted;
    has_last_cell |= table_.length(r) == table_.width(r);
  }
  if (!has_last_cell) return;
  shift_ = 1;
  for (Column& column : columns_) ++column.position;
  if (dates_) ++dates_->position;
  if (!all_quoted) {
    remarks.notes.push_back(printable(table_.name()) +
                            ": the header is one cell short, so each row starts with its number");
  }
}

void Sheet::check_row_lengths() const {
  const std::size_t headings = table_.length(header_);
  const std::size_t width = table_.width(header_) + shift_;
  for (const std::size_t r : rows_) {
    const std::size_t cells = table_.length(r);
    if (cells > headings + shift_ && table_.width(r) != width) {
      refuse(table_.cell(r, headings + shift_),
             fmt::format("this row has {} cells, but the header has {}", cells, headings),
             fix_for_long_row(table_, r));
    }
    if (table_.delimiter() == ' ' && cells < width) {
      refuse(table_.cell(r, cells - 1),
             "a cell of this row is missing, and spaces do not show which",
             "write NA for a missing value");
    }
  }
}

void Sheet::warn_of_unnamed_columns(Remarks& remarks) const {
  for (const std::size_t r : rows_) {
    // The first column may be the row numbers of R or pandas.
    for (std::size_t c = 1; c + shift_ < table_.length(r); ++c) {
      const Cell cell = table_.cell(r, c + shift_);
      if (!table_.cell(header_, c).text().empty() || cell.text().empty()) continue;
      remarks.warnings.push_back(
          fmt::format("{}: {} stands in a column with no name, which is ignored", cell.where(),
                      quote(cell.text())));
      return;
    }
  }
}

std::optional<std::size_t> Sheet::first_value(const Column& column) const {
  for (const std::size_t r : rows_) {
    if (!is_blank(r, column)) return r;
  }
  return std::nullopt;
}

void Sheet::find_timestamps() {
  const auto first_timestamp = [&](const Column* column) {
    const auto row = column != nullptr ? first_value(*column) : std::nullopt;
    return row && !cell(*row, *column).is_number() ? cell(*row, *column).timestamp() : std::nullopt;
  };
  const auto time = first_timestamp(find(Role::time));
  const auto date = first_timestamp(dates_ ? &*dates_ : nullptr);
  has_timestamps_ = time.has_value();
  if (dates_ && time && !time->has_date() && date && date->has_date()) {
    std::erase(unmatched_, dates_->unit_cell.text());
  } else {
    dates_.reset();
  }
}

}  // namespace odesmith
