#pragma once

#include <vector>

#include "integrate/trajectory.hpp"
#include "odesmith/results.hpp"

namespace odesmith {

/// Reads the rows of a trajectory in blocks, whether they are in memory or in its file.
class RowReader {
 public:
  RowReader(const Trajectory& trajectory, std::size_t width)
      : trajectory_(trajectory), width_(width) {}

  /// One block of the rows from `first` on, and before `end`. It is valid until the next call.
  /// Readers of one width give blocks of one length.
  RowBlock read(std::size_t first, std::size_t end);

 private:
  const Trajectory& trajectory_;
  std::size_t width_;
  std::vector<double> times_, values_;
};

}  // namespace odesmith
