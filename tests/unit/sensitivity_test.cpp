#include <gtest/gtest.h>

#include "api/access.hpp"
#include "random_expression.hpp"
#include "simulate/solver.hpp"

namespace odesmith {
namespace {

// By every parameter that is a plain number, initial values included.
void expect_finite_differences(const std::shared_ptr<const Equations>& model, double end,
                               const char* method) {
  SystemRequest request{.outputs = variables(*model)};
  for (const Parameter& parameter : model->parameters) {
    // A closed system has no start at any rate but zero.
    const bool is_rest = parameter.name.ends_with("'(0)") && parameter.value == Graph::zero;
    if (model->graph.constant_value(parameter.value) && !is_rest)
      request.varied.push_back(request.given.size());
    request.given.push_back(model->graph.constant_value(parameter.value).has_value());
  }
  Solver solver(model, request, {.method = method}, 1e-11);
  const Experiment experiment;
  const auto solve = [&](std::size_t parameter, double change) {
    Job job{.experiment = &experiment,
            .parameters = parameter_values(*model, Overrides(request.given.size())),
            .times = {end},
            .tolerance = solver.tolerance()};
    job.span_times();
    job.parameters[parameter] += change;
    Trajectory trajectory;
    solver.run(job, trajectory);
    EXPECT_FALSE(trajectory.breakdown);
    return trajectory.values;
  };
  const std::vector<double> exact = solve(0, 0);
  const std::size_t width = request.outputs.size();
  ASSERT_EQ(exact.size(), width * (1 + request.varied.size()));
  for (std::size_t k = 0; k < request.varied.size(); ++k) {
    const auto above = solve(request.varied[k], 1e-5);
    const auto below = solve(request.varied[k], -1e-5);
    for (std::size_t i = 0; i < width; ++i) {
      const double difference = (above[i] - below[i]) / 2e-5;
      EXPECT_NEAR(exact[(k + 1) * width + i], difference, 2e-5 * (1 + std::abs(difference)))
          << method << " by " << model->parameters[request.varied[k]].name;
    }
  }
}

TEST(Sensitivities, AgreeWithFiniteDifferencesOnRandomModels) {
  std::mt19937 random(7);
  for (int trial = 0; trial < 30; ++trial) {
    auto model = std::make_shared<Equations>(*Access::equations(
        Model::parse("x' = a\ny' = b\nx(0) = 0.3\ny(0) = -0.6\na = 0.8\nb = -0.4")));
    std::vector<Expr> leaves{{model->graph, model->graph.symbol(Argument::time)}};
    for (std::size_t i = 0; i < 2; ++i) {
      leaves.emplace_back(model->graph, model->graph.symbol(Argument::state, i));
      leaves.emplace_back(model->graph, model->states[i].equation);
    }
    for (State& state : model->states)
      state.equation = call(Op::sin, random_expression(random, leaves, 3)).id;
    expect_finite_differences(model, 1, std::array{"auto", "rodas", "radau"}.at(trial % 3));
  }
}

TEST(Sensitivities, PassThroughEvents) {
  for (const char* text :
       {"h' = v\nv' = -g\nwhen h < 0 then v = -e*v\nh(0) = 2\nv(0) = 0.5\ng = 9.8\ne = 0.8",
        "x' = -k*x\nevery p from s to 9 then x = x + d*t\nx(0) = 1\nk = 0.5\np = 0.7\ns = 0.3\nd = "
        "2",
        "x' = if t < s then a else -a*x\nx(0) = 1\ns = 0.9\na = 1.5",
        "x' = k - x*z\nwhen x > c then k = k/2\n0 = z^3 + z - x\nx(0) = 0.1\nz(0) = 0.1\nk = 3\nc "
        "= 1"}) {
    for (const char* method : {"auto", "bdf"})
      expect_finite_differences(Access::equations(Model::parse(text)), 2.2, method);
  }
}

TEST(Sensitivities, PassThroughDelays) {
  for (const char* text :
       {"x' = -k*x(t - a)\nx(0) = 1\nk = 1.3\na = 0.6",
        "x' = -x(t - a)\ny = x(t - 2*a)\nx(0) = 1\nx(t < 0) = (t < s)*c + sin(t)\n"
        "a = 0.6\ns = -0.25\nc = 3",
        "x' = -x*x(t - a)\nevery p from 0.1 then x = x + d\nx(0) = 1\na = 0.45\np = 0.8\nd = 2",
        "x' = 1 - x(t - a - b*x^2)\nx(0) = 1.5\nx(t < 0) = c\na = 0.5\nb = 0.1\nc = 0.5",
        "x' = -k*x(q*t)\nx(0) = 1\nk = 1.3\nq = 0.9",
        "x' = -k*x(t - a)\nx(0) = 1\nk = 1\na = 0.001",
        "x' = 1\ny' = v(t - a)\nv = k*x\nwhen x(t - a) > c then k = 2*k\n"
        "x(0) = 0\ny(0) = 0\nk = 1\na = 0.6\nc = 0.3",
        "x' = z\n0 = z - b*z(t - a) + x\nx(0) = 1\nz(0) = 0\na = 0.6\nb = 0.4"}) {
    SCOPED_TRACE(text);
    for (const char* method : {"auto", "radau"})
      expect_finite_differences(Access::equations(Model::parse(text)), 2.2, method);
  }
}

TEST(Sensitivities, OfMackeyGlassAgreeWithFiniteDifferences) {
  const char* text =
      "x' = b*x(t - tau)/(1 + x(t - tau)^n) - g*x\nx(0) = 1.2\ntau = 17\nb = 0.2\ng = 0.1\nn = "
      "9.65";
  expect_finite_differences(Access::equations(Model::parse(text)), 150, "auto");
}

TEST(Sensitivities, PassThroughSteadyStates) {
  const auto expect = [](const std::string& text, double end) {
    SCOPED_TRACE(text);
    expect_finite_differences(Access::equations(Model::parse(text)), end, "auto");
  };
  const std::string closed = "a' = b*b - k*a\nb' = 2*(k*a - b*b)\nk = 2\na(0) = 3\nb(0) = 0.5\n";
  expect(closed, infinity);
  expect("x' = k - x*x(t - a)\nx(0) = 1\nk = 2\na = 0.4", infinity);
  expect(closed + "a'(0) = 0\nb'(0) = 0", 1);
  expect("x' = u*(1 + t) - k*x^2\ny = x/x(0)\nx'(0) = 0.2\nx(0) = 1\nu = 2\nk = 3", 1);
  expect("x' = -v*x/(m + x)\nevery p then x = x + d\nx(0) = x(p)\nv = 9\nm = 4\np = 2\nd = 7", 3);
  expect("x' = -k*x\nevery 2 from s then x = x + 1\nx(0) = x(2)\nk = 0.3\ns = 0.5", 1);
}

}  // namespace
}  // namespace odesmith
