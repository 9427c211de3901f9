#include <fmt/core.h>
#include <gtest/gtest.h>

#include "api/access.hpp"
#include "fit/objective.hpp"
#include "numeric/quasi_newton.hpp"

namespace odesmith {
namespace {

// Rosenbrock's valley in pairs. With x[0] at most 0.5, the first pair's minimum is (0.5, 0.25).
TEST(QuasiNewton, FindsAMinimumOnABound) {
  const GradientFunction valley = [](SlopedPoint& at) {
    at = {.x = at.x, .gradient = at.x, .least_gain = 1e-14};
    for (std::size_t j = 0; j < at.x.size(); j += 2) {
      const double a = at.x[j], gap = at.x[j + 1] - a * a;
      at.cost += 100 * gap * gap + (1 - a) * (1 - a);
      at.gradient[j] = -400 * a * gap - 2 * (1 - a);
      at.gradient[j + 1] = 200 * gap;
    }
    return true;
  };
  std::vector<Interval> bounds(20, {-infinity, infinity});
  bounds[0].high = 0.5;
  SlopedPoint point{std::vector(20, -1.2)};
  valley(point);
  EXPECT_TRUE(minimise_by_gradient(valley, bounds, 2000, {}, point));
  for (std::size_t j = 0; j < 20; ++j) EXPECT_NEAR(point.x[j], j < 2 ? 0.5 / (1.0 + j) : 1, 1e-5);
}

// Each x rests at b / k before the start, and from there goes to 2 b / k. All are measured as 0 at
// t = 1, where x = (2 - exp(-k)) b / k.
TEST(Objective, AllWaysGiveTheGradientThroughAnEquilibration) {
  for (const std::size_t n : {2, 10}) {
    std::string text = "u = 1\n";
    for (std::size_t i = 0; i < n; ++i) {
      text += fmt::format("x{0}' = u*b{0} - k{0}*x{0}\nx{0}(0) = 1\nb{0} = 1\nk{0} = 1\n", i);
    }
    Problem problem{.model = Access::equations(Model::parse(text)), .observables = {{}}};
    const Equations& model = *problem.model;
    problem.outputs = variables(model);
    Condition condition{.setup = {Overrides(model.parameters.size())}};
    for (std::size_t i = 0; i < n; ++i) {
      for (const char* letter : {"b", "k"}) {
        const std::size_t parameter = require_parameter(model, letter + std::to_string(i), "");
        condition.setup.overrides[parameter] = 1;
        condition.setup.unknowns[parameter] = problem.unknowns.size();
        problem.unknowns.push_back(
            {.guess = 0.3 + 0.2 * static_cast<double>(problem.unknowns.size())});
      }
      condition.data.push_back({.time = 1, .value = 0, .observable = 0, .output = i, .sd = 1});
      condition.carried.push_back(i);
    }
    condition.equilibration = condition.setup;
    condition.setup.overrides[require_parameter(model, "u", "")] = 2;
    problem.conditions = {condition};
    Objective objective(problem, {});
    for (const bool by_adjoint : {false, true}) {
      Linearisation point{guesses_of(problem)};
      std::vector<double> gradient;
      ASSERT_TRUE(objective.evaluate_with_gradient({}, point, gradient, by_adjoint));
      EXPECT_EQ(point.blocks[0].unknowns.empty(), by_adjoint);
      for (std::size_t i = 0; i < n; ++i) {
        const double b = point.x[2 * i], k = point.x[2 * i + 1], x = (2 - std::exp(-k)) * b / k;
        EXPECT_NEAR(gradient[2 * i], 2 * x * x / b, 1e-5);
        EXPECT_NEAR(gradient[2 * i + 1], 2 * x * (b * std::exp(-k) - x) / k, 1e-5);
      }
    }
  }
}

}  // namespace
}  // namespace odesmith
