#include "formats/modelica/flat/connections.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace odesmith::modelica {
namespace {

// Where nothing flows, this weight makes a mixture the mean of its parts.
constexpr double least_inflow = 1e-30;
constexpr std::size_t max_stream_depth = 100;

bool is_connector(const Member& member) {
  return member.owner->is_expandable || member.value.type.of->kind == "connector";
}

bool is_on_bus(const Member& member) {
  const Instance* around = member.owner;
  while (around != nullptr && !around->is_expandable) around = around->parent;
  return around != nullptr;
}

// How many flows a connector has, and how many variables that are their potentials.
std::pair<std::size_t, std::size_t> balance_of(const Instance& connector) {
  std::pair<std::size_t, std::size_t> counts;
  for (const auto& member : connector.members) {
    const auto [variability, causality, coupling] = member->prefixes;
    if (member->state != Member::State::built || variability >= Variability::parameter) continue;
    for (const auto& element : member->elements) {
      const auto [flows, potentials] = balance_of(*element);
      counts = {counts.first + flows, counts.second + potentials};
    }
    if (coupling == Coupling::flow) counts.first += member->value.items.size();
    if (coupling == Coupling::potential && causality == Causality::none)
      counts.second += member->value.items.size();
  }
  return counts;
}

}  // namespace

bool Connections::is_outside(const Expression& reference, const Scope& scope) {
  const Member* first = evaluator_.member_named(reference, 1, scope);
  if (first == nullptr || first->state != Member::State::built) return false;
  if (is_connector(*first)) return true;
  const Member* second =
      reference.operands.size() > 2 ? evaluator_.member_named(reference, 2, scope) : nullptr;
  if (second != nullptr && second->state == Member::State::built && !is_connector(*second))
    refuse(reference.span,
           "only a class's own connectors and those of its components can be connected");
  return false;
}

void Connections::connect(const Statement& statement, const Scope& scope) {
  if (augment(statement, scope)) return;
  const std::vector<Expression>& sides = statement.expressions;
  const auto first = evaluator_.places(sides[0], scope);
  const auto second = evaluator_.places(sides[1], scope);
  if (!first || !second) return;
  if (first->first.shape != second->first.shape)
    refuse(statement.span, fmt::format("{} cannot be connected to {}", in_words(first->first.shape),
                                       in_words(second->first.shape)));
  const std::array outside{is_outside(sides[0], scope), is_outside(sides[1], scope)};
  for (std::size_t k = 0; k < first->second.size(); ++k) {
    const std::array ends{End{first->second[k], outside[0]}, End{second->second[k], outside[1]}};
    for (std::size_t side = 0; side < 2; ++side) {
      const auto [member, element] = ends[side].place;
      if (!is_connector(*member))
        refuse(sides[side].span, quote(member->name) + " is not a connector");
      ++counts_[{member, element}];
    }
    join(ends[0], ends[1], statement.span);
  }
}

void Connections::join(End first, End second, Span span) {
  Member& a = *first.place.member;
  Member& b = *second.place.member;
  if (a.is_structured != b.is_structured)
    refuse(span, fmt::format("{} and {} are of different kinds", quote(a.name), quote(b.name)));
  if (!a.is_structured) return join_variables(first, second, span);
  Instance& own = *a.elements[first.place.element];
  Instance& other = *b.elements[second.place.element];
  if (own.is_expandable != other.is_expandable)
    refuse(span, "an expandable connector can be connected only to another");
  for (const char* name : {"'+'", "'-'", "'0'"}) {
    if (own.is_operator && a.prefixes.coupling == Coupling::flow && !own.index.contains(name))
      refuse(a.span(), fmt::format("an operator record needs the operator {} to be a flow", name));
  }
  if (own.is_expandable) return buses_.push_back({first, second, span});
  for (const auto& [one, twin] : {std::pair{&own, &other}, std::pair{&other, &own}}) {
    for (const auto& member : one->members) {
      if (member->is_class()) continue;
      if (!twin->index.contains(member->name) || twin->index[member->name]->is_class())
        refuse(span, "only one of these connectors has " + quote(member->name));
      if (one == &own) join_members(*member, *other.index[member->name], {first, second, span});
    }
  }
}

void Connections::join_members(Member& first, Member& second, const Link& link) {
  const bool is_absent = evaluator_.built(first).state == Member::State::absent;
  if (is_absent != (evaluator_.built(second).state == Member::State::absent))
    refuse(link.span, "only one of these connectors has " + quote(first.name));
  if (is_absent) return;
  if (first.value.shape != second.value.shape)
    refuse(link.span, quote(first.name) + " has different sizes in these connectors");
  for (std::size_t k = 0; k < std::max(first.elements.size(), first.value.items.size()); ++k)
    join({{&first, k}, link.first.is_outside}, {{&second, k}, link.second.is_outside}, link.span);
}

void Connections::join_variables(End first, End second, Span span) {
  const Member& a = *first.place.member;
  const Member& b = *second.place.member;
  const auto differ = [&](std::string_view how) {
    refuse(span,
           fmt::format("{} and {} cannot be connected: {}", quote(a.name), quote(b.name), how));
  };
  if (!fits(a.value.type, b.value.type) || !fits(b.value.type, a.value.type))
    differ("their types differ");
  if (a.prefixes.coupling != b.prefixes.coupling) differ("only one is a flow or a stream");
  if (std::max(a.prefixes.variability, Variability::discrete) !=
      std::max(b.prefixes.variability, Variability::discrete))
    differ("only one is a parameter or a constant");
  if ((a.prefixes.causality == Causality::none) != (b.prefixes.causality == Causality::none) &&
      !is_on_bus(a) && !is_on_bus(b))
    differ("only one is an input or an output");
  if (a.prefixes.variability >= Variability::parameter) {
    if (!a.value.type.is_plain()) return;
    const Id is_equal = graph_.make(Op::equal, a.value.items[first.place.element],
                                    b.value.items[second.place.element]);
    return evaluator_.require_during_run(is_equal, span, [&] {
      return quote(a.name) + " has different values in these connectors";
    });
  }
  const std::size_t own = root(terminal(first, span));
  const std::size_t other = root(terminal(second, span));
  terminals_[std::max(own, other)].parent = std::min(own, other);
}

// A plain potential is one value, from whichever side it is seen.
std::size_t Connections::terminal(End end, Span span) {
  const Member& member = *end.place.member;
  const Id variable = member.value.items[end.place.element];
  const auto [place, added] = places_.try_emplace(
      {variable, end.is_outside && (member.prefixes.coupling != Coupling::potential ||
                                    member.prefixes.causality != Causality::none)},
      terminals_.size());
  if (added) terminals_.push_back({variable, end, span, terminals_.size()});
  return place->second;
}

std::size_t Connections::root(std::size_t terminal) {
  while (terminals_[terminal].parent != terminal)
    terminal = terminals_[terminal].parent = terminals_[terminals_[terminal].parent].parent;
  return terminal;
}

Member& Connections::flow_beside(const Member& stream) {
  Member* flow = nullptr;
  const Instance* connector = stream.owner;
  while (connector->kind == "record") connector = connector->parent;
  for (const auto& member : connector->members) {
    if (member->prefixes.coupling != Coupling::flow) continue;
    if (flow != nullptr || member->value.items.size() != 1)
      refuse(member->span(), "a connector with streams has just one flow, which is a scalar");
    flow = member.get();
  }
  if (flow == nullptr) refuse(stream.span(), "a connector with streams needs a flow");
  return *flow;
}

// What flows towards a terminal from the others of its set (section 15.2).
Id Connections::mixed_for(std::size_t terminal, std::size_t depth) {
  if (depth > max_stream_depth)
    refuse(terminals_[terminal].span, "these stream connections run in a circle");
  std::vector<std::pair<Expr, Expr>> sources;
  for (const std::size_t other : sets_[root(terminal)]) {
    if (other == terminal) continue;
    const auto& [variable, end, span, parent] = terminals_[other];
    const Expr flow(graph_, flow_beside(*end.place.member).value.items[0]);
    if (const auto index = evaluator_.flat.variable_of(flow.id)) {
      const Variable& bounded = evaluator_.flat.dae.variables[*index];
      if (end.is_outside ? bounded.max <= 0 : bounded.min >= 0) continue;
    }
    const auto inner = places_.find({variable, false});
    sources.emplace_back(
        least_inflow + call(Op::max, end.is_outside ? flow : -flow, flow.number(0)),
        Expr(graph_, end.is_outside && inner != places_.end() ? mixed_for(inner->second, depth + 1)
                                                              : variable));
  }
  const Terminal& own = terminals_[terminal];
  if (sources.empty()) return own.end.is_outside ? Graph::zero : own.variable;
  if (sources.size() == 1) return sources[0].second.id;
  Expr total(graph_, Graph::zero);
  Expr carried = total;
  for (const auto& [weight, value] : sources) {
    total = total + weight;
    carried = carried + weight * value;
  }
  return (carried / total).id;
}

Id Connections::stream_value(Id stream, bool is_actual, Span span) {
  if (!streams_.contains(stream)) refuse(span, "this is not a stream variable");
  const auto place = places_.find({stream, false});
  const Id incoming = place == places_.end() ? stream : mixed_for(place->second, 0);
  const Id flow = flow_beside(*streams_[stream]).value.items[0];
  return is_actual
             ? graph_.make(Op::select, graph_.make(Op::less, Graph::zero, flow), incoming, stream)
             : incoming;
}

// Section 9.3.1.
void Connections::check_connector(Instance& connector) {
  const auto [flows, potentials] = balance_of(connector);
  const auto is_overdetermined = [&](const auto& member) {
    return member->state == Member::State::built &&
           member->value.type.of->index.contains("equalityConstraint");
  };
  if (std::ranges::any_of(connector.members, is_overdetermined))
    refuse(connector.syntax().span,
           "overconstrained connectors ('equalityConstraint') are not supported");
  if (flows > 0 && flows != potentials && connector.parent->kind != "connector") {
    refuse(connector.syntax().span,
           fmt::format("this connector has {} flows and {} potentials", flows, potentials),
           "it needs as many of each, apart from inputs, outputs and parameters");
  }
}

// Section 9.3.
void Connections::check_sources(const std::vector<std::size_t>& set) {
  const Terminal* source = nullptr;
  for (const std::size_t k : set) {
    const auto& [place, is_outside] = terminals_[k].end;
    const Member& member = *place.member;
    if (member.prefixes.causality != (is_outside ? Causality::input : Causality::output) ||
        is_on_bus(member) || (is_outside && (member.is_protected || !member.owner->is_listed)))
      continue;
    if (source != nullptr) {
      refuse(terminals_[k].span, fmt::format("{} and {} both give the value of this connection",
                                             quote(evaluator_.name_of(*source->end.place.member,
                                                                      source->end.place.element)),
                                             quote(evaluator_.name_of(member, place.element))));
    }
    source = &terminals_[k];
  }
}

void Connections::add_equations(std::vector<Instance*> instances) {
  join_buses();
  for (std::size_t i = 0; i < instances.size(); ++i) {
    for (std::size_t k = 0; instances[i]->is_expandable && k < instances[i]->members.size(); ++k) {
      for (const auto& element : instances[i]->members[k]->elements)
        evaluator_.build_all(*element, instances);
    }
  }
  evaluator_.finish_variables();
  FlatModel& flat = evaluator_.flat;
  for (std::size_t k = 0; k < terminals_.size(); ++k) sets_[root(k)].push_back(k);
  for (Instance* instance : instances) {
    if (instance->kind == "connector" && instance->parent != nullptr && !instance->is_expandable)
      check_connector(*instance);
    for (const auto& member : instance->members) {
      for (const Id variable : member->prefixes.coupling == Coupling::potential
                                   ? std::vector<Id>()
                                   : member->value.items) {
        if (member->prefixes.coupling == Coupling::stream) {
          flow_beside(*(streams_[variable] = member.get()));
        } else if (!places_.contains({variable, false})) {
          flat.dae.equations.push_back({variable, Graph::zero, member->span()});
        }
      }
    }
  }
  for (const auto& [first, set] : sets_) {
    const Terminal& leader = terminals_[first];
    const Member& member = *leader.end.place.member;
    check_sources(set);
    Id sum = Graph::zero;
    for (const std::size_t k : set) {
      const auto& [variable, end, span, parent] = terminals_[k];
      if (member.prefixes.coupling == Coupling::flow) {
        sum = graph_.make(end.is_outside ? Op::sub : Op::add, sum, variable);
      } else if (member.prefixes.coupling == Coupling::stream) {
        if (end.is_outside) flat.dae.equations.push_back({variable, mixed_for(k, 0), span});
      } else if (k != first) {
        (member.value.type.is(Base::real) ? flat.dae.equations : flat.discrete_equations)
            .push_back({leader.variable, variable, span});
      }
    }
    if (member.prefixes.coupling == Coupling::flow)
      flat.dae.equations.push_back({sum, Graph::zero, leader.span});
  }
}

}  // namespace odesmith::modelica
