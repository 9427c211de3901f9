#include "formats/data/sheets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "base/option_names.hpp"
#include "base/text.hpp"

namespace odesmith {
namespace {

using Role = Column::Role;

constexpr std::size_t max_places = 20;

// Two sheets that both fit may be two runs, or the raw and the cleaned data of one.
std::vector<TableBlock> choose_sheet(const TableFile& file, const Meanings& meanings,
                                     std::deque<Table>& turned, Remarks& remarks) {
  std::vector<std::vector<TableBlock>> all;
  for (const Table& table : file) all.push_back(find_blocks(table, meanings, turned));
  const std::vector<TableBlock>& best =
      *std::ranges::max_element(all, {}, [](const auto& blocks) { return blocks[0].fit; });
  std::vector<std::string> fitting;
  for (const std::vector<TableBlock>& blocks : all) {
    if (blocks[0].fit.names > 1) fitting.push_back(quote(blocks[0].table->name()));
  }
  if (fitting.size() > 1) {
    refuse("several sheets have columns for the model: " + in_words(fitting),
           "name each sheet that is to be read in that way, in place of the file");
  }
  if (file.size() > 1)
    remarks.notes.push_back("of the workbook's sheets, only " + quote(best[0].table->name()) +
                            " is read");
  return best;
}

// So may two tables of one sheet, or they may hold different readings under the same names.
std::vector<TableBlock> choose_blocks(const std::vector<TableBlock>& blocks,
                                      const DataOptions& options) {
  if (blocks.size() == 1) return blocks;
  const auto header = [](const TableBlock& block) { return block.table->cell(block.header, 0); };
  std::vector<TableBlock> chosen;
  for (std::size_t k = 0; k < blocks.size(); ++k) {
    if (std::ranges::count(options.table, k + 1) > 0) chosen.push_back(blocks[k]);
  }
  if (!chosen.empty() && chosen.size() == options.table.size()) return chosen;
  std::vector<std::string> places;
  places.reserve(blocks.size());
  for (std::size_t k = 0; k < std::min(blocks.size(), max_places); ++k)
    places.push_back(header(blocks[k]).where());
  refuse(header(blocks[1]),
         fmt::format("this is a second table, and {} tables have columns for the model: at {}",
                     blocks.size(), in_words(places)),
         fmt::format("choose by their order, with {} or {}", option("table", "1"),
                     option("table", "1,2")));
}

// Where the model has no unit to convert to, the tables must agree among themselves.
void require_one_unit(std::span<const Sheet> sheets) {
  std::unordered_map<std::string, std::string> units;
  for (const Sheet& sheet : sheets) {
    for (const Column& column : sheet.columns()) {
      if (!column.unit.empty() || column.written_unit.empty() || column.is_label() ||
          (column.role == Role::time && sheet.has_timestamps()))
        continue;
      const std::string& first = units.try_emplace(column.name, column.written_unit).first->second;
      const auto conversion = find_conversion(column.written_unit, first);
      if (!conversion || *conversion == Conversion{}) continue;
      refuse(column.unit_cell,
             fmt::format("this column is in {}, but another of {} is in {}",
                         quote(column.written_unit), quote(column.name), quote(first)),
             "use one unit throughout, or give the model a unit to convert to");
    }
  }
}

struct DateAsNumber {
  double min, max;  // They span the years from 1955 to 2064, or from 2001 to 2065.
  std::string_view description, unit;
};
constexpr auto dates_as_numbers =
    std::to_array<DateAsNumber>({{2e4, 6e4, "a spreadsheet's day numbers", "d"},
                                 {19'550'101, 20'641'231, "dates without their dashes", ""},
                                 {1e9, 3e9, "seconds since 1970", "s"},
                                 {1e12, 3e12, "milliseconds since 1970", "ms"}});

void refuse_dates_as_numbers(const Equations& model, const Sheet& sheet,
                             const DataOptions& options) {
  const Column* time = sheet.find(Role::time);
  if (time == nullptr || sheet.has_timestamps() || !time->written_unit.empty()) return;
  double earliest = std::numeric_limits<double>::infinity();
  double latest = -earliest;
  for (const std::size_t r : sheet.rows()) {
    const auto value = sheet.is_at_rest(r) ? std::nullopt : sheet.number(r, *time);
    if (!value) continue;
    if (*value < dates_as_numbers[0].min) return;
    earliest = std::min(earliest, *value);
    latest = std::max(latest, *value);
  }
  const double end =
      model.to ? model.graph.constant_value(*model.to).value_or(earliest) : model.start;
  if (latest < earliest || end >= earliest || earliest - model.start < 10 * (latest - earliest))
    return;
  for (const DateAsNumber& form : dates_as_numbers) {
    if (earliest < form.min || latest > form.max) continue;
    const bool has_that_unit =
        model.time.unit.empty() || find_conversion(form.unit, model.time.unit) == Conversion{};
    if (options.start_from_data && !form.unit.empty() && has_that_unit) return;
    refuse(time->unit_cell,
           fmt::format("the times begin at {}, long after the model starts, and look like {}",
                       earliest, form.description),
           "write dates like 2024-03-01 14:30, or " +
               (form.unit.empty()
                    ? "give the column a unit"
                    : fmt::format("head the column {} and give {}",
                                  quote(fmt::format("{} [{}]", time->heading, form.unit)),
                                  option("start_from_data"))));
  }
}

}  // namespace

std::vector<Sheet> Sheets::read(const Equations& model, const Tables& tables) {
  std::vector<Sheet> sheets;
  if (tables.files.empty()) return sheets;
  const Meanings meanings(model, tables.options);
  for (const TableFile& file : tables.files) {
    const std::vector<TableBlock> blocks = choose_sheet(file, meanings, turned_, remarks_);
    for (const TableBlock& block : choose_blocks(blocks, tables.options)) {
      refuse_dates_as_numbers(model, sheets.emplace_back(block, meanings, labels_, remarks_),
                              tables.options);
      if (blocks.size() == 1 && block.end < block.table->rows())
        remarks_.notes.push_back(block.table->cell(block.end, 0).where() +
                                 ": the table ends above this row");
    }
  }
  require_one_unit(sheets);
  return sheets;
}

Sheets::Sheets(const Equations& model, const Tables& tables)
    : list_(read(model, tables)), calendar_(model, list_, remarks_) {}

std::optional<double> Sheets::time(const Sheet& sheet, std::size_t row,
                                   const std::string& label) const {
  if (sheet.is_at_rest(row)) return std::numeric_limits<double>::infinity();
  if (sheet.has_timestamps()) return calendar_.time(sheet, row, label);
  const Column* column = sheet.find(Role::time);
  return column != nullptr ? sheet.number(row, *column) : std::nullopt;
}

}  // namespace odesmith
