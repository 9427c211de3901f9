#include <gtest/gtest.h>

#include <numbers>
#include <random>

#include "expr/derivative.hpp"
#include "expr/interval.hpp"
#include "expr/series.hpp"
#include "expr/traverse.hpp"

namespace odesmith {
namespace {

double value_at(const Graph& graph, Id root, double x) {
  return evaluate(graph, std::array{root}, [&](Slot) { return x; })[0];
}

// Abramowitz and Stegun 6.1.33: ln Gamma(1 + z) = -gamma z + the sum of zeta(k) (-z)^k / k.
TEST(SpecialFunctions, TheSeriesOfLgammaHasZetasValues) {
  Graph graph;
  const Id x = graph.symbol(Argument::state, 0);
  const Id root = graph.make(Op::lgamma, x);
  TaylorSeries series(graph, std::array{root});
  for (int k = 1; k <= 26; ++k) {
    series.extend_symbol(x, k == 1 ? Graph::one : Graph::zero);
    series.extend();
    const double expected =
        k == 1 ? -std::numbers::egamma : std::pow(-1, k) * std::riemann_zeta(k) / k;
    EXPECT_NEAR(value_at(graph, series.coefficient(root, k), 1), expected, 1e-13) << k;
  }
}

TEST(SpecialFunctions, BoundsEncloseGammaAndItsDerivatives) {
  Graph graph;
  const Id x = graph.symbol(Argument::state, 0);
  std::vector<Id> roots{graph.make(Op::gamma, x), graph.make(Op::lgamma, x)};
  for (int order = 0; order < 4; ++order) roots.push_back(partial(graph, roots.back(), 0));
  IntervalFunction bounds(graph, roots);
  std::mt19937 random(17);
  std::uniform_real_distribution<double> uniform(0, 1);
  for (int trial = 0; trial < 2000; ++trial) {
    const double low = 10 * uniform(random) - 5;
    const Interval box{low, low + std::pow(uniform(random), 2)};
    const auto found = bounds(nullptr, std::array{box}, {});
    for (std::size_t k = 0; k < roots.size(); ++k) {
      const double value = value_at(graph, roots[k], low + box.width() * uniform(random));
      const double slack = 1e-12 * (1 + std::abs(value));
      ASSERT_TRUE(found[k].low - slack <= value && value <= found[k].high + slack)
          << k << " " << low;
    }
  }
  const Interval near_least = bounds(nullptr, std::array{Interval{1.46, 1.47}}, {})[0];
  EXPECT_LT(near_least.width(), 1e-4);
}

TEST(SpecialFunctions, SlopesSurviveExtremeArguments) {
  Graph graph;
  const Id x = graph.symbol(Argument::state, 0);
  const auto slope = [&](Op op, double at) {
    return value_at(graph, partial(graph, graph.make(op, x, arity(op) > 1 ? x : Graph::zero), 0),
                    at);
  };
  EXPECT_DOUBLE_EQ(slope(Op::asinh, 1e200), 1e-200);
  EXPECT_DOUBLE_EQ(slope(Op::acosh, 1e200), 1e-200);
  EXPECT_DOUBLE_EQ(slope(Op::hypot, 1e200), std::sqrt(0.5));
  EXPECT_DOUBLE_EQ(slope(Op::expm1, -50), std::exp(-50));
  EXPECT_EQ(slope(Op::hypot, 0), 0);
}

}  // namespace
}  // namespace odesmith
