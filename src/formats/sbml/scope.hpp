#pragma once

#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "formats/sbml/roles.hpp"
#include "model/dae.hpp"

namespace odesmith::sbml {

/// Gives SBML's symbols their places in a model, and turns formulas into its expressions.
///
/// What never changes is a parameter, what a formula defines is that formula, and the rest are
/// states. A concentration in a compartment that changes is held as its amount. A fast reaction has
/// an algebraic state, its extent, at which its rate is zero. The state of one of its species is
/// the amount that there would be without the fast reactions.
class Scope {
 public:
  Scope(const Document& document, const Roles& roles, ParsedModel& parsed);

  std::optional<std::size_t> state(std::size_t symbol) const { return entries_[symbol].state; }
  bool is_held_as_amount(std::size_t symbol) const { return entries_[symbol].as_amount; }
  std::size_t compartment(std::size_t species) const;

  /// What the symbol means in a formula.
  Expr value(std::size_t symbol);
  /// What a species' value is multiplied by to give its state, or else 1.
  Expr size(std::size_t symbol);
  /// The amount of a species that the fast reactions have made.
  Expr fast_share(std::size_t symbol);
  /// The rate of the symbol's state.
  Expr rate(std::size_t symbol);
  /// How the reactions that are not fast change the state of a species.
  MassBalance balance(std::size_t species);

  /// The state of a fast reaction.
  Expr extent(const Reaction& reaction);

  Expr translate(const Math& math) { return translate(math, nullptr, {}); }
  /// A use of `delay`, if the file has one.
  std::optional<Span> delay() const { return delay_; }

  // These, and the private ones about the start, are in start.cpp.

  /// The value at the start, before fast reactions act, as a formula of parameters.
  Expr at_start(Expr value);
  /// The initial value of the symbol's state.
  Expr initial_value(std::size_t symbol);
  /// The state's value before the start, where that follows the time.
  std::optional<Id> history(std::size_t symbol);

 private:
  struct Memo {
    std::optional<Id> value;
    bool busy = false;
  };
  struct Entry {
    std::optional<std::size_t> state;  // That of a fast reaction is its extent.
    bool as_amount = false;
    Memo value, rate, given, own_start, initial_value, solution;
  };

  Expr at(Id id) { return {model_.graph, id}; }
  Expr time() { return at(model_.graph.symbol(Argument::time)); }
  void add_state(std::size_t symbol, const std::string& name, bool algebraic);
  Expr remembered(std::size_t symbol, Memo& memo, const std::function<Expr()>& compute);
  Expr translate(const Math& math, const Function* within, std::span<const Expr> arguments);
  Expr apply(const Term& term, std::span<const Expr> arguments);
  Expr rate_of(Expr value, Span span);
  Expr change(const Reaction::Participant& participant);
  Expr conversion_factor(std::size_t species);
  Expr past_value(Expr value, Expr lag);

  Expr start();
  Expr until_start(Expr value);
  Expr value_until_start(std::size_t symbol);
  Expr own_start(std::size_t symbol);
  Expr given_value(std::size_t symbol);
  Expr attribute_value(std::size_t symbol);
  Expr solve_at_start(std::size_t symbol);
  Expr new_parameter(std::size_t symbol, const std::string& name, Parameter::Role role, Expr value);

  const Document& document_;
  const Roles& roles_;
  Equations& model_;
  std::vector<odesmith::Reaction>& reactions_;
  std::vector<Entry> entries_;
  std::vector<std::size_t> symbols_;                // The symbol of each state.
  std::unordered_map<Id, std::size_t> species_of_;  // The values of those held as amounts.
  std::unordered_map<std::string_view, const Function*> functions_;
  std::unordered_map<std::size_t, std::size_t> symbol_of_parameter_;
  std::optional<Span> delay_;
  std::size_t depth_ = 0, terms_ = 0;
};

}  // namespace odesmith::sbml
