#pragma once

#include <optional>

#include "integrate/guards/narrow_terms.hpp"
#include "integrate/polynomial.hpp"
#include "integrate/workspace.hpp"

namespace odesmith {

/// Evaluates the arguments of a system's narrow terms along a step. The four samples of each are
/// the lanes of one vector.
class TermSampler {
 public:
  explicit TermSampler(Workspace& workspace);

  const std::vector<NarrowTerm>& terms() const { return terms_; }

  /// The step goes from the workspace's `now` to its `next`.
  void set_step(const Polynomial& outline, double t, double h) {
    outline_ = outline;
    t_ = t;
    h_ = h;
  }
  const Polynomial& outline() const { return outline_; }

  /// Samples the part of the step between two shares of it.
  void sample(double from, double to);
  StepSamples<double> argument(std::size_t term) const { return samples_at(values_, term); }
  Vec4 argument_lanes(std::size_t term) const { return load_vec4(&values_[4 * term]); }
  StepSamples<double> quotient(std::size_t term) const {
    return samples_at(values_, quotients_[term]);
  }

  /// Finds how far the arguments are uncertain at those samples, if the states are uncertain by
  /// `tolerances`.
  void find_noise(double tolerances);
  StepSamples<double> noise(std::size_t term) const;

 private:
  static StepSamples<double> samples_at(const AlignedVector& values, std::size_t row) {
    const double* lanes = &values[4 * row];
    return {lanes[0], lanes[1], lanes[2], lanes[3]};
  }
  Kernel compile(std::span<const Id> roots);

  Workspace& workspace_;
  const std::vector<NarrowTerm>& terms_;
  std::vector<std::size_t> states_;     // Those that the arguments read.
  std::vector<std::size_t> quotients_;  // Where each term's quotient is among the values.
  Kernel arguments_;
  std::optional<Kernel> noise_of_arguments_;
  AlignedVector points_;  // The states, then the time.
  AlignedVector values_, noise_;
  std::vector<double> state_noise_;
  Polynomial outline_;
  double t_ = 0, h_ = 0;
};

}  // namespace odesmith
