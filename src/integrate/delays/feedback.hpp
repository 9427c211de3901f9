#pragma once

#include <vector>

#include "integrate/workspace.hpp"

namespace odesmith {

/// How strongly the states act on themselves through their past values.
///
/// A step that is longer than a delay must be iterated. It would also damp away an oscillation that
/// the delay makes grow. Neither is a danger while the step is short beside that feedback, or while
/// each state's own damping outweighs it.
class Feedback {
 public:
  explicit Feedback(Workspace& workspace);

  /// Looks at the present states.
  void update(double t);

  double longest_step() const;
  /// About the factor by which one iteration of a step shrinks its error.
  double contraction(double size) const;

 private:
  struct Coupling {
    std::size_t row, source;
    bool is_delayed;
  };

  Workspace& workspace_;
  std::vector<Coupling> couplings_;
  Kernel kernel_;
  std::vector<double> values_, gain_, damping_;
};

}  // namespace odesmith
