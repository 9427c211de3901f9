// What the cells of a column mean: their unit, their style of numbers, and what is missing.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "formats/data/columns.hpp"
#include "model/unit.hpp"

namespace odesmith {
namespace {

using Role = Column::Role;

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
                         ? "only a measurement can lie beyond a limit: put a number in its place, "
                         : "write a plain number; if it stands for no value, ",
                     option("missing", excerpt(column.heading) + "=" + excerpt(text)));
}

}  // namespace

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
    const auto has_other_unit = [&](const Route& one) {
      return one.unit != model.trial.routes[0].unit;
    };
    if (column.role == Role::record && column.field() != RecordField::ii &&
        std::ranges::any_of(model.trial.routes, has_other_unit))
      refuse(column.unit_cell, "this unit cannot be converted for states of different units");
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
      if (column.is_label() || cell.find(',') == std::string_view::npos) continue;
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
    if (column.is_label()) continue;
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
           if (name != column.name && Heading(name).name != composed(column.heading)) return false;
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

bool Sheet::is_at_rest(std::size_t row) const {
  const Column* time = find(Role::time);
  if (time == nullptr || has_timestamps_) return false;
  const Cell when = cell(row, *time);
  const double* stored = when.stored_number();
  return stored != nullptr ? std::isinf(*stored) && *stored > 0 : is_infinity(when.text());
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

std::optional<double> Sheet::measurement(std::size_t row, const Column& column,
                                         Censoring& censoring) const {
  std::string_view written = text(row, column);
  for (const std::string_view sign : {"<=", ">=", "<", ">", "≤", "≥"}) {
    if (!written.starts_with(sign) || is_blank(row, column)) continue;
    written = trim(written.substr(sign.size()));
    auto limit = style_.read(written);
    if (!limit && table_.delimiter() == ';') limit = NumberStyle{','}.read(written);
    if (!limit) {
      refuse(cell(row, column), "a censored value needs its limit as a number",
             "write it as in <0.5, or leave it out with " +
                 option("missing", excerpt(column.heading) + "=" + excerpt(text(row, column))));
    }
    censoring = sign[0] == '<' || sign == "≤" ? Censoring::below : Censoring::above;
    return column.conversion(*limit);
  }
  return number(row, column);
}

std::string Sheet::label(std::size_t row) const {
  std::map<std::size_t, std::string> parts;
  for (const Column& column : columns_) {
    if (column.role == Role::group) parts[column.target] = part_of_label(row, column);
  }
  std::string label;
  for (const auto& [place, part] : parts) label += (label.empty() ? "" : "/") + part;
  return label;
}

std::string Sheet::part_of_label(std::size_t row, const Column& group) const {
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
