#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "simulate/solver.hpp"

namespace odesmith {

/// The differential states at the start of each of several equal segments, one after the other.
using Nodes = std::vector<double>;

/// Multiple shooting, as in Stoer and Bulirsch, Introduction to Numerical Analysis, section 7.3.5.
/// Here a state's number counts the differential ones only.
class Shooting {
 public:
  struct Ends {
    std::size_t index;  // Among the model's states.
    std::optional<double> first{}, last{};
    std::optional<std::size_t> rate{};  // The state that is this one's derivative.
  };

  /// Where the segments lead from some nodes.
  struct Shot {
    Nodes nodes, arrivals{};
    std::vector<double> jacobians{};  // Of each segment's arrival by its node, by columns.
    std::vector<double> sizes{};      // Of each state.
    std::vector<double> coupled{};  // Each such condition, then its gradient by both ends' states.
    double pivot_ratio = 1;         // 0 where the conditions do not pin the solution down.
    bool is_solution = false;
  };

  static constexpr std::size_t min_segments = 16, max_unknowns = 1024, max_states = 64;
  static constexpr double max_growth = 1e3;  // Within one segment.
  static constexpr double doubtful_pivot = 1e-7;

  Shooting(const Equations& model, const Boundary& boundary, const Experiment& experiment,
           const Overrides& overrides, std::vector<Ends> ends);

  const std::vector<Ends>& ends() const { return ends_; }
  double span() const { return last_time_ - first_time_; }
  /// Moves the conditions of the end to another time.
  void end_at(double time) { last_time_ = time; }
  /// Of the last segment that was tried.
  const std::optional<Breakdown>& breakdown() const { return trajectory_.breakdown; }
  double time(std::size_t node, std::size_t segments) const;

  /// Nothing if a segment cannot be solved.
  std::optional<Shot> shoot(Nodes nodes);
  /// The same from a `guess` for so many segments that the growth within each is small.
  std::optional<Shot> tame_shot(const std::function<Nodes(std::size_t)>& guess);
  /// The solution at any time. Nothing if a segment cannot be solved.
  std::optional<Pieces> steps_of(const Nodes& nodes);
  /// The nodes of one unbroken solution, as far as it exists; after that those of `nodes`.
  Nodes follow(Nodes nodes);
  /// Takes Newton steps until the segments join and meet the conditions, or no step helps. With
  /// `is_near` it gives up early.
  Shot improve(Shot shot, bool is_near = false);

  /// How much a relative change grows over one segment.
  double growth(const Shot& shot, std::size_t segment) const;

 private:
  class Conditions;

  bool run_segment(const Nodes& nodes, std::size_t segment);
  std::vector<double> sizes_of(const Nodes& nodes, const Nodes& more) const;
  std::vector<double> residuals(const Shot& shot) const;
  std::vector<double> residual_sizes(const Shot& shot) const;
  double coupled_size(const Shot& shot, std::size_t first) const;
  void prepare_coupled(const Equations& model, const Boundary& boundary);
  std::vector<double> matrix(const Shot& shot) const;

  std::vector<Ends> ends_;
  std::size_t n_;
  double first_time_, last_time_;
  Graph graph_;
  std::vector<Id> coupled_;  // As in a `Shot`.
  Experiment experiment_;
  Job job_;
  std::optional<Solver> solver_;
  Trajectory trajectory_;
};

}  // namespace odesmith
