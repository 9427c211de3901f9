#pragma once

#include <span>
#include <string>
#include <vector>

#include "odesmith/curves.hpp"
#include "odesmith/results.hpp"

namespace odesmith {

/// Quantiles of a stream in little memory. Exact up to its capacity; beyond, every second of the
/// sorted values stands for two (Munro and Paterson, Theor. Comput. Sci. 12 (1980) 315-323).
class QuantileSketch {
 public:
  explicit QuantileSketch(std::size_t capacity) : capacity_(capacity) {}

  /// The value counts 2^`tier` times.
  void add(double value, std::size_t tier = 0);
  /// Interpolated as by NumPy and R; NaN if nothing was added.
  std::vector<double> quantiles(std::span<const double> levels) const;

 private:
  struct Tier {
    std::vector<double> values;
    bool keeps_odd = false;  // In turns, so that the errors cancel.
  };
  std::size_t capacity_;
  std::vector<Tier> tiers_{1};  // A value in tier k stands for 2^k.
};

/// Gathers the `Bands` of a sweep from its parts.
class BandCollector {
 public:
  /// The levels must rise.
  explicit BandCollector(std::vector<double> levels) : bands_{.levels = std::move(levels)} {}

  void add(const Sweep& part);
  /// The result has no title, units or warnings.
  Bands result() const;

 private:
  Bands bands_;
  std::vector<QuantileSketch> cells_;  // A sketch for each time and variable.
};

}  // namespace odesmith
