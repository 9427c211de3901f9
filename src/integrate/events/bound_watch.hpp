#pragma once

#include <optional>
#include <vector>

#include "integrate/workspace.hpp"

namespace odesmith {

/// Notes where variables leave their `min` and `max`, at the ends of steps and at instants.
class BoundWatch {
 public:
  explicit BoundWatch(Workspace& workspace);

  void begin();
  void observe(double t);
  /// Adds a notice for the bounds that were passed by more than the run's errors explain.
  void report(Trajectory& trajectory) const;

  void keep(Archive& archive) { archive(records_, last_time_); }

 private:
  struct Record {
    double excess = 0, worst = 0, size = 0;
    double since = 0;    // When the present excursion began.
    double left_at = 0;  // When the first one that counts did.
    double counted = 0;  // The worst excess of that one.
    double limit = 0;
  };

  Workspace& workspace_;
  Kernel measure_, term_sizes_;
  std::vector<double> values_, sizes_;
  std::vector<Record> records_;
  std::optional<double> last_time_;
};

}  // namespace odesmith
