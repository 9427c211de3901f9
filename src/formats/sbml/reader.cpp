#include "formats/sbml/reader.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "expr/traverse.hpp"
#include "formats/sbml/mathml.hpp"
#include "formats/sbml/scope.hpp"

namespace odesmith::sbml {
namespace {

class Reader {
 public:
  Reader(const Document& document, ParsedModel& parsed)
      : document_(document), parsed_(parsed), roles_(document), scope_(document, roles_, parsed) {}

  void read() {
    for (std::size_t k = 0; k < roles_.size(); ++k) add_symbol(k);
    for (odesmith::Reaction& reaction : parsed_.reactions)
      reaction.rate = scope_.value(roles_.find(reaction.name, reaction.span)).id;
    std::vector<Constraint>& constraints = parsed_.constraints.emplace();
    for (const Rule& rule : document_.rules) {
      if (rule.kind == Rule::Kind::algebraic)
        constraints.push_back({scope_.translate(rule.math).id, rule.math.span});
    }
    for (const Trigger& event : document_.events) add_event(event);
    const auto is_taken = [&](const Symbol& symbol) { return symbol.id == model_.time.name; };
    if (std::ranges::any_of(document_.symbols, is_taken)) model_.time.name = "time";
    while (std::ranges::any_of(document_.symbols, is_taken)) model_.time.name += '_';
  }

 private:
  void add_derived(std::string name, Span span, Expr value, bool listed) {
    model_.derived.push_back({{.name = std::move(name), .span = span, .listed = listed}, value.id});
  }

  void add_symbol(std::size_t k) {
    const Role& role = roles_[k];
    const Symbol& symbol = *role.symbol;
    const Expr value = scope_.value(k);
    const auto state = scope_.state(k);
    const bool as_amount = scope_.is_held_as_amount(k);
    if (state) {
      model_.states[*state].initial_value = model_.graph[scope_.initial_value(k).id].slot().index;
      if (role.rate != nullptr) model_.states[*state].equation = scope_.rate(k).id;
      if (!role.reactions.empty()) parsed_.balances.push_back(scope_.balance(k));
    }
    if (role.assignment != nullptr || as_amount || model_.graph.constant_value(value.id))
      add_derived(symbol.id, symbol.span, value,
                  symbol.kind != Symbol::Kind::reaction && !symbol.constant);
    if (symbol.kind != Symbol::Kind::species) return;
    const Expr size = scope_.value(scope_.compartment(k));
    if (!as_amount)
      add_derived("amount(" + symbol.id + ")", symbol.span,
                  symbol.means_amount ? value : value * size, false);
    add_derived("concentration(" + symbol.id + ")", symbol.span,
                symbol.means_amount ? value / size : value, false);
  }

  // A value that is computed when the event is triggered, and kept until it acts.
  Expr noted(Event& event, Expr value) {
    const Id slot =
        add_parameter(model_, {.span = event.span}, Parameter::Role::from_data, Graph::zero);
    event.assignments.push_back({model_.graph[slot].slot(), value.id});
    return {model_.graph, slot};
  }

  void add_event(const Trigger& from) {
    Event event{.trigger = Event::When{truth(scope_.translate(from.condition)).id},
                .span = from.condition.span};
    Event::Queued queued{.persistent = from.persistent, .fires_at_start = !from.true_before_start};
    if (!from.priority.empty()) queued.priority = scope_.translate(from.priority).id;
    event.queued = queued;
    noted(event,
          from.delay.empty() ? Expr(model_.graph, Graph::zero) : scope_.translate(from.delay));

    std::map<std::size_t, Id> values;  // The key is the state.
    for (const Rule& rule : from.assignments) {
      const std::size_t k = roles_.find(rule.variable, rule.math.span);
      Expr value = scope_.translate(rule.math);
      if (from.values_from_trigger) value = noted(event, value);
      if (scope_.is_held_as_amount(k)) value = value * scope_.value(scope_.compartment(k));
      if (!values.emplace(scope_.state(k).value_or(0), value.id).second)
        refuse(rule.math.span, "this event sets " + quote(rule.variable) + " twice");
    }
    keep_amounts(values);
    for (const auto& [state, value] : values)
      event.assignments.push_back({{Argument::state, state}, value});
    model_.events.push_back(std::move(event));
  }

  // A compartment that jumps dilutes the species whose concentration has a rate rule.
  void keep_amounts(std::map<std::size_t, Id>& values) {
    for (std::size_t k = 0; k < roles_.size(); ++k) {
      if (!roles_[k].is_concentration() || roles_[k].rate == nullptr) continue;
      const Expr size = scope_.value(scope_.compartment(k));
      const Id after = substitute(model_.graph, size.id, [&](Slot slot) -> std::optional<Id> {
        if (slot.argument != Argument::state || !values.contains(slot.index)) return std::nullopt;
        return values.at(slot.index);
      });
      if (after == size.id) continue;
      Id& value = values.try_emplace(scope_.state(k).value_or(0), scope_.value(k).id).first->second;
      value = (Expr(model_.graph, value) * size / Expr(model_.graph, after)).id;
    }
  }

  const Document& document_;
  ParsedModel& parsed_;
  Equations& model_ = parsed_.model;
  Roles roles_;
  Scope scope_;
};

}  // namespace

ParsedModel read(const Source& source) {
  const Document document = parse(source);
  ParsedModel parsed{{.source = source, .warnings = document.warnings}};
  parsed.model.time.unit = document.time_unit;
  Reader(document, parsed).read();
  return parsed;
}

}  // namespace odesmith::sbml
