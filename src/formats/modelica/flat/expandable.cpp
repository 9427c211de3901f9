// Expandable connectors take the elements that are connected to them (section 9.1.3).

#include "base/text.hpp"
#include "formats/modelica/flat/connections.hpp"

namespace odesmith::modelica {

// The expandable connector and the name, if the reference ends in an element that it does not have.
std::optional<std::pair<Instance*, std::string_view>> Connections::missing_element(
    const Expression& reference, const Scope& scope) {
  if (reference.kind != Expression::Kind::reference || reference.operands.size() < 2)
    return std::nullopt;
  Expression holder = reference;
  holder.operands.pop_back();
  if (missing_element(holder, scope))
    refuse(holder.span,
           "an expandable connector within another must be declared, or connected first");
  const auto named = evaluator_.places(holder, scope);
  if (!named || named->second.size() != 1 || !named->second[0].member->is_structured)
    return std::nullopt;
  Instance* bus = named->second[0].member->elements[named->second[0].element].get();
  const std::string_view name = reference.operands.back().text;
  return bus->is_expandable && !bus->index.contains(name) ? std::optional(std::pair{bus, name})
                                                          : std::nullopt;
}

Member& Connections::add_like(Instance& bus, std::string_view name, Member& other,
                              const Shape& shape) {
  Member& member = evaluator_.classes.add_member(bus, name, other.declarations[0]);
  member.is_added = true;
  member.type = other.type;
  member.prefixes = {.variability = other.prefixes.variability};
  member.dimensions.resize(shape.size());
  member.sizes.assign(shape.begin(), shape.end());
  return evaluator_.built(member);
}

// Returns whether it has made the connection too, as it does for one element of an undeclared
// array.
bool Connections::augment(const Statement& statement, const Scope& scope) {
  for (std::size_t side = 0; side < 2; ++side) {
    const Expression& own = statement.expressions[side];
    const Expression& other = statement.expressions[1 - side];
    const auto missing = missing_element(own, scope);
    if (!missing) continue;
    if (missing_element(other, scope))
      refuse(statement.span, "neither side of this connection is declared");
    const auto named = evaluator_.places(other, scope);
    if (!named || named->second.empty()) return true;
    auto [bus, name] = *missing;
    const std::vector<Expression>& subscripts = own.operands.back().operands;
    if (subscripts.empty()) {
      add_like(*bus, name, *named->second[0].member, named->first.shape);
      return false;
    }
    evaluator_.arrays(other.span).require_shape(named->first, {});
    std::string& full = names_.emplace_back(name);
    for (const Expression& subscript : subscripts) {
      full += &subscript == subscripts.data() ? '[' : ',';
      full +=
          std::to_string(evaluator_.size(evaluator_.evaluate(subscript, scope), subscript.span));
    }
    full += ']';
    Member& member = bus->index.contains(full) ? *bus->index[full]
                                               : add_like(*bus, full, *named->second[0].member, {});
    join({{&member, 0}, is_outside(own, scope)}, {named->second[0], is_outside(other, scope)},
         statement.span);
    return true;
  }
  return false;
}

// What is present in one of two connected buses is made present in the other, until all agree.
void Connections::join_buses() {
  std::set<std::pair<std::size_t, std::string_view>> joined;
  for (std::size_t done = SIZE_MAX; std::exchange(done, joined.size()) != joined.size();) {
    for (std::size_t k = 0; k < 2 * buses_.size(); ++k) {
      Link link = buses_[k / 2];
      if (k % 2 == 1) std::swap(link.first, link.second);
      Instance& own = *link.first.place.member->elements[link.first.place.element];
      Instance& other = *link.second.place.member->elements[link.second.place.element];
      for (const auto& declared : own.members) {
        Member& member = *declared;
        if (member.state != Member::State::built || !joined.emplace(k / 2, member.name).second)
          continue;
        const auto place = other.index.find(member.name);
        join_members(member,
                     place != other.index.end()
                         ? *place->second
                         : add_like(other, member.name, member, member.value.shape),
                     link);
      }
    }
  }
}

}  // namespace odesmith::modelica
