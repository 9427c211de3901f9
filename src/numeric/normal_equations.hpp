#pragma once

#include <optional>

#include "numeric/dense.hpp"
#include "numeric/linearisation.hpp"

namespace odesmith {

/// For each unknown, a number that it shares with those of its part: the unknowns that only one
/// block reads, or else the shared ones.
std::vector<std::size_t> find_owners(std::span<const ResidualBlock> blocks, std::size_t size);

/// Solves (A'A + damping I) z = b, where A is a Jacobian in blocks with scaled columns. It works on
/// orthogonal factors of A, so it tells weak directions from those that A does not see.
///
/// Unknowns that only one block reads are eliminated within that block, which leaves a small system
/// for the shared ones. So the work grows in proportion to the number of blocks.
class NormalEquations {
 public:
  /// Each column is divided by its entry of `scales`, and a zero there leaves the column out.
  /// Singular values below `negligible` times the largest count as zero.
  NormalEquations(std::span<const ResidualBlock> blocks, std::span<const double> scales,
                  double negligible);

  /// The damping is zero until this is called.
  void damp(double damping);
  std::vector<double> solve(std::span<const double> b) const;

  /// Moves each part's own damping towards that at which its piece of the solution `z` is `radius`
  /// long, or to zero. Returns false, and does nothing, if all are near enough.
  bool damp_parts(std::span<const double> z, double radius);

  struct Directions {
    Matrix seen;    // F, with a column for each unknown. F'F is a generalised inverse of A'A.
    Matrix unseen;  // Its columns have length 1 and span the null space of A.
  };
  Directions directions() const;

  /// The size of the largest dense system, whose cube sets the work.
  std::size_t largest_system() const;

 private:
  /// The rows that read some local unknowns. With U S V' for their columns and G for the shared
  /// columns, `coupling` is U'G.
  struct Group {
    std::vector<std::size_t> unknowns;
    Svd svd;
    Matrix coupling;
    std::size_t rank = 0;
    double damping = 0;
  };

  void factor_shared(const Matrix& ungrouped, double negligible);
  void factor_damped();
  void solve_local(std::span<const double> b, bool is_damped, std::span<double> z) const;

  std::size_t size_;
  std::vector<std::size_t> shared_;
  std::vector<Group> groups_;
  Svd shared_svd_;  // It factors what the local unknowns leave of the shared columns.
  std::optional<Svd> damped_svd_;
  double cutoff_ = 0;
  double damping_ = 0;  // Of the shared unknowns.
};

}  // namespace odesmith
