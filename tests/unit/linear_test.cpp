#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "compiled.hpp"
#include "integrate/linear/step_matrix.hpp"
#include "integrate/linear/tridiagonal.hpp"

namespace odesmith {
namespace {

using Rows = std::vector<std::vector<double>>;
using Complex = std::complex<double>;

Rows random_sparse(std::size_t n, std::mt19937& engine) {
  Rows a(n, std::vector<double>(n));
  for (auto& row : a) {
    for (int k = 0; k < 3; ++k) row[engine() % n] = static_cast<double>(engine() % 2001) / 100 - 10;
  }
  return a;
}

// The largest entry of (shift - a) x - b over the shifts, where x is what the factors of y' = a y
// give.
double largest_residual(const Rows& a, const std::vector<Complex>& shifts) {
  const std::size_t n = a.size();
  std::string text;
  for (std::size_t i = 0; i < n; ++i) {
    text += fmt::format("y{0}(0) = 1\ny{0}' = 0", i);
    for (std::size_t j = 0; j < n; ++j)
      text += a[i][j] == 0 ? "" : fmt::format(" + ({}) * y{}", a[i][j], j);
    text += "\n";
  }
  const auto compiled = compile(text);
  Workspace workspace(*compiled);
  workspace.refresh();
  StepMatrix matrix(workspace, shifts);
  matrix.restart();
  EXPECT_TRUE(matrix.factor(0, workspace.now, 1));

  const std::size_t width = shifts.size() == 1 ? 1 : Lanes::block;
  AlignedVector b(2 * n * width);
  AlignedVector x(b.size());
  for (std::size_t i = 0; i < n * width; ++i) b[i] = std::cos(i);
  AlignedVector source = b;
  matrix.solve(source.data(), x.data());
  double largest = 0;
  for (std::size_t lane = 0; lane < shifts.size(); ++lane) {
    const auto at = [&](std::size_t i) {
      return Complex(x[i * width + lane], x[(n + i) * width + lane]);
    };
    for (std::size_t i = 0; i < n; ++i) {
      Complex sum = shifts[lane] * at(i) - b[i * width + lane];
      for (std::size_t j = 0; j < n; ++j) sum -= a[i][j] * at(j);
      largest = std::abs(sum) <= largest ? largest : std::abs(sum);
    }
  }
  return largest;
}

TEST(StepMatrix, SolvesRandomSparseSystemsWithRealAndComplexShifts) {
  std::mt19937 engine(2);
  for (const std::size_t n : {1U, 2U, 7U, 30U, 120U}) {
    const Rows a = random_sparse(n, engine);
    EXPECT_LT(largest_residual(a, {23.5}), 1e-11) << n;
    EXPECT_LT(largest_residual(a, {3.6, {2.7, 3.1}, {1.5, 6.0}}), 1e-9) << n;
  }
}

TEST(StepMatrix, SearchesForPivotsWhereTheFixedOnesVanish) {
  EXPECT_LT(largest_residual({{2, 1}, {3, 2}}, {2}), 1e-14);
  EXPECT_LT(largest_residual({{2 - 1e-13, 1}, {3, 2 - 1e-13}}, {2}), 1e-14);
}

TEST(StepMatrix, NeverSolvesWithASingularMatrix) {
  const auto compiled = compile("x' = x + y\ny' = x + y\nx(0) = 1\ny(0) = 1\n");
  Workspace workspace(*compiled);
  StepMatrix matrix(workspace, {2});
  matrix.restart();
  std::array b{1.0, 2.0};
  std::array<double, 2> x{};
  const bool is_factored = matrix.factor(0, workspace.now, 1);
  matrix.solve(b.data(), x.data());
  EXPECT_FALSE(is_factored && std::isfinite(x[0]));
}

TEST(Tridiagonal, SolvesToRoundingOrDeclines) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  int solved = 0, declined = 0;
  for (int trial = 0; trial < 200; ++trial) {
    const auto draw = [&] { return Complex(normal(random), trial % 2 * normal(random)); };
    Tridiagonal<Complex> matrix;
    std::vector<Complex> right;
    for (int i = 0; i < 20; ++i) {
      matrix.rows.push_back({draw(), draw() * (trial % 4 == 0 ? 1e-9 : 1), draw()});
      right.push_back(draw());
    }
    const auto rows = matrix.rows;
    const bool is_stable = matrix.factor();
    ++(is_stable ? solved : declined);
    if (!is_stable) continue;
    std::vector<Complex> x = right;
    matrix.solve(x.data());
    for (std::size_t i = 0; i < x.size(); ++i) {
      const Complex lower = i > 0 ? rows[i].lower * x[i - 1] : 0;
      const Complex upper = i + 1 < x.size() ? rows[i].upper * x[i + 1] : 0;
      const Complex own = rows[i].diagonal * x[i];
      EXPECT_LT(std::abs(lower + own + upper - right[i]),
                1e-12 * (std::abs(lower) + std::abs(own) + std::abs(upper)));
    }
  }
  EXPECT_GT(solved, 50);
  EXPECT_GT(declined, 40);
}

}  // namespace
}  // namespace odesmith
