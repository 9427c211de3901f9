// Derivatives along the stored solution, against closed forms and against sensitivities that are
// carried as more states. sensitivity_test.cpp checks those against finite differences.

#include <gtest/gtest.h>

#include "api/access.hpp"
#include "random_expression.hpp"
#include "simulate/logged_solver.hpp"

namespace odesmith {
namespace {

constexpr double test_rtol = 1e-9, agreement = 2e-6;

// Varies every parameter that is a plain number, initial values included.
class BothWays {
 public:
  explicit BothWays(std::shared_ptr<const Equations> equations, const char* method = "auto",
                    std::size_t page_size = LoggedRun::default_page_size)
      : model(std::move(equations)),
        request(request_for(*model)),
        options{.method = method},
        plain(model, {request.given, {}, request.outputs}, options, test_rtol),
        logged(plain, request, options, page_size),
        job{.experiment = &experiment,
            .parameters = parameter_values(*model, Overrides(request.given.size())),
            .times = {0, 0.35, 0.9, 1.1, 1.6, 2.2},
            .tolerance = plain.tolerance()} {
    job.span_times();
  }
  explicit BothWays(const char* text) : BothWays(Access::equations(Model::parse(text))) {}

  bool run() {
    sizes.assign(request.varied.size(), 1);
    const bool is_logged = logged.run(job, sizes, trajectory);
    EXPECT_FALSE(trajectory.breakdown);
    return is_logged;
  }

  // With random weights on all outputs at all rows.
  void expect_agreement(std::mt19937& random) {
    ASSERT_TRUE(run()) << logged.obstacle();
    Solver(model, request, options, test_rtol / 100).run(with_rtol(test_rtol / 100), trajectory);
    const std::size_t width = request.outputs.size(), count = request.varied.size();
    std::vector<Probe> probes;
    std::vector<double> weights, gradient;
    for (std::size_t p = 0; p < job.times.size() * width; ++p) {
      probes.push_back({p / width, p % width});
      weights.push_back(std::uniform_real_distribution(-1.0, 1.0)(random));
    }
    Matrix seeds(count, count), slopes;
    for (std::size_t k = 0; k < count; ++k) seeds(k, k) = 1;
    ASSERT_TRUE(logged.adjoint(probes, weights, test_rtol, gradient));
    const bool has_lanes = logged.tangents(seeds, probes, {test_rtol, sizes}, slopes);
    ASSERT_EQ(has_lanes, !model->delay);
    for (std::size_t k = 0; k < count; ++k) {
      SCOPED_TRACE(model->parameters[request.varied[k]].name);
      double sum = 0, size = 1;
      for (std::size_t p = 0; p < probes.size(); ++p) {
        const double slope =
            trajectory.values[(probes[p].row * (1 + count) + k + 1) * width + probes[p].output];
        sum += weights[p] * slope;
        size += std::abs(slope);
        if (!has_lanes) continue;
        EXPECT_NEAR(slopes(p, k), slope, agreement * (1 + std::abs(slope))) << "probe " << p;
      }
      EXPECT_NEAR(gradient[k], sum, agreement * size);
    }
  }

  std::shared_ptr<const Equations> model;
  SystemRequest request;
  SolverOptions options;
  Solver plain;
  LoggedSolver logged;
  Experiment experiment;
  Job job;
  Trajectory trajectory;
  std::vector<double> sizes;

 private:
  static SystemRequest request_for(const Equations& model) {
    SystemRequest request{.outputs = variables(model)};
    for (const Parameter& parameter : model.parameters) {
      const bool is_number = model.graph.constant_value(parameter.value).has_value();
      if (is_number && parameter.is_public() && !parameter.name.ends_with("'(0)"))
        request.varied.push_back(request.given.size());
      request.given.push_back(is_number);
    }
    return request;
  }
  Job with_rtol(double rtol) const {
    Job tighter = job;
    tighter.tolerance.scale_to(rtol);
    return tighter;
  }
};

// Each model is tried at its own values, and at others within 5 % of them.
void expect_agreement_near(std::initializer_list<const char*> texts,
                           std::size_t page_size = LoggedRun::default_page_size) {
  std::mt19937 random(18);
  for (const char* text : texts) {
    SCOPED_TRACE(text);
    for (const char* method : {"auto", "bdf"}) {
      BothWays both(Access::equations(Model::parse(text)), method, page_size);
      for (const std::size_t j : both.request.varied)
        both.job.parameters[j] *= std::uniform_real_distribution(0.95, 1.05)(random);
      both.expect_agreement(random);
      EXPECT_EQ(both.logged.page_count() > 2, page_size < LoggedRun::default_page_size);
    }
  }
}

TEST(Adjoint, GivesTheGradientOfAClosedForm) {
  // x = b / k + (x0 - b / k) exp(-k t). It starts at rest, so its own steps are long.
  BothWays decay("x' = b - k*x\nx(0) = 2\nk = 30\nb = 60");
  decay.job.times = {0.05, 1000};
  decay.job.span_times();
  ASSERT_TRUE(decay.run());
  std::vector<double> gradient;
  ASSERT_TRUE(decay.logged.adjoint(std::array{Probe{0, 0}}, std::array{1.0}, test_rtol, gradient));
  const double left = std::exp(-1.5);
  const Values expected{{"x(0)", left}, {"b", (1 - left) / 30}, {"k", -2 * (1 - left) / 30}};
  ASSERT_EQ(gradient.size(), 3);
  for (std::size_t k = 0; k < 3; ++k)
    EXPECT_NEAR(gradient[k], expected.at(decay.model->parameters[decay.request.varied[k]].name),
                1e-7);
}

TEST(Adjoint, AgreesOnRandomModels) {
  std::mt19937 random(7);
  for (int trial = 0; trial < 20; ++trial) {
    auto model = std::make_shared<Equations>(*Access::equations(
        Model::parse("x' = a\ny' = b\nx(0) = 0.3\ny(0) = -0.6\na = 0.8\nb = -0.4")));
    std::vector<Expr> leaves{{model->graph, model->graph.symbol(Argument::time)}};
    for (std::size_t i = 0; i < 2; ++i) {
      leaves.emplace_back(model->graph, model->graph.symbol(Argument::state, i));
      leaves.emplace_back(model->graph, model->states[i].equation);
    }
    for (State& state : model->states)
      state.equation = call(Op::sin, random_expression(random, leaves, 3)).id;
    SCOPED_TRACE(trial);
    BothWays(model, std::array{"auto", "rodas", "radau"}.at(trial % 3)).expect_agreement(random);
  }
}

TEST(Adjoint, AgreesOnStiffAndAlgebraicModels) {
  expect_agreement_near(
      {"a' = -p*a + q*b*c\nb' = p*a - q*b*c - r*b^2\nc' = r*b^2\n"
       "a(0) = 1\nb(0) = 0\nc(0) = 0\np = 0.04\nq = 1e4\nr = 3e7",
       "x' = -z*k\n0 = z^3 + z - x/w\nu = z*w\nx(0) = 2\nz(0) = 1\nk = 3\nw = 2*v\nv = 0.4",
       "x' = 1/(1 + exp(s*(x - c))) - x/3\nx(0) = 9\ns = 100\nc = 0.5",
       "x' = if x > c then -log(x - c + 1) - k else -k*x\nx(0) = 0.9\nc = 0.5\nk = 3"});
}

TEST(Adjoint, AgreesThroughEvents) {
  expect_agreement_near(
      {"h' = v\nv' = -g\nwhen h < 0 then v = -e*v\nh(0) = 2\nv(0) = 0.5\ng = 9.8\ne = 0.8",
       "x' = -k*x\nevery p from s to 9 then x = x + d*t\nx(0) = 1\nk = 0.5\np = 0.7\ns = 0.3\nd = "
       "2",
       "x' = if t < s then a else -a*x\nx(0) = 1\ns = 0.7\na = 1.5",
       "x' = -x/k\nevery 0.9 then x = x^2 + d, k = k + x\nx(0) = 1\nk = 0.5\nd = 2",
       "x' = k - x*z\nwhen x > c then k = k/2\n0 = z^3 + z - x\n"
       "x(0) = 0.1\nz(0) = 0.1\nk = 3\nc = 1"});
}

TEST(Adjoint, AgreesThroughDelays) {
  expect_agreement_near(
      {"x' = -k*x(t - a)\nx(0) = 1\nk = 1.3\na = 0.6",
       "x' = -y(t - a)*x\ny' = x(t - b) - y\nx(0) = 1\ny(0) = 2\nx(t < 0) = c + sin(t)\n"
       "a = 0.6\nb = 0.45\nc = 3",
       "x' = -x*x(t - a)\nevery 0.8 from 0.1 then x = x + d\nx(0) = 1\na = 0.45\nd = 2",
       "x' = -k*x(t - a)\nx(0) = 1\nk = 1\na = 0.01"});
}

TEST(Adjoint, AgreesFromSteadyStarts) {
  expect_agreement_near(
      {"x' = b - k*x^2 + (t > 0.5)\ny' = x - y\nx'(0) = 0\ny'(0) = 0\nb = 2\nk = 3",
       "x' = a*sin(2*pi*t) - k*x - x^3\nx(0) = x(1)\na = 2\nk = 1.5"});
}

TEST(Adjoint, AgreesWhereTheLogIsMadeAgainFromCheckpoints) {
  expect_agreement_near(
      {"h' = v\nv' = -g - v^3/50\nwhen h < 0 then v = -e*v\nh(0) = 2\nv(0) = 0.5\ng = 9.8\ne = 0.8",
       "x' = -k*x(t - a)*x\nx(0) = 1\nk = 1.3\na = 0.6"},
      60);
}

TEST(Adjoint, DeclinesWhatItCannotFollow) {
  for (const char* text : {"x' = 1 - x(t - a - x^2/10)\nx(0) = 1.5\na = 0.5",
                           "x' = -x(t - a)\nwhen x < c then x = 1\nx(0) = 1\na = 0.6\nc = 0.5",
                           "x' = -x\ny = x(t - a)\nx(0) = 1\na = 0.6",
                           "x' = z\n0 = z - z(t - a)/2 + x\nx(0) = 1\nz(0) = 0\na = 0.6",
                           "x' = -x\ny = before(x)\nevery 0.9 then x = x + d\nx(0) = 1\nd = 1",
                           "x' = if x > 0 then -a else a\nx(0) = 1\na = 2",
                           "x' = a*exp(-((t - 1)/0.001)^2)\nx(0) = 1\na = 0"})
    EXPECT_FALSE(BothWays(text).run()) << text;
}

}  // namespace
}  // namespace odesmith
