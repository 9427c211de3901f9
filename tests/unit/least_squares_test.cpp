#include "numeric/least_squares.hpp"

#include <gtest/gtest.h>

#include <numeric>

#include "base/random.hpp"
#include "numeric/normal_equations.hpp"

namespace odesmith {
namespace {

using Vector = std::vector<double>;
constexpr double no_bound = std::numeric_limits<double>::infinity();

// A curve gives its value at a time, and then its derivatives.
using Curve = Vector (*)(const Vector& b, double t);

struct Regression {
  Curve curve;
  Vector times, values;

  Linearisation fit(Vector start, std::vector<Interval> bounds = {}) const {
    const ResidualFunction evaluate = [&](Linearisation& point) {
      ResidualBlock block{
          std::vector<std::size_t>(point.x.size()), {}, {times.size(), point.x.size()}};
      std::iota(block.unknowns.begin(), block.unknowns.end(), 0);
      for (std::size_t i = 0; i < times.size(); ++i) {
        const Vector y = curve(point.x, times[i]);
        block.residuals.push_back(y[0] - values[i]);
        for (const std::size_t j : block.unknowns) block.jacobian(i, j) = y[j + 1];
      }
      point.cost = dot(block.residuals, block.residuals);
      point.noise = 1e-15 * norm(values);
      point.blocks = {block};
      return std::isfinite(point.cost + norm(point.column_norms()));
    };
    bounds.resize(start.size(), {-no_bound, no_bound});
    Linearisation point{std::move(start)};
    EXPECT_TRUE(evaluate(point) && minimise(evaluate, bounds, {.max_evaluations = 100}, point));
    return point;
  }

  void expect_certified(Vector start, const Vector& estimates, const Vector& errors,
                        double rss) const {
    const Linearisation point = fit(std::move(start));
    EXPECT_NEAR(point.cost / rss, 1, 1e-9);
    const Vector scales = point.column_norms();
    const Matrix factor = NormalEquations(point.blocks, scales, 1e-12).directions().seen;
    const double sd = std::sqrt(rss / static_cast<double>(times.size() - estimates.size()));
    for (std::size_t j = 0; j < estimates.size(); ++j) {
      EXPECT_NEAR(point.x[j] / estimates[j], 1, 1e-7);
      EXPECT_NEAR(sd * norm(factor.column(j)) / scales[j] / errors[j], 1, 1e-6);
    }
  }
};

Vector saturation(const Vector& b, double t) {
  const double left = std::exp(-b[1] * t);
  return {b[0] * (1 - left), 1 - left, b[0] * t * left};
}

// The data, starts and certified values of these two are from NIST's Statistical Reference
// Datasets.
TEST(LeastSquares, ReachesTheCertifiedValuesOfMisra1a) {
  const Regression misra{
      saturation,
      {77.6, 114.9, 141.1, 190.8, 239.9, 289, 332.8, 378.4, 434.8, 477.3, 536.8, 593.1, 689.1, 760},
      {10.07, 14.73, 17.94, 23.93, 29.61, 35.18, 40.02, 44.82, 50.76, 55.05, 61.01, 66.4, 75.47,
       81.78}};
  misra.expect_certified({500, 1e-4}, {238.94212918, 5.5015643181e-4},
                         {2.7070075241, 7.2668688436e-6}, 0.12455138894);
}

TEST(LeastSquares, ReachesTheCertifiedValuesOfRat42) {
  const Curve logistic = [](const Vector& b, double t) {
    const double share = 1 / (1 + std::exp(b[1] - b[2] * t));
    const double steepness = b[0] * share * (1 - share);
    return Vector{b[0] * share, share, -steepness, t * steepness};
  };
  const Regression rat{logistic,
                       {9, 14, 21, 28, 42, 57, 63, 70, 79},
                       {8.93, 10.8, 18.59, 22.33, 39.35, 56.11, 61.73, 64.62, 67.08}};
  rat.expect_certified({100, 1, 0.1}, {72.462237576, 2.6180768402, 0.067359200066},
                       {1.7340283401, 0.088295217536, 0.0034465663377}, 8.0565229338);
}

// The data fall, so the best line that may not fall is their mean.
TEST(LeastSquares, EndsExactlyOnABound) {
  const Curve line = [](const Vector& b, double t) { return Vector{b[0] * t + b[1], t, 1}; };
  const Linearisation point = Regression{line, {0, 1, 2}, {5, 3, 1}}.fit({1, 1}, {{0, no_bound}});
  EXPECT_EQ(point.x[0], 0);
  EXPECT_NEAR(point.x[1], 3, 1e-9);
}

// Each block reads the two shared unknowns and two of its own, of which the first has a prior.
std::vector<ResidualBlock> random_blocks(std::size_t count) {
  RandomStream random(count);
  std::vector<ResidualBlock> blocks;
  for (std::size_t b = 0; b < count; ++b) {
    const std::size_t rows = 1 + b % 5;
    blocks.push_back({{0, 1, 2 + b, 2 + count + b}, Vector(rows), {rows, 4}});
    blocks.push_back({{2 + b}, {0}, {1, 1}});
  }
  for (auto& [unknowns, residuals, jacobian] : blocks)
    std::generate_n(jacobian.data(), residuals.size() * unknowns.size(),
                    [&] { return random.normal(); });
  return blocks;
}

// J'J z, computed from the definition.
Vector normal_product(const std::vector<ResidualBlock>& blocks, std::span<const double> z) {
  return Linearisation{Vector(z.size()), blocks}.gradient(z);
}

TEST(NormalEquations, SolvesDampedSystemsBlockByBlock) {
  for (const std::size_t count : {1U, 2U, 7U, 300U}) {
    const std::vector<ResidualBlock> blocks = random_blocks(count);
    Vector scales(2 + 2 * count, 1);
    scales[3] = 0;
    Vector right(scales.size());
    std::iota(right.begin(), right.end(), 1);
    right = normal_product(blocks, right);
    NormalEquations equations(blocks, scales, 1e-11);
    EXPECT_LE(equations.largest_system(), 5U);
    for (const double damping : {0.3, 0.0, 40.0}) {
      equations.damp(damping);
      const Vector z = equations.solve(right);
      const Vector product = normal_product(blocks, z);
      EXPECT_EQ(z[3], 0);
      for (std::size_t j = 0; j < z.size(); ++j) {
        if (j == 3) continue;
        EXPECT_NEAR(product[j] + damping * z[j], right[j], 1e-10 * norm(right));
      }
    }
  }
}

// The first shared column is the sum of the last local ones, so one direction changes nothing.
TEST(NormalEquations, TellsWhatTheBlocksSeeFromWhatTheyDoNot) {
  constexpr std::size_t count = 8, p = 2 + 2 * count;
  std::vector<ResidualBlock> blocks = random_blocks(count);
  for (std::size_t b = 0; b < blocks.size(); b += 2)
    std::ranges::copy(blocks[b].jacobian.column(3), blocks[b].jacobian.data());
  const auto [seen, unseen] = NormalEquations(blocks, Vector(p, 1), 1e-9).directions();
  ASSERT_EQ(unseen.columns(), 1U);
  for (std::size_t j = 0; j < p; ++j)
    EXPECT_NEAR(std::abs(unseen(j, 0)), j == 0 || j >= 2 + count ? 1. / 3 : 0, 1e-10);
  ASSERT_EQ(seen.rows(), p - 1);
  std::vector<Vector> rows(p - 1, Vector(p));
  for (std::size_t k = 0; k < (p - 1) * p; ++k) rows[k / p][k % p] = seen(k / p, k % p);
  for (const Vector& a : rows) {
    for (const Vector& b : rows)
      EXPECT_NEAR(dot(a, normal_product(blocks, b)), &a == &b ? 1 : 0, 1e-9);
  }
}

// Each experiment's own unknown lies 40 from its start, and a step may move it by 5.
TEST(LeastSquares, TakesNoMoreStepsForMoreExperiments) {
  for (const std::size_t count : {30U, 1000U}) {
    const ResidualFunction evaluate = [&](Linearisation& point) {
      point.blocks.clear();
      for (std::size_t j = 1; j <= count; ++j) {
        Matrix jacobian(2, 2);
        jacobian(0, 0) = jacobian(1, 0) = jacobian(1, 1) = 1;
        point.blocks.push_back({{0, j}, {point.x[0] - 3, point.x[0] + point.x[j] - 43}, jacobian});
      }
      point.cost = std::pow(point.residual_norm(), 2);
      point.noise = 1e-12;
      return true;
    };
    const std::vector<Interval> bounds(count + 1, {-no_bound, no_bound});
    Linearisation point{Vector(count + 1)};
    EXPECT_TRUE(evaluate(point) &&
                minimise(evaluate, bounds, {.max_evaluations = 20, .unit_scales = true}, point));
    EXPECT_NEAR(point.x[0], 3, 1e-8);
    EXPECT_NEAR(point.x[count], 40, 1e-8);
  }
}

// The data pull every unknown below its bound.
TEST(LeastSquares, MeetsHundredsOfBoundsInAFewSteps) {
  constexpr std::size_t count = 200;
  const ResidualFunction evaluate = [](Linearisation& point) {
    point.blocks.clear();
    for (std::size_t j = 1; j <= count; ++j) {
      Matrix jacobian(2, 2);
      jacobian(0, 0) = jacobian(1, 0) = jacobian(1, 1) = 1;
      const double wanted = -static_cast<double>(j);
      point.blocks.push_back({{0, j}, {point.x[0], point.x[0] + point.x[j] - wanted}, jacobian});
    }
    point.cost = std::pow(point.residual_norm(), 2);
    return true;
  };
  std::vector<Interval> bounds(count + 1, {0, no_bound});
  bounds[0] = {-1, 1};
  Linearisation point{Vector(count + 1, 0.5)};
  EXPECT_TRUE(evaluate(point) && minimise(evaluate, bounds, {.max_evaluations = 30}, point));
  EXPECT_EQ(point.x[0], -1);
  EXPECT_NEAR(norm(std::span(point.x).subspan(1)), 0, 1e-9);
}

TEST(Ridge, SolvesTallAndWideSystems) {
  RandomStream random;
  const auto draw = [&] { return 2 * random.uniform() - 1; };
  for (const auto& [rows, columns] : {std::pair{37U, 11U}, {11U, 300U}, {1U, 1U}, {60U, 50U}}) {
    Matrix j(rows, columns);
    std::generate_n(j.data(), rows * columns, draw);
    Vector b(columns);
    std::ranges::generate(b, draw);
    Ridge ridge;
    ridge.reset(j);
    ridge.factor(2);
    const Vector x = ridge.solve(b);
    for (std::size_t a = 0; a < columns; ++a) {
      double sum = 2 * x[a];
      for (std::size_t c = 0; c < columns; ++c) sum += dot(j.column(a), j.column(c)) * x[c];
      EXPECT_NEAR(sum, b[a], 1e-10);
    }
    Matrix tall(std::max(rows, columns), std::min(rows, columns));
    for (std::size_t r = 0; r < rows; ++r) {
      for (std::size_t c = 0; c < columns; ++c)
        (rows > columns ? tall(r, c) : tall(c, r)) = j(r, c);
    }
    double determined = 0;
    for (const double value : Svd(tall).values) determined += value * value / (value * value + 2);
    EXPECT_NEAR(ridge.determined(), determined, 1e-10);
  }
}

}  // namespace
}  // namespace odesmith
