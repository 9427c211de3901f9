#include "lower/system.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "expr/derivative.hpp"

namespace odesmith {
namespace {

// The steps from a model to its system, in the order in which `lower` takes them.
class Lowering {
 public:
  Lowering(System& system, const SystemRequest& request)
      : system_(system),
        request_(request),
        model_(*system.model),
        graph_(system.graph),
        n_(model_.states.size()),
        assigned_(model_.parameters.size()),
        delays_(system, assigned_) {
    for (const Event& event : model_.events) {
      for (const Assignment& assignment : event.assignments) {
        if (assignment.slot.argument == Argument::parameter)
          assigned_[assignment.slot.index] = true;
        if (event.phase == Event::Phase::relations) looped_.insert(assignment.slot.index);
      }
    }
  }

  void lower() {
    system_.slots += system_.directions * model_.steady_start.size();
    resolve_parameters();
    copy_equations();
    if (model_.iterates_events()) copy_bounds();
    hold_discontinuities();
    apply_remedies();
    add_crossing_rates();
    const std::size_t output_count = system_.outputs.size();
    system_.shift_slot = system_.slots;
    system_.slots += system_.directions;
    for (std::size_t k = 0; k < system_.directions; ++k) add_sensitivities(k, output_count);
    hoist();
    resolve_before();
  }

 private:
  Expr at(Id id) { return {graph_, id}; }
  Id new_slot() { return graph_.symbol(Argument::parameter, system_.slots++); }

  static Binding parameters_as(const std::vector<Id>& values) {
    return [&values](Slot slot) -> std::optional<Id> {
      if (slot.argument != Argument::parameter) return std::nullopt;
      return values[slot.index];
    };
  }

  // A parameter defined from others is replaced by its definition, so that it follows them.
  void resolve_parameters() {
    for (std::size_t i = 0; i < model_.parameters.size(); ++i) {
      const Parameter& parameter = model_.parameters[i];
      const Id slot = graph_.symbol(Argument::parameter, i);
      const bool is_number = graph_[parameter.value].op == Op::constant;
      const bool is_known = request_.given[i] || parameter.role == Parameter::Role::iterate;
      at_start_.push_back(is_known ? slot
                          : is_number
                              ? parameter.value
                              : substitute(graph_, parameter.value, parameters_as(at_start_)));
      if (!is_known) system_.setup.push_back({{Argument::parameter, i}, at_start_[i]});
      const bool stored = request_.given[i] || is_number || assigned_[i] ||
                          parameter.role != Parameter::Role::ordinary;
      in_run_.push_back(stored ? slot
                               : substitute(graph_, parameter.value, parameters_as(in_run_)));
    }
    for (std::size_t i = 0; i < n_; ++i) {
      system_.setup.push_back({{Argument::result, i}, at_start_[model_.states[i].initial_value]});
    }
    system_.implicit_blocks = model_.implicit_blocks;
    for (ImplicitBlock& block : system_.implicit_blocks) {
      for (auto& formula : block.formulas)
        formula = substitute(graph_, formula, parameters_as(at_start_));
    }
  }

  std::vector<Id> as_in_run(std::span<const Id> roots) {
    const Binding in_run = parameters_as(in_run_);
    std::vector<Id> result = substitute(graph_, roots, in_run);
    if (!model_.delay) return result;
    return delays_.push_down(result, [&](Id id) { return substitute(graph_, id, in_run); });
  }

  void copy_equations() {
    for (const State& state : model_.states) {
      system_.rhs.push_back(state.equation);
      system_.has_algebraic |= state.algebraic;
    }
    for (const Output& output : request_.outputs) {
      const Slot* slot = std::get_if<Slot>(&output.value);
      system_.outputs.push_back(slot != nullptr ? graph_.symbol(slot->argument, slot->index)
                                                : std::get<Id>(output.value));
    }
    system_.rhs = as_in_run(system_.rhs);
    system_.outputs = as_in_run(system_.outputs);
    system_.events = model_.events;
    system_.schedule_shifts.resize(model_.events.size());
    for (Event& event : system_.events) {
      for (Id* id : event.expressions()) *id = as_in_run(std::array{*id})[0];
    }
  }

  void copy_bounds() {
    std::vector<Id> roots;
    for (const auto& [quantity, place] : variables(model_)) {
      const Slot* slot = std::get_if<Slot>(&place);
      const Id value =
          slot != nullptr ? graph_.symbol(slot->argument, slot->index) : std::get<Id>(place);
      const auto add = [&, of = quantity](double limit, std::optional<Id> formula, bool is_min) {
        if (!std::isfinite(limit)) return;
        system_.bounds.push_back({.quantity = of, .is_min = is_min});
        roots.insert(roots.end(), {value, formula.value_or(graph_.constant(limit))});
      };
      add(quantity->min, quantity->min_formula, true);
      add(quantity->max, quantity->max_formula, false);
    }
    roots = as_in_run(roots);
    for (std::size_t k = 0; k < system_.bounds.size(); ++k) {
      system_.bounds[k].value = roots[2 * k];
      system_.bounds[k].limit = roots[2 * k + 1];
    }
  }

  Expr held(Id event_function, bool is_floor) {
    if (!adds_crossings_ && !held_.contains({event_function, is_floor}))
      return is_floor ? call(Op::floor, at(event_function)) : at(event_function);
    const auto [place, added] = held_.try_emplace({event_function, is_floor});
    if (added) {
      system_.zero_crossings.push_back({.event_function = event_function,
                                        .held = system_.slots,
                                        .offset = system_.slots + 1,
                                        .is_floor = is_floor});
      place->second = new_slot();
      new_slot();
    }
    return at(place->second);
  }

  // Both orders of a comparison share one zero crossing.
  bool is_reversed(Id a, Id b) const {
    return graph_[a].is_parameter_only() || (!graph_[b].is_parameter_only() && b < a);
  }
  Id event_function_of(Id a, Id b) {
    return (is_reversed(a, b) ? at(b) - at(a) : at(a) - at(b)).id;
  }

  // `a op b` in terms of the held sign of their difference.
  Expr held_comparison(Op op, Id a, Id b) {
    const Expr side = held(event_function_of(a, b), false);
    return is_reversed(a, b) ? call(op, at(Graph::zero), side) : call(op, side, at(Graph::zero));
  }

  // At a crossing, rounding leaves the states on the boundary or on either side of it. While they
  // stay there, an action must take the side that the conditions took.
  Id with_side_of_crossing(Id id) {
    const Node node = graph_[id];
    if (!is_comparison(node.op) || !node.reads(Argument::state)) return id;
    const auto [a, b, unused] = node.args;
    const Id event_function = event_function_of(a, b);
    const auto known = held_.find({event_function, false});
    if (known == held_.end()) return id;
    const Expr offset =
        at(graph_.symbol(Argument::parameter, graph_[known->second].slot().index + 1));
    return select(call(Op::less_equal, call(Op::abs, at(event_function) - offset),
                       call(Op::abs, offset)),
                  held_comparison(node.op, a, b), at(id))
        .id;
  }

  // A relation within a mixed system is held even where it reads no state, since the search for
  // that system's solution goes by held values.
  bool is_relation_in_loop(Id id) {
    if (looped_.empty() || (graph_[id].op != Op::less && graph_[id].op != Op::less_equal))
      return false;
    while (reads_looped_.size() <= id) {
      const Node node = graph_[static_cast<Id>(reads_looped_.size())];
      reads_looped_.push_back(
          (node.is_symbol(Argument::parameter) && looped_.contains(node.slot().index)) ||
          std::ranges::any_of(node.operands(), [&](Id one) { return reads_looped_[one]; }));
    }
    return reads_looped_[id];
  }

  Id with_held_value(Id id) {
    const Node node = graph_[id];
    const Id a = node.args[0];
    const Id b = node.args[1];
    if (node.op == Op::past) return delays_.read(node, [this](Id gap) { held(gap, false); });
    if (node.is_parameter_only() && !is_relation_in_loop(id)) return id;
    if (is_comparison(node.op)) return held_comparison(node.op, a, b).id;
    if (node.op == Op::floor) return held(a, true).id;
    if (!request_.locate_kinks) return id;
    if (node.op == Op::min) return select(held_comparison(Op::less, a, b), at(a), at(b)).id;
    if (node.op == Op::max) return select(held_comparison(Op::less, a, b), at(b), at(a)).id;
    if (node.op != Op::abs) return id;
    return select(held_comparison(Op::less, a, Graph::zero), -at(a), at(a)).id;
  }

  // For expressions whose own switches are not held. Those within a past time must be.
  std::vector<Id> with_past_values(std::span<const Id> roots, const Rule& hold) {
    return fold<Id>(graph_, roots, [&](Id id, const Node& node, const std::array<Id, 3>& args) {
      if (node.op == Op::past) return rewrite(graph_, std::array{id}, hold)[0];
      return arity(node.op) == 0 ? id : graph_.make(node.op, args[0], args[1], args[2]);
    });
  }

  void hold_discontinuities() {
    const Rule hold = [this](Id id) { return with_held_value(id); };
    system_.rhs = rewrite(graph_, system_.rhs, hold);
    for (Event& event : system_.events) {
      if (auto* when = std::get_if<Event::When>(&event.trigger)) {
        when->condition = rewrite(graph_, std::array{when->condition}, hold)[0];
      }
    }
    if (model_.iterates_events()) return hold_in_iteration(hold);
    const Rule take_side = [this](Id id) { return with_side_of_crossing(id); };
    for (Event& event : system_.events) {
      if (model_.delay && event.queued && event.queued->priority)
        event.queued->priority = with_past_values(std::array{*event.queued->priority}, hold)[0];
      for (Assignment& action : event.assignments) {
        if (model_.delay) action.value = with_past_values(std::array{action.value}, hold)[0];
        action.value = rewrite(graph_, std::array{action.value}, take_side)[0];
      }
    }
    if (!model_.delay) return;
    system_.outputs = with_past_values(system_.outputs, hold);
    delays_.finish();
  }

  // The relations of discrete equations and assertions cause events. Those of when-equations and
  // outputs do not, but where one is held anyway they take that value, so that all agree.
  void hold_in_iteration(const Rule& hold) {
    std::vector<Id*> causing;
    std::vector<Id*> others;
    for (Event& event : system_.events) {
      const bool causes =
          event.phase != Event::Phase::bodies && event.phase != Event::Phase::acting;
      std::ranges::copy(event.expressions(), std::back_inserter(causes ? causing : others));
    }
    for (Id& output : system_.outputs) others.push_back(&output);
    for (Bound& bound : system_.bounds) others.push_back(&bound.value);
    const auto rewrite_all = [&](const std::vector<Id*>& places, const auto& pass) {
      std::vector<Id> roots(places.size());
      std::ranges::transform(places, roots.begin(), [](const Id* place) { return *place; });
      roots = pass(roots);
      for (std::size_t k = 0; k < roots.size(); ++k) *places[k] = roots[k];
    };
    const auto holding = [&](std::span<const Id> roots) { return rewrite(graph_, roots, hold); };
    rewrite_all(causing, holding);
    if (model_.delay) {
      rewrite_all(others, [&](std::span<const Id> roots) { return with_past_values(roots, hold); });
      delays_.finish();
    }
    adds_crossings_ = false;
    rewrite_all(others, holding);
  }

  void apply_remedies() {
    const Remedies& remedies = request_.remedies;
    if (!remedies.contacts.empty()) {
      adds_crossings_ = false;
      add_contacts(system_, remedies.contacts,
                   rewrite(graph_, system_.outputs, [this](Id id) { return with_held_value(id); }));
    }
    if (remedies.floors_roots) floor_roots(system_);
    if (remedies.compensates_sums) compensate_sums(system_);
  }

  std::vector<Id> event_functions() const {
    std::vector<Id> list;
    list.reserve(system_.zero_crossings.size());
    for (const ZeroCrossing& one : system_.zero_crossings) list.push_back(one.event_function);
    return list;
  }

  void add_crossing_rates() {
    const std::size_t first_rate = n_ * (1 + system_.directions);
    const std::vector<Id> rates = tangents(graph_, event_functions(), [&](Slot slot) {
      if (slot.argument == Argument::state)
        return graph_.symbol(Argument::state, first_rate + slot.index);
      return slot.argument == Argument::time ? Graph::one : Graph::zero;
    });
    for (std::size_t i = 0; i < rates.size(); ++i) {
      ZeroCrossing& one = system_.zero_crossings[i];
      one.rate = rates[i];
      one.is_timed = graph_[one.rate].is_parameter_only() &&
                     !graph_[one.event_function].reads(Argument::state);
    }
  }

  // A definition's derivative, given those of the `earlier` parameters.
  Id definition_tangent(const Parameter& parameter, const std::vector<Id>& earlier) {
    if (graph_[parameter.value].op == Op::constant) return Graph::zero;
    const Id change = tangents(graph_, std::array{parameter.value}, [&](Slot slot) {
      const Id known = earlier[slot.index];
      return graph_[known].op == Op::constant ? known : graph_.symbol(Argument::work, slot.index);
    })[0];
    return substitute(graph_, change, [&](Slot slot) {
      return slot.argument == Argument::work ? earlier[slot.index] : at_start_[slot.index];
    });
  }

  // Each parameter's derivative by the k-th varied one. It needs a slot where events change it.
  std::vector<Id> parameter_tangents(std::size_t k) {
    const std::size_t count = model_.parameters.size();
    std::vector<Id> own(count, Graph::zero);
    std::size_t slot = count + k * model_.steady_start.size();
    own[request_.varied[k]] = Graph::one;
    for (const SteadyStart& start : model_.steady_start)
      own[start.value] = graph_.symbol(Argument::parameter, slot++);
    std::vector<Id> result;
    result.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
      result.push_back(request_.given[i] ? own[i]
                                         : definition_tangent(model_.parameters[i], result));
    }
    for (std::size_t i = 0; i < n_; ++i) {
      system_.setup.push_back(
          {{Argument::result, (k + 1) * n_ + i}, result[model_.states[i].initial_value]});
    }
    for (std::size_t i = 0; i < result.size(); ++i) {
      if (!assigned_[i] && graph_[result[i]].op == Op::constant) continue;
      system_.setup.push_back({{Argument::parameter, system_.slots}, result[i]});
      result[i] = new_slot();
    }
    return result;
  }

  // Of the first `count` assignments.
  void add_tangents(std::vector<Assignment>& assignments, std::size_t count, const Binding& seed) {
    for (std::size_t i = 0; i < count; ++i) {
      const auto [slot, value] = assignments[i];
      const auto d =
          tangents(graph_, std::array{graph_.symbol(slot.argument, slot.index), value}, seed);
      assignments.push_back({graph_[d[0]].slot(), d[1]});
    }
  }

  void add_sensitivities(std::size_t k, std::size_t output_count) {
    std::vector<Id> d_parameter = parameter_tangents(k);
    if (model_.delay) delays_.add_direction(d_parameter);
    Id d_time = Graph::zero;
    const Binding seed = [&](Slot slot) {
      if (slot.argument == Argument::state)
        return graph_.symbol(Argument::state, (k + 1) * n_ + slot.index);
      if (slot.argument == Argument::time) return d_time;
      return slot.index < d_parameter.size() ? d_parameter[slot.index] : Graph::zero;
    };
    const auto extend = [&](std::vector<Id>& list, std::span<const Id> roots) {
      const std::vector<Id> more = tangents(graph_, roots, seed);
      list.insert(list.end(), more.begin(), more.end());
    };
    extend(system_.rhs, std::span(system_.rhs).first(n_));
    extend(system_.outputs, std::span(system_.outputs).first(output_count));
    if (model_.delay)
      extend(system_.delays.signals,
             std::span(system_.delays.signals).first(system_.delays.block_size));

    // The instant keeps its event function at the boundary (Galan, Feehery and Barton, Appl. Numer.
    // Math. 31 (1999) 17-47); an event's assignments see it move.
    const std::vector<Id> changes = tangents(graph_, event_functions(), seed);
    for (std::size_t i = 0; i < changes.size(); ++i) {
      ZeroCrossing& one = system_.zero_crossings[i];
      one.shifts.push_back((-at(changes[i]) / at(one.rate)).id);
    }
    d_time = graph_.symbol(Argument::parameter, system_.shift_slot + k);
    for (std::size_t e = 0; e < system_.events.size(); ++e) {
      Event& event = system_.events[e];
      if (const auto* every = std::get_if<Event::Every>(&event.trigger)) {
        extend(system_.schedule_shifts[e], std::array{every->period, every->from});
      }
      add_tangents(event.assignments, model_.events[e].assignments.size(), seed);
    }
    for (LoweredContact& contact : system_.contacts)
      add_tangents(contact.halt, contact.halt.size() / (k + 1), seed);
  }

  // Subexpressions of parameters alone leave the right-hand side, and so do divisions by them.
  void hoist() {
    std::map<Id, Id> slot_of;
    const auto stored = [&](Id id) {
      if (!graph_[id].is_parameter_only() || arity(graph_[id].op) == 0) return id;
      const auto [place, added] = slot_of.try_emplace(id);
      if (added) {
        system_.hoisted.push_back({{Argument::parameter, system_.slots}, id});
        place->second = new_slot();
      }
      return place->second;
    };
    system_.rhs = rewrite(graph_, system_.rhs, [&](Id id) {
      const Node node = graph_[id];
      if (node.is_parameter_only() || node.op == Op::symbol) return id;
      const auto [a, b, c] = node.args;
      if (node.op == Op::div && graph_[b].is_parameter_only())
        return (at(a) * at(stored((1 / at(b)).id))).id;
      const std::array args{stored(a), stored(b), stored(c)};
      return graph_.make(node.op, args[0], args[1], args[2]);
    });
    for (Id& rate : system_.rhs) rate = stored(rate);
  }

  void resolve_before() {
    const Binding earlier = [&](Slot slot) -> std::optional<Id> {
      if (slot.argument == Argument::state) return graph_.symbol(Argument::work, slot.index);
      if (slot.argument != Argument::parameter) return std::nullopt;
      return graph_.symbol(Argument::work, system_.size() + slot.index);
    };
    system_.outputs = rewrite(graph_, system_.outputs, [&](Id id) {
      return graph_[id].op == Op::before ? substitute(graph_, graph_[id].args[0], earlier) : id;
    });
  }

  System& system_;
  const SystemRequest& request_;
  const Equations& model_;
  Graph& graph_;
  std::size_t n_;
  std::vector<bool> assigned_;
  DelayLowering delays_;
  std::vector<Id> at_start_, in_run_;  // They write each parameter in given and in stored ones.
  std::map<std::pair<Id, bool>, Id> held_;
  std::set<std::size_t> looped_;  // The discrete variables of mixed systems.
  std::vector<bool> reads_looped_;
  bool adds_crossings_ = true;
};

}  // namespace

System::System(std::shared_ptr<const Equations> equations, SystemRequest asked)
    : model(std::move(equations)),
      request(std::move(asked)),
      graph(model->graph),
      slots(model->parameters.size()),
      directions(request.varied.size()) {
  if (model->has_open_start() && model->steady_start.empty())
    refuse(model->source.name() + " has conditions at two times",
           "of such a problem only 'simulate', 'check' and 'tune' give the solution");
  Lowering(*this, request).lower();
}

}  // namespace odesmith
