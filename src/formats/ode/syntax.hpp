#pragma once

#include <forward_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "base/source.hpp"
#include "model/precedence.hpp"

namespace odesmith::ode {

struct Expression;
struct Nested;

struct Item {
  enum class Kind : std::uint8_t { number, name, call, operation, list, reduction };
  Kind kind;
  std::string_view text;  // The name, or the operator; "if" and "negate" are operators too.
  Span span;
  std::size_t arguments = 0;
  std::size_t primes = 0;
  double number = 0;
  const Nested* nested = nullptr;  // `expand_arrays` leaves none, and no list or reduction.
  bool is_count = false;           // This number is an index or the like, and converts no unit.

  /// Those of a name or a call.
  std::span<const Expression> indices() const;
};

Item count_item(double value, Span span);

/// It is `none` for what is no infix operator.
Precedence precedence_of(std::string_view infix);

/// What joins the terms of a reduction: "+" for `sum(... for ...)`. It is empty for other names.
std::string_view reduction_operator(std::string_view name);

/// In postfix order, so that a sum of any length needs no recursion.
struct Expression {
  std::vector<Item> items;
  Span span;
};

/// `i in 1..n`
struct Range {
  Item index;
  Expression first, last;
};

/// The indices of an element, the entries of a list, or the term and the ranges of a reduction.
struct Nested {
  std::vector<Expression> parts;
  std::vector<Range> ranges{};
};

/// The names that are not spelt so in the file. Their places do not change.
using Names = std::unordered_set<std::string>;

struct Attribute {
  Item name;
  Expression value;
};

/// The unit and the attributes that may end a statement.
struct Annotations {
  std::string_view unit;
  std::vector<Attribute> attributes;
};

/// The equations that a `for` gives after a first one of the same shape. Each keeps only the names
/// of its elements and the values of its indices; see copies.hpp.
struct Copies {
  std::size_t count = 0;
  std::vector<std::string_view> elements{};
  std::vector<double> indices{};
};

struct Equation {
  Expression left, right;
  Annotations annotations;
  Span span;
  std::vector<Range> ranges;  // Those of its `for`, as in the other statements.
  Copies copies{};
};

struct InputStatement {
  Item name;
  Annotations annotations;
  Span span;
  std::vector<Range> ranges;
};

struct NetworkStatement {
  std::vector<Item> outputs, widths;
  Equation inputs;  // Their names are its right side.
  Span span;
  std::vector<Range> ranges;
};

struct TimeStatement {
  Expression from, to;
  std::string_view unit;
};

struct EventStatement {
  std::string_view keyword;  // "when", "every" or "on".
  Expression trigger;
  std::optional<Expression> from, to;
  std::vector<Equation> assignments;
  bool stops = false;
  Span span;
  std::vector<Range> ranges;
  std::optional<Expression> after{};
  std::vector<Attribute> attributes{};
};

struct TrialStatement {
  std::string_view keyword;  // "column", "dose", "random" or "measure".
  std::vector<Item> names{};
  std::optional<std::pair<std::string_view, std::string_view>> where{};
  Expression distribution{};
  Annotations annotations{};
  Span span;
  std::vector<Range> ranges{};
};

/// One direction of a reaction.
struct ReactionStatement {
  struct Term {
    Expression coefficient;
    Item species;
    bool is_product;
  };
  std::vector<Term> terms;
  Expression law;  // The constant of mass action, or else the whole rate.
  bool is_mass_action = false;
  Span span;
  std::vector<Range> ranges;
};

struct Species {
  struct Change {
    std::size_t reaction;
    Expression coefficient;
    bool is_gain;
  };
  Item name;
  std::vector<Change> changes{};
};

/// A file's statements, before any name has a meaning. It points into the text of its `Source`.
struct Syntax {
  std::vector<Equation> equations;
  std::vector<InputStatement> inputs;
  std::vector<NetworkStatement> networks;
  std::vector<EventStatement> events;
  std::vector<ReactionStatement> reactions;
  std::vector<TrialStatement> trial;
  std::vector<Species> species;  // `add_species` finds them.
  std::optional<TimeStatement> time;
  bool has_arrays = false;
  std::forward_list<Nested> nested;
  Names names;
};

Syntax parse(const Source& source);

}  // namespace odesmith::ode
