#include "ensemble/device/source.hpp"

#include <fmt/format.h>

#include "ensemble/device/printer.hpp"
#include "ensemble/lane_step.hpp"
#include "integrate/error_weights.hpp"
#include "integrate/methods/plan_fused.hpp"
#include "integrate/step_control.hpp"
#include "lower/rounding.hpp"

namespace odesmith {
namespace {

// Past these, a member's numbers no longer fit in a device's registers and caches.
constexpr std::size_t max_device_states = 32, max_device_operations = 1500;
constexpr std::size_t max_device_switches = 64, max_device_events = 30, max_device_columns = 256;

// clang-format off
constexpr std::array kernel_files{
#include "ensemble/device/kernels/member.cl.inc"
    ,
#include "ensemble/device/kernels/events.cl.inc"
    ,
#include "ensemble/device/kernels/guards.cl.inc"
    ,
#include "ensemble/device/kernels/solve.cl.inc"
    ,
#include "ensemble/device/kernels/sort.cl.inc"
};
// clang-format on

class SourceWriter {
 public:
  SourceWriter(CompiledSystem& compiled, const Plan& plan)
      : workspace_(compiled),
        compiled_(compiled),
        system_(compiled.system()),
        graph_(compiled.graph()),
        plan_(plan),
        n_(workspace_.n) {
    workspace_.in_lanes = true;
  }

  std::string write(std::span<const std::size_t> varied) {
    text_ = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#pragma OPENCL FP_CONTRACT OFF\n";
    define("N", n_);
    define("SLOTS", system_.slots);
    define("PARAMETERS", system_.model->parameters.size());
    define("VARIED", varied.size());
    table("varied_slots", varied);
    add_equations();
    add_method();
    add_step_control();
    add_switches();
    add_events();
    add_narrow_terms();
    for (const char* file : kernel_files) text_ += file;
    return std::move(text_);
  }

 private:
  Expr symbol(Argument argument, std::size_t index = 0) {
    return {graph_, graph_.symbol(argument, index)};
  }

  template <class Value>
  void define(std::string_view name, Value value) {
    text_ += fmt::format("#define {} {}\n", name, value);
  }
  // C has no empty arrays, so each gets one more entry.
  void table(std::string_view name, std::span<const std::size_t> values) {
    text_ += fmt::format("__constant int {}[] = {{", name);
    for (const std::size_t value : values) text_ += fmt::format("{}, ", value);
    text_ += "0};\n";
  }
  void function(std::string_view name, std::span<const Assignment> stores,
                Id returned = Graph::zero) {
    text_ += c_function(name, Program(graph_, stores, returned));
  }
  void function(std::string_view name, std::span<const Id> results) {
    std::vector<Assignment> stores;
    assign_all(stores, {Argument::result}, results);
    function(name, stores);
  }

  void add_equations() {
    function("set_up", system_.setup);
    function("hoist", system_.hoisted);
    function("rhs", system_.rhs);
    function("outputs", system_.outputs);
    define("WIDTH", system_.outputs.size());
    std::vector<std::size_t> states;
    states.reserve(system_.outputs.size());
    for (const Id id : system_.outputs)
      states.push_back(graph_[id].is_symbol(Argument::state) ? graph_[id].slot().index : n_);
    table("output_states", states);
    std::vector<Id> entries(n_ * n_, Graph::zero);
    for (std::size_t i = 0; i < n_; ++i) {
      for (const auto& [j, value] : compiled_.jacobian()[i]) entries[i * n_ + j] = value;
    }
    function("jacobian", entries);
  }

  void add_method() {
    const auto [step, dense] = fuse(workspace_, plan_);
    function("try_step", step.stores, step.error);
    function("interpolate", dense.stores, dense.error);
    const auto [first, degree] = plan_.polynomials[Plan::dense];
    define("IS_IMPLICIT", plan_.shift != 0 ? 1 : 0);
    define("ORDER", plan_.order);
    define("DEGREE", degree);
    define("COEFFICIENTS", (first - Plan::first_scratch) * n_);
    define("PIVOT_EXCESS", (plan_.vectors - Plan::first_scratch) * n_);
  }

  // The rule's two numbers are `y`, the error is `t`, and the step's size `h`.
  void add_step_control() {
    const Expr t = symbol(Argument::time), h = symbol(Argument::step);
    const Expr change = call(Op::exp, error_exponent(plan_.order) * call(Op::log, t));
    for (const bool passes : {true, false}) {
      StepRule<Expr> rule{symbol(Argument::state, 0), symbol(Argument::state, 1)};
      const Expr growth = passes ? rule.after_success(h, change) : rule.after_failure(change);
      const std::array<Assignment, 2> stores{
          {{{Argument::state, 0}, rule.last_ideal.id}, {{Argument::state, 1}, rule.max_growth.id}}};
      function(passes ? "after_success" : "after_failure", stores, growth.id);
    }
    function("state_scale", {}, state_scale(t, h).id);
    define("FIRST_GROWTH", c_number(std::exp2(step_change::first_growth)));
    define("STRETCH", c_number(stretch));
    define("ATOL_PER_SCALE", c_number(atol_per_scale));
    define("MIN_TOLERANCE", c_number(min_tolerance));
  }

  void add_switches() {
    std::vector<Id> functions;
    std::vector<std::size_t> slots, are_floors, are_timed;
    for (const ZeroCrossing& one : system_.zero_crossings) {
      functions.push_back(one.event_function);
      slots.push_back(one.held);
      are_floors.push_back(one.is_floor ? 1 : 0);
      are_timed.push_back(one.is_timed ? 1 : 0);
    }
    define("SWITCHES", functions.size());
    define("LOCATES", std::ranges::count(are_timed, 0U));
    table("held_slots", slots);
    table("are_floors", are_floors);
    table("are_timed", are_timed);
    function("event_functions", functions);
    function("event_function_sizes", term_sizes(graph_, functions));
    // For a change of the states by `w`, and of the time by `h`.
    function("event_function_changes", tangents(graph_, functions, [&](Slot slot) {
               if (slot.argument == Argument::state) return symbol(Argument::work, slot.index).id;
               return slot.argument == Argument::time ? symbol(Argument::step).id : Graph::zero;
             }));
  }

  void add_events() {
    std::vector<Id> conditions, schedules;
    std::vector<std::size_t> scheduled, stops;
    std::string cases;
    for (const Event& event : system_.events) {
      const std::size_t e = conditions.size();
      const auto* when = std::get_if<Event::When>(&event.trigger);
      conditions.push_back(when != nullptr ? when->condition : Graph::zero);
      stops.push_back(event.stops ? 1 : 0);
      if (const auto* every = std::get_if<Event::Every>(&event.trigger)) {
        scheduled.push_back(e);
        schedules.insert(schedules.end(), {every->period, every->from, every->to});
      }
      function(fmt::format("action_{}", e), event.assignments);
      cases += fmt::format("  if (event == {0}) action_{0}(p, y, 0, 0, t, 0);\n", e);
    }
    define("EVENTS", conditions.size());
    define("SCHEDULES", scheduled.size());
    table("scheduled_events", scheduled);
    table("stopping_events", stops);
    function("conditions", conditions);
    function("schedules", schedules);
    text_ += "void act(int event, double *p, double *y, double t) {\n" + cases + "}\n";
  }

  // `w` holds the arguments at each of the four samples in turn.
  void add_narrow_terms() {
    const std::vector<NarrowTerm>& terms = compiled_.narrow_terms();
    std::vector<Id> arguments, suspects{Graph::zero};
    for (const NarrowTerm& term : terms) {
      const auto at = [&](std::size_t k) {
        return symbol(Argument::work, k * terms.size() + arguments.size());
      };
      const StepSamples<Expr> a{at(0), at(1), at(2), at(3)};
      const Expr zero = a[0].number(0);
      Expr is_suspect = 1 - call(Op::less_equal, excess_of(term.kind, a), zero);
      // No step from a zero is short enough, and the next ones will be judged.
      if (term.kind == NarrowTerm::Kind::pole) {
        const Expr least = min(min(a[1] * (a[2] - a[1]), a[1] * (a[3] - a[2])), a[1] * a[1]);
        is_suspect = is_suspect * (1 - call(Op::equal, a[0], zero) * call(Op::less, zero, least));
      }
      suspects.push_back(is_suspect.id);
      arguments.push_back(term.argument);
    }
    define("TERMS", terms.size());
    function("term_arguments", arguments);
    function("has_suspect", {}, reduce(graph_, Op::max, suspects));
  }

  Workspace workspace_;
  CompiledSystem& compiled_;
  const System& system_;
  Graph& graph_;
  const Plan& plan_;
  std::size_t n_;
  std::string text_;
};

}  // namespace

std::optional<std::string> device_obstacle(CompiledSystem& compiled) {
  const System& system = compiled.system();
  const auto reads_before = [&](Id id) { return system.graph[id].reads(Argument::work); };
  const auto is_queued = [](const Event& event) { return event.queued.has_value(); };
  if (system.size() == 0) return "no states";
  if (system.has_algebraic || !system.implicit_blocks.empty()) return "algebraic equations";
  if (!system.delays.empty()) return "delays";
  if (system.model->iterates_events() &&
      !(system.events.empty() && system.zero_crossings.empty() && system.bounds.empty()))
    return "Modelica's events, assertions or bounds";
  if (std::ranges::any_of(system.events, is_queued)) return "events that wait in a queue";
  if (std::ranges::any_of(system.outputs, reads_before)) return "a column that reads 'before'";
  for (const auto& [count, most, what] :
       {std::tuple{system.size(), max_device_states, "states"},
        std::tuple{compiled.rhs_size(), max_device_operations, "operations in its rates"},
        std::tuple{system.zero_crossings.size(), max_device_switches, "conditions"},
        std::tuple{system.events.size(), max_device_events, "events"},
        std::tuple{system.outputs.size(), max_device_columns, "columns"}}) {
    if (count > most) return fmt::format("more than {} {}", most, what);
  }
  Workspace workspace(compiled);
  if (!suits_lanes(workspace)) return "a condition that is not linear in the states and the time";
  return std::nullopt;
}

std::string device_source(CompiledSystem& compiled, const Plan& plan,
                          std::span<const std::size_t> varied) {
  return SourceWriter(compiled, plan).write(varied);
}

}  // namespace odesmith
