#include "formats/petab/formula.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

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
  Parser(const Field& cell, int version)
      : cell_(cell),
        version_(version),
        text_(std::string_view(cell.span.file->text).substr(0, cell.span.end)),
        place_(cell.span.begin) {}

  sbml::Math parse() {
    require_decoded(cell_.span, "formula");
    expression(0);
    if (place_ < text_.size()) from(place_).fail("an operator is missing here");
    return {std::move(terms_), cell_.span};
  }

 private:
  using Kind = sbml::Term::Kind;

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

  void apply(const Field& where, std::string_view name, std::size_t arguments) {
    terms_.push_back({Kind::operation, std::string(name), 0, arguments, where.span});
  }

  void add_number(const Field& where, double value) {
    terms_.push_back({Kind::number, {}, value, 0, where.span});
  }

  // In version 2, || binds as tightly as &&.
  int strength_of(const Operator& op) const {
    return version_ == 2 && op.name == "or" ? op.strength + 1 : op.strength;
  }

  void expression(int min_strength) {
    if (++depth_ > max_nesting) from(place_).fail("this formula is nested too deeply");
    operand();
    while (true) {
      const auto op =
          std::ranges::find_if(operators, [&](const Operator& one) { return sees(one.spelling); });
      if (op == operators.end() || strength_of(*op) < min_strength) break;
      place_ += op->spelling.size();
      expression(op->strength == power_strength ? sign_strength : strength_of(*op) + 1);
      apply(cell_, op->name, 2);
    }
    --depth_;
  }

  void operand() {
    for (const auto& [sign, name] : {std::pair{"-", "minus"}, {"+", "plus"}, {"!", "not"}}) {
      if (!takes(sign)) continue;
      expression(sign_strength);
      return apply(cell_, name, 1);
    }
    if (takes("(")) {
      expression(0);
      return close();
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
    const std::string lower = lower_case(word.text());
    if (is_number || lower == "inf") return add_number(word, word.number());
    if (lower == "true" || lower == "false") return add_number(word, lower == "true" ? 1 : 0);
    if (takes("(")) return function(word, lower);
    terms_.push_back({Kind::name, word.text(), 0, 0, word.span});
  }

  void function(const Field& word, std::string name) {
    const std::size_t first = terms_.size();
    std::size_t count = 0, last = 0;
    for (bool more = true; more; more = takes(","), ++count) {
      last = terms_.size();
      expression(0);
    }
    close();
    const auto place = [&](std::size_t index) {
      return terms_.begin() + static_cast<std::ptrdiff_t>(index);
    };
    if (name == "log" && count == 2) {
      if (version_ == 1)
        word.fail("tools disagree on which argument of log is the base",
                  "write log(x) / log(base)");
      std::rotate(place(first), place(last), terms_.end());  // MathML has the base first.
    }
    for (const std::string_view inverse : {"asin", "acos", "atan", "acot", "asec", "acsc"}) {
      if (name.starts_with(inverse)) name.insert(1, "rc");
    }
    for (const auto& [own, mathml] : {std::pair{"log", "ln"},
                                      {"log10", "log"},
                                      {"sqrt", "root"},
                                      {"pow", "power"},
                                      {"ceil", "ceiling"}}) {
      if (name == own && count == (name == "pow" ? 2 : 1)) return apply(word, mathml, count);
    }
    apply(word, name, count);
  }

  const Field& cell_;
  int version_;
  std::string_view text_;
  std::size_t place_, depth_ = 0;
  std::vector<sbml::Term> terms_;
};

}  // namespace

sbml::Math read_formula(const Field& cell, int version) { return Parser(cell, version).parse(); }

bool is_in_observables(const Files& files, const std::string& name) {
  return std::ranges::any_of(files.observables, [&](const Record& observable) {
    return std::ranges::any_of(std::array{"observableFormula", "noiseFormula"}, [&](auto column) {
      const sbml::Math math = read_formula(observable.required(column), files.version);
      return std::ranges::count(math.terms, name, &sbml::Term::name) > 0;
    });
  });
}

}  // namespace odesmith::petab
