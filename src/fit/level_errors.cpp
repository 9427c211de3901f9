#include "fit/level_errors.hpp"

#include <algorithm>

namespace odesmith {
namespace {

constexpr double least_freedom = 1, negligible_share = 1e-6;
// With more unknowns, their own degrees of freedom would cost more than the fit.
constexpr std::size_t max_unknowns_apart = 200;

// F times the transposed row of the Jacobian.
std::vector<double> through(const Matrix& factor, const ResidualBlock& block, std::size_t row) {
  std::vector<double> result(factor.rows());
  for (std::size_t k = 0; k < block.unknowns.size(); ++k) {
    const auto column = factor.column(block.unknowns[k]);
    for (std::size_t d = 0; d < result.size(); ++d) result[d] += block.jacobian(row, k) * column[d];
  }
  return result;
}

}  // namespace

LevelErrors::LevelErrors(const Problem& problem, const Linearisation& point)
    : point_(point), counts_(problem.observables.size() + 1), scatters_(counts_) {
  for (const Condition& condition : problem.conditions) {
    auto& own = levels_.emplace_back();
    for (const Datum& datum : condition.data) {
      const Observable& observable = problem.observables[datum.observable];
      const bool is_known =
          datum.sd || observable.shape == Shape::poisson || observable.has_known_spread;
      own.push_back(is_known ? known : datum.sd_output ? counts_.size() - 1 : observable.level);
      is_single_ &=
          own.back() == levels_[0][0] && own.back() != known && observable.least_level == 0;
      if (own.back() == known) continue;
      ++counts_[own.back()];
      const double z = point.blocks[levels_.size() - 1].residuals[own.size() - 1];
      scatters_[own.back()] += observable.least_level > 0 ? z * z : 1;
    }
  }
  for (std::size_t k = 0; k < counts_.size(); ++k) scatters_[k] /= std::max(counts_[k], 1.0);
  is_single_ &= point.blocks.size() == levels_.size();
}

// A datum may have a second row, for its level's dependence on the unknowns.
std::size_t LevelErrors::level_of(std::size_t block, std::size_t row) const {
  return block < levels_.size() ? levels_[block][row % levels_[block].size()] : known;
}

// A level loses as many degrees of freedom as the leverages of its rows add up to.
std::vector<ResidualBlock> LevelErrors::unbiased(const Matrix& factor) {
  std::vector<ResidualBlock> blocks = point_.blocks;
  freedoms_ = counts_;
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    for (std::size_t i = 0; i < blocks[b].residuals.size(); ++i) {
      if (level_of(b, i) == known) continue;
      const std::vector<double> row = through(factor, blocks[b], i);
      freedoms_[level_of(b, i)] -= dot(row, row);
    }
  }
  for (double& freedom : freedoms_) freedom = std::max(freedom, least_freedom);
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    for (std::size_t i = 0; i < blocks[b].residuals.size(); ++i) {
      const std::size_t level = level_of(b, i);
      for (std::size_t k = 0; level != known && k < blocks[b].unknowns.size(); ++k)
        blocks[b].jacobian(i, k) *= std::sqrt(freedoms_[level] / counts_[level]);
    }
  }
  return blocks;
}

// From each level's share of a variance follow its degrees of freedom (Satterthwaite, Biometrics
// Bull. 2 (1946) 110) and the cost of estimating the weights (Meier, Biometrics 9 (1953) 59).
std::vector<LevelErrors::Effect> LevelErrors::effects(std::span<const ResidualBlock> blocks,
                                                      const Matrix& factor) const {
  const std::size_t p = factor.columns();
  if (p > max_unknowns_apart) return {};
  Matrix parts;
  parts.reset(counts_.size(), p);
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    for (std::size_t i = 0; i < blocks[b].residuals.size(); ++i) {
      if (level_of(b, i) == known) continue;
      const std::vector<double> row = through(factor, blocks[b], i);
      for (std::size_t j = 0; j < p; ++j)
        parts(level_of(b, i), j) += std::pow(dot(row, factor.column(j)), 2);
    }
  }
  std::vector<Effect> list(p);
  for (std::size_t j = 0; j < p; ++j) {
    const double variance = dot(factor.column(j), factor.column(j));
    double doubt = 0, rest = 1, actual = 0;
    for (std::size_t k = 0; variance > 0 && k < counts_.size(); ++k) {
      const double share = std::min(parts(k, j) / variance, 1.0);
      rest -= share;
      actual += share * scatters_[k];
      doubt += std::pow(share * scatters_[k], 2) / freedoms_[k];
      list[j].inflation += 4 * share * (1 - share) / freedoms_[k];
    }
    actual += rest > negligible_share ? rest : 0;
    list[j].inflation *= actual;
    if (doubt > 0) list[j].freedom = actual * actual / doubt;
  }
  return list;
}

}  // namespace odesmith
