#include "integrate/methods/catalogue.hpp"

#include <algorithm>
#include <array>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "expr/series.hpp"
#include "integrate/methods/fixed_multistep.hpp"
#include "integrate/methods/rosenbrock.hpp"
#include "integrate/methods/runge_kutta.hpp"
#include "integrate/methods/steppers.hpp"

namespace odesmith {
namespace {

using Family = Method::Kind;

// The tolerances at which the work-precision lines of the methods cross (docs/performance.md).
constexpr double radau_below = 5e-4;
constexpr double radau_below_if_tiny = 1e-6, radau_below_if_large = 1e-6;
constexpr double radau_below_in_lanes = 1e-9;
constexpr double vern7_below = 1e-4;
constexpr double vern7_below_if_sampled = 5e-7;  // Samples mostly keep the steps short.
constexpr double vern9_below = 2e-7, vern9_below_if_cheap = 2e-4;
constexpr std::size_t max_cheap_states = 3;  // Then a step's fixed cost favours long steps.
constexpr double vern9_below_if_locating = 1e-9;
constexpr double vern9_below_if_delayed = 2e-4;
constexpr double tsit5_from_if_crowded = 1e-11;
constexpr double taylor_below = 3e-10;
constexpr double gbs_below = 1e-3, gbs_from = 2e-12;  // Tighter, its rounding errors show.
constexpr std::size_t max_extrapolated_size = 1000;
constexpr double cheap_for_gbs = 3000, cheap_otherwise = 100;  // Factors on the tolerance.

// In a tiny system Radau's fixed cost counts for more. In a large one, factoring at every step as
// Rodas and Radau do only pays while that costs a few solves.
constexpr std::size_t max_tiny_states = 4, max_small_states = 100;
constexpr std::size_t max_solves_per_factoring = 4;

// A series of this order wins if it takes no more than this, and more for each call of the library
// that it spares at every stage.
constexpr std::size_t typical_order = 16;
constexpr std::size_t max_series_operations = 600, operations_per_call = 300, max_rhs_size = 200;

// Steps of a high order cannot see a kink, and are lost where samples cut them short.
bool is_smooth(const System& system) {
  const auto has = [&](Op op) { return contains(system.graph, system.rhs, op); };
  return system.model->inputs.empty() && !has(Op::abs) && !has(Op::min) && !has(Op::max);
}

// Then every step is interpolated, in search of crossings or to be stored.
bool locates(const System& system) {
  return !system.delays.empty() ||
         !std::ranges::all_of(system.zero_crossings, &ZeroCrossing::is_timed);
}

// The C library would be called lane by lane.
bool suits_extrapolation(const Workspace& workspace) {
  const System& system = workspace.system;
  return workspace.compiled.rhs_size() + workspace.n <= max_extrapolated_size &&
         is_smooth(system) && !locates(system) &&
         std::ranges::none_of(Subgraph(system.graph, system.rhs), [&](Id id) {
           return is_elementary(system.graph[id].op) && !is_vectorised(system.graph[id].op);
         });
}

bool suits_taylor(Workspace& workspace) {
  const System& system = workspace.system;
  if (workspace.compiled.rhs_size() > max_rhs_size || !is_smooth(system) || !system.delays.empty())
    return false;
  std::size_t allowed = max_series_operations;
  for (const Id id : Subgraph(system.graph, system.rhs))
    allowed += is_elementary(system.graph[id].op) ? operations_per_call : 0;
  return TaylorSeries(workspace.compiled.graph(), system.rhs).operations(typical_order) <= allowed;
}

std::string_view stiff_method(Workspace& workspace, Demand demand) {
  const double rtol = demand.rtol;
  const Elimination* lu = workspace.compiled.elimination();
  const std::size_t states = workspace.system.block_size();
  if (lu == nullptr) return "bdf";
  if (workspace.in_lanes) return rtol < radau_below_in_lanes ? "radau" : "rodas";
  const bool is_tiny = states <= max_tiny_states && workspace.system.delays.empty();
  if (states <= max_small_states)
    return rtol < (is_tiny ? radau_below_if_tiny : radau_below) ? "radau" : "rodas";
  const bool factors_cheaply =
      lu->factor_operations <= max_solves_per_factoring * lu->solve_operations;
  // After each crossing, BDF begins again at order 1.
  return factors_cheaply && (rtol < radau_below_if_large || demand.is_crowded) ? "radau" : "bdf";
}

template <const ExplicitTableau& (*tableau)()>
std::unique_ptr<Stepper> runge_kutta(Workspace& workspace, int /*variant*/) {
  return make_plan_stepper(workspace, runge_kutta_plan(tableau()));
}

template <FixedFormula (*formula)(int), int order>
std::unique_ptr<Stepper> fixed_multistep(Workspace& workspace, int /*variant*/) {
  return make_fixed_multistep_stepper(workspace, formula(order));
}

// clang-format off
constexpr auto methods = std::to_array<Method>({
    {"auto", Family::switching, true},
    {"euler", Family::fixed_step, false, runge_kutta<euler_tableau>},
    {"heun", Family::fixed_step, false, runge_kutta<heun_tableau>},
    {"midpoint", Family::fixed_step, false, runge_kutta<midpoint_tableau>},
    {"rk4", Family::fixed_step, false, runge_kutta<rk4_tableau>},
    {"implicit-euler", Family::fixed_step, true, [](Workspace& w, int) { return make_theta_stepper(w, 1); }},
    {"trapezoid", Family::fixed_step, true, [](Workspace& w, int) { return make_theta_stepper(w, 0.5); }},
    {"ab1", Family::fixed_step, false, fixed_multistep<adams_bashforth_formula, 1>},
    {"ab2", Family::fixed_step, false, fixed_multistep<adams_bashforth_formula, 2>},
    {"ab3", Family::fixed_step, false, fixed_multistep<adams_bashforth_formula, 3>},
    {"ab4", Family::fixed_step, false, fixed_multistep<adams_bashforth_formula, 4>},
    {"ab5", Family::fixed_step, false, fixed_multistep<adams_bashforth_formula, 5>},
    {"bdf1", Family::fixed_step, true, fixed_multistep<backward_difference_formula, 1>},
    {"bdf2", Family::fixed_step, true, fixed_multistep<backward_difference_formula, 2>},
    {"bdf3", Family::fixed_step, true, fixed_multistep<backward_difference_formula, 3>},
    {"bdf4", Family::fixed_step, true, fixed_multistep<backward_difference_formula, 4>},
    {"bdf5", Family::fixed_step, true, fixed_multistep<backward_difference_formula, 5>},
    {"bdf6", Family::fixed_step, true, fixed_multistep<backward_difference_formula, 6>},
    {"tsit5", Family::adaptive, false, runge_kutta<tsit5_tableau>},
    {"vern7", Family::adaptive, false, runge_kutta<vern7_tableau>},
    {"vern9", Family::adaptive, false, runge_kutta<vern9_tableau>},
    {"gbs", Family::adaptive, false, [](Workspace& w, int) { return make_extrapolation_stepper(w); }, nullptr, true},
    {"taylor", Family::adaptive, false, make_taylor_stepper, taylor_order, true},
    {"adams", Family::adaptive, false, [](Workspace& w, int) { return make_adams_stepper(w); }},
    {"bdf", Family::adaptive, true, [](Workspace& w, int) { return make_bdf_stepper(w); }},
    {"lsoda", Family::switching, true},
    {"sampled", Family::sampled, false},
    {"radau", Family::adaptive, true, make_radau_stepper, radau_stages},
    {"rodas", Family::adaptive, true, [](Workspace& w, int) { return make_plan_stepper(w, rodas_plan()); }}});
// clang-format on

}  // namespace

const Method& find_method(std::string_view name) {
  for (const Method& method : methods) {
    if (method.name == name) return method;
  }
  std::vector<std::string> names;
  names.reserve(methods.size());
  for (const Method& method : methods) names.emplace_back(method.name);
  refuse(option("method") + ": there is no method " + quote(name), suggestion(name, names));
}

const Method& choose_method(const Method& switching, Stiffness stiffness, Demand demand,
                            Workspace& workspace) {
  const bool stiff = stiffness == Stiffness::present;
  if (switching.name == "lsoda") return find_method(stiff ? "bdf" : "adams");
  const double rtol = demand.rtol;
  if (stiff) return find_method(stiff_method(workspace, demand));
  // Its polynomial needs no further stages, and a higher order would get no longer steps.
  if (demand.is_crowded && rtol >= tsit5_from_if_crowded) return find_method("tsit5");
  if (rtol < gbs_below && rtol >= gbs_from && demand.allows_long_steps &&
      suits_extrapolation(workspace))
    return find_method("gbs");
  if (rtol < taylor_below && demand.allows_series && !workspace.in_lanes && suits_taylor(workspace))
    return find_method("taylor");
  if (!workspace.system.model->inputs.empty())
    return find_method(rtol < vern7_below_if_sampled ? "vern7" : "tsit5");
  // Storing a step and reading the past cost the same at any order.
  if (!workspace.system.delays.empty() && stiffness == Stiffness::never_met)
    return find_method(rtol < vern9_below_if_delayed ? "vern9" : "tsit5");
  // Between stiff phases there is no room for long steps.
  const bool is_cheap = stiffness == Stiffness::never_met && workspace.n <= max_cheap_states;
  const double usual = is_cheap ? vern9_below_if_cheap : vern9_below;
  if (rtol < (locates(workspace.system) ? vern9_below_if_locating : usual))
    return find_method("vern9");
  return find_method(rtol < vern7_below ? "vern7" : "tsit5");
}

double cheap_tightening(const Method& method, const Workspace& workspace) {
  const System& system = workspace.system;
  if (method.name != "auto" || system.block_size() > max_small_states || !is_smooth(system))
    return 1;
  return suits_extrapolation(workspace) ? cheap_for_gbs : cheap_otherwise;
}

}  // namespace odesmith
