#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "fit/objective.hpp"
#include "numeric/dense.hpp"

namespace odesmith {

/// Where a training run stands.
struct TrainingState {
  std::vector<double> x;
  double decay = 0;
  double cost = infinity;           // The cost of the data that it was trained on.
  double held_out_cost = infinity;  // The cost of the other data, or the same if there are none.
  double determined = 0;            // The number of directions that the data determine.
  bool converged = false;
  std::vector<double> held_out_squares{};  // Each observable's mean, or NaN if it has no data.
};

/// Minimises the likelihood's cost plus `decay` times the sum of the squared weights, by the method
/// of Levenberg and Marquardt. The unknowns from `first_weight` on are weights.
class Learner {
 public:
  /// `held_out` has an entry for each datum, or none. A `decay` that is not given follows the
  /// evidence (MacKay, Neural Computation 4 (1992) 448-472).
  Learner(const Problem& problem, Objective& objective, std::size_t first_weight,
          const std::vector<bool>& held_out, std::optional<double> decay);

  /// Goes on from `from`. If that has no decay yet, it starts with a small one.
  TrainingState descend(TrainingState from, int max_steps, const std::function<bool()>& go_on);

  /// Does the same by quasi-Newton steps on adjoint gradients, where the Jacobian would be too
  /// large or too slow. The decay cannot follow the evidence then, and all directions count as
  /// determined.
  TrainingState descend_by_gradient(TrainingState from, int max_steps,
                                    const std::function<bool()>& go_on);

  /// The standard errors of the unknowns that are no weights, where `descend` has ended.
  std::vector<std::optional<double>> errors();

 private:
  bool evaluate(Linearisation& point);
  bool find_gradient(std::vector<double>& gradient);
  std::span<const Prediction> select(bool held_out);
  bool score(bool held_out, Linearisation& point);
  double squared_weights(const Linearisation& point) const;
  void linearise();
  bool step();
  void follow_evidence();
  void score_held_out(TrainingState& result);

  const Problem& problem_;
  Objective& objective_;
  std::size_t first_weight_;
  const std::vector<bool>& held_out_;
  std::optional<double> given_decay_;
  Likelihood likelihood_;
  std::vector<Prediction> all_, part_;
  Linearisation point_, trial_;
  std::vector<double> units_, gradient_;
  Matrix scaled_;
  Ridge ridge_;
  EvaluationOptions evaluation_;
  double decay_ = 0, damping_ = 0, gain_ = 0;
};

}  // namespace odesmith
