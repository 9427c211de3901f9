// What each operator and built-in function asks of its arguments' units, and gives.

#include <algorithm>

#include "formats/ode/converter.hpp"

namespace odesmith::ode {
namespace {

constexpr double radiation_power = 4;  // Lower powers of degC are those of fitted polynomials.
constexpr std::size_t max_shares = 100;

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

Term plain_number() { return {.is_open = true}; }

}  // namespace

std::vector<Term> Converter::sum(std::span<Translation> arguments, int sign) {
  // In 1 - f, the 1 is the whole, whatever unit the share f has.
  for (std::size_t k = 0; k < 2; ++k) {
    Translation& share = arguments[1 - k];
    if (arguments[k].value == Graph::one && share.terms.size() <= max_shares &&
        std::ranges::all_of(share.terms,
                            [](const Term& term) { return term.unit.is_dimensionless(); }))
      convert(share, {}, span_);
  }
  std::vector<Term> terms = std::move(arguments[0].terms);
  for (Term& term : arguments[1].terms) {
    term.sign *= sign;
    terms.push_back(std::move(term));
  }
  return terms;
}

// A logarithm or a variable power has no unit to convert later. So where two of them stand in one
// statement, as in a Hill term, the second takes the unit of the first.
Term Converter::opaque(Translation& argument, Id exponent) {
  Term term = single(argument);
  if (term.unit.is_dimensionless()) {
    Term pure;
    bring(term, pure);
  } else {
    cancel(term);
    const auto first = std::ranges::find_if(bases_, [&](const Base& base) {
      return base.exponent == exponent && base.term.unit.has_dimension_of(term.unit);
    });
    if (first != bases_.end()) bring(term, first->term);
    if (first == bases_.end()) bases_.push_back({exponent, term});
    if (!term.chosen.empty()) {
      doubt("this takes a sum of terms in different units, so the result depends on which is meant",
            "give the sum a name and a unit");
    }
  }
  argument.value = term.value;
  return plain_number();
}

Term Converter::power(Translation& base, Translation& exponent) {
  convert(exponent, {}, span_);
  const auto constant = graph_.constant_value(exponent.value);
  if (!constant) return opaque(base, exponent.value);
  const Term term = single(base);
  if (*constant < 0 || *constant >= radiation_power) require_no_celsius(term);
  return product({.number = 1}, term, *constant);
}

std::vector<Term> Converter::prepare(std::string_view name, std::span<Translation> arguments,
                                     Span span) {
  span_ = span;
  if (name == "+" || name == "-") return sum(arguments, name == "+" ? 1 : -1);
  if (name == "negate") {
    for (Term& term : arguments[0].terms) term.sign = -term.sign;
    return std::move(arguments[0].terms);
  }
  if (name == "*" || name == "/") {
    const Term second = single(arguments[1]);
    if (name == "/") require_no_celsius(second);
    return {product(single(arguments[0]), second, name == "*" ? 1 : -1)};
  }
  if (name == "^") return {power(arguments[0], arguments[1])};
  if (name == "sqrt") return {product({.number = 1}, single(arguments[0]), 0.5)};
  if (name == "cbrt") return {product({.number = 1}, single(arguments[0]), 1. / 3)};
  if (name == "if") {
    single(arguments[0]);
    return {unify(arguments.subspan(1), span)};
  }
  if (is_one_of(name, {"abs", "before", "min", "max", "mod", "hypot"})) {
    Term term = unify(arguments, span);
    term.number.reset();
    return {term};
  }
  if (is_one_of(name, {"log", "ln", "log2", "log10"})) return {opaque(arguments[0], Graph::zero)};
  if (is_one_of(name, {"floor", "ceil"})) {
    Term term = settle(arguments[0], span);
    term.number.reset();
    return {term};
  }
  if (is_one_of(name, {"sin", "cos", "tan"})) {
    const bool is_scaled = std::ranges::any_of(arguments[0].terms, [](const Term& term) {
      return term.unit.words().size() == 1 && term.unit.is_dimensionless() &&
             !term.unit.is_same({});
    });
    convert(arguments[0], {}, span);
    return {{.is_open = true, .reads_angle = is_scaled}};
  }
  if (is_one_of(name, {"<", "<=", ">", ">=", "==", "!=", "atan2", "sign"})) {
    unify(arguments, span);
  } else if (!is_one_of(name, {"and", "or", "not"})) {
    convert(arguments[0], {}, span);
  }
  // An angle is in radians. Any other value is a number like those that are written out.
  return {is_one_of(name, {"asin", "acos", "atan", "atan2"}) ? Term() : plain_number()};
}

}  // namespace odesmith::ode
