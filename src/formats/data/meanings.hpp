#pragma once

#include <array>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "formats/data/table.hpp"
#include "model/conversion.hpp"
#include "model/equations.hpp"

namespace odesmith {

/// NONMEM's columns, in the order of their names.
enum class RecordField : std::uint8_t { amt, rate, addl, ii, ss, cmt, evid, mdv, cens, limit };
inline constexpr auto record_fields = std::to_array<std::string_view>(
    {"AMT", "RATE", "ADDL", "II", "SS", "CMT", "EVID", "MDV", "CENS", "LIMIT"});

/// The columns that `DataOptions::group` names.
std::vector<std::string> group_columns(const DataOptions& options);

/// A column that means something to the model.
struct Column {
  enum class Role : std::uint8_t {
    time,
    group,
    filter,
    pick,  // A statement's `where` reads it.
    record,
    variable,
    deviation,
    input,
    dose,
    setting
  };

  bool is_label() const {
    return role == Role::group || role == Role::filter || role == Role::pick ||
           field() == RecordField::cmt;
  }
  bool holds_values() const { return role > Role::record || field() == RecordField::amt; }
  std::optional<RecordField> field() const {
    return role == Role::record ? std::optional(static_cast<RecordField>(target)) : std::nullopt;
  }

  Role role;
  std::size_t target = 0;      // An index into `variables`, the inputs, events or parameters.
  std::string name{};          // The name in the model.
  std::string unit{};          // The unit in the model.
  std::string heading{};       // The name in the table, without its unit.
  std::string written_unit{};  // The unit in the table.
  Cell unit_cell{};            // The heading, or the cell in a row of units.
  std::size_t position = 0;
  Conversion conversion{};
  bool holds_truths = false;             // All its cells are true or false.
  std::optional<std::size_t> measure{};  // The statement that reads it.
};

/// The two parts of "T [degC]", "T (degC)" or "T, degC". The initial value "x(0)" is all name.
struct Heading {
  explicit Heading(std::string_view text);
  std::string_view name, unit;
  std::string_view title;  // All that stands before the brackets.
};

std::string_view without_brackets(std::string_view text);
/// With spaces for the line breaks of a heading.
std::string on_one_line(std::string_view text);

/// Everything that a column could be to a model, by name.
class Meanings {
 public:
  /// The ways in which a heading may match a name, the surest first.
  enum class Likeness : std::uint8_t { same, word_for_time, word_for_date, other_case };
  static constexpr std::array likenesses{Likeness::same, Likeness::word_for_time,
                                         Likeness::word_for_date, Likeness::other_case};

  Meanings(const Equations& model, const DataOptions& options);

  const Equations& model() const { return model_; }
  const DataOptions& options() const { return options_; }

  std::vector<Column> match(std::string_view heading, Likeness likeness) const;
  /// The heading as one of NONMEM's, in any letter case.
  std::optional<Column> match_record(std::string_view heading) const;
  /// Whether a heading with bytes that could not be decoded may be a name that is looked for.
  bool may_match(std::string_view heading) const;

  /// By the surest likeness that gives a match.
  std::vector<Column> best_match(std::string_view heading) const;
  /// Whether an option names this column.
  bool is_asked_for(std::string_view heading) const;
  /// The name that `map` gives this column, if any. It is empty for one that is to be ignored.
  const std::string* mapped(std::string_view heading) const;

 private:
  void add(Column::Role role, std::size_t target, const std::string& name, const std::string& unit);

  void add(const Column& column);
  void add_trial();

  const Equations& model_;
  const DataOptions& options_;
  std::vector<std::string> groups_;
  std::unordered_map<std::string, std::vector<Column>> exact_, folded_;
  std::unordered_set<std::string> masked_;  // The names with "?" for all that is not ASCII.
};

}  // namespace odesmith
