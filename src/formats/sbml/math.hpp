#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/source.hpp"
#include "expr/graph.hpp"

namespace pugi {
class xml_node;  // NOLINT(readability-identifier-naming)
}

namespace odesmith::sbml {

class Markup;

struct Term {
  enum class Kind : std::uint8_t { number, name, time, operation, call };
  Kind kind;
  std::string name{};  // An operation has its name in MathML.
  double value = 0;
  std::size_t arguments = 0;
  Span span{};
};

/// A formula with the arguments before their operation. It has no terms if it is absent.
struct Math {
  std::vector<Term> terms;
  Span span;

  static Math number(double value, Span span = {}) {
    return {{{.kind = Term::Kind::number, .value = value, .span = span}}, span};
  }
  static Math name(std::string id, Span span = {}) {
    return {{{.kind = Term::Kind::name, .name = std::move(id), .span = span}}, span};
  }
  /// MathML's operation `name` on `arguments`, at the place of the first.
  static Math of(std::string name, const std::vector<Math>& arguments);

  bool empty() const { return terms.empty(); }
};

/// The formula that an element of MathML stands for.
Math read_mathml(const Markup& markup, pugi::xml_node element);
/// The formula in the `math` within `owner`, if it has one.
Math math_within(const Markup& markup, pugi::xml_node owner);

/// Evaluates a formula. `operate` gives the value of each term from those of its arguments.
Expr evaluate(const Math& math,
              const std::function<Expr(const Term&, std::span<const Expr>)>& operate);

}  // namespace odesmith::sbml
