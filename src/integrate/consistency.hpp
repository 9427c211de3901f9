#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "integrate/linear/iteration_matrix.hpp"
#include "numeric/newton.hpp"

namespace odesmith {

/// Solves the algebraic equations at `Workspace::now`, with the differential states held.
class Consistency final : private NonlinearSystem {
 public:
  explicit Consistency(Workspace& workspace);

  /// Starts from the present values. After a failure it returns the state to blame.
  std::optional<std::size_t> solve(double t);

  /// A state whose guess lay between two roots in the last `solve`.
  std::optional<std::size_t> ambiguous_guess() const { return ambiguous_; }

  /// Writes every state's rate after the states of `now`, the algebraic ones' too.
  void find_rates(double t);

 private:
  void evaluate(std::span<double> y, std::span<double> residuals) override;
  bool is_solved(std::span<double> y, std::span<const double> residuals) override;
  bool factor(std::span<double> y) override;
  void solve(std::span<double> right) override;
  double scale(std::size_t unknown, double value, double step) const override;

  bool converges();
  bool converges_from(std::span<const double> guess, double shift);

  Workspace& workspace_;
  std::optional<Kernel> term_sizes_;
  std::unique_ptr<Jacobian> jacobian_;
  std::unique_ptr<IterationMatrix<double>> matrix_;
  std::vector<double> scratch_;
  std::vector<double> peaks_;  // Of the iterates, where a change is measured against them.
  std::optional<std::size_t> ambiguous_;
  double time_ = 0;
  std::size_t worst_ = 0;  // The equation with the largest residual at the last iterate.
};

}  // namespace odesmith
