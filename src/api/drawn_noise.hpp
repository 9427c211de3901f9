#pragma once

#include "model/equations.hpp"
#include "odesmith/results.hpp"

namespace odesmith {

/// The columns of simulated measurements that a sweep gets if it draws noise.
class DrawnNoise {
 public:
  DrawnNoise(const Equations& model, const SweepOptions& options);

  /// They ask for the arguments of the noise as more columns.
  const SweepOptions& options() const { return inner_ ? *inner_ : options_; }
  /// Puts the measurements in the place of those.
  Sweep measured(Sweep part) const;
  bool is_drawn() const { return inner_.has_value(); }
  /// By the names of the new columns.
  std::map<std::string, std::string> units() const;

 private:
  struct Source {
    std::string name, unit;
    ObservationModel measure;
    Values levels{};  // Without a statement.
  };

  const SweepOptions& options_;
  std::optional<SweepOptions> inner_;
  std::vector<Source> sources_;
};

}  // namespace odesmith
