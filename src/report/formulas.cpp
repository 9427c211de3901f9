#include "report/formulas.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "expr/traverse.hpp"

namespace odesmith {
namespace {

constexpr std::size_t longest_formula = 2000;  // Shared nodes can double it at every level.

// The names are in the order of `Op`, from `before` to `polygamma`.
constexpr std::array spellings{"before", "-",     "abs",  "floor", "sqrt",  "exp",   "log",
                               "log10",  "sin",   "cos",  "tan",   "asin",  "acos",  "atan",
                               "sinh",   "cosh",  "tanh", "asinh", "acosh", "atanh", "log2",
                               "log1p",  "expm1", "cbrt", "erf",   "erfc",  "gamma", "lgamma",
                               " + ",    " - ",   " * ",  " / ",   "min",   "max",   "past",
                               " < ",    " <= ",  " == ", "^",     "atan2", "hypot", "polygamma"};
static_assert(spellings.size() ==
              static_cast<std::size_t>(Op::select) - static_cast<std::size_t>(Op::before));

enum Strength : int { choice, comparison, sum, product, power, atom };

struct Formula {
  std::string text;
  int strength = atom;

  std::string within(int outer) const { return strength < outer ? "(" + text + ")" : text; }
};

Formula combine(Op op, const std::array<Formula, 3>& args) {
  const auto& [a, b, c] = args;
  if (op == Op::select)
    return {"if " + a.within(comparison) + " then " + b.within(comparison) + " else " + c.text,
            choice};
  const std::string spelling =
      spellings.at(static_cast<std::size_t>(op) - static_cast<std::size_t>(Op::before));
  if (op == Op::past) return {a.within(atom) + "(" + b.text + ")"};
  if (op == Op::neg) return {"-" + a.within(product), sum};
  if (op == Op::pow) return {a.within(atom) + "^" + b.within(atom), power};
  if (spelling[0] != ' ')
    return {spelling + "(" + a.text + (arity(op) == 2 ? ", " + b.text : "") + ")"};
  const int strength = is_comparison(op)                ? comparison
                       : op == Op::add || op == Op::sub ? sum
                                                        : product;
  return {a.within(strength) + spelling + b.within(op == Op::mul ? strength : strength + 1),
          strength};
}

std::vector<Formula> formulas_of(const Equations& model, std::span<const Id> roots) {
  return fold<Formula>(model.graph, roots,
                       [&](Id, const Node& node, const std::array<Formula, 3>& args) -> Formula {
                         if (node.op == Op::constant)
                           return {exact_digits(node.value()), node.value() < 0 ? sum : atom};
                         if (node.is_symbol(Argument::state))
                           return {model.states[node.slot().index].name};
                         if (node.is_symbol(Argument::parameter))
                           return {model.parameters[node.slot().index].name};
                         if (node.op == Op::symbol) return {model.time.name};
                         const Formula whole = combine(node.op, args);
                         return whole.text.size() > longest_formula ? Formula{"…"} : whole;
                       });
}

}  // namespace

std::vector<std::pair<std::string, std::string>> balance_formulas(const Equations& model) {
  std::vector<Id> roots;
  roots.reserve(model.balances.size());
  for (const MassBalance& balance : model.balances)
    roots.push_back(balance.text.empty() ? model.states[balance.state].equation : Graph::zero);
  const auto formulas = formulas_of(model, roots);
  std::vector<std::pair<std::string, std::string>> lines;
  lines.reserve(model.balances.size());
  for (const MassBalance& balance : model.balances) {
    lines.emplace_back(model.states[balance.state].name,
                       balance.text.empty() ? formulas[lines.size()].text : balance.text);
  }
  return lines;
}

std::string equations_text(const Equations& model) {
  const std::string_view text = model.source.text();
  if (text.find("<sbml") == std::string_view::npos) return std::string(text);
  std::vector<Id> roots;
  std::vector<std::string> sides;
  for (const State& state : model.states) {
    roots.push_back(state.equation);
    sides.push_back(state.algebraic ? "0" : state.name + "'");
  }
  for (const Derived& derived : model.derived) {
    if (!derived.listed) continue;
    roots.push_back(derived.value);
    sides.push_back(derived.name);
  }
  const auto formulas = formulas_of(model, roots);
  std::string lines;
  for (std::size_t i = 0; i < sides.size(); ++i)
    lines += sides[i] + " = " + formulas[i].text + "\n";
  if (!model.events.empty()) lines += fmt::format("# and {} events\n", model.events.size());
  return lines;
}

}  // namespace odesmith
