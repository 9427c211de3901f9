#include "formats/sbml/scope.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "expr/derivative.hpp"
#include "formats/sbml/mathml.hpp"

namespace odesmith::sbml {
namespace {

constexpr std::size_t max_formula_depth = 400;  // Each formula that uses another takes stack.
constexpr std::size_t max_terms = 20'000'000;

}  // namespace

Scope::Scope(const Document& document, const Roles& roles, ParsedModel& parsed)
    : document_(document),
      roles_(roles),
      model_(parsed.model),
      reactions_(parsed.reactions),
      entries_(roles.size()),
      delay_(document.delay) {
  for (const Function& function : document.functions) {
    if (!functions_.emplace(function.id, &function).second)
      refuse(function.body.span, quote(function.id) + " is defined twice");
  }
  for (std::size_t k = 0; k < roles.size(); ++k) {
    const Role& role = roles[k];
    const std::string& id = role.symbol->id;
    entries_[k].as_amount = role.is_fast() || (role.is_concentration() && !role.has_rule() &&
                                               roles[compartment(k)].varies());
    if (entries_[k].as_amount) {
      add_state(k, (role.is_fast() ? "slow(" : "amount(") + id + ")", false);
    } else if (role.varies() && role.assignment == nullptr) {
      add_state(k, id, role.algebraic != nullptr);
    }
  }
  for (const Reaction& reaction : document.reactions) {
    reactions_.push_back({reaction.id, reaction.rate.span});
    if (reaction.fast)
      add_state(roles.find(reaction.id, reaction.rate.span), "extent(" + reaction.id + ")", true);
  }
}

void Scope::add_state(std::size_t symbol, const std::string& name, bool algebraic) {
  const Symbol& about = *roles_[symbol].symbol;
  entries_[symbol].state = model_.states.size();
  symbols_.push_back(symbol);
  model_.states.push_back(
      {{.name = name, .span = about.span, .listed = name == about.id}, Graph::zero, 0, algebraic});
}

std::size_t Scope::compartment(std::size_t species) const {
  return roles_.find(roles_[species].symbol->compartment, roles_[species].symbol->span);
}

Expr Scope::remembered(std::size_t symbol, Memo& memo, const std::function<Expr()>& compute) {
  if (memo.value) return at(*memo.value);
  const Symbol& about = *roles_[symbol].symbol;
  if (memo.busy) refuse(about.span, quote(about.id) + " is defined in terms of itself");
  memo.busy = true;
  const Expr result = compute();
  memo.value = result.id;
  return result;
}

Expr Scope::value(std::size_t symbol) {
  Entry& entry = entries_[symbol];
  return remembered(symbol, entry.value, [&] {
    const Role& role = roles_[symbol];
    if (role.assignment != nullptr) return translate(*role.assignment);
    if (entry.state) {
      const Expr held = at(model_.graph.symbol(Argument::state, *entry.state));
      if (!entry.as_amount) return held;
      const Expr result = (held + fast_share(symbol)) / size(symbol);
      if (result.id != held.id) species_of_[result.id] = symbol;
      return result;
    }
    // A parameter must be finite, but SBML may mean infinity. One with no value must be set.
    const Expr given = at_start(given_value(symbol));
    const bool is_meant = (role.initial != nullptr || role.symbol->value) && !role.symbol->is_given;
    if (is_meant && !std::isfinite(model_.graph.constant_value(given.id).value_or(0))) return given;
    symbol_of_parameter_[model_.parameters.size()] = symbol;
    return new_parameter(symbol, role.symbol->id, Parameter::Role::ordinary, given);
  });
}

Expr Scope::size(std::size_t symbol) {
  return is_held_as_amount(symbol) && roles_[symbol].is_concentration() ? value(compartment(symbol))
                                                                        : at(Graph::one);
}

Expr Scope::change(const Reaction::Participant& participant) {
  if (participant.stoichiometry.empty())
    refuse(participant.stoichiometry.span, "this stoichiometry has no formula");
  const Expr amount = translate(participant.stoichiometry);
  return participant.consumed ? -amount : amount;
}

Expr Scope::conversion_factor(std::size_t species) {
  const Symbol& about = *roles_[species].symbol;
  return about.conversion_factor.empty() ? at(Graph::one)
                                         : value(roles_.find(about.conversion_factor, about.span));
}

Expr Scope::extent(const Reaction& reaction) {
  return at(model_.graph.symbol(Argument::state,
                                state(roles_.find(reaction.id, reaction.rate.span)).value_or(0)));
}

Expr Scope::fast_share(std::size_t symbol) {
  Expr sum = at(Graph::zero);
  for (const auto& [reaction, participant] : roles_[symbol].reactions) {
    if (reaction->fast)
      sum = sum + conversion_factor(symbol) * change(*participant) * extent(*reaction);
  }
  return sum;
}

Expr Scope::rate(std::size_t symbol) {
  return remembered(symbol, entries_[symbol].rate, [&] {
    const Role& role = roles_[symbol];
    if (role.rate != nullptr) return translate(*role.rate);
    if (role.reactions.empty()) return at(Graph::zero);
    Expr sum = at(balance(symbol).rate(model_.graph, reactions_));
    // A new stoichiometry does not apply to the extent that has already passed.
    for (const auto& [reaction, participant] : role.reactions) {
      if (!reaction->fast) continue;
      const Expr coefficient = conversion_factor(symbol) * change(*participant);
      sum = sum - rate_of(coefficient, participant->stoichiometry.span) * extent(*reaction);
    }
    return sum;
  });
}

MassBalance Scope::balance(std::size_t species) {
  const Role& role = roles_[species];
  MassBalance result{state(species).value_or(0)};
  for (const auto& [reaction, participant] : role.reactions) {
    if (reaction->fast) continue;
    const Expr amount = change(*participant);
    const auto index = static_cast<std::size_t>(reaction - document_.reactions.data());
    reactions_[index].rate = value(roles_.find(reaction->id, reaction->rate.span)).id;
    result.terms.push_back({index, amount.id});
  }
  result.factor = conversion_factor(species).id;
  if (role.is_concentration() && !is_held_as_amount(species))
    result.volume = value(compartment(species)).id;
  return result;
}

Expr Scope::rate_of(Expr value, Span span) {
  for (const std::size_t state : symbols_in(model_.graph, value.id, Argument::state)) {
    if (model_.states[state].algebraic)
      refuse(span,
             "rateOf() of what an algebraic rule or a fast reaction determines is not supported");
    rate(symbols_[state]);
  }
  if (delay_ && contains(model_.graph, std::array{value.id}, Op::past))
    refuse(span, "rateOf() of a delayed value is not supported");
  return at(tangents(model_.graph, std::array{value.id}, [&](Slot slot) {
    if (slot.argument == Argument::state) return rate(symbols_[slot.index]).id;
    return slot.argument == Argument::time ? Graph::one : Graph::zero;
  })[0]);
}

Expr Scope::apply(const Term& term, std::span<const Expr> arguments) {
  if (term.kind == Term::Kind::call) {
    const auto known = functions_.find(term.name);
    if (known == functions_.end() || known->second->body.empty())
      refuse(term.span, "the function " + quote(term.name) + " is not defined by a formula");
    if (known->second->arguments.size() == arguments.size())
      return translate(known->second->body, known->second, arguments);
  } else if (term.name == "rateOf" && arguments.size() == 1) {
    const Expr rate = rate_of(arguments[0], term.span);
    if (!delay_) return rate;
    // Before the start, values follow their histories and not their equations.
    const Id early = time_derivatives(model_.graph, std::array{until_start(arguments[0]).id})[0];
    return select(call(Op::less, time(), start()), at(early), rate);
  } else if (term.name == "delay" && arguments.size() == 2) {
    return past_value(arguments[0], arguments[1]);
  } else if (const auto result = operate(model_.graph, term.name, arguments)) {
    return *result;
  }
  refuse(term.span, fmt::format("there is no function {} of {} arguments", quote(term.name),
                                arguments.size()));
}

Expr Scope::translate(const Math& math, const Function* within, std::span<const Expr> arguments) {
  terms_ += math.terms.size();
  if (++depth_ > max_formula_depth || terms_ > max_terms) {
    refuse(math.span, "formulas use each other too deeply here",
           "look for a function that calls itself");
  }
  const Expr result = evaluate(math, [&](const Term& term, std::span<const Expr> operands) {
    if (term.kind == Term::Kind::number) return at(model_.graph.constant(term.value));
    if (term.kind == Term::Kind::time) return time();
    if (term.kind != Term::Kind::name) return apply(term, operands);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (within->arguments[i] == term.name) return arguments[i];
    }
    return value(roles_.find(term.name, term.span));
  });
  --depth_;
  return result;
}

}  // namespace odesmith::sbml
