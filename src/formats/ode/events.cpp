#include "formats/ode/events.hpp"

#include <fmt/core.h>

#include <limits>
#include <set>

#include "base/text.hpp"
#include "expr/traverse.hpp"
#include "formats/builtins.hpp"
#include "model/notes.hpp"

namespace odesmith::ode {
namespace {

const Definition& event_target(const Equations& model, const Scope& scope, const Expression& left) {
  const Item& item = left.items.back();
  if (item.kind != Item::Kind::name)
    refuse(left.span, "an event sets a state or a parameter, by its name");
  const Definition* target = scope.find(with_primes(item.text, item.primes));
  if (target == nullptr) scope.undefined(item);
  const bool is_state =
      target->kind == Definition::Kind::state && !model.states[target->state].algebraic;
  if (!is_state && (target->kind != Definition::Kind::value || target->varies)) {
    refuse(left.span, quote(target->key) + " follows from an equation, so an event cannot set it",
           "an event sets a state or a parameter");
  }
  return *target;
}

Event::Every read_schedule(Equations& model, Scope& scope, const EventStatement& statement) {
  const Term time = Term::of_name(model.time);
  const auto limit = [&](const std::optional<Expression>& given, double otherwise) {
    return given ? scope.parameter_only(time, *given, "a schedule")
                 : model.graph.constant(otherwise);
  };
  return {scope.parameter_only(time, statement.trigger, "a schedule"),
          limit(statement.from, model.start),
          limit(statement.to, std::numeric_limits<double>::infinity())};
}

// The first use of a dose that calls for a unit gives it that one.
void note_dose_unit(Converter& converter, Event::On& on, Local& amount) {
  const auto dose = converter.take_dose();
  if (!dose || !dose->unit.has_words() || !on.unit.empty()) return;
  on.unit = dose->unit.text();
  on.factors = dose->factors;
  if (dose->factors.empty()) amount.term = {.unit = dose->unit};
}

Event::Queued read_queue_attributes(Scope& scope, const EventStatement& statement) {
  const std::vector<std::string> known{"priority", "persistent", "at_start"};
  Event::Queued queued;
  for (const auto& [key, value] : statement.attributes) {
    if (std::ranges::count(known, key.text) == 0)
      refuse(key.span, quote(key.text) + " is not an attribute of an event",
             suggestion(key.text, known));
    if (key.text == "priority") {
      queued.priority =
          scope.continuous(scope.translate_to(Term::of_name({}), value).value, value.span);
      continue;
    }
    const double number = scope.number(value.items, value.span, "an attribute");
    if (number != 0 && number != 1) refuse(value.span, "expected 0 or 1");
    (key.text == "persistent" ? queued.persistent : queued.fires_at_start) = number == 1;
  }
  return queued;
}

// The delay, and whatever stands in `before`, is computed when the condition becomes true.
void queue_event(Equations& model, Scope& scope, const EventStatement& statement,
                 const Expression& delay, Event& event) {
  event.queued = read_queue_attributes(scope, statement);
  std::vector<Assignment> actions = std::exchange(event.assignments, {});
  add_note(
      model, event,
      scope.continuous(scope.translate_to(Term::of_name(model.time), delay).value, delay.span));
  for (std::size_t k = 0; k < actions.size(); ++k) {
    const Span span = statement.assignments[k].left.span;
    if (actions[k].slot.argument != Argument::state) {
      refuse(span, "an event with 'after' sets only states",
             fmt::format("make it one with {0}' = 0 and {0}(0) = ...", printable(span.text())));
    }
    actions[k].value = rewrite(model.graph, std::array{actions[k].value}, [&](Id id) {
      const Node node = model.graph[id];
      return node.op == Op::before ? add_note(model, event, node.args[0]) : id;
    })[0];
  }
  std::ranges::copy(actions, std::back_inserter(event.assignments));
}

}  // namespace

void read_event(Equations& model, Scope& scope, const EventStatement& statement) {
  Event event{.stops = statement.stops, .span = statement.span};
  std::vector<Local> locals;
  if (statement.keyword == "when") {
    const Id condition = scope.translate_to(Term::of_name({}), statement.trigger).value;
    if (!is_condition({model.graph, condition})) {
      refuse(statement.trigger.span, "this is not a condition",
             "compare two values, as in: when x > 1 then ...");
    }
    event.trigger = Event::When{scope.continuous(condition, statement.trigger.span)};
  } else if (statement.keyword == "every") {
    event.trigger = read_schedule(model, scope, statement);
  } else {
    const std::string column(statement.trigger.items[0].text);
    if (scope.find(column) != nullptr) {
      refuse(statement.trigger.span,
             quote(column) + " names a data column here, but the model defines it too");
    }
    event.trigger = Event::On{column, model.parameters.size()};
    locals.push_back(
        {statement.trigger.items[0].text,
         add_parameter(model, {.name = column}, Parameter::Role::from_data, Graph::zero)});
    locals[0].term.dose_power = 1;
  }
  std::set<Slot> slots;
  for (const Equation& assignment : statement.assignments) {
    const Definition& target = event_target(model, scope, assignment.left);
    const Slot slot = model.graph[target.value].slot();
    if (!slots.insert(slot).second) refuse(assignment.left.span, "the event sets this twice");
    event.assignments.push_back(
        {slot, scope.translate_to(*target.term, assignment.right, locals).value});
    if (auto* on = std::get_if<Event::On>(&event.trigger);
        on != nullptr && scope.converter() != nullptr)
      note_dose_unit(*scope.converter(), *on, locals[0]);
  }
  if (statement.after) queue_event(model, scope, statement, *statement.after, event);
  model.events.push_back(std::move(event));
}

}  // namespace odesmith::ode
