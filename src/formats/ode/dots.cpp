#include "formats/ode/dots.hpp"

#include <set>

#include "base/text.hpp"
#include "formats/ode/left_side.hpp"

namespace odesmith::ode {
namespace {

struct Undotted {
  std::string name;
  std::size_t primes = 0;
};

// The dots stand on a single letter, which a number or a subscript may follow: ẋ, ẋ1, ṁ_in.
Undotted without_dots(std::string_view name) {
  const std::string parts = decomposed(name);
  Undotted result{parts.substr(0, first_character(parts).bytes)};
  std::string_view rest = std::string_view(parts).substr(result.name.size());
  for (; rest.starts_with("\u0307") || rest.starts_with("\u0308"); rest.remove_prefix(2))
    result.primes += rest.starts_with("\u0307") ? 1 : 2;
  const char32_t next = rest.empty() ? U'_' : first_character(rest).code;
  if (next != U'_' && !(next >= U'0' && next <= U'9') && !(next >= U'₀' && next <= U'ₜ')) return {};
  result.name = composed(result.name + std::string(rest));
  return result;
}

template <class Visitor>
void visit_names(Syntax& syntax, const Visitor& visit) {
  const auto in = [&](Expression& expression) {
    for (Item& item : expression.items) {
      if (item.kind == Item::Kind::name || item.kind == Item::Kind::call) visit(item);
    }
  };
  const auto in_equation = [&](Equation& equation) {
    in(equation.left);
    in(equation.right);
    for (Attribute& attribute : equation.annotations.attributes) in(attribute.value);
  };
  std::ranges::for_each(syntax.equations, in_equation);
  for (EventStatement& event : syntax.events) {
    in(event.trigger);
    if (event.after) in(*event.after);
    for (Attribute& attribute : event.attributes) in(attribute.value);
    std::ranges::for_each(event.assignments, in_equation);
  }
  for (NetworkStatement& network : syntax.networks) in_equation(network.inputs);
  for (ReactionStatement& reaction : syntax.reactions) in(reaction.law);
  for (TrialStatement& statement : syntax.trial) in(statement.distribution);
  for (Nested& nested : syntax.nested) std::ranges::for_each(nested.parts, in);
}

}  // namespace

std::map<std::string, std::string> read_dots(Syntax& syntax) {
  std::set<std::string_view> used;
  std::set<std::string_view> defined;
  std::set<std::string_view> plain;
  visit_names(syntax, [&](const Item& item) { used.insert(item.text); });
  for (const InputStatement& input : syntax.inputs) plain.insert(input.name.text);
  for (const Equation& equation : syntax.equations) {
    const LeftSide side = classify(equation.left);
    if (side.shape < LeftSide::Shape::at_time) defined.insert(side.name);
    if (side.shape == LeftSide::Shape::rate) plain.insert(side.name);
  }
  std::map<std::string, std::string> meanings;
  visit_names(syntax, [&](Item& item) {
    const auto [name, primes] = without_dots(item.text);
    if (primes == 0 || !used.contains(name) || plain.contains(item.text) ||
        (defined.contains(item.text) && (defined.contains(name) || plain.contains(name))))
      return;
    meanings[std::string(item.text)] = name + std::string(primes, '\'');
    item.text = *used.find(name);
    item.primes += primes;
  });
  return meanings;
}

}  // namespace odesmith::ode
