#pragma once

#include <string>
#include <vector>

#include "integrate/trajectory.hpp"
#include "odesmith/results.hpp"

namespace odesmith {

/// The rows of all experiments of one result.
class ResultRows {
 public:
  /// With `spills`, a long result goes to a temporary file.
  explicit ResultRows(bool spills) : spills_(spills) {}

  /// Whether a result of this size should go to a file.
  bool spills(std::size_t rows, std::size_t width) const;
  /// Takes over the rows of one more experiment.
  void add(Trajectory& solved, std::size_t width, const std::string& label);

  void for_each_block(const RowVisitor& visit) const;
  /// For rows that are all in memory.
  void move_to(Solution& solution);

 private:
  struct Part {
    std::size_t end;
    std::string label;
  };

  bool spills_;
  std::size_t width_ = 0;
  Trajectory all_;
  std::vector<Part> parts_;
};

}  // namespace odesmith
