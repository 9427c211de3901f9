#pragma once

#include "formats/data/calendar.hpp"
#include "formats/data/columns.hpp"

namespace odesmith {

/// All the tables of a run, read against its model: one sheet of each file, on one scale of time.
class Sheets {
 public:
  Sheets(const Equations& model, const Tables& tables);
  Sheets(const Sheets&) = delete;
  Sheets& operator=(const Sheets&) = delete;

  auto begin() const { return list_.begin(); }
  auto end() const { return list_.end(); }
  const Remarks& remarks() const { return remarks_; }

  /// The model's time of a row, as part of the experiment `label`; nothing where it has none.
  std::optional<double> time(const Sheet& sheet, std::size_t row, const std::string& label) const;

 private:
  std::vector<Sheet> read(const Equations& model, const Tables& tables);

  Remarks remarks_;
  Labels labels_;
  std::deque<Table> turned_;
  std::vector<Sheet> list_;
  Calendar calendar_;
};

}  // namespace odesmith
