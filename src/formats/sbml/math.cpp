#include "formats/sbml/math.hpp"

#include <fmt/core.h>

#include <limits>
#include <numbers>

#include "base/text.hpp"
#include "formats/sbml/markup.hpp"

namespace odesmith::sbml {
namespace {

constexpr auto named_numbers = std::to_array<std::pair<std::string_view, double>>(
    {{"true", 1},
     {"false", 0},
     {"pi", std::numbers::pi},
     {"exponentiale", std::numbers::e},
     {"infinity", std::numeric_limits<double>::infinity()},
     {"notanumber", std::numeric_limits<double>::quiet_NaN()}});
constexpr double avogadro = 6.02214179e23;  // SBML Level 3 fixes this value.

std::string text_in(Element node) { return std::string(trim(node.value())); }

class MathReader {
 public:
  MathReader(const Markup& markup, std::vector<Term>& terms) : markup_(markup), terms_(terms) {}

  void read(Element element) {
    const std::string_view name = name_of(element);
    if (name == "ci") return add(element, Term::Kind::name, text_in(element.first_child()));
    if (name == "apply") return read_application(element);
    if (name == "cn") return add_number(element, number_in(element));
    if (name == "piecewise") return read_pieces(element);
    if (name == "semantics" && !children(element).empty()) return read(children(element)[0]);
    if (name == "csymbol") {
      const std::string symbol = symbol_of(element, "time", "avogadro");
      return symbol == "time" ? add(element, Term::Kind::time, {}) : add_number(element, avogadro);
    }
    for (const auto& [word, value] : named_numbers) {
      if (name == word) return add_number(element, value);
    }
    markup_.fail(element, "this is not valid SBML: " + quote(name) + " is no value in MathML");
  }

 private:
  void add(Element element, Term::Kind kind, std::string name, std::size_t arguments = 0) {
    terms_.push_back({kind, std::move(name), 0, arguments, markup_.span(element)});
  }

  void add_number(Element element, double value) {
    add(element, Term::Kind::number, {});
    terms_.back().value = value;
  }

  // One of two symbols that SBML defines.
  std::string symbol_of(Element element, std::string_view one, std::string_view other) const {
    constexpr std::string_view own = "http://www.sbml.org/sbml/symbols/";
    const std::string url = markup_.text(element, "definitionURL");
    std::string name = url.starts_with(own) ? url.substr(own.size()) : url;
    if (name == one || name == other) return name;
    if (name.starts_with("distrib/"))
      markup_.fail(element, "random numbers (the SBML package 'distrib') are not supported");
    markup_.fail(element, "the symbol " + quote(name) + " is not supported here");
  }

  double number_in(Element element) const {
    const std::string_view type = element.attribute("type").value();
    const Element separator = child(element, "sep");
    const std::string first = text_in(element.first_child());
    const std::string second = text_in(separator.next_sibling());
    std::optional<double> value = xml_number(first);
    if (separator && type == "e-notation") {
      // A product with a power of ten would round twice.
      const auto whole = parse_number(first + "e" + second), exponent = parse_number(second);
      value = whole               ? whole
              : value && exponent ? std::optional(*value * std::pow(10, *exponent))
                                  : std::nullopt;
    } else if (separator) {
      const auto below = xml_number(second);
      value = type == "rational" && value && below ? std::optional(*value / *below) : std::nullopt;
    }
    if (!value || element.attribute("base").as_int(10) != 10)
      markup_.fail(element, "this is not a number", "write decimals with a point, and no unit");
    return *value;
  }

  void read_all(Element parent, std::size_t count) {
    const std::vector<Element> parts = children(parent);
    if (parts.size() != count) {
      markup_.fail(parent, fmt::format("this is not valid SBML: {} takes {} of MathML's values",
                                       quote(name_of(parent)), count));
    }
    for (const Element part : parts) read(part);
  }

  void read_pieces(Element element) {
    const std::vector<Element> pieces = children(element, "piece");
    const Element otherwise = child(element, "otherwise");
    if (children(element).size() != pieces.size() + (otherwise ? 1 : 0))
      markup_.fail(element, "this is not valid SBML: only 'piece' and 'otherwise' may stand here");
    for (const Element piece : pieces) read_all(piece, 2);
    if (otherwise) read_all(otherwise, 1);
    add(element, Term::Kind::operation, "piecewise", 2 * pieces.size() + (otherwise ? 1 : 0));
  }

  // A root's degree and a logarithm's base come first.
  void read_application(Element element) {
    const std::vector<Element> parts = children(element);
    if (parts.empty()) markup_.fail(element, "this is not valid SBML: this 'apply' is empty");
    const std::string_view name = name_of(parts[0]);
    // Some writers put a formula in an `apply` of its own.
    if (parts.size() == 1 && (name == "apply" || name == "cn" || name == "piecewise"))
      return read(parts[0]);
    Element qualifier;
    if (name == "root" || name == "log")
      qualifier = child(element, name == "root" ? "degree" : "logbase");
    if (qualifier) read_all(qualifier, 1);
    for (const Element part : std::span(parts).subspan(1)) {
      if (part != qualifier) read(part);
    }
    const std::size_t count = parts.size() - 1;
    if (name == "ci")
      return add(parts[0], Term::Kind::call, text_in(parts[0].first_child()), count);
    add(parts[0], Term::Kind::operation,
        name == "csymbol" ? symbol_of(parts[0], "delay", "rateOf") : std::string(name), count);
  }

  const Markup& markup_;
  std::vector<Term>& terms_;
};

}  // namespace

Math Math::of(std::string name, const std::vector<Math>& arguments) {
  Math result{.span = arguments[0].span};
  for (const Math& one : arguments) std::ranges::copy(one.terms, std::back_inserter(result.terms));
  result.terms.push_back(
      {Term::Kind::operation, std::move(name), 0, arguments.size(), result.span});
  return result;
}

Math read_mathml(const Markup& markup, Element element) {
  Math result{.span = markup.span(element)};
  MathReader(markup, result.terms).read(element);
  return result;
}

Math math_within(const Markup& markup, Element owner) {
  const std::vector<Element> parts = children(child(owner, "math"));
  if (parts.size() > 1) markup.fail(parts[1], "this is not valid SBML: a 'math' holds one formula");
  if (parts.empty() && child(owner, "math").text())
    markup.fail(owner, "this is not valid SBML: a formula is written in MathML, not as text");
  Math result = parts.empty() ? Math{} : read_mathml(markup, parts[0]);
  result.span = markup.span(owner);
  return result;
}

Expr evaluate(const Math& math,
              const std::function<Expr(const Term&, std::span<const Expr>)>& operate) {
  std::vector<Expr> stack;
  for (const Term& term : math.terms) {
    const Expr result = operate(term, std::span(stack).last(term.arguments));
    stack.erase(stack.end() - static_cast<std::ptrdiff_t>(term.arguments), stack.end());
    stack.push_back(result);
  }
  return stack.back();
}

}  // namespace odesmith::sbml
