#pragma once

#include <vector>

#include "base/generator.hpp"
#include "base/random.hpp"
#include "infer/factor.hpp"

namespace odesmith {

/// A point at which a chain needs the logarithm of the density, with its gradient.
struct DensityPoint {
  std::vector<double> x, gradient{};
  double log_density = 0;  // It is -infinity where there is none.
};

/// The no-U-turn sampler (Hoffman and Gelman, J. Mach. Learn. Res. 15 (2014) 1593-1623), which
/// draws from each trajectory by weight (Betancourt, arXiv:1701.02434). It moves in coordinates
/// that are whitened by a guess of the covariance, which the warm-up then improves.
///
/// It only asks for densities, so that those of several chains can be solved side by side.
class Chain {
 public:
  /// What follows the coordinates of each draw.
  enum Statistic : std::uint8_t {
    log_density,
    acceptance,
    step_size,
    depth,
    leapfrogs,
    diverged,
    energy,
    statistics
  };
  static constexpr int max_depth = 10;

  /// `precision` is that of a normal guess about `centre`. The chain starts at a draw from it.
  Chain(std::vector<double> centre, const LowerFactor& precision, RandomStream random);

  Generator<DensityPoint*> run(std::size_t warmup, std::size_t samples);

  std::size_t iterations() const { return iterations_; }
  std::vector<double>& draws() { return draws_; }

 private:
  struct Phase {
    std::vector<double> q, p, gradient;
    double log_density = 0;
  };
  struct Tree {
    std::vector<double> first, last, sum;  // Momenta, in the order in which they were reached.
    Phase chosen;
    double log_weight = 0;
    int height = 0;
  };
  struct Averaging {
    double aim = 0, error = 0, log_step = 0, count = 0;
  };

  static double energy_of(const Phase& at);
  DensityPoint* ask(const Phase& at);
  void take_answer(Phase& at);
  Generator<DensityPoint*> start();
  Generator<DensityPoint*> transition();
  void add_leaf(const Phase& edge, double log_weight);
  bool join(Tree& earlier, Tree& later, bool favours_later);
  void adapt_step();
  void adapt_metric(std::span<const double> window);
  void record();

  std::size_t n_, iterations_ = 0, open_ = 0;
  std::vector<double> centre_, axes_;  // x = centre + axes q.
  RandomStream random_;
  DensityPoint point_;
  Phase now_, left_, right_;
  Tree whole_;
  std::vector<Tree> parts_;
  double step_ = 0.5;
  Averaging averaging_;
  std::array<double, statistics> last_{};
  std::vector<double> draws_;
};

}  // namespace odesmith
