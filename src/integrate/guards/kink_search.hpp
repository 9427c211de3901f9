#pragma once

#include "integrate/guards/term_sampler.hpp"

namespace odesmith {

/// Finds the first corner of `abs`, `min` or `max` within a step, so that a step can end there.
class KinkSearch {
 public:
  explicit KinkSearch(TermSampler& sampler) : sampler_(sampler) {}

  /// The whole step must have been sampled, with its noise. `suspects` are the terms that may have
  /// a corner in it. Gives the share of the step before the first that matters, or 1.
  double find(std::span<const std::size_t> suspects, double tolerances);
  /// If that corner is one of a pair that the whole step's samples hid: the share of the step
  /// within which they showed. Otherwise 1.
  double narrowness() const { return narrowness_; }

 private:
  struct Kink {
    std::size_t term;
    StepSamples<double> whole;  // Its samples over the whole step.
    double side = 0;            // The last sign that stood out from the noise.
  };

  double search(double from, double to);
  bool is_unclear(const Kink& kink, double width) const;
  double first_corner(Kink& kink, double from, double to) const;

  TermSampler& sampler_;
  std::vector<Kink> kinks_;
  double tolerances_ = 1, narrowness_ = 1;
  int parts_left_ = 0;
};

}  // namespace odesmith
