#pragma once

#include "formats/data/columns.hpp"

namespace odesmith {

/// One cell with a time, before the rows of all tables are put in order.
struct TimedCell {
  enum class Rank : std::uint8_t { leads, in_order, trails };  // Among those of one time.

  double time;
  Column::Role role;
  std::size_t target;
  double value;
  Cell cell;
  const Sheet* sheet;
  std::optional<double> sd{};
  Censoring censoring = Censoring::none;
  std::optional<std::size_t> measure{};
  std::shared_ptr<const Forcing::Record> record{};
  std::vector<std::pair<std::size_t, double>> row{};
  Rank rank = Rank::in_order;
};

/// Gives `experiment` the inputs, doses, columns and measurements of `cells`, which are in the
/// order of their tables. `where` names it in a message.
void fill_timeline(const Equations& model, const DataOptions& options, std::vector<TimedCell> cells,
                   const std::string& where, Experiment& experiment,
                   std::vector<std::string>& warnings);

}  // namespace odesmith
