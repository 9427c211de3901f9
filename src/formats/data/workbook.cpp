// The format is SpreadsheetML: ECMA-376, part 1, section 18.

#include "formats/data/workbook.hpp"

#include <fmt/core.h>
#include <pugixml.hpp>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "formats/data/archive.hpp"

namespace odesmith {
namespace {

using pugi::xml_node;

constexpr std::size_t max_rows = 1'048'576;  // These two limits are the format's.
constexpr std::size_t max_columns = 16'384;
constexpr std::size_t max_text = std::size_t{256} << 20U;  // One shared string may fill every cell.
constexpr double last_serial_day = 2'958'466;              // The year 9999 ends.

// Some writers give every element a namespace prefix.
std::string_view local_name(std::string_view name) { return name.substr(name.find(':') + 1); }

xml_node next_named(xml_node node, std::string_view name) {
  while (node && local_name(node.name()) != name) node = node.next_sibling();
  return node;
}

xml_node child(xml_node parent, std::string_view name) {
  return next_named(parent.first_child(), name);
}

template <class Action>
void for_children(xml_node parent, std::string_view name, const Action& action) {
  for (xml_node node = child(parent, name); node; node = next_named(node.next_sibling(), name))
    action(node);
}

// A string is one piece of text, or runs in different fonts.
std::string string_of(xml_node item) {
  std::string text = child(item, "t").text().get();
  for_children(item, "r", [&](xml_node run) { text += child(run, "t").text().get(); });
  // The format writes a carriage return as its code.
  constexpr std::string_view carriage_return = "_x000D_";
  std::string plain;
  for (std::size_t at = 0; at <= text.size();) {
    const std::size_t end = std::min(text.find(carriage_return, at), text.size());
    plain.append(text, at, end - at);
    at = end + carriage_return.size();
  }
  return plain;
}

enum class Shown : std::uint8_t { number, percentage, date, time, duration };

Shown built_in_format(unsigned id) {
  if (id == 9 || id == 10) return Shown::percentage;
  if (id == 46) return Shown::duration;
  if ((id >= 18 && id <= 21) || id == 32 || id == 33 || (id >= 45 && id <= 47)) return Shown::time;
  const bool east_asian_date = (id >= 27 && id <= 36) || (id >= 50 && id <= 58);
  return (id >= 14 && id <= 22) || east_asian_date ? Shown::date : Shown::number;
}

// Letters in quotes, after an escape or in brackets are no placeholders; "[h]" is one.
Shown custom_format(std::string_view code) {
  std::string letters;
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (code[i] == '\\' || code[i] == '_' || code[i] == '*') {
      ++i;
    } else if (code[i] == '"' || code[i] == '[') {
      const std::size_t close = std::min(code.find(code[i] == '"' ? '"' : ']', i + 1), code.size());
      if (code[i] == '[' && close > i + 1 && code.find_first_not_of("hmsHMS", i + 1) == close)
        return Shown::duration;
      i = close;
    } else {
      letters += code[i];
    }
  }
  letters = lower_case(letters);
  if (letters.find('%') != std::string::npos) return Shown::percentage;
  if (letters.find_first_of("yd") != std::string::npos) return Shown::date;
  return letters.find_first_of("hms") != std::string::npos ? Shown::time : Shown::number;
}

// The column of a reference such as "B7", from 0; nothing for a cell that has no reference.
std::optional<std::size_t> column_of(std::string_view reference) {
  std::size_t number = 0;
  for (const char letter : reference) {
    if (letter < 'A' || letter > 'Z' || number > max_columns) break;
    number = 26 * number + static_cast<std::size_t>(letter - 'A' + 1);
  }
  return number == 0 ? std::nullopt : std::optional(number - 1);
}

using Cells =
    std::vector<std::pair<std::size_t, CellValue>>;  // Those of a row, with their columns.

bool is_empty(const CellValue& value) {
  const auto* text = std::get_if<std::string>(&value);
  return text != nullptr && text->empty();
}

// The first cell of a merged range holds for all of it.
class MergedCells {
 public:
  explicit MergedCells(xml_node sheet) {
    for_children(child(sheet, "mergeCells"), "mergeCell", [&](xml_node merged) {
      const std::string_view first = merged.attribute("ref").value();
      const std::string_view last = first.substr(first.find(':') + 1);
      const Range range{column_of(first).value_or(max_columns), column_of(last).value_or(0),
                        row_of(last)};
      if (range.left <= range.right && range.right < max_columns)
        waiting_.emplace(row_of(first), range);
    });
  }

  void fill(std::size_t row, Cells& cells) {
    std::erase_if(cells, [](const auto& cell) { return is_empty(cell.second); });
    std::erase_if(open_, [&](const auto& one) { return one.second.last_row < row; });
    const auto [first, last] = waiting_.equal_range(row);
    for (auto& [begin, range] : std::ranges::subrange(first, last)) {
      const auto own = std::ranges::lower_bound(cells, range.left, {}, &Cells::value_type::first);
      if (own == cells.end() || own->first != range.left) continue;
      range.value = own->second;
      open_.emplace(range.left, range);
    }
    if (open_.empty() || cells.empty()) return;
    std::map<std::size_t, CellValue> all(cells.begin(), cells.end());
    std::size_t column = 0;
    for (const auto& [left, range] : open_) {
      for (column = std::max(column, left); column <= range.right; ++column)
        all[column] = range.value;
    }
    cells.assign(all.begin(), all.end());
  }

 private:
  struct Range {
    std::size_t left, right, last_row;
    CellValue value{};
  };

  static std::size_t row_of(std::string_view reference) {
    reference.remove_prefix(std::min(reference.find_first_of("0123456789"), reference.size()));
    std::size_t row = 0;
    std::from_chars(reference.data(), reference.data() + reference.size(), row);
    return row;
  }

  std::multimap<std::size_t, Range> waiting_;  // The key is the first row.
  std::map<std::size_t, Range> open_;          // The key is the first column.
};

class Workbook {
 public:
  Workbook(const std::string& name, std::string_view bytes) : name_(name), archive_(name, bytes) {}

  TableFile read(const std::string& only) {
    Part book;
    const auto root = load("xl/workbook.xml", book);
    if (!root) refuse(quote(name_) + " is not an .xlsx workbook", "save it as .xlsx or CSV");
    is_from_1904_ = child(root, "workbookPr").attribute("date1904").as_bool();
    awaits_calculation_ = child(root, "calcPr").attribute("fullCalcOnLoad").as_bool();
    read_relationships();

    TableFile tables;
    std::vector<std::string> titles;
    for_children(child(root, "sheets"), "sheet", [&](xml_node sheet) {
      const std::string title = sheet.attribute("name").value();
      const bool visible = sheet.attribute("state").as_string("visible") == std::string("visible");
      titles.push_back(printable(title));
      if (only.empty() ? !visible : title != only) return;
      const auto is_id = [](pugi::xml_attribute a) { return local_name(a.name()) == "id"; };
      Table table(name_ + ":" + title);
      read_sheet(members_[sheet.find_attribute(is_id).value()], table);
      if (table.rows() > 0) tables.push_back(std::move(table));
    });
    if (!only.empty() && std::ranges::count(titles, only) == 0)
      refuse(quote(name_) + " has no sheet " + quote(only), suggestion(only, titles));
    if (tables.empty()) refuse_as_empty(only.empty() ? name_ : name_ + ":" + only);
    return tables;
  }

 private:
  struct Part {
    std::string text;
    pugi::xml_document document;  // The document points into the text.
  };

  xml_node load(const std::string& member, Part& part) {
    auto content = archive_.unpack(member);
    if (!content) return {};
    part.text = std::move(*content);
    const auto parsed = part.document.load_buffer_inplace(
        part.text.data(), part.text.size(), pugi::parse_default | pugi::parse_ws_pcdata_single);
    if (parsed.status == pugi::status_out_of_memory) throw std::bad_alloc();
    if (!parsed) archive_.refuse_as_damaged();
    return part.document.document_element();
  }

  void read_relationships() {
    Part list;
    for_children(load("xl/_rels/workbook.xml.rels", list), "Relationship", [&](xml_node link) {
      const std::string target = link.attribute("Target").value();
      const std::string member = target.starts_with('/') ? target.substr(1) : "xl/" + target;
      const std::string_view type = link.attribute("Type").value();
      members_[link.attribute("Id").value()] = member;
      Part part;
      if (type.ends_with("/styles")) read_styles(load(member, part));
      if (type.ends_with("/sharedStrings")) {
        for_children(load(member, part), "si",
                     [&](xml_node item) { strings_.push_back(string_of(item)); });
      }
    });
  }

  void read_styles(xml_node root) {
    std::map<unsigned, Shown> custom;
    for_children(child(root, "numFmts"), "numFmt", [&](xml_node format) {
      custom[format.attribute("numFmtId").as_uint()] =
          custom_format(format.attribute("formatCode").value());
    });
    for_children(child(root, "cellXfs"), "xf", [&](xml_node style) {
      const unsigned id = style.attribute("numFmtId").as_uint();
      styles_.push_back(custom.contains(id) ? custom[id] : built_in_format(id));
    });
  }

  // `serial` counts days. Its digits are worth no more than milliseconds.
  Time time_of(double serial, Shown shown) const {
    using namespace std::chrono;
    const milliseconds since(std::llround(serial * 86'400'000));
    if (shown == Shown::duration) return {Time::Kind::duration, since};
    if (serial < (shown == Shown::time ? 366 : 1)) return {Time::Kind::clock, since};
    // The 1900 system has a 29 February 1900, which never was.
    const sys_days zero =
        is_from_1904_ ? year(1904) / 1 / 1 : year(1899) / 12 / (serial < 60 ? 31 : 30);
    return {Time::Kind::local, zero.time_since_epoch() + since};
  }

  CellValue value_of(xml_node cell) const {
    const std::string_view type = cell.attribute("t").as_string("n");
    const std::string_view value = child(cell, "v").text().get();
    if (type == "inlineStr") return string_of(child(cell, "is"));
    // A formula that was never calculated must not pass for an empty cell, or for the 0 that some
    // writers put in its place.
    if (((value.empty() && type != "str") || (value == "0" && awaits_calculation_)) &&
        child(cell, "f"))
      return fmt::format("={}", child(cell, "f").text().get());
    if (type == "s" && !value.empty()) {
      std::size_t index = SIZE_MAX;
      std::from_chars(value.data(), value.data() + value.size(), index);
      if (index >= strings_.size()) archive_.refuse_as_damaged();
      return strings_[index];
    }
    if (type == "b" && !value.empty()) return value == "0" ? "FALSE" : "TRUE";
    const auto number = type == "n" ? parse_number(value) : std::nullopt;
    if (!number) return std::string(value);
    const std::size_t style = cell.attribute("s").as_uint();
    const Shown shown = style < styles_.size() ? styles_[style] : Shown::number;
    if (shown == Shown::percentage) return fmt::format("{:.15g}%", 100 * *number);
    if (shown != Shown::number && (*number >= 0 || shown == Shown::duration) &&
        std::abs(*number) < last_serial_day)
      return time_of(*number, shown);
    return *number;
  }

  void read_sheet(const std::string& member, Table& table) {
    Part part;
    const xml_node root = load(member, part);
    if (!root) archive_.refuse_as_damaged();
    MergedCells merged(root);
    std::size_t rows = 0;
    for_children(child(root, "sheetData"), "row", [&](xml_node row) {
      const std::size_t number = row.attribute("r").as_ullong(rows + 1);
      if (number <= rows || number > max_rows) archive_.refuse_as_damaged();
      rows = number;
      std::size_t next = 0;
      Cells cells;
      for_children(row, "c", [&](xml_node cell) {
        const std::size_t column = column_of(cell.attribute("r").value()).value_or(next);
        if (column < next || column >= max_columns) archive_.refuse_as_damaged();
        next = column + 1;
        cells.emplace_back(column, value_of(cell));
      });
      merged.fill(number, cells);
      for (const auto& [column, value] : cells) {
        table.add(number, column, value);
        if (text_so_far_ + table.text_size() > max_text)
          refuse(quote(name_) + " holds more than 256 MiB of text", "save the sheet as CSV");
      }
    });
    text_so_far_ += table.text_size();
  }

  const std::string& name_;
  ZipArchive archive_;
  std::map<std::string, std::string> members_;  // The key is the id of a relationship.
  std::vector<std::string> strings_;
  std::vector<Shown> styles_;
  bool is_from_1904_ = false, awaits_calculation_ = false;
  std::size_t text_so_far_ = 0;
};

}  // namespace

TableFile read_workbook(const std::string& name, std::string_view bytes, const std::string& only) {
  return Workbook(name, bytes).read(only);
}

}  // namespace odesmith
