#include "model/trial.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "expr/traverse.hpp"
#include "model/equations.hpp"

namespace odesmith {
namespace {

class TrialEvents {
 public:
  explicit TrialEvents(Equations& model)
      : model_(model), trial_(model.trial), graph_(model.graph) {}

  void add() {
    let_events_read_their_rows();
    if (trial_.covariates.empty() && trial_.routes.empty()) return;
    find_dependence_on_time();
    trial_.first_event = model_.events.size();
    trial_.controls.amount = hidden("AMT");
    for (Covariate& covariate : trial_.covariates) {
      const Parameter parameter = model_.parameters[covariate.parameter];
      covariate.own = hidden(parameter.name);
      covariate.event =
          add_event(parameter.span,
                    {{{Argument::parameter, covariate.parameter}, at(trial_.controls.amount).id}});
    }
    if (!trial_.routes.empty()) add_routes();
  }

 private:
  Expr at(std::size_t parameter) { return {graph_, graph_.symbol(Argument::parameter, parameter)}; }
  Expr state(std::size_t i) { return {graph_, graph_.symbol(Argument::state, i)}; }

  std::size_t hidden(const std::string& name, Parameter::Role role = Parameter::Role::from_data) {
    add_parameter(model_, {.name = name}, role, Graph::zero);
    return model_.parameters.size() - 1;
  }

  std::size_t add_event(Span span, std::vector<Assignment> assignments) {
    model_.events.push_back({.trigger = Event::On{"", trial_.controls.amount},
                             .assignments = std::move(assignments),
                             .span = span});
    return model_.events.size() - 1;
  }

  // Rows of one time may give an input several values, of which the run keeps only the last.
  void let_events_read_their_rows() {
    const Binding own_row = [&](Slot slot) -> std::optional<Id> {
      for (std::size_t k = 0; k < model_.inputs.size(); ++k) {
        const Input& input = model_.inputs[k];
        if (slot.argument != Argument::parameter ||
            (slot.index != input.level && slot.index != input.slope))
          continue;
        if (!trial_.own_inputs.contains(k))
          trial_.own_inputs[k] = {hidden(input.name), hidden(input.name)};
        const auto [value, is_given] = trial_.own_inputs[k];
        const Expr own = slot.index == input.level ? at(value) : Expr(graph_, Graph::zero);
        return select(at(is_given), own, at(slot.index)).id;
      }
      return std::nullopt;
    };
    for (Event& event : model_.events) {
      if (model_.inputs.empty() || !std::holds_alternative<Event::On>(event.trigger)) continue;
      for (Assignment& assignment : event.assignments) {
        if (!contains(graph_, std::array{assignment.value}, Op::past))
          assignment.value = substitute(graph_, assignment.value, own_row);
      }
    }
  }

  void find_dependence_on_time() {
    const auto note = [&](Id id, Span span) {
      if (graph_[id].reads(Argument::time)) trial_.not_autonomous = span;
    };
    for (const Derived& derived : model_.derived) note(derived.value, derived.span);
    for (const State& one : model_.states) note(one.equation, one.span);
    for (Event& event : model_.events) {
      for (const Id* id : event.expressions()) note(*id, event.span);
      if (std::holds_alternative<Event::Every>(event.trigger) || event.queued)
        trial_.not_autonomous = event.span;
    }
    for (const Input& input : model_.inputs) trial_.not_autonomous = input.span;
    if (model_.delay) trial_.not_autonomous = model_.delay;
  }

  std::size_t state_of(const Route& route) const {
    const auto place = std::ranges::find(model_.states, route.state, &State::name);
    if (place == model_.states.end() || place->algebraic) {
      refuse(route.span, quote(route.state) + " follows from an equation, so it can take no dose",
             "a dose goes into a state that has a derivative");
    }
    return static_cast<std::size_t>(place - model_.states.begin());
  }

  // An attribute in terms of the dose's own row. What is defined from a column is written out.
  Id in_own_row(Id attribute, const Route& route) {
    std::vector<std::optional<Id>> own(model_.parameters.size());
    const Binding binding = [&](Slot slot) { return own[slot.index]; };
    for (std::size_t i = 0; i < own.size(); ++i) {
      const Parameter& parameter = model_.parameters[i];
      if (const Covariate* covariate = trial_.covariate(i)) {
        own[i] = at(covariate->own).id;
      } else if (parameter.role == Parameter::Role::ordinary) {
        const Id value = substitute(graph_, parameter.value, binding);
        if (value != parameter.value) own[i] = value;
      }
    }
    require_unchanged_by_events(attribute, route);
    for (auto read = symbols_in(graph_, attribute, Argument::parameter); !read.empty();) {
      const std::size_t i = read.back();
      read.pop_back();
      if (!own[i] || trial_.covariate(i) != nullptr ||
          std::ranges::count(trial_.written_out, i) > 0)
        continue;
      trial_.written_out.push_back(i);
      std::ranges::copy(symbols_in(graph_, model_.parameters[i].value, Argument::parameter),
                        std::back_inserter(read));
    }
    return substitute(graph_, attribute, binding);
  }

  void require_unchanged_by_events(Id attribute, const Route& route) const {
    std::vector<bool> changes(model_.parameters.size());
    for (std::size_t e = 0; e < trial_.first_event; ++e) {
      for (const auto& [slot, value] : model_.events[e].assignments) {
        if (slot.argument == Argument::parameter) changes[slot.index] = true;
      }
    }
    const auto reads_a_change = [&](Id id) {
      return std::ranges::any_of(symbols_in(graph_, id, Argument::parameter),
                                 [&](std::size_t i) { return changes[i]; });
    };
    for (std::size_t i = 0; i < changes.size(); ++i)
      changes[i] = changes[i] || reads_a_change(model_.parameters[i].value);
    if (reads_a_change(attribute))
      refuse(route.span, "an attribute of a dose cannot follow a parameter that an event sets",
             "give it by a column");
  }

  // An event acts `delay` after its row, which is a plain number. `lateness` is that delay as a
  // formula less the number. So it is zero, but its derivatives are those of the event's time, and
  // the terms that it enters give the sensitivities their jumps.
  void add_route(Route& route, std::size_t flow) {
    const Trial::Controls& control = trial_.controls;
    const std::size_t target = state_of(route);
    route.unit = model_.states[target].unit;
    route.lag = in_own_row(route.lag, route);
    route.fraction = in_own_row(route.fraction, route);
    if (route.duration) route.duration = in_own_row(*route.duration, route);
    const Expr lag(graph_, route.lag);
    const Expr amount = Expr(graph_, route.fraction) * at(control.amount);
    const Id dosed = (state(target) + amount).id;
    std::vector<Assignment> jumps;
    for (std::size_t i = 0; i < model_.states.size(); ++i) {
      Expr value(graph_, i == target ? dosed : state(i).id);
      const Id rate = model_.states[i].equation;
      if (!graph_.constant_value(route.lag) && !model_.states[i].algebraic && !model_.delay) {
        const Id later = substitute(graph_, rate, [&](Slot slot) {
          return slot == Slot{Argument::state, target} ? std::optional(dosed) : std::nullopt;
        });
        if (later != rate)
          value = value + (Expr(graph_, rate) - Expr(graph_, later)) * (lag - at(control.delay));
      }
      if (value.id != state(i).id) jumps.push_back({{Argument::state, i}, value.id});
    }
    route.bolus = add_event(route.span, std::move(jumps));

    const Expr has_rate = call(Op::less, lag.number(0), at(control.rate));
    const Expr modelled(graph_, route.duration.value_or(Graph::one));
    const Expr change = at(control.sign) * select(has_rate, at(control.rate), amount / modelled);
    const Expr duration = select(has_rate, amount / at(control.rate), modelled);
    const Expr lateness =
        at(control.lag_share) * lag + at(control.duration_share) * duration - at(control.delay);
    route.flow =
        add_event(route.span,
                  {{{Argument::parameter, flow}, (at(control.keeps_flow) * (at(flow) + change)).id},
                   {{Argument::state, target}, (state(target) - change * lateness).id}});
  }

  void add_routes() {
    Trial::Controls& control = trial_.controls;
    for (std::size_t* one : {&control.rate, &control.sign, &control.keeps_flow, &control.lag_share,
                             &control.duration_share, &control.delay})
      *one = hidden("dose");
    std::vector<Assignment> reset, set_aside, put_back;
    const auto add_resettable = [&](Slot slot, Expr initial) {
      const Expr value(graph_, graph_.symbol(slot.argument, slot.index));
      const std::size_t kept = hidden("dose", Parameter::Role::internal);
      reset.push_back({slot, initial.id});
      set_aside.push_back({{Argument::parameter, kept}, (value - initial).id});
      put_back.push_back({slot, (value + at(kept)).id});
    };
    for (Route& route : trial_.routes) {
      const std::size_t flow = hidden("infusion", Parameter::Role::internal);
      add_route(route, flow);
      Id& rate = model_.states[state_of(route)].equation;
      rate = graph_.make(Op::add, rate, at(flow).id);
      add_resettable({Argument::parameter, flow}, {graph_, Graph::zero});
    }
    for (std::size_t i = 0; i < model_.states.size(); ++i) {
      if (!model_.states[i].algebraic)
        add_resettable({Argument::state, i}, at(model_.states[i].initial_value));
    }
    const Span span = trial_.routes[0].span;
    trial_.reset = add_event(span, std::move(reset));
    trial_.set_aside = add_event(span, std::move(set_aside));
    trial_.put_back = add_event(span, std::move(put_back));
  }

  Equations& model_;
  Trial& trial_;
  Graph& graph_;
};

}  // namespace

const Covariate* Trial::covariate(std::size_t parameter) const {
  const auto place = std::ranges::find(covariates, parameter, &Covariate::parameter);
  return place == covariates.end() ? nullptr : &*place;
}

bool Trial::is_effect(std::size_t parameter) const {
  return std::ranges::count(effects, parameter, &RandomEffect::effect) > 0;
}

void add_trial_events(Equations& model) { TrialEvents(model).add(); }

}  // namespace odesmith
