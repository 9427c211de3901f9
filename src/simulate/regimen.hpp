#pragma once

#include <string>
#include <vector>

#include "codegen/kernel.hpp"
#include "integrate/job.hpp"
#include "model/equations.hpp"

namespace odesmith {

/// A job's dose records as plain events. The endless train before a dose at steady state becomes
/// some doses in a stretch of time that is put in for them. So all later times are shifted.
struct DosePlan {
  struct Insertion {
    double at, length;  // Both are in shifted time.
  };

  std::vector<Forcing::Dose> doses;
  std::vector<double> times;  // Those of the job's rows, and how many of `doses` precede each.
  std::vector<std::size_t> doses_before;
  std::vector<Insertion> insertions;
  double to = 0;

  /// The time as the user counts it. Within an insertion, it is that of its record.
  double unshifted(double t) const;
  bool is_inserted(double t) const;
};

/// A train grows from the first length by doubling, until that changes no row.
inline constexpr std::size_t shortest_train = 6, longest_train = 12'288;
/// The change that counts as none, in tolerances. What is then left is far smaller.
inline constexpr double train_slack = 30;

/// Gives dose records the meanings that they have in NONMEM.
class Regimen {
 public:
  /// `given` says which parameters a job sets itself.
  Regimen(const Equations& model, const std::vector<bool>& given);

  /// A train has `train` doses. Returns why not, if a lag or a duration makes no sense.
  std::optional<std::string> plan(const Job& job, std::size_t train, DosePlan& result);

  /// Whether the time of a dose, or of an infusion's end, follows one of these parameters.
  bool moves_with(std::span<const std::size_t> parameters, const Forcing& forcing) const;

 private:
  class Planner;

  const Equations& model_;
  Graph graph_;
  std::vector<Id> attributes_;  // The lag, fraction and duration of each route.
  Kernel kernel_;
  std::vector<double> parameters_, values_;
};

/// Each parameter at the start, in terms of the `given` ones.
std::vector<Id> in_given_parameters(const Equations& model, Graph& graph,
                                    const std::vector<bool>& given);

}  // namespace odesmith
