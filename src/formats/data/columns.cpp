#include "formats/data/columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "base/typography.hpp"
#include "formats/data/timestamp.hpp"
#include "model/unit.hpp"

namespace odesmith {
namespace {

using Role = Column::Role;
using Likeness = Meanings::Likeness;

// Dashes stand for no unit, and rule off the header of a table in Markdown.
bool is_dashes(std::string_view text) {
  return text.find_first_not_of("-:") == std::string_view::npos;
}

bool is_label(const Column& column) {
  return column.role == Role::group || column.role == Role::filter;
}

std::string_view fix_for_long_row(const Table& table, std::size_t row) {
  if (std::ranges::none_of(table.row(row), &Cell::is_number))
    return "a file holds one table: move a second to its own file, and start a remark with #";
  if (table.delimiter() == ',')
    return "write decimals with a point, or separate the cells with semicolons";
  return table.delimiter() == ' ' ? "put a cell that holds a space in quotes"
                                  : "give every column a name";
}

std::optional<double> value_of(Cell cell, const NumberStyle& style) {
  const double* stored = cell.stored_number();
  return stored != nullptr ? *stored : style.read(cell.text());
}

// The plain numbers beside a dose may convert it by hand, or carry the dimension that it lacks.
std::optional<Conversion> dose_conversion(const Event::On& on, const Column& column,
                                          std::optional<Conversion> found) {
  if (found) return converts_by_hand(on.factors, found->times / found->over) ? Conversion{} : found;
  const auto written = Unit::parse(column.written_unit);
  const auto wanted = Unit::parse(on.unit);
  if (on.factors.empty() || !written || !wanted) return std::nullopt;
  const Unit gone = written->times(*wanted, -1).cancelling();
  return gone.is_same({}) || converts_by_hand(on.factors, gone.size()) ? std::optional(Conversion{})
                                                                       : std::nullopt;
}

std::string fix_for_number(Cell cell, const Column& column) {
  const std::string_view text = cell.text();
  if (cell.is_number()) {
    return cell.table->is_delimited() ? "other cells have another decimal mark; use one throughout"
                                      : "this cell holds text; store it as a number";
  }
  if (read_truth(text)) return "true and false are read only in a column that has no numbers";
  if (text.starts_with('='))
    return "open the workbook and save it, so that its formulas have values";
  if (cell.timestamp() && column.role != Role::time)
    return "a spreadsheet may have turned a number into a date; if these are the times, use " +
           option("map");
  if (column.role == Role::time) {
    return fmt::format("write all times as numbers, or all like 2024-03-01 14:30; {}",
                       fix_for_remark(*cell.table));
  }
  return fmt::format("{}empty the cell, or give {}",
                     text.find_first_of("<>") == 0
                         ? "a value beyond a limit is not supported: put a number in its place, "
                         : "write a plain number; if it stands for no value, ",
                     option("missing", excerpt(column.heading) + "=" + excerpt(text)));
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
        if (column.role == Role::deviation) deviations_[column.target] = columns_.size();
        columns_.push_back(std::move(column));
        matched[cell.column] = true;
      }
    }
  }
  for (const Cell cell : cells) {
    if (matched[cell.column] || meanings.may_match(cell.text()))
      require_decoded(cell.span(), "heading");
    const std::string* other = meanings.mapped(cell.text());
    if (!matched[cell.column] && !cell.text().empty() && (other == nullptr || !other->empty()))
      unmatched_.emplace_back(cell.text());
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
    if (is_label(column) || is_blank(row, column)) continue;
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
    if (is_label(column) || is_missing(unit) || is_dashes(unit) || cell == column.unit_cell.text())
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

void Sheet::find_conversions(const Equations& model) {
  for (Column& column : columns_) {
    if (column.role == Role::deviation) {
      // A standard deviation is in the unit of its measurements, unless it says otherwise.
      const auto measured = std::ranges::find_if(columns_, [&](const Column& one) {
        return one.role == Role::variable && one.target == column.target;
      });
      if (measured != columns_.end() && is_dashes(column.written_unit))
        column.written_unit = measured->written_unit;
      if (measured != columns_.end() && column.unit.empty() && !is_dashes(measured->written_unit))
        column.unit = measured->written_unit;
    }
    if (column.unit.empty() || is_dashes(column.written_unit) ||
        (column.role == Role::time && has_timestamps_))
      continue;
    auto conversion = find_conversion(column.written_unit, column.unit);
    if (column.role == Role::dose)
      conversion = dose_conversion(std::get<Event::On>(model.events[column.target].trigger), column,
                                   conversion);
    if (!conversion) {
      refuse(column.unit_cell,
             fmt::format("cannot convert this column from {} to {}, the unit of {}",
                         quote(column.written_unit), quote(column.unit), quote(column.name)),
             "if they are the same, write the unit as the model does, or leave it out");
    }
    column.conversion = *conversion;
    if (column.role == Role::deviation) column.conversion.offset = 0;
  }
}

void Sheet::find_truths() {
  for (Column& column : columns_) {
    column.holds_truths = column.holds_values() && std::ranges::all_of(rows_, [&](std::size_t r) {
                            return read_truth(text(r, column)) || is_blank(r, column);
                          });
  }
}

// A comma is read as a decimal mark, or as one between thousands, only where some cell proves it.
void Sheet::find_number_style() {
  std::optional<Cell> doubtful;
  for (const std::size_t r : rows_) {
    for (const Column& column : columns_) {
      const std::string_view cell = percentage_in(text(r, column)).value_or(text(r, column));
      if (is_label(column) || cell.find(',') == std::string_view::npos) continue;
      const bool may_be_thousands = NumberStyle{'.', true}.read(cell).has_value();
      const bool may_be_decimals = NumberStyle{',', true}.read(cell).has_value();
      if (may_be_decimals && (!may_be_thousands || table_.delimiter() == ';')) {
        style_.decimal_mark = ',';
        style_.grouped |= cell.find('.') != std::string_view::npos;
      } else if (may_be_decimals) {
        if (!doubtful) doubtful = this->cell(r, column);
      } else if (may_be_thousands && style_.decimal_mark == '.') {
        style_.grouped = true;
        return;
      }
    }
  }
  if (doubtful && style_.decimal_mark == '.') {
    refuse(*doubtful, "this comma may mark decimals or thousands",
           "write decimals with a point, and no thousands separator");
  }
  if (table_.delimiter() == ';' && style_.decimal_mark == '.') refuse_doubtful_points();
}

// Semicolons come from places that write 1.250 beside 980 and mean a thousand and more.
void Sheet::refuse_doubtful_points() const {
  std::optional<Cell> doubtful;
  for (const Column& column : columns_) {
    std::optional<Cell> pointed;
    bool has_whole_number = false;
    if (is_label(column)) continue;
    for (const std::size_t r : rows_) {
      const std::string_view cell = text(r, column);
      const auto value = parse_number(cell);
      if (!value) continue;
      if (cell.find('.') == std::string_view::npos) {
        has_whole_number |= *value != 0;
      } else if (!NumberStyle{',', true}.read(cell)) {
        return;
      } else if (!pointed) {
        pointed = this->cell(r, column);
      }
    }
    if (has_whole_number && !doubtful) doubtful = pointed;
  }
  if (!doubtful) return;
  refuse(*doubtful, "this point may mark decimals or thousands",
         "leave out separators of thousands, or add a zero to the decimals");
}

bool Sheet::is_blank(std::size_t row, const Column& column) const {
  const std::string_view written = text(row, column);
  return is_missing(written) || std::ranges::any_of(options_.missing, [&](const auto& entry) {
           const auto& [name, marker] = entry;
           if (name != column.name && Heading(name).name != column.heading) return false;
           const auto value = parse_number(marker);
           return written == marker || (value && value == value_of(cell(row, column), style_));
         });
}

std::optional<double> Sheet::value_in(Cell cell, const Column& column) const {
  if (const auto value = value_of(cell, style_)) return value;
  if (column.holds_truths) return read_truth(cell.text()) == true ? 1 : 0;
  const std::string& unit = is_dashes(column.written_unit) ? column.unit : column.written_unit;
  if (const auto digits = percentage_in(cell.text())) {
    auto value = table_.is_delimited() ? std::nullopt : parse_number(*digits);
    if (!value) value = style_.read(*digits);
    return value && !unit.starts_with('%') ? std::optional(*value / 100) : value;
  }
  const auto stamp = column.role == Role::time ? std::nullopt : cell.timestamp();
  const auto from_seconds = stamp && stamp->is_duration ? find_conversion("s", unit) : std::nullopt;
  if (!from_seconds) return std::nullopt;
  return (*from_seconds)(static_cast<double>(stamp->clock) / one_second);
}

std::optional<double> Sheet::number(std::size_t row, const Column& column) const {
  if (is_blank(row, column)) return std::nullopt;
  const Cell cell = this->cell(row, column);
  const auto value = value_in(cell, column);
  if (value && std::isfinite(column.conversion(*value))) return column.conversion(*value);
  refuse(cell,
         fmt::format("{} in column {} is {}", quote(cell.text()), quote(column.heading),
                     value ? "too large" : "not a number"),
         value ? "" : fix_for_number(cell, column));
}

std::string Sheet::label(std::size_t row, const Column& group) const {
  const Cell cell = this->cell(row, group);
  const std::string_view written = cell.text();
  if (written.empty())
    refuse(cell, "this row has no " + quote(group.heading), "every row must name its experiment");
  require_decoded(cell.span(), "label");
  std::string label;
  for (std::size_t i = 0; i < written.size();
       i += table_.is_delimited() && written.substr(i).starts_with("\"\"") ? 2 : 1)
    label += written[i];
  return labels_.try_emplace(label_key(label), label).first->second;
}

}  // namespace odesmith
