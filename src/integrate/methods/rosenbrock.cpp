#include "integrate/methods/rosenbrock.hpp"

#include <array>

namespace odesmith {
namespace {

// A stiffly accurate Rosenbrock method in the form of Hairer and Wanner, Solving ODEs II,
// (IV.7.25):
//   (M / (gamma h) - J) k_i = f(t + c_i h, y + sum a_ij k_j) + h d_i df/dt + M sum C_ij k_j / h.
// Each stage after those in `a` is taken at the one before plus its k; the last k is the error.
struct RosenbrockTableau {
  int order;
  double gamma;
  std::vector<double> c, d;
  std::vector<std::vector<double>> a, C;
  // y(theta) = (1 - theta) y0 + theta (y1 + (1 - theta) sum_r theta^r sum_j H_rj k_j)
  std::vector<std::vector<double>> H;
};

// Steinebach, BIT 63 (2023) 27, with the coefficients that he publishes in OrdinaryDiffEq.jl.
// clang-format off
RosenbrockTableau rodas5p() {
  return {
      .order = 5,
      .gamma = 0.21193756319429014,
      .c = {0, 0.6358126895828704, 0.4095798393397535, 0.9769306725060716, 0.4288403609558664, 1, 1, 1},
      .d = {0.21193756319429014, -0.42387512638858027, -0.3384627126235924, 1.8046452872882734,
            2.325825639765069, 0, 0, 0},
      .a = {{},
            {3},
            {2.849394379747939, 0.45842242204463923},
            {-6.954028509809101, 2.489845061869568, -10.358996098473584},
            {2.8029986275628964, 0.5072464736228206, -0.3988312541770524, -0.04721187230404641},
            {-7.502846399306121, 2.561846144803919, -11.627539656261098, -0.18268767659942256,
             0.030198172008377946}},
      .C = {{},
            {-14.155112264123755},
            {-17.97296035885952, -2.859693295451294},
            {147.12150275711716, -1.41221402718213, 71.68940251302358},
            {165.43517024871676, -0.4592823456491126, 42.90938336958603, -5.961986721573306},
            {24.854864614690072, -3.0009227002832186, 47.4931110020768, 5.5814197821558125,
             -0.6610691825249471},
            {30.91273214028599, -3.1208243349937974, 77.79954646070892, 34.28646028294783,
             -19.097331116725623, -28.087943162872662},
            {37.80277123390563, -3.2571969029072276, 112.26918849496327, 66.9347231244047,
             -40.06618937091002, -54.66780262877968, -9.48861652309627}},
      .H = {{25.948786856663858, -2.5579724845846235, 10.433815404888879, -2.3679251022685204,
             0.524948541321073, 1.1241088310450404, 0.4272876194431874, -0.17202221070155493},
            {-9.91568850695171, -0.9689944594115154, 3.0438037242978453, -24.495224566215796,
             20.176138334709044, 15.98066361424651, -6.789040303419874, -6.710236069923372},
            {11.419903575922262, 2.8879645146136994, 72.92137995996029, 80.12511834622643,
             -52.072871366152654, -59.78993625266729, -0.15582684282751913, 4.883087185713722}}};
}
// clang-format on

// Two places, since the error of an interpolant may pass through zero at any one.
constexpr std::array residual_points{0.25, 0.7};

std::vector<Plan::Vector> write_step(Plan& plan, const RosenbrockTableau& tableau) {
  PlanWriter step(plan, Plan::step);
  const Plan::Vector by_time = step.linearise();
  std::vector<Plan::Vector> k;
  Plan::Vector point = Plan::start;
  for (std::size_t i = 0; i < tableau.c.size(); ++i) {
    if (i >= tableau.a.size()) {
      point = step.combine({{point, k.back()}});
    } else if (i > 0) {
      point = step.combine({{Plan::start}, weighted(tableau.a[i], k)});
    }
    const Plan::Vector known = step.combine({{}, weighted(tableau.C[i], k), -1, true});
    const Plan::Vector slope = step.rhs(tableau.c[i], point);
    k.push_back(step.solve(step.combine({{known, slope}, {{tableau.d[i], by_time}}, 1})));
  }
  step.combine({{point, k.back()}}, Plan::end);
  step.measure(k.back(), point);
  return k;
}

void write_dense(Plan& plan, const RosenbrockTableau& tableau, const std::vector<Plan::Vector>& k) {
  PlanWriter dense(plan, Plan::dense);
  std::vector<double> lower = tableau.a.back();
  lower.resize(k.size(), 1);
  for (double& weight : lower) weight = -weight;
  std::vector<Plan::Sum> coefficients;
  for (std::size_t r = 0; r <= tableau.H.size(); ++r) {
    const std::vector<double> upper =
        r < tableau.H.size() ? tableau.H[r] : std::vector<double>(k.size());
    for (std::size_t j = 0; j < k.size(); ++j) lower[j] = upper[j] - lower[j];
    coefficients.push_back({{}, weighted(lower, k)});
    lower = upper;
  }
  PlanWriter(plan, Plan::outline).polynomial(coefficients);
  dense.polynomial(std::move(coefficients));

  for (const double theta : residual_points) dense.measure_residual(theta);
}

}  // namespace

Plan rodas_plan() {
  const RosenbrockTableau tableau = rodas5p();
  Plan plan{.shift = 1 / tableau.gamma, .order = tableau.order - 1};
  write_dense(plan, tableau, write_step(plan, tableau));
  return plan;
}

}  // namespace odesmith
