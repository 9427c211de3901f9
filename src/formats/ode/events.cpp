#include "formats/ode/events.hpp"

#include <limits>
#include <set>

#include "base/text.hpp"
#include "formats/builtins.hpp"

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
  model.events.push_back(std::move(event));
}

}  // namespace odesmith::ode
