#pragma once

#include <span>
#include <string>
#include <vector>

#include "ensemble/fit_draws.hpp"

namespace odesmith {

/// The values of every run of a sweep. Each follows from the run's number alone.
class SweepDesign {
 public:
  /// `options` must outlive it.
  SweepDesign(const Equations& model, const SweepOptions& options);

  std::uint64_t size() const { return size_; }
  const std::vector<std::string>& names() const { return names_; }
  const std::vector<std::size_t>& parameters() const { return parameters_; }

  /// `run` counts from 0.
  void fill(std::uint64_t run, std::span<double> values) const;

  struct Factor {
    enum class Kind : std::uint8_t { listed, grid, uniform, normal };
    Kind kind;
    std::vector<double> numbers;  // The list, or else the two ends, or the centre and the spread.
    bool logarithmic = false;
    std::uint64_t count = 1, stride = 1;
    Interval bounds{-HUGE_VAL, HUGE_VAL};
    std::span<const double> column{};  // In place of a list.
  };

 private:
  void add(const Equations& model, const std::string& option, const std::string& name,
           Factor factor);

  std::vector<std::string> names_;
  std::vector<std::size_t> parameters_;
  std::vector<Factor> factors_;
  std::optional<FitDraws> draws_;
  std::uint64_t seed_, size_ = 1, draw_count_ = 1;
};

}  // namespace odesmith
