#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "formats/builtins.hpp"
#include "formats/ode/lexer.hpp"
#include "formats/ode/syntax.hpp"

namespace odesmith::ode {
namespace {

using Kind = Token::Kind;

constexpr std::size_t max_nesting = 500;
constexpr std::size_t max_indices = 20;

Precedence infix_precedence(const Token& token) {
  const bool may_join = token.kind == Kind::symbol || token.is("and") || token.is("or");
  return may_join ? precedence_of(token.text) : Precedence::none;
}

bool is_arrow(const Token& token) { return token.is("->") || token.is("<->"); }

// The lengths of a list, of its first entry, and so on.
std::vector<std::size_t> shape_of(const Expression& expression) {
  std::vector<std::size_t> shape;
  for (const Item* item = &expression.items.back(); item->kind == Item::Kind::list;
       item = &item->nested->parts[0].items.back())
    shape.push_back(item->nested->parts.size());
  return shape;
}

bool is_name(const Token& token) {
  return token.kind == Kind::name && !token.is("if") && !token.is("then") && !token.is("else") &&
         !token.is("and") && !token.is("or") && !token.is("not");
}

class Parser {
 public:
  explicit Parser(const Source& source) : tokens_(tokenize(source, syntax_.names)) {}

  Syntax run() {
    while (peek().kind != Kind::file_end) {
      if (peek().kind != Kind::line_end) statement();
      if (peek().kind != Kind::line_end) unexpected("the end of the line");
      ++place_;
    }
    return std::move(syntax_);
  }

 private:
  using enum Precedence;

  const Token& peek(std::size_t ahead = 0) const { return tokens_[place_ + ahead]; }
  const Token& last() const { return tokens_[place_ - 1]; }

  bool accept(std::string_view text) {
    if (!peek().is(text)) return false;
    ++place_;
    return true;
  }

  void expect(std::string_view text) {
    if (!accept(text)) unexpected(quote(text));
  }

  std::string likely_fix(std::string_view expected) const {
    if (place_ == 0) return {};
    const Token& token = peek();
    const bool after_value = last().kind == Kind::number || is_name(last()) || last().is(")");
    const bool after_element = last().is("]");
    if (token.is("~")) return "write 'not', or != to compare";
    if (expected == "'~'") return "write it as in: measure DV ~ normal(C, sd)";
    if (token.is("for")) return "end the statement or the term of a sum with: for i in 1..n";
    if (expected == "a species" && token.kind == Kind::unit) return "write it without brackets";
    if (expected == "',' or ']'" && token.kind == Kind::number)
      return "put commas between the entries";
    if (expected == "'..'" || last().is("in")) return "a range is written: for i in 1..n";
    if (token.kind == Kind::unit && token.span.begin == last().span.end && !after_value)
      return "an element is written u[i, j], and its derivative u[i]'";
    if (last().kind == Kind::number && token.is(",") && peek(1).kind == Kind::number) {
      return fmt::format("write decimals with a point: {}.{}", last().text, peek(1).text);
    }
    if (is_name(last()) && find_builtin(last().text) != nullptr && !last().is("gamma") &&
        (is_name(token) || token.kind == Kind::number))
      return fmt::format("write {}({})", last().text, token.text);
    if (after_value && (is_name(token) || token.kind == Kind::number || token.is("("))) {
      return fmt::format("to multiply, write {} * {}; a unit goes in square brackets", last().text,
                         token.text);
    }
    if (after_element && (is_name(token) || token.kind == Kind::number))
      return "to multiply, write *";
    if (token.is("=") && expected == "'then'") return "to compare, write ==";
    if (token.is("/") && last().is("/")) return "a comment starts with #";
    if (token.kind == Kind::unit)
      return "group with round brackets; square ones hold a unit, at the end";
    if (token.kind == Kind::line_end && expected == "'='") {
      return "to continue the line above, end it with the operator";
    }
    return {};
  }

  [[noreturn]] void unexpected(std::string_view expected) const {
    const std::string found =
        peek().kind >= Kind::line_end ? "the end of the line" : quote(peek().span.text());
    refuse(peek().span, fmt::format("expected {}, but found {}", expected, found),
           likely_fix(expected));
  }

  // An event word is a keyword unless the statement assigns to it or defines it as a function.
  bool starts_event() const {
    if (!peek().is("when") && !peek().is("every") && !peek().is("on")) return false;
    if (peek(1).kind == Kind::name || peek(1).kind == Kind::number) return true;
    std::size_t ahead = 1;
    while (!peek(ahead).is("then") && !peek(ahead).is("=") && peek(ahead).kind != Kind::line_end)
      ++ahead;
    return peek(ahead).is("then");
  }

  void statement() {
    const Span start = peek().span;
    if (starts_for(0)) {
      refuse(start, "'for' stands at the end of its statement, on the same line",
             "write u[i]' = -u[i] for i in 1..n");
    }
    if (peek().is("time") && peek(1).is("from")) {
      time_statement();
    } else if (is_reaction()) {
      reaction_statement();
    } else if (peek().is("input") && is_name(peek(1))) {
      ++place_;
      InputStatement input{.name = element()};
      input.ranges = ending(input.annotations);
      input.span = start.through(last().span);
      syntax_.inputs.push_back(std::move(input));
    } else if (peek().is("network") && is_name(peek(1))) {
      network_statement();
    } else if (starts_trial_statement()) {
      trial_statement();
    } else if (starts_event()) {
      event_statement();
    } else {
      Equation& added = syntax_.equations.emplace_back(equation());
      added.ranges = ending(added.annotations);
      added.span = start.through(last().span);
    }
  }

  bool starts_for(std::size_t ahead) const {
    return peek(ahead).is("for") && is_name(peek(ahead + 1)) && peek(ahead + 2).is("in");
  }

  // Those of a `for`, if one follows.
  std::vector<Range> ranges() {
    std::vector<Range> list;
    for (bool more = starts_for(0) && accept("for"); more;
         more = accept(",") || (starts_for(0) && accept("for"))) {
      const Item index = name();
      if (std::ranges::any_of(list, [&](const Range& one) { return one.index.text == index.text; }))
        refuse(index.span, "two indices are called " + quote(index.text));
      if (list.size() == max_indices) refuse(index.span, "there are more than 20 indices");
      expect("in");
      Expression first = expression();
      expect("..");
      list.push_back({index, std::move(first), expression()});
      syntax_.has_arrays = true;
    }
    return list;
  }

  // The unit and the attributes may stand before the `for` or after it.
  std::vector<Range> ending(Annotations& given) {
    given = annotations();
    std::vector<Range> list = ranges();
    if (!list.empty() && given.unit.empty() && given.attributes.empty()) given = annotations();
    return list;
  }

  bool is_reaction() const {
    std::size_t ahead = 0;
    while (!is_arrow(peek(ahead)) && !peek(ahead).is("=") && peek(ahead).kind != Kind::line_end)
      ++ahead;
    return is_arrow(peek(ahead));
  }

  // A species may be called `at` or `rate` too. Then one of these words or a sign follows it.
  bool starts_law() const {
    const auto is_word = [&](std::size_t ahead) {
      return peek(ahead).is("at") || peek(ahead).is("rate");
    };
    if (!is_word(0) || peek(1).is("+") || peek(1).is("[")) return false;
    return !is_word(1) || starts_for(2) ||
           !(peek(2).kind == Kind::number || is_name(peek(2)) || peek(2).is("("));
  }

  ReactionStatement::Term reaction_term(bool is_product) {
    Expression coefficient{.span = peek().span};
    if (!is_name(peek())) {
      if (peek().kind != Kind::number && !peek().is("(")) unexpected("a species");
      primary(coefficient.items);
      if (coefficient.items.size() == 1) coefficient.items[0].is_count = true;
    } else {
      const Item first = element();
      if (!peek().is("*") && (!is_name(peek()) || starts_for(0) || (is_product && starts_law())))
        return {{{count_item(1, first.span)}, first.span}, first, is_product};
      coefficient.items = {first};
    }
    coefficient.span.end = last().span.end;
    accept("*");
    return {std::move(coefficient), element(), is_product};
  }

  void reaction_side(ReactionStatement& reaction, bool is_product) {
    if (peek().is("∅") || (peek().kind == Kind::number && peek().number == 0)) {
      ++place_;
    } else if (is_product ? !starts_law() && peek().kind != Kind::line_end : !is_arrow(peek())) {
      for (bool more = true; more; more = accept("+"))
        reaction.terms.push_back(reaction_term(is_product));
    }
  }

  void reaction_statement() {
    ReactionStatement forward{.span = peek().span};
    reaction_side(forward, false);
    if (!is_arrow(peek())) unexpected("'+' or an arrow");
    const bool is_reversible = tokens_[place_++].is("<->");
    reaction_side(forward, true);
    if (forward.terms.empty()) refuse(forward.span, "this reaction has no species");
    forward.is_mass_action = peek().is("at");
    if (!accept("at") && !accept("rate")) {
      refuse(peek().span,
             is_arrow(peek()) ? "a reaction has one arrow" : "expected the reaction's rate",
             "write A -> B at k for mass action, or A -> B rate k * A");
    }
    forward.law = expression();
    std::optional<Expression> back;
    if (is_reversible && accept(",")) back = expression();
    if (peek().kind == Kind::unit) {
      refuse(peek().span, "a reaction takes no unit",
             fmt::format("give it to a parameter: k = 1 [{}]", peek().text));
    }
    if (is_reversible && forward.is_mass_action && !back)
      refuse(peek().span, "a reversible reaction has two constants", "write A <-> B at kf, kr");
    if (!is_reversible && peek().is(","))
      refuse(peek().span, "this reaction runs one way, and has one rate",
             "for both ways, write <->");
    forward.ranges = ranges();
    forward.span.end = last().span.end;
    syntax_.reactions.push_back(forward);
    if (!back) return;
    for (auto& term : forward.terms) term.is_product = !term.is_product;
    forward.law = std::move(*back);
    syntax_.reactions.push_back(std::move(forward));
  }

  void network_statement() {
    NetworkStatement network{.span = peek().span};
    ++place_;
    for (bool more = true; more; more = accept(",")) network.outputs.push_back(element());
    expect("(");
    for (bool more = true; more; more = accept(","))
      network.inputs.right.items.push_back(element());
    expect(")");
    expect("hidden");
    for (bool more = true; more; more = accept(",")) {
      if (peek().kind != Kind::number) unexpected("the width of a layer");
      primary(network.widths);
    }
    network.span.end = last().span.end;
    network.ranges = ending(network.inputs.annotations);
    syntax_.networks.push_back(std::move(network));
  }

  bool starts_trial_statement() const {
    return (peek().is("column") || peek().is("random") || peek().is("measure") ||
            peek().is("dose")) &&
           is_name(peek(1)) && !starts_for(1);
  }

  void trial_statement() {
    TrialStatement statement{.keyword = peek().text, .span = peek().span};
    ++place_;
    const bool is_measure = statement.keyword == "measure";
    const bool picks_rows = is_measure || statement.keyword == "dose";
    if (statement.keyword == "dose") expect("into");
    for (bool more = true; more; more = !picks_rows && accept(","))
      statement.names.push_back(element());
    if (picks_rows && accept("where")) {
      const std::string_view column = name().text;
      if (!accept("==")) expect("=");
      if (peek().kind != Kind::number && peek().kind != Kind::name)
        unexpected("a number or a word");
      statement.where = {column, peek().kind == Kind::name ? peek().text : peek().span.text()};
      ++place_;
    }
    if (is_measure) {
      expect("~");
      statement.distribution = expression();
    }
    statement.ranges = is_measure ? ranges() : ending(statement.annotations);
    statement.span.end = last().span.end;
    syntax_.trial.push_back(std::move(statement));
  }

  void time_statement() {
    if (syntax_.time)
      refuse(peek().span, "the interval is given twice", "keep one 'time from' line");
    place_ += 2;
    TimeStatement time{.from = expression()};
    expect("to");
    time.to = expression();
    time.unit = unit();
    syntax_.time = std::move(time);
  }

  void event_statement() {
    EventStatement event{.keyword = peek().text, .span = peek().span};
    ++place_;
    event.trigger = event.keyword == "on" ? Expression{{element()}, last().span} : expression();
    if (event.keyword == "every") {
      if (accept("from")) event.from = expression();
      if (accept("to")) event.to = expression();
    }
    if (event.keyword == "when" && accept("after")) event.after = expression();
    event.span.end = last().span.end;
    expect("then");
    for (bool more = true; more; more = accept(",")) {
      if (peek().is("stop") && !peek(1).is("=")) {
        event.stops = accept("stop");
      } else {
        event.assignments.push_back(equation());
      }
    }
    if (event.after && peek().is("{")) event.attributes = annotations().attributes;
    event.ranges = ranges();
    syntax_.events.push_back(std::move(event));
  }

  Equation equation() {
    Equation result{.left = expression()};
    expect("=");
    result.right = expression();
    return result;
  }

  std::string_view unit() { return peek().kind == Kind::unit ? tokens_[place_++].text : ""; }

  Annotations annotations() {
    Annotations result{.unit = unit()};
    if (!accept("{")) return result;
    for (bool more = true; more; more = accept(",")) {
      const Item key = name();
      expect("=");
      result.attributes.push_back({key, expression()});
    }
    expect("}");
    return result;
  }

  Item name() {
    if (!is_name(peek())) unexpected("a name");
    ++place_;
    return {Item::Kind::name, last().text, last().span};
  }

  const Nested* kept(Nested nested) {
    syntax_.has_arrays = true;
    return &syntax_.nested.emplace_front(std::move(nested));
  }

  std::vector<Expression> up_to_square_bracket() {
    std::vector<Expression> parts;
    for (bool more = true; more; more = accept(",")) parts.push_back(expression());
    if (peek().is(".."))
      refuse(peek().span, "an index is one number", "write u[i], and end with: for i in 1..n");
    if (!accept("]")) unexpected("',' or ']'");
    return parts;
  }

  // A name, with its indices if it has any.
  Item element() {
    Item item = name();
    if (accept("[")) item.nested = kept({up_to_square_bracket()});
    if (item.indices().size() > max_indices) refuse(item.span, "there are more than 20 indices");
    item.span.end = last().span.end;
    return item;
  }

  Item list() {
    const Span start = last().span;
    std::vector<Expression> entries = up_to_square_bracket();
    const std::vector<std::size_t> shape = shape_of(entries[0]);
    for (const Expression& entry : entries) {
      if (shape_of(entry) != shape) refuse(entry.span, "the rows of a list must have one length");
    }
    return {.kind = Item::Kind::list,
            .span = start.through(last().span),
            .nested = kept({std::move(entries)})};
  }

  // The term is the last of the `items`, from `first` on.
  void reduction(Item& item, std::vector<Item>& items, std::size_t first) {
    if (reduction_operator(item.text).empty() || item.arguments > 1 || item.primes > 0 ||
        item.nested != nullptr)
      refuse(peek().span, "this takes no 'for'",
             "sum, product, mean, min and max take one after their only term");
    Expression term{{items.begin() + static_cast<std::ptrdiff_t>(first), items.end()}, item.span};
    items.resize(first);
    item.kind = Item::Kind::reduction;
    item.arguments = 0;
    item.nested = kept({{std::move(term)}, ranges()});
  }

  Expression expression() {
    Expression result{.span = peek().span};
    climb(result.items, either);
    result.span.end = last().span.end;
    return result;
  }

  // Reads operators that bind at least as tightly as `weakest`.
  void climb(std::vector<Item>& items, Precedence weakest) {
    if (++depth_ > max_nesting) {
      refuse(peek().span, fmt::format("this is nested more than {} levels deep", max_nesting),
             "give the inner parts names of their own");
    }
    operand(items);
    Precedence previous = none;
    while (infix_precedence(peek()) >= weakest) {
      const Token& op = tokens_[place_++];
      const Precedence level = infix_precedence(op);
      if (level == comparison && previous == comparison) {
        refuse(op.span, "comparisons cannot be chained", "write a < b and b < c");
      }
      climb(items, level == power ? sign : tighter(level));
      items.push_back({Item::Kind::operation, op.text, op.span, 2});
      previous = level;
    }
    --depth_;
  }

  void operand(std::vector<Item>& items) {
    const Span span = peek().span;
    if (accept("if")) {
      for (const std::string_view word : {"then", "else"}) {
        climb(items, either);
        expect(word);
      }
      climb(items, either);
      items.push_back({Item::Kind::operation, "if", span, 3});
    } else if (accept("not")) {
      climb(items, negation);
      items.push_back({Item::Kind::operation, "not", span, 1});
    } else if (accept("-")) {
      climb(items, sign);
      items.push_back({Item::Kind::operation, "negate", span, 1});
    } else if (accept("+")) {
      climb(items, sign);
    } else {
      primary(items);
    }
  }

  void primary(std::vector<Item>& items) {
    if (peek().kind == Kind::number) {
      items.push_back({.kind = Item::Kind::number, .span = peek().span, .number = peek().number});
      ++place_;
      return;
    }
    if (accept("(")) {
      climb(items, either);
      expect(")");
      return;
    }
    if (accept("[")) return items.push_back(list());
    if (!is_name(peek())) unexpected("a number, a name or '('");
    Item item = element();
    while (accept("'") || accept("''")) item.primes += last().text.size();
    item.span.end = last().span.end;
    if (accept("(")) {
      item.kind = Item::Kind::call;
      const std::size_t first = items.size();
      for (bool more = true; more; more = accept(",")) {
        climb(items, either);
        ++item.arguments;
      }
      if (starts_for(0)) reduction(item, items, first);
      expect(")");
    }
    items.push_back(item);
  }

  Syntax syntax_;
  std::vector<Token> tokens_;
  std::size_t place_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace

Syntax parse(const Source& source) { return Parser(source).run(); }

}  // namespace odesmith::ode
