#pragma once

#include "infer/cohort.hpp"

namespace odesmith {

/// The problem with each subject's standard normal deviates as more unknowns, after the others.
Problem with_deviates(Problem problem);
/// How many of such a problem's unknowns are no deviates.
std::size_t fixed_count(const Problem& joint);

/// One subject at its most likely deviates u, for some values of the other unknowns.
struct SubjectFit {
  std::size_t condition = 0;
  std::vector<double> deviates{};
  double joint = 0;  // -ln of the density of its data and of u, without the latter's constant.
  double cost = 0;   // -2 ln of its marginal likelihood.
  /// These have an entry for each of its unknowns but u, in the order of the parameters.
  std::vector<double> values{}, gradient{}, curvature{};
  std::vector<double> response{};    // For each of those, the derivatives of u by it.
  std::vector<double> correction{};  // The Hessian of `joint` in u, less the expected one.
  std::string failure{};
};

/// The marginal likelihood of subjects, by Laplace's method about each one's most likely deviates.
/// Where all data are normal, the Hessian is the expected one, which makes it FOCE with interaction
/// (Wang, J. Pharmacokinet. Pharmacodyn. 34 (2007) 575-593).
///
/// Its gradient needs second derivatives of the predictions. They are differences of the exact
/// sensitivities, along one direction for each deviate, and those solves fill the lanes.
class SubjectSolver {
 public:
  enum class Task : std::uint8_t {
    pooled,  // The deviates are zero.
    modes,   // It gives only them, and `joint`.
    rough,
    fine,
  };

  SubjectSolver(const Problem& joint, const SolverOptions& options);
  ~SubjectSolver();

  /// `fits` come from a point nearby, or have only their conditions.
  void solve(std::span<const double> x, std::span<SubjectFit> fits, Task task, bool wants_curvature,
             const Precision& precision);

  Cohort& cohort() { return cohort_; }
  bool is_foce() const { return is_foce_; }
  /// The places of the deviates, and of the other unknowns, among a query's values.
  const std::vector<std::size_t>& random_columns() const { return random_; }
  const std::vector<std::size_t>& fixed_columns() const { return fixed_; }

 private:
  struct Work;

  void begin(Work& work, std::span<const double> x);
  double joint_cost(Query& query, std::vector<double>& gradient) const;
  void take_trial(Work& work, double tolerance);
  void aim_step(Work& work, double tolerance);
  void find_modes(std::span<Work> works, double tolerance, const Precision& precision);
  void probe(std::span<Work> works, double reach, bool is_central, const Precision& precision);
  void add_foce_slopes(Work& work, double reach, bool is_central) const;
  bool take_hessian(Work& work) const;
  void conclude(Work& work) const;
  void add_curvature(Work& work, bool is_pooled) const;

  const Problem& problem_;
  Cohort cohort_;
  std::vector<std::size_t> random_, fixed_, all_;
  bool is_foce_ = true;
  std::vector<Work> works_;
  std::vector<Query*> asked_;
};

}  // namespace odesmith
