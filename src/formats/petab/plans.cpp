#include "formats/petab/plans.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "formats/petab/formula.hpp"

namespace odesmith::petab {
namespace {

using sbml::Math;
using sbml::Rule;
using sbml::Symbol;

constexpr double never = 1e300;  // A parameter must be finite.
constexpr const char* start_name = "the start time";

class Planner {
 public:
  Planner(const Files& files, const Design& design, sbml::Document& model)
      : files_(files), design_(design), model_(model) {
    for (std::size_t k = 0; k < model.symbols.size(); ++k) places_[model.symbols[k].id] = k;
    for (const Rule& rule : model.rules) ruled_[rule.kind].insert(rule.variable);
    for (const Record& record : files.parameters)
      table_.insert(files.in_model(record["parameterId"].text()));
    for (const Protocol& protocol : design.protocols) {
      for (const auto& [name, change] : protocol.rest.value_or(Changes())) targets_.insert(name);
      for (const Protocol::Period& period : protocol.periods) {
        for (const auto& [name, change] : period.changes) targets_.insert(name);
      }
    }
    for (Symbol& symbol : model.symbols)
      symbol.is_given = table_.contains(symbol.id) || targets_.contains(symbol.id);
  }

  std::vector<Plan> plan() {
    const auto resting = std::ranges::find_if(
        design_.protocols, [](const Protocol& one) { return one.rest.has_value(); });
    if (resting != design_.protocols.end()) prepare_for_rest(resting->place);
    std::vector<Plan> plans;
    plans.reserve(design_.protocols.size());
    for (const Protocol& protocol : design_.protocols) plans.push_back(plan(protocol));
    model_.events.insert(model_.events.begin(), interventions_.begin(), interventions_.end());
    return plans;
  }

 private:
  Symbol* find(const std::string& name) {
    const auto place = places_.find(name);
    return place == places_.end() ? nullptr : &model_.symbols[place->second];
  }

  // Adds a parameter, unless the model has that name.
  Symbol& require(const std::string& name, Span span, std::optional<double> value = {}) {
    if (places_.try_emplace(name, model_.symbols.size()).second) {
      model_.symbols.push_back({.kind = Symbol::Kind::parameter,
                                .id = name,
                                .span = span,
                                .value = value,
                                .constant = true});
      model_.symbols.back().is_given = true;
    }
    return *find(name);
  }

  bool has_formula(const std::string& name) {
    return ruled_[Rule::Kind::initial].contains(name) ||
           ruled_[Rule::Kind::assignment].contains(name);
  }

  Math formula(const Field& cell) {
    Math math = read_formula(cell, files_.version);
    for (sbml::Term& term : math.terms) {
      if (term.kind != sbml::Term::Kind::name) continue;
      term.name = files_.in_model(term.name);
      if (table_.contains(term.name) || targets_.contains(term.name)) require(term.name, term.span);
      if (term.name == "time" && find(term.name) == nullptr) term.kind = sbml::Term::Kind::time;
    }
    return math;
  }

  Symbol& require_target(const std::string& name, const Field& place) {
    if (ruled_[Rule::Kind::assignment].contains(name))
      place.fail(quote(name) + " cannot be set, since a rule of the model defines it");
    if (find(name) == nullptr && !is_in_observables(files_, place.text()))
      look_up(places_, place, "model or its observables");
    return require(name, place.span);
  }

  Setting setting(const std::string& name, const Change& change) {
    const auto& [target, cell] = change;
    if (const auto number = cell.as_number()) return {name, target, *number};
    const std::string other = files_.in_model(cell.text());
    if (table_.contains(other)) return {name, target, 0, cell.text()};
    if (const Symbol* own = find(other);
        own != nullptr && own->value && !has_formula(other) && own->kind == Symbol::Kind::parameter)
      return {name, target, *own->value};
    const std::string choice = name + " = " + cell.text();
    if (find(choice) == nullptr) {
      require(choice, cell.span, 0);
      Math value = formula(cell);
      require_target(name, target).alternatives.push_back({choice, std::move(value)});
    }
    return {choice, target, 1};
  }

  std::vector<Setting> settings(const Changes& changes) {
    std::vector<Setting> list;
    for (const auto& [name, change] : changes) list.push_back(setting(name, change));
    return list;
  }

  // `uses` counts how often the experiment has made the same changes before.
  Setting intervention(const Protocol::Period& period, std::map<std::string, int>& uses) {
    std::string key;
    for (const auto& [name, change] : period.changes)
      key += name + " = " + change.value.text() + "; ";
    const std::string time = fmt::format("the time of {}number {}", key, ++uses[key]);
    const Field place = period.changes.begin()->second.target;
    if (find(time) == nullptr) {
      require(time, place.span, never);
      const Math now{{{.kind = sbml::Term::Kind::time}}, place.span};
      sbml::Trigger event{.condition = Math::of("geq", {now, Math::name(time)}),
                          .priority = Math::number(std::numeric_limits<double>::infinity()),
                          .true_before_start = false,
                          .persistent = true,
                          .values_from_trigger = false,
                          .is_intervention = true};
      for (const auto& [name, change] : period.changes) {
        require_target(name, change.target);
        event.assignments.push_back({Rule::Kind::assignment, name, formula(change.value)});
      }
      interventions_.push_back(std::move(event));
    }
    return {time, place, period.time};
  }

  // A run from a steady state is no new start for the events. A trigger that was true at the end of
  // the first run is stale in the second, until it has been false.
  void carry_triggers() {
    const std::size_t count = model_.events.size();
    for (std::size_t e = 0; e < count; ++e) {
      const Math condition = model_.events[e].condition;
      const Span span = condition.span;
      const std::string last = fmt::format("trigger {} was true", e + 1);
      const std::string stale = fmt::format("trigger {} is stale", e + 1);
      require(last, span, model_.events[e].true_before_start ? 1 : 0);
      require(stale, span);
      model_.rules.push_back({Rule::Kind::initial, stale, Math::name(last, span)});
      restarted_.insert(stale);
      model_.events[e].condition =
          Math::of("and", {condition, Math::of("lt", {Math::name(stale), Math::number(0.5)})});
      model_.events[e].true_before_start = false;
      const auto sets = [&](const std::string& name, double value) {
        return Rule{Rule::Kind::assignment, name, Math::number(value, span)};
      };
      model_.events.push_back({condition, {}, {}, false, true, false, {sets(last, 1)}});
      model_.events.push_back({Math::of("not", {condition}),
                               {},
                               {},
                               false,
                               true,
                               false,
                               {sets(last, 0), sets(stale, 0)}});
    }
  }

  void prepare_for_rest(const Field& place) {
    if (std::ranges::any_of(model_.reactions, &sbml::Reaction::fast))
      place.fail("a steady state before the start is not supported beside fast reactions");
    std::set<std::string> set_by_events;
    for (const sbml::Trigger& event : model_.events) {
      for (const Rule& rule : event.assignments) set_by_events.insert(rule.variable);
    }
    for (const Symbol& symbol : model_.symbols) {
      const bool is_volume = symbol.kind == Symbol::Kind::compartment;
      const bool varies = ruled_[Rule::Kind::assignment].contains(symbol.id) ||
                          ruled_[Rule::Kind::rate].contains(symbol.id) ||
                          set_by_events.contains(symbol.id);
      has_side_effects_ |=
          is_volume && (varies || targets_.contains(symbol.id) || !symbol.constant);
      has_side_effects_ |= ruled_[Rule::Kind::initial].contains(symbol.id) && !varies &&
                           symbol.kind != Symbol::Kind::species;
    }
    // A species that nothing changes may still start from other values in the two runs.
    for (Symbol& symbol : model_.symbols) {
      if (symbol.kind != Symbol::Kind::species ||
          ruled_[Rule::Kind::assignment].contains(symbol.id))
        continue;
      const bool follows_volume =
          symbol.value_is_amount != symbol.means_amount &&
          (targets_.contains(symbol.compartment) || has_formula(symbol.compartment));
      const bool may_be_algebraic = !symbol.constant && !ruled_[Rule::Kind::algebraic].empty();
      symbol.is_carried = (has_formula(symbol.id) || follows_volume) && !may_be_algebraic;
    }
    carry_triggers();
  }

  // Whether version 2's changes after a steady state can be made as start values of the second run.
  bool can_start_with(const Changes& changes) const {
    return !has_side_effects_ && std::ranges::all_of(changes, [&](const auto& one) {
      const Field& cell = one.second.value;
      return cell.as_number() || table_.contains(files_.in_model(cell.text()));
    });
  }

  Plan plan(const Protocol& protocol) {
    Plan result{.reset = restarted_};
    const Protocol::Period& first = protocol.periods[0];
    const bool is_old = files_.version == 1;
    const bool starts_with_first = !protocol.rest || is_old || can_start_with(first.changes);
    Changes at_start = starts_with_first ? first.changes : Changes();
    for (const auto& [name, change] : at_start) result.reset.insert(name);
    if (protocol.rest) {
      result.rest = settings(*protocol.rest);
      // In version 1 only a species keeps what the first condition gave it.
      for (const auto& one : *protocol.rest) {
        const Symbol* symbol = find(one.first);
        if (!is_old || (symbol != nullptr && (symbol->kind == Symbol::Kind::species ||
                                              ruled_[Rule::Kind::rate].contains(one.first))))
          at_start.insert(one);
      }
    }
    result.run = settings(at_start);
    if (!protocol.rest && first.time != 0) {
      model_.start_parameter = require(start_name, {}, 0).id;
      result.run.push_back({start_name, protocol.place, first.time});
    }
    std::map<std::string, int> uses;
    for (const auto& period : std::span(protocol.periods).subspan(starts_with_first ? 1 : 0)) {
      if (!period.changes.empty()) result.run.push_back(intervention(period, uses));
    }
    return result;
  }

  const Files& files_;
  const Design& design_;
  sbml::Document& model_;
  std::map<std::string, std::size_t> places_;
  std::map<Rule::Kind, std::set<std::string>> ruled_;
  std::set<std::string> table_, targets_, restarted_;
  std::vector<sbml::Trigger> interventions_;
  bool has_side_effects_ = false;  // A new start value may change more than its own symbol.
};

}  // namespace

std::vector<Plan> make_plans(const Files& files, const Design& design, sbml::Document& model) {
  return Planner(files, design, model).plan();
}

}  // namespace odesmith::petab
