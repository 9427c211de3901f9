#pragma once

#include "fit/uncertainty.hpp"
#include "odesmith/results.hpp"

namespace odesmith {

/// Values that follow from a problem's unknowns.
class Derivation {
 public:
  /// Of the parameters with these names. One that differs between experiments has a value for each.
  /// Refuses other names.
  Derivation(const Problem& problem, std::span<const std::string> names);
  /// Of these effects, in one experiment after another.
  Derivation(const Problem& problem, std::span<const RandomEffect> effects);

  /// They have only their names and units.
  const std::vector<Estimate>& blanks() const { return blanks_; }
  std::vector<double> values(std::span<const double> x) const;
  /// By the delta method. A value may be determined even if the unknowns that it reads are not.
  /// With `in_factors`, a positive one has its interval from its logarithm.
  std::vector<Estimate> estimates(std::span<const double> x, const Uncertainty& uncertainty,
                                  bool in_factors) const;

 private:
  std::vector<Id> in_unknowns(const Equations& model, const Condition& condition);

  Graph graph_;
  std::vector<Id> formulas_;  // Their parameters are the unknowns.
  std::vector<Estimate> blanks_;
};

}  // namespace odesmith
