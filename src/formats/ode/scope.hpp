#pragma once

#include <array>
#include <deque>
#include <string>
#include <vector>

#include "base/name_index.hpp"
#include "formats/ode/converter.hpp"
#include "formats/ode/copies.hpp"
#include "model/equations.hpp"

namespace odesmith::ode {

/// What a name means. Its key is the name as the output spells it: `x`, `x'` or `x(0)`.
struct Definition {
  enum class Kind : std::uint8_t {
    state,
    input,
    rate,
    initial_value,
    end_value,
    start_rate,
    value,
    function
  };
  Kind kind;
  std::string key;
  Span span;
  EquationRef equation{};                     // What it is built from, if anything.
  std::vector<std::string_view> arguments{};  // The arguments, if it is a function.
  std::size_t state = 0;   // The state that it is, or whose rate or initial value it gives.
  Id value = Graph::zero;  // It is known once the definition is built.
  bool varies = false;     // It is written in terms of time, states or inputs.
  SharedTerm term{};
};

/// A name that stands for a value inside one statement: an argument, or the column of an `on`.
struct Local {
  std::string_view name;
  Id value;
  Term term{.is_open = true, .has_variable = true};
};

/// A place where the model reads an earlier value.
struct PastValue {
  std::string name;
  Id time;
  Span span;
};

std::string with_primes(std::string_view name, std::size_t primes);

/// The names of a model, and the translation of expressions that use them.
class Scope {
 public:
  /// Without a converter, units play no part.
  explicit Scope(Equations& model, Converter* converter = nullptr)
      : model_(model), converter_(converter) {}

  void define(Definition definition);
  const Definition* find(std::string_view key) const;
  std::deque<Definition>& definitions() { return definitions_; }

  /// The definitions that must be built before `definition`, whose right side has `items`.
  std::vector<std::size_t> needs(const Definition& definition, std::span<const Item> items) const;

  /// The terms of the result may still be in different units.
  Translation translate(std::span<const Item> items, std::span<const Local> locals = {});
  Translation translate_to(const Term& unit, const Expression& expression,
                           std::span<const Local> locals = {});

  /// The right side of `definition`, which is given its unit. A `named` quantity that has none may
  /// get one.
  Translation translate_definition(Definition& definition, const Expression& right, Quantity& named,
                                   std::span<const Local> locals);
  /// The two sides, in one unit.
  std::array<Translation, 2> translate_sides(const Equation& equation);
  /// The same for `boundary.coupled`.
  std::array<Translation, 2> translate_condition(const Equation& equation, Boundary& boundary);

  /// The value of an expression of plain numbers; `what` names it in the error for any other.
  double number(std::span<const Item> items, Span span, std::string_view what);

  bool is_plain(std::span<const Item> items) const;

  /// These return the value, or refuse it as `what`.
  Id parameter_only(Id value, Span span, std::string_view what) const;
  Id parameter_only(const Term& unit, const Expression& expression, std::string_view what);
  Id continuous(Id value, Span span) const;

  const std::vector<PastValue>& past_values() const { return past_values_; }

  Converter* converter() const { return converter_; }

  [[noreturn]] void undefined(const Item& item) const;

 private:
  std::optional<std::size_t> place_of(std::string_view key) const;
  Translation read_name(const Item& item, std::span<const Local> locals);
  Translation read_call(const Item& item, std::span<Translation> arguments);
  Translation call_builtin(const Item& item, std::span<Translation> arguments);
  Translation call_with_units(const Item& item, const Definition& function,
                              std::span<Translation> arguments);
  Translation with_unit(Translation result, const Term& term) const;
  Translation read_at_time(const Item& item, const Definition& definition, Expr time);
  void require_arguments(const Item& item, bool fits, std::size_t expected) const;

  Equations& model_;
  Converter* converter_;
  std::vector<Expr> values_;      // The arguments of a built-in function.
  int depth_ = 0;                 // Of calls.
  Boundary* boundary_ = nullptr;  // It is set while a condition is translated.
  std::size_t expanded_ = 0;      // Operations that calls have added.
  std::vector<PastValue> past_values_;
  bool has_before_ = false;  // Until then no expression need be searched for it.
  std::deque<Definition> definitions_;
  NameIndex index_;
};

}  // namespace odesmith::ode
