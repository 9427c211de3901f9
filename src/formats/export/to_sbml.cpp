#include <fmt/core.h>

#include <algorithm>
#include <numbers>

#include "base/text.hpp"
#include "expr/traverse.hpp"
#include "formats/export/draft.hpp"
#include "formats/export/export.hpp"
#include "formats/export/sbml_events.hpp"
#include "formats/sbml/edit.hpp"

namespace odesmith::exporting {
namespace {

using sbml::Element;
using sbml::set_attribute;

constexpr const char* empty_file =
    R"(<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2"><model>)"
    "<listOfCompartments/><listOfSpecies/><listOfParameters/><listOfInitialAssignments/>"
    "<listOfRules/><listOfReactions/><listOfEvents/></model></sbml>";

// The same value by functions that MathML has, and without a loss of digits.
Id in_mathml_functions(Graph& graph, Id id) {
  const Node node = graph[id];
  const Expr a(graph, node.args[0]), b(graph, node.args[1]), zero(graph, Graph::zero);
  switch (node.op) {
    case Op::log2: return (call(Op::log, a) / a.number(std::log(2.0))).id;
    case Op::expm1: return (call(Op::tanh, 0.5 * a) * (1 + call(Op::exp, a))).id;
    case Op::log1p:
      return select(call(Op::less, a, a.number(1)), 2 * call(Op::atanh, a / (2 + a)),
                    call(Op::log, 1 + a))
          .id;
    case Op::hypot: return call(Op::sqrt, a * a + b * b).id;
    case Op::cbrt: {
      const Expr size = call(Op::pow, call(Op::abs, a), a.number(1.0 / 3));
      return select(call(Op::less, a, zero), -size, size).id;
    }
    case Op::atan2: {
      const Expr pi = a.number(std::numbers::pi), angle = call(Op::atan, a / b);
      const Expr turn = select(call(Op::less, a, zero), -pi, pi);
      const Expr upright = select(call(Op::equal, a, zero), zero, 0.5 * turn);
      return select(call(Op::equal, b, zero), upright,
                    select(call(Op::less, b, zero), angle + turn, angle))
          .id;
    }
    default: return id;
  }
}

void use_mathml_functions(Equations& model) {
  std::vector<Id*> places;
  places.reserve(model.states.size() + model.derived.size());
  for (State& state : model.states) places.push_back(&state.equation);
  for (Derived& derived : model.derived) places.push_back(&derived.value);
  for (Parameter& parameter : model.parameters) places.push_back(&parameter.value);
  for (Reaction& reaction : model.reactions) places.push_back(&reaction.rate);
  for (Event& event : model.events)
    std::ranges::copy(event.expressions(), std::back_inserter(places));
  std::vector<Id> roots(places.size());
  std::ranges::transform(places, roots.begin(), [](const Id* place) { return *place; });
  roots = rewrite(model.graph, roots, [&](Id id) { return in_mathml_functions(model.graph, id); });
  for (std::size_t k = 0; k < roots.size(); ++k) *places[k] = roots[k];
}

class SbmlWriter {
 public:
  SbmlWriter(Draft& draft, std::vector<SbmlEvent> events)
      : draft_(draft), events_(std::move(events)) {}

  Text write() {
    const std::string stem = std::filesystem::path(model_.source.name()).stem();
    set_attribute(root_, "id", draft_.new_name(stem));
    if (!model_.reactions.empty()) {
      compartment_ = draft_.new_name("compartment");
      add("listOfCompartments", "compartment",
          {{"id", compartment_}, {"spatialDimensions", "3"}, {"size", "1"}, {"constant", "true"}});
    }
    find_uses();
    for (std::size_t i = 0; i < model_.states.size(); ++i) add_state(i);
    for (std::size_t i = 0; i < model_.parameters.size(); ++i) add_parameter(i);
    for (std::size_t i = 0; i < model_.derived.size(); ++i) {
      const std::string& name = draft_.derived[i];
      if (name.empty()) continue;
      describe(define(name, printer_.definition(name, model_.derived[i].value)), model_.derived[i]);
    }
    for (std::size_t r = 0; r < draft_.participants.size(); ++r) add_reaction(r);
    for (const SbmlEvent& event : events_) add_event(event);
    for (const auto& [name, formula] : draft_.parts) define(name, formula);
    for (const Element list : sbml::children(root_)) {
      if (!list.first_child()) root_.remove_child(list);
    }
    add_course();
    return {file_.written(true), std::move(draft_.warnings)};
  }

 private:
  using Attributes = std::initializer_list<std::pair<const char*, std::string>>;

  static Element add(Element parent, const char* kind, Attributes attributes) {
    const Element element = parent.append_child(kind);
    for (const auto& [name, value] : attributes) set_attribute(element, name, value);
    return element;
  }
  Element add(const char* list, const char* kind, Attributes attributes) {
    return add(root_.child(list), kind, attributes);
  }

  static void add_math(Element owner, const std::string& formula) {
    add(owner, "math", {{"xmlns", sbml::mathml_uri}}).append_buffer(formula.data(), formula.size());
  }

  // SBML's units convert nothing, so ours stay beside the name.
  static void describe(Element element, const Quantity& quantity) {
    const std::string name =
        quantity.name + (quantity.unit.empty() ? "" : " [" + quantity.unit + "]");
    if (name != element.attribute("id").value()) set_attribute(element, "name", printable(name));
  }

  Element define(const std::string& name, const std::string& formula) {
    add_math(add("listOfRules", "assignmentRule", {{"variable", name}}), formula);
    return add("listOfParameters", "parameter", {{"id", name}, {"constant", "false"}});
  }

  void start_with(Element element, const char* attribute, Id value) {
    const auto number = model_.graph.constant_value(value);
    if (number && std::isfinite(*number))
      return set_attribute(element, attribute, exact_digits(*number));
    add_math(add("listOfInitialAssignments", "initialAssignment",
                 {{"symbol", element.attribute("id").value()}}),
             plain_printer_.value(value));
  }

  // A parameter that is defined from one that an event sets follows it.
  void find_uses() {
    std::vector<Id> roots;
    roots.reserve(model_.states.size() + model_.derived.size());
    for (const State& state : model_.states) roots.push_back(state.equation);
    for (const Derived& derived : model_.derived) roots.push_back(derived.value);
    for (const SbmlEvent& event : events_) {
      roots.insert(roots.end(), {event.trigger, event.delay, event.priority.value_or(Graph::zero)});
      for (const auto& [slot, value] : event.assignments) {
        roots.push_back(value);
        if (slot.argument == Argument::parameter) assigned_.insert(slot.index);
      }
    }
    for (std::size_t i = 0; i < model_.parameters.size(); ++i) {
      const Parameter& parameter = model_.parameters[i];
      roots.push_back(parameter.value);
      if (parameter.role == Parameter::Role::ordinary && !assigned_.contains(i) &&
          changes(parameter.value))
        following_.insert(i);
    }
    for (const Id id : Subgraph(model_.graph, roots)) {
      const Node node = model_.graph[id];
      if (node.is_symbol(Argument::parameter)) read_.insert(node.slot().index);
    }
  }

  bool changes(Id value) const {
    return !model_.graph[value].is_parameter_only() ||
           std::ranges::any_of(symbols_in(model_.graph, value, Argument::parameter), [&](auto k) {
             return assigned_.contains(k) || following_.contains(k);
           });
  }

  void add_state(std::size_t index) {
    const State& state = model_.states[index];
    const std::string& name = draft_.states[index];
    if (state.history) draft_.cannot_hold(state.span, "a history before the start");
    const bool is_species = draft_.is_species[index];
    const Element element =
        is_species ? add("listOfSpecies", "species",
                         {{"id", name},
                          {"compartment", compartment_},
                          {"hasOnlySubstanceUnits", "false"},
                          {"boundaryCondition", "false"},
                          {"constant", "false"}})
                   : add("listOfParameters", "parameter", {{"id", name}, {"constant", "false"}});
    describe(element, state);
    const std::size_t start = state.initial_value;
    Id value = model_.graph.symbol(Argument::parameter, start);
    if (draft_.starts(start, index) && !read_.contains(start)) {
      value = model_.parameters[start].value;
      draft_.parameters[start].clear();
    }
    start_with(element, is_species ? "initialConcentration" : "value", value);
    if (is_species) return;
    // An algebraic rule must name its unknown itself.
    if (state.algebraic)
      return add_math(add("listOfRules", "algebraicRule", {}),
                      plain_printer_.value(state.equation));
    add_math(add("listOfRules", "rateRule", {{"variable", name}}), printer_.value(state.equation));
  }

  void add_parameter(std::size_t index) {
    const Parameter& parameter = model_.parameters[index];
    const std::string& name = draft_.parameters[index];
    if (name.empty()) return;
    if (following_.contains(index))
      return describe(define(name, plain_printer_.value(parameter.value)), parameter);
    const Element element =
        add("listOfParameters", "parameter",
            {{"id", name}, {"constant", assigned_.contains(index) ? "false" : "true"}});
    describe(element, parameter);
    start_with(element, "value", parameter.value);
  }

  void add_participant(Element list, const Draft::Participant& one) {
    const Element reference = add(list, "speciesReference",
                                  {{"species", draft_.states[one.balance->state]},
                                   {"constant", changes(one.count) ? "false" : "true"}});
    if (model_.graph.constant_value(one.count))
      return start_with(reference, "stoichiometry", one.count);
    const std::string id = draft_.new_name("stoichiometry");
    set_attribute(reference, "id", id);
    if (!changes(one.count)) return start_with(reference, "stoichiometry", one.count);
    add_math(add("listOfRules", "assignmentRule", {{"variable", id}}), printer_.value(one.count));
  }

  void add_reaction(std::size_t index) {
    const std::vector<Draft::Participant>& all = draft_.participants[index];
    if (all.empty()) return;
    const Reaction& from = model_.reactions[index];
    Element reaction = add("listOfReactions", "reaction",
                           {{"id", draft_.new_name(fmt::format("reaction{}", index + 1))},
                            {"name", printable(from.name)},
                            {"reversible", "true"}});
    const auto list = [&](const char* name) {
      return reaction.child(name) ? reaction.child(name) : reaction.append_child(name);
    };
    std::vector<std::size_t> modifiers = symbols_in(model_.graph, from.rate, Argument::state);
    for (const bool products : {false, true}) {
      for (const Draft::Participant& one : all) {
        if (one.is_product != products) continue;
        add_participant(list(products ? "listOfProducts" : "listOfReactants"), one);
        std::erase(modifiers, one.balance->state);
      }
    }
    for (const std::size_t state : modifiers) {
      if (!draft_.is_species[state]) continue;
      add(list("listOfModifiers"), "modifierSpeciesReference", {{"species", draft_.states[state]}});
    }
    add_math(list("kineticLaw"), printer_.value(from.rate));
  }

  // Other simulators never find the time equal to anything.
  Id portable_trigger(const SbmlEvent& event) {
    Graph& graph = model_.graph;
    const Node node = graph[event.trigger];
    const Id time = graph.symbol(Argument::time);
    if (node.op != Op::equal || (node.args[0] != time && node.args[1] != time))
      return event.trigger;
    const Id instant = node.args[node.args[0] == time ? 1 : 0];
    const bool is_same = event.persistent && !changes(instant) &&
                         (!event.fires_at_start || graph.constant_value(instant).value_or(-1) >= 0);
    return is_same ? graph.make(Op::less_equal, instant, time) : event.trigger;
  }

  void add_event(const SbmlEvent& from) {
    const auto word = [](bool value) { return value ? "true" : "false"; };
    Element event = add("listOfEvents", "event",
                        {{"id", draft_.new_name("event")},
                         {"useValuesFromTriggerTime", word(from.values_from_trigger)}});
    add_math(
        add(event, "trigger",
            {{"initialValue", word(!from.fires_at_start)}, {"persistent", word(from.persistent)}}),
        printer_.condition(portable_trigger(from)));
    if (from.priority) add_math(event.append_child("priority"), printer_.value(*from.priority));
    if (from.delay != Graph::zero)
      add_math(event.append_child("delay"), printer_.value(from.delay));
    const Element list = event.append_child("listOfEventAssignments");
    for (const auto& [slot, value] : from.assignments) {
      const auto& names = slot.argument == Argument::state ? draft_.states : draft_.parameters;
      add_math(add(list, "eventAssignment", {{"variable", names[slot.index]}}),
               printer_.value(value));
    }
  }

  void add_course() {
    if (!model_.to) return;
    const std::vector<double> values =
        parameter_values(model_, Overrides(model_.parameters.size()));
    const Element course = sbml::new_time_course(file_);
    for (const auto& [name, end] : {std::pair{"from", model_.from}, {"to", model_.to}}) {
      if (end)
        set_attribute(course, name, exact_digits(parameter_only_value(model_, *end, values)));
    }
  }

  Draft& draft_;
  std::vector<SbmlEvent> events_;
  Equations& model_ = draft_.model;
  FormulaPrinter printer_ = draft_.printer(true), plain_printer_ = draft_.printer(false);
  sbml::Markup file_{Source("", empty_file), "sbml", "SBML"};
  Element root_ = file_.root().first_child();
  std::string compartment_;
  std::set<std::size_t> assigned_, following_, read_;  // Parameters.
};

}  // namespace

Text as_sbml(const Equations& model, const Overrides& set) {
  Equations plain = model;
  use_mathml_functions(plain);
  Draft draft(std::move(plain), set, FormulaPrinter::Dialect::mathml);
  if (!model.inputs.empty()) draft.cannot_hold(model.inputs[0].span, "an input from a table");
  if (model.start != 0) draft.cannot_hold({}, "a start at another time than 0");
  return SbmlWriter(draft, events_for_sbml(draft)).write();
}

}  // namespace odesmith::exporting
