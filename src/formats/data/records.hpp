#pragma once

#include <set>

#include "formats/data/columns.hpp"

namespace odesmith {

/// Reads what NONMEM's columns say of the rows of one sheet.
class RecordReader {
 public:
  struct Row {
    bool is_sample = true;
    bool has_placeholders = false;  // A DV of 0 in it is no measurement.
    double amount = 0;
    std::shared_ptr<const Forcing::Record> record{};  // Only for a model with `dose` statements.
    Censoring censoring = Censoring::none;
  };

  RecordReader(const Equations& model, const Sheet& sheet, std::vector<std::string>& warnings);

  /// `is_first` says that the row's experiment has had no dose or sample yet.
  Row read(std::size_t row, bool is_first);
  /// Whether the statement takes this row.
  bool picks(const std::optional<RowPick>& pick, std::size_t row) const;
  void warn(std::size_t row, const Column& column, std::string_view text);

 private:
  const Column* column(RecordField field) const {
    return fields_.at(static_cast<std::size_t>(field));
  }
  std::optional<double> number(std::size_t row, RecordField field) const;
  [[noreturn]] void refuse_field(std::size_t row, RecordField field, std::string_view message,
                                 std::string_view hint = {}) const;
  std::optional<int> code(std::size_t row, RecordField field,
                          std::initializer_list<int> known) const;
  Forcing::Record read_dose(std::size_t row, double amount) const;
  void require_plain(std::size_t row, const Forcing::Record& record, bool is_first) const;
  void find_routes(std::size_t row, Forcing::Record& record);

  const Equations& model_;
  const Sheet& sheet_;
  std::vector<std::string>& warnings_;
  std::array<const Column*, record_fields.size()> fields_{};
  std::set<std::string> dosed_, sampled_, warned_;  // The first two hold the values of CMT.
};

}  // namespace odesmith
