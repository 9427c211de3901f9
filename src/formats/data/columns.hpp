#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/data/layout.hpp"
#include "formats/data/numbers.hpp"
#include "model/experiment.hpp"

namespace odesmith {

/// What a user should know of how tables were read. A note is no cause for concern.
struct Remarks {
  std::vector<std::string> notes, warnings;
};

/// The spelling in which each experiment was first named, by its `label_key`.
using Labels = std::unordered_map<std::string, std::string>;

/// How to get rid of a row that holds no data.
std::string_view fix_for_remark(const Table& table);

/// A table read against a model: where its header is, and what each column holds.
class Sheet {
 public:
  Sheet(const TableBlock& block, const Meanings& meanings, Labels& labels, Remarks& remarks);

  const Table& table() const { return table_; }
  const std::vector<Column>& columns() const { return columns_; }
  const Column* find(Column::Role role) const;
  /// The column of standard deviations that belongs to `measured`, if any.
  const Column* deviations(const Column& measured) const;
  const std::vector<std::string>& unmatched() const { return unmatched_; }
  std::size_t header() const { return header_; }
  /// Those of the table that hold data.
  const std::vector<std::uint32_t>& rows() const { return rows_; }

  /// Whether the time column holds dates or clock times, which `number` cannot read.
  bool has_timestamps() const { return has_timestamps_; }
  /// The column of dates, if they stand beside a column of clock times.
  const std::optional<Column>& dates() const { return dates_; }

  Cell cell(std::size_t row, const Column& column) const {
    return table_.cell(row, column.position);
  }
  std::string_view text(std::size_t row, const Column& column) const {
    return cell(row, column).text();
  }

  /// Whether the cell is empty, or holds something that stands for no value.
  bool is_blank(std::size_t row, const Column& column) const;

  /// The value in the model's unit, or nothing if it is missing. Refuses a cell that is no number.
  std::optional<double> number(std::size_t row, const Column& column) const;
  /// Whether the row's time is inf, which stands for the steady state.
  bool is_at_rest(std::size_t row) const;

  /// The same for a measurement, which may be written as a limit: "<0.5".
  std::optional<double> measurement(std::size_t row, const Column& column,
                                    Censoring& censoring) const;

  /// The row's label in one column of the group. Refuses a row without one.
  std::string part_of_label(std::size_t row, const Column& group) const;
  /// The name of the row's experiment: those labels, with "/" between them.
  std::string label(std::size_t row) const;

 private:
  void match_columns(const Meanings& meanings);
  void match_records(const Meanings& meanings, std::vector<bool>& matched);
  void find_unnamed_time(const Meanings& meanings);
  void refuse_doubtful_case(const Meanings& meanings) const;
  void warn_of_swapped_case(Remarks& remarks) const;
  void skip_row_names(Remarks& remarks);
  void check_row_lengths() const;
  void read_units_row(Remarks& remarks);
  void find_timestamps();
  void find_conversions(const Equations& model);
  void find_truths();
  void find_number_style();
  void refuse_doubtful_points() const;
  std::optional<double> value_in(Cell cell, const Column& column) const;
  bool has_values(std::size_t row) const;
  void drop_comments();
  void drop_summary(Remarks& remarks);
  void drop_remarks();
  void apply_filters();
  void drop_service_rows(Remarks& remarks);
  void refuse_quoted_rows() const;
  std::optional<std::size_t> first_value(const Column& column) const;
  void warn_of_unnamed_columns(Remarks& remarks) const;

  const Table& table_;
  const DataOptions& options_;
  std::vector<Column> columns_;
  std::unordered_map<std::size_t, std::size_t> deviations_;  // The key is the variable.
  std::optional<Column> dates_;
  std::vector<std::string> unmatched_;
  Labels& labels_;
  std::size_t header_;
  std::vector<std::uint32_t> rows_;
  std::size_t shift_ = 0;  // The cells stand this far to the right of their headings.
  NumberStyle style_;
  bool has_timestamps_ = false;
};

}  // namespace odesmith
