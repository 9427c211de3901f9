#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "formats/data/table.hpp"

namespace odesmith::petab {

/// A cell of a table, or a part of one.
struct Field {
  Span span;

  /// Refuses text with bytes that could not be decoded.
  std::string text() const;
  /// Whether it is blank, or NaN as pandas writes a blank.
  bool is_empty() const;
  /// Its value, or nothing if it is no number. Infinity is one.
  std::optional<double> as_number() const;
  /// Refuses text that is no number.
  double number() const;
  /// Its parts between semicolons.
  std::vector<Field> parts() const;
  /// Which of `words` it is; the first where it is empty. Refuses any other.
  std::size_t choice(const std::vector<std::string>& words) const;

  [[noreturn]] void fail(std::string_view message, std::string_view hint = {}) const {
    refuse(span, message, hint);
  }
};

/// A row of a table, whose cells are found by the names in its header.
struct Record {
  const Table* table;
  std::size_t row;

  /// The cell in `column`, which is empty if there is no such column.
  Field operator[](std::string_view column) const;
  /// Refuses a missing column.
  Field in_column(std::string_view column) const;
  /// Refuses an empty cell too.
  Field required(std::string_view column) const;
};

/// The entry of `map` that `id` names. `table` is what a refusal calls the map.
template <class Map>
const typename Map::mapped_type& look_up(const Map& map, const Field& id, std::string_view table) {
  if (const auto place = map.find(id.text()); place != map.end()) return place->second;
  std::vector<std::string> names;
  names.reserve(map.size());
  for (const auto& entry : map) names.push_back(entry.first);
  id.fail(quote(id.text()) + " is not in the " + std::string(table), suggestion(id.text(), names));
}

/// Refuses an id that is listed twice.
std::map<std::string, Record> by_id(std::span<const Record> records, std::string_view column);

/// All that a problem's YAML file names.
struct Files {
  Files(const std::filesystem::path& yaml, const std::string& encoding);
  Files(const Files&) = delete;
  Files& operator=(const Files&) = delete;

  std::string title;
  int version;
  std::filesystem::path model_file;
  Source model;
  std::deque<Table> tables;
  std::vector<Record> parameters, conditions, experiments, observables, measurements;
  std::map<std::string, std::string> aliases;  // The model's name for some of the tables'.

  /// The name that a field's id has in the model.
  std::string in_model(const std::string& id) const {
    const auto alias = aliases.find(id);
    return alias == aliases.end() ? id : alias->second;
  }
};

}  // namespace odesmith::petab
