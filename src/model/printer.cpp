#include "model/printer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "odesmith/error.hpp"

namespace odesmith {
namespace {

constexpr std::size_t longest_part = 1000, markup_per_character = 10;
constexpr int max_joined_power = 16;

struct Spelling {
  std::optional<Op> op;
  std::string_view notation, mathml;         // Where there is none in MathML, it is empty.
  Precedence precedence = Precedence::atom;  // A function has this one.
};

// clang-format off
constexpr auto spellings = std::to_array<Spelling>({
    {Op::add, " + ", "plus", Precedence::sum}, {Op::sub, " - ", "minus", Precedence::sum},
    {Op::mul, " * ", "times", Precedence::product}, {Op::div, " / ", "divide", Precedence::product},
    {Op::pow, "^", "power", Precedence::power}, {Op::neg, "-", "minus", Precedence::sign},
    {Op::less, " < ", "lt", Precedence::comparison}, {{}, " > ", "gt", Precedence::comparison},
    {Op::less_equal, " <= ", "leq", Precedence::comparison}, {{}, " >= ", "geq", Precedence::comparison},
    {Op::equal, " == ", "eq", Precedence::comparison}, {{}, " != ", "neq", Precedence::comparison},
    {{}, "not ", "not", Precedence::negation}, {{}, " and ", "and", Precedence::both},
    {{}, " or ", "or", Precedence::either},
    {Op::abs, "abs", "abs"}, {Op::floor, "floor", "floor"}, {Op::sqrt, "sqrt", "root"},
    {Op::exp, "exp", "exp"}, {Op::log, "log", "ln"}, {Op::log10, "log10", "log"},
    {Op::sin, "sin", "sin"}, {Op::cos, "cos", "cos"}, {Op::tan, "tan", "tan"},
    {Op::asin, "asin", "arcsin"}, {Op::acos, "acos", "arccos"}, {Op::atan, "atan", "arctan"},
    {Op::sinh, "sinh", "sinh"}, {Op::cosh, "cosh", "cosh"}, {Op::tanh, "tanh", "tanh"},
    {Op::asinh, "asinh", "arcsinh"}, {Op::acosh, "acosh", "arccosh"}, {Op::atanh, "atanh", "arctanh"},
    {Op::min, "min", "min"}, {Op::max, "max", "max"}, {Op::before, "before"}, {Op::log2, "log2"},
    {Op::log1p, "log1p"}, {Op::expm1, "expm1"}, {Op::cbrt, "cbrt"}, {Op::erf, "erf"},
    {Op::erfc, "erfc"}, {Op::gamma, "gamma"}, {Op::lgamma, "lgamma"}, {Op::atan2, "atan2"},
    {Op::hypot, "hypot"}, {Op::polygamma, "polygamma"}});
// clang-format on

std::string_view spelling_of(Op op) {
  const auto found = std::ranges::find(spellings, op, &Spelling::op);
  if (found == spellings.end()) refuse("this model has an operation that no formula can spell");
  return found->notation;
}

std::string csymbol(std::string_view name) {
  return fmt::format(
      R"(<csymbol encoding="text" definitionURL="http://www.sbml.org/sbml/symbols/{0}">{0}</csymbol>)",
      name);
}

}  // namespace

void FormulaPrinter::name(Id id, const std::string& name) {
  if (arity(graph_[id].op) > 0) names_.try_emplace(id, name);
}

std::string FormulaPrinter::definition(const std::string& name, Id id) {
  const auto own = names_.find(id);
  if (own == names_.end() || own->second != name) return value(id);
  const Node node = graph_[id];
  for (const Id operand : node.operands()) formula(operand);
  return as_number(compose(id)).text;
}

const FormulaPrinter::Formula& FormulaPrinter::formula(Id root) {
  const std::size_t longest =
      longest_part * (dialect_ == Dialect::mathml ? markup_per_character : 1);
  for (std::vector pending{root}; !pending.empty();) {
    const Id id = pending.back();
    const Node node = graph_[id];
    const auto name = names_.find(id);
    const std::size_t waiting = pending.size();
    for (const Id operand : node.operands()) {
      if (name == names_.end() && !formulas_.contains(operand)) pending.push_back(operand);
    }
    if (pending.size() > waiting) continue;
    pending.pop_back();
    if (formulas_.contains(id)) continue;
    Formula result = name == names_.end() ? compose(id) : named(name->second);
    if (id != root && result.text.size() > longest)
      result = named(namer_.part(as_number(result).text));
    if (result.exponent == 1) result.base = id;
    formulas_.emplace(id, std::move(result));
  }
  return formulas_.at(root);
}

FormulaPrinter::Formula FormulaPrinter::compose(Id id) {
  const Node node = graph_[id];
  if (node.op == Op::constant) return number(node.value());
  if (node.is_symbol(Argument::time) && dialect_ == Dialect::mathml)
    return {csymbol("time"), Precedence::atom};
  if (node.op == Op::symbol) {
    Formula result = named(namer_.symbol(node.slot()));
    result.is_name = node.is_symbol(Argument::state);
    return result;
  }
  if (node.op == Op::past) return compose_past(node);
  if (auto logic = compose_logic(node)) return std::move(*logic);
  return node.op == Op::select ? compose_choice(node) : compose_arithmetic(id, node);
}

std::optional<FormulaPrinter::Formula> FormulaPrinter::compose_logic(const Node& node) {
  const auto [a, b, c] = node.args;
  const auto at = [&](Id id) -> const Formula& { return formulas_.at(id); };
  // A node that has a name stays whole.
  const auto is_open = [&](Id id, Op op) { return graph_[id].op == op && !at(id).is_name; };
  if (node.op == Op::mul && at(a).is_truth && at(b).is_truth) return apply(" and ", {at(a), at(b)});
  if (node.op == Op::select && at(a).is_truth) {
    if (b == Graph::one && c == Graph::zero) return at(a);
    if (c == Graph::zero && at(b).is_truth) return apply(" and ", {at(a), at(b)});
    if (b == Graph::one && at(c).is_truth) return apply(" or ", {at(a), at(c)});
  }
  if (!is_comparison(node.op)) return std::nullopt;
  const auto [first, second, unused] = graph_[b].args;
  if (node.op == Op::less && a == Graph::zero) {
    if (at(b).is_truth) return at(b);
    if (is_open(b, Op::add) && at(first).is_truth && at(second).is_truth)
      return apply(" or ", {at(first), at(second)});
  }
  if (node.op == Op::equal && a == Graph::zero && at(b).is_truth) {
    if (!is_open(b, Op::equal)) return apply("not ", {at(b)});
    if (first == Graph::zero) return as_truth(at(second));
    return apply(" != ", {at(second), at(first)});
  }
  const bool is_turned = graph_[a].read_mask < graph_[b].read_mask && graph_[a].is_parameter_only();
  if (!is_turned) return apply(spelling_of(node.op), {at(a), at(b)});
  return apply(node.op == Op::less    ? " > "
               : node.op == Op::equal ? " == "
                                      : " >= ",
               {at(b), at(a)});
}

FormulaPrinter::Formula FormulaPrinter::compose_arithmetic(Id id, const Node& node) {
  std::vector<Formula> arguments;
  for (const Id operand : node.operands()) arguments.push_back(formulas_.at(operand));
  if (node.op != Op::add && node.op != Op::mul) return apply(spelling_of(node.op), arguments);
  const int exponent = arguments[0].exponent + arguments[1].exponent;
  if (node.op == Op::mul && arguments[0].base == arguments[1].base &&
      exponent <= max_joined_power && arguments[0].base != id) {
    Formula power = apply("^", {formulas_.at(arguments[0].base), number(exponent)});
    power.base = arguments[0].base;
    power.exponent = exponent;
    return power;
  }
  // The graph has forgotten their order. A chain comes first, and else what changes least.
  const Precedence own = node.op == Op::add ? Precedence::sum : Precedence::product;
  const auto rank = [&](std::size_t k) {
    return arguments[k].precedence == own ? -1 : std::min<int>(graph_[node.args[k]].read_mask, 2);
  };
  if (rank(1) < rank(0)) std::swap(arguments[0], arguments[1]);
  return apply(spelling_of(node.op), arguments);
}

FormulaPrinter::Formula FormulaPrinter::compose_past(const Node& node) {
  const Formula subject = as_number(formulas_.at(node.args[0]));
  const Formula time = as_number(formulas_.at(node.args[1]));
  if (dialect_ == Dialect::notation) {
    return {(subject.is_name ? subject.text : namer_.part(subject.text)) + "(" + time.text + ")",
            Precedence::atom};
  }
  const Node when = graph_[node.args[1]];
  const bool is_lag =
      when.op == Op::sub && graph_[when.args[0]].is_symbol(Argument::time) && !time.is_name;
  const Formula lag = is_lag ? as_number(formulas_.at(when.args[1]))
                             : apply(" - ", {{csymbol("time"), Precedence::atom}, time});
  return {"<apply>" + csymbol("delay") + subject.text + lag.text + "</apply>", Precedence::atom};
}

FormulaPrinter::Formula FormulaPrinter::compose_choice(const Node& node) const {
  return piecewise(as_truth(formulas_.at(node.args[0])), as_number(formulas_.at(node.args[1])),
                   as_number(formulas_.at(node.args[2])));
}

FormulaPrinter::Formula FormulaPrinter::piecewise(const Formula& condition, const Formula& yes,
                                                  const Formula& no) const {
  if (dialect_ == Dialect::mathml) {
    return {fmt::format("<piecewise><piece>{}{}</piece><otherwise>{}</otherwise></piecewise>",
                        yes.text, condition.text, no.text),
            Precedence::atom};
  }
  const std::string first = yes.precedence == Precedence::none ? "(" + yes.text + ")" : yes.text;
  return {"if " + condition.text + " then " + first + " else " + no.text, Precedence::none};
}

FormulaPrinter::Formula FormulaPrinter::apply(std::string_view operation,
                                              const std::vector<Formula>& arguments) const {
  const Spelling& spelling = *std::ranges::find(spellings, operation, &Spelling::notation);
  const Precedence precedence = spelling.precedence;
  Formula result{"", precedence, precedence <= Precedence::comparison};
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const Formula one =
        precedence < Precedence::comparison ? arguments[k] : as_number(arguments[k]);
    const bool chains = k == 0 && arguments.size() == 2 && precedence != Precedence::comparison &&
                        precedence != Precedence::power;
    // A sign may stand before a product, since the graph moves it there anyway.
    const Precedence least = precedence == Precedence::sign ? Precedence::product
                             : chains                       ? precedence
                                                            : tighter(precedence);
    if (dialect_ == Dialect::mathml) {
      result.text += one.text;
    } else if (precedence == Precedence::atom) {
      result.text += (k == 0 ? "" : ", ") + one.text;
    } else {
      if (k + 1 == arguments.size()) result.text += operation;
      result.text += one.precedence < least ? "(" + one.text + ")" : one.text;
    }
  }
  if (precedence == Precedence::sign) result.precedence = Precedence::sum;
  if (dialect_ == Dialect::mathml) {
    if (spelling.mathml.empty()) refuse("SBML has no function " + quote(operation));
    result.text = fmt::format("<apply><{}/>{}</apply>", spelling.mathml, result.text);
  } else if (precedence == Precedence::atom) {
    result.text = fmt::format("{}({})", operation, result.text);
  }
  return result;
}

FormulaPrinter::Formula FormulaPrinter::number(double value) const {
  if (dialect_ == Dialect::notation) {
    if (std::isfinite(value))
      return {exact_digits(value), value < 0 ? Precedence::sum : Precedence::atom};
    return {std::isnan(value) ? "0 / 0" : value > 0 ? "1 / 0" : "-1 / 0", Precedence::sum};
  }
  if (std::isnan(value)) return {"<notanumber/>", Precedence::atom};
  if (std::isinf(value))
    return {value > 0 ? "<infinity/>" : "<apply><minus/><infinity/></apply>", Precedence::atom};
  return {"<cn>" + exact_digits(value) + "</cn>", Precedence::atom};
}

FormulaPrinter::Formula FormulaPrinter::named(const std::string& name) const {
  return {dialect_ == Dialect::mathml ? "<ci>" + name + "</ci>" : name, Precedence::atom, false,
          true};
}

// The notation takes a truth for 0 or 1, and MathML does not.
FormulaPrinter::Formula FormulaPrinter::as_number(const Formula& formula) const {
  if (!formula.is_truth || dialect_ == Dialect::notation) return formula;
  return piecewise(formula, number(1), number(0));
}

FormulaPrinter::Formula FormulaPrinter::as_truth(const Formula& formula) const {
  return formula.is_truth ? formula : apply(" != ", {formula, number(0)});
}

}  // namespace odesmith
