#include <gtest/gtest.h>

#include "expr/derivative.hpp"
#include "expr/interval.hpp"
#include "expr/traverse.hpp"
#include "random_expression.hpp"

namespace odesmith {
namespace {

class RandomExpressions : public testing::Test {
 protected:
  std::vector<Id> draw(int count, int depth) {
    std::vector<Id> roots(count);
    for (Id& root : roots) root = random_expression(random, leaves, depth).id;
    for (double& value : point) value = uniform(random);
    return roots;
  }

  double value(Id root, std::array<double, 3> at) const {
    return evaluate(graph, std::array{root}, [&](Slot slot) { return at[slot.index]; })[0];
  }

  Graph graph;
  std::mt19937 random{2026};
  std::uniform_real_distribution<double> uniform{-1, 1};
  std::vector<Expr> leaves{{graph, graph.symbol(Argument::state, 0)},
                           {graph, graph.symbol(Argument::state, 1)},
                           {graph, graph.symbol(Argument::state, 2)}};
  std::array<double, 3> point{};
};

TEST_F(RandomExpressions, JacobianAgreesWithFiniteDifferences) {
  for (int trial = 0; trial < 200; ++trial) {
    const auto roots = draw(3, 4);
    const SparseRows rows = jacobian(graph, roots);
    for (std::size_t i = 0; i < roots.size(); ++i) {
      std::array<double, 3> exact{};
      for (const auto& [j, entry] : rows[i]) exact[j] = value(entry, point);
      for (std::size_t j = 0; j < point.size(); ++j) {
        auto above = point;
        auto below = point;
        above[j] += 1e-6;
        below[j] -= 1e-6;
        const double difference = (value(roots[i], above) - value(roots[i], below)) / 2e-6;
        ASSERT_NEAR(exact[j], difference, 1e-6 * (1 + std::abs(difference))) << "trial " << trial;
      }
    }
  }
}

TEST_F(RandomExpressions, IntervalsEncloseEveryValue) {
  for (int trial = 0; trial < 500; ++trial) {
    const auto roots = draw(1, 3);
    const double radius = 2 * std::abs(uniform(random));
    std::vector<Interval> box(point.size());
    for (std::size_t j = 0; j < box.size(); ++j) box[j] = {point[j] - radius, point[j] + radius};
    const Interval bound = IntervalFunction(graph, roots)(nullptr, box, {})[0];
    for (int sample = 0; sample < 20; ++sample) {
      auto inside = point;
      for (double& x : inside) x += radius * uniform(random);
      const double actual = value(roots[0], inside);
      ASSERT_TRUE(bound.low - 1e-12 <= actual && actual <= bound.high + 1e-12) << "trial " << trial;
    }
  }
}

TEST_F(RandomExpressions, IntervalsFollowTheParametersThatChooseBranches) {
  const auto parameter = [&](std::size_t k) {
    return Expr(graph, graph.symbol(Argument::parameter, k));
  };
  const auto parts = draw(3, 3);
  const auto part = [&](std::size_t k) { return Expr(graph, parts[k]); };
  const std::array roots{
      (select(parameter(0) * parameter(1), part(0), part(1)) + parameter(2) * part(2)).id};
  IntervalFunction bounds(graph, roots);
  for (int trial = 0; trial < 200; ++trial) {
    std::array<double, 3> p{};
    for (double& one : p) one = static_cast<double>(random() % 3);
    std::vector<Interval> box;
    for (double& x : point) {
      x = uniform(random);
      box.push_back({x, x});
    }
    const double right =
        value(parts[p[0] * p[1] != 0 ? 0 : 1], point) + p[2] * value(parts[2], point);
    const Interval bound = bounds(p.data(), box, {})[0];
    ASSERT_NEAR(bound.low, right, 1e-9) << "trial " << trial;
    ASSERT_NEAR(bound.high, right, 1e-9) << "trial " << trial;
  }
}

TEST(Derivative, StaysFiniteAtZero) {
  Graph graph;
  const Expr x(graph, graph.symbol(Argument::state, 0));
  const Expr n(graph, graph.symbol(Argument::state, 1));
  for (const auto& row :
       jacobian(graph, std::array{call(Op::pow, x, n).id, call(Op::sqrt, x).id})) {
    for (const SparseEntry& entry : row) {
      EXPECT_EQ(evaluate(graph, std::array{entry.value},
                         [](Slot slot) { return slot.index == 0 ? 0 : 2.5; })[0],
                0);
    }
  }
}

}  // namespace
}  // namespace odesmith
