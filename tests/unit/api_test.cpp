#include <gtest/gtest.h>

#include <cmath>

#include "odesmith/odesmith.hpp"

namespace odesmith {
namespace {

TEST(Api, AFailureHasAReason) {
  // The solution is 1 / (1 - t).
  const Solution solution = simulate(Model::parse("y' = y^2\ny(0) = 1"), {.to = 2});
  ASSERT_TRUE(solution.failure);
  EXPECT_EQ(solution.failure->reason, Failure::Reason::unbounded);
  EXPECT_EQ(solution.failure->variable, "y");
  EXPECT_NEAR(solution.failure->time, 1, 1e-3);
}

TEST(Api, AMessageSpellsAnOptionAsAMember) {
  try {
    (void)simulate(Model::parse("y' = -y\ny(0) = 1"), {.to = 1, .points = 1});
    FAIL() << "one point was accepted";
  } catch (const InputError& error) {
    EXPECT_NE(std::string(error.what()).find(".points"), std::string::npos) << error.what();
  }
}

TEST(Api, ChoicesAreReadByTheirNames) {
  EXPECT_EQ(parse_noise("poisson"), Noise::poisson);
  EXPECT_EQ(name_of(Noise::combined), "combined");
  EXPECT_EQ(parse_prior_kind("lognormal"), PriorKind::lognormal);
  EXPECT_EQ(parse_interpolation("previous"), Interpolation::previous);
  EXPECT_THROW(parse_noise("loud"), InputError);
}

TEST(Api, APhasePlaneHoldsTheSolutionAndTheField) {
  const Model model = Model::parse("x' = -y\ny' = x\nx(0) = 1\ny(0) = 0");
  const PhasePlane plane = phase_plane(model, {}, {.to = 7}, {"x", "y"});
  ASSERT_GT(plane.solutions.at(0).line.size(), 100U);
  for (const auto [x, y] : plane.solutions[0].line) EXPECT_NEAR(std::hypot(x, y), 1, 1e-5);
  ASSERT_FALSE(plane.field.empty());
  for (const auto& [at, along] : plane.field) {
    EXPECT_DOUBLE_EQ(along.x, -at.y);
    EXPECT_DOUBLE_EQ(along.y, at.x);
  }
}

TEST(Api, ConvergenceHoldsACurveForEachStep) {
  const Model model = Model::parse("y' = -y\ny(0) = 1");
  const Convergence result =
      converge(model, {}, {.to = 1, .method = "euler", .steps = {0.5, 0.25}});
  const std::vector<Curve>& all = result.curves.variables.at(0).curves;
  ASSERT_EQ(all.size(), 3U);
  EXPECT_NEAR(all[0].line.back().y, std::exp(-1), 1e-10);
  EXPECT_DOUBLE_EQ(all[1].line.back().y, std::pow(0.5, 2));
  EXPECT_DOUBLE_EQ(all[2].line.back().y, std::pow(0.75, 4));
}

TEST(Api, FittedCurvesFollowTheLeastSquaresLine) {
  const Model model = Model::parse("y' = k\ny(0) = 0\nk = 1");
  const Fit result = fit(model, Data::parse("t,y\n1,2.1\n2,3.9\n3,6.2\n"), {.estimate = {"k"}});
  const double k = (1 * 2.1 + 2 * 3.9 + 3 * 6.2) / (1 + 4 + 9);
  const Curve curve = curves(result).curves.variables.at(0).curves.at(0);
  EXPECT_EQ(curve.measurements.size(), 3U);
  for (const auto [t, y] : curve.line) EXPECT_NEAR(y, k * t, 1e-5);
  EXPECT_LT(curve.prediction.low.back().y, curve.confidence.low.back().y);
  EXPECT_LT(curve.confidence.low.back().y, 3 * k);
}

TEST(Api, ARecordingIsSolvedWithTheNumbersOfEachCall) {
  // Its values are the time, y, k and k y.
  const Recording recording{.states = 1,
                            .steps = {{.kind = Recording::Step::Kind::parameter},
                                      {.arguments = {2, 1}, .function = find_function("*", 2)}},
                            .results = {3}};
  const RecordedModel model(recording);
  for (const double rate : {-1.0, 0.5}) {
    const auto result = model.solve(std::array{2.0}, {{rate}}, {.to = 1, .rtol = 1e-9});
    EXPECT_NEAR(result.rows.values.back(), 2 * std::exp(rate), 1e-8);
  }
  EXPECT_THROW(model.solve(std::array{2.0}, {}, {.to = 1}), InputError);
}

}  // namespace
}  // namespace odesmith
