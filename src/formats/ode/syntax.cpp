#include "formats/ode/syntax.hpp"

namespace odesmith::ode {

std::span<const Expression> Item::indices() const {
  return nested == nullptr ? std::span<const Expression>() : nested->parts;
}

Item count_item(double value, Span span) {
  return {.kind = Item::Kind::number, .span = span, .number = value, .is_count = true};
}

Precedence precedence_of(std::string_view infix) {
  using enum Precedence;
  if (infix == "or") return either;
  if (infix == "and") return both;
  if (infix == "+" || infix == "-") return sum;
  if (infix == "*" || infix == "/") return product;
  if (infix == "^") return power;
  for (const std::string_view text : {"<", "<=", ">", ">=", "==", "!="}) {
    if (infix == text) return comparison;
  }
  return none;
}

std::string_view reduction_operator(std::string_view name) {
  if (name == "sum" || name == "mean") return "+";
  if (name == "product") return "*";
  return name == "min" || name == "max" ? name : "";
}

}  // namespace odesmith::ode
