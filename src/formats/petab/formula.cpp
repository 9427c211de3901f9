#include "formats/petab/formula.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "formats/sbml/mathml.hpp"

namespace odesmith::petab {
namespace {

constexpr std::size_t max_nesting = 200;

struct Operator {
  std::string_view spelling, name;
  int strength;
};

// Longer spellings stand before those that begin them.
constexpr int sign_strength = 6, power_strength = 7;
constexpr auto operators = std::to_array<Operator>({{"**", "power", power_strength},
                                                    {"^", "power", power_strength},
                                                    {"*", "times", 5},
                                                    {"/", "divide", 5},
                                                    {"+", "plus", 4},
                                                    {"-", "minus", 4},
                                                    {"<=", "leq", 3},
                                                    {">=", "geq", 3},
                                                    {"==", "eq", 3},
                                                    {"!=", "neq", 3},
                                                    {"<", "lt", 3},
                                                    {">", "gt", 3},
                                                    {"&&", "and", 2},
                                                    {"||", "or", 1}});

class Parser {
 public:
  Parser(const Field& cell, Graph& graph, const std::function<Expr(const Field&)>& value_of)
      : cell_(cell),
        graph_(graph),
        value_of_(value_of),
        text_(std::string_view(cell.span.file->text).substr(0, cell.span.end)),
        place_(cell.span.begin) {}

  Expr parse() {
    require_decoded(cell_.span, "formula");
    const Expr result = expression(0);
    if (place_ < text_.size()) from(place_).fail("an operator is missing here");
    return result;
  }

 private:
  Field from(std::size_t begin) const { return {{cell_.span.file, begin, place_}}; }

  bool sees(std::string_view word) {
    while (place_ < text_.size() && text_[place_] == ' ') ++place_;
    return text_.substr(place_).starts_with(word);
  }

  bool takes(std::string_view word) {
    const bool found = sees(word);
    if (found) place_ += word.size();
    return found;
  }

  void close() {
    if (!takes(")")) from(place_).fail("a ')' is missing here");
  }

  Expr apply(const Field& where, std::string_view name, const std::vector<Expr>& arguments) {
    if (const auto result = sbml::operate(graph_, name, arguments)) return *result;
    where.fail(fmt::format("there is no function {} of {} arguments", quote(where.text()),
                           arguments.size()));
  }

  Expr expression(int min_strength) {
    if (++depth_ > max_nesting) from(place_).fail("this formula is nested too deeply");
    Expr left = operand();
    while (true) {
      const auto op =
          std::ranges::find_if(operators, [&](const Operator& one) { return sees(one.spelling); });
      if (op == operators.end() || op->strength < min_strength) break;
      place_ += op->spelling.size();
      const Expr right =
          expression(op->strength == power_strength ? sign_strength : op->strength + 1);
      left = apply(cell_, op->name, {left, right});
    }
    --depth_;
    return left;
  }

  Expr operand() {
    if (takes("-")) return -expression(sign_strength);
    if (takes("+")) return expression(sign_strength);
    if (takes("!")) return apply(cell_, "not", {expression(sign_strength)});
    if (takes("(")) {
      const Expr inner = expression(0);
      close();
      return inner;
    }
    const std::size_t begin = place_;
    const bool is_number = text_.substr(begin, 1).find_first_of("0123456789.") == 0;
    for (; place_ < text_.size(); ++place_) {
      const char c = text_[place_];
      const bool in_number =
          is_number &&
          (c == '.' || ((c == '-' || c == '+') && std::tolower(text_[place_ - 1]) == 'e'));
      if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '_' && !in_number) break;
    }
    const Field word = from(begin);
    if (begin == place_) word.fail("a number or a name is missing here");
    if (is_number) return {graph_, graph_.constant(word.number())};
    return takes("(") ? function(word) : value_of_(word);
  }

  Expr function(const Field& word) {
    std::vector<Expr> arguments;
    do arguments.push_back(expression(0));
    while (takes(","));
    close();
    std::string name = lower_case(word.text());
    if (name == "log" && arguments.size() == 2)
      word.fail("tools disagree on which argument of log is the base", "write log(x) / log(base)");
    if (name == "log2" && arguments.size() == 1) return call(Op::log2, arguments[0]);
    if (name.starts_with("asin") || name.starts_with("acos") || name.starts_with("atan"))
      name.insert(1, "rc");
    for (const auto& [own, mathml] : {std::pair{"log", "ln"},
                                      {"log10", "log"},
                                      {"sqrt", "root"},
                                      {"pow", "power"},
                                      {"ceil", "ceiling"}}) {
      if (name == own && arguments.size() == (name == "pow" ? 2 : 1))
        return apply(word, mathml, arguments);
    }
    return apply(word, name, arguments);
  }

  const Field& cell_;
  Graph& graph_;
  const std::function<Expr(const Field&)>& value_of_;
  std::string_view text_;
  std::size_t place_, depth_ = 0;
};

}  // namespace

Expr read_formula(const Field& cell, Graph& graph,
                  const std::function<Expr(const Field&)>& value_of) {
  return Parser(cell, graph, value_of).parse();
}

}  // namespace odesmith::petab
