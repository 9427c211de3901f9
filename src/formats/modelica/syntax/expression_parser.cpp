#include "formats/modelica/syntax/expression_parser.hpp"

namespace odesmith::modelica {
namespace {

using Form = Expression::Kind;

enum Precedence : std::uint8_t { none, either, both, negation, comparison, sum, product, power };

Precedence infix_precedence(const Token& token) {
  if (token.is("or")) return either;
  if (token.is("and")) return both;
  if (token.kind != Token::Kind::symbol) return none;
  if (token.is("==") || token.text[0] == '<' || token.text[0] == '>') return comparison;
  switch (token.text.back()) {
    case '+':
    case '-': return sum;
    case '*':
    case '/': return product;
    case '^': return power;
    default: return none;
  }
}

class ExpressionParser {
 public:
  explicit ExpressionParser(Tokens& tokens) : tokens_(tokens) {}

  Expression expression() {
    const Tokens::Level level(tokens_);
    Expression result{Form::conditional, tokens_.peek().span};
    if (tokens_.accept("if")) {
      for (bool more = true; more; more = tokens_.accept("elseif")) {
        result.operands.push_back(expression());
        tokens_.expect("then");
        result.operands.push_back(expression());
      }
      tokens_.expect("else");
      result.operands.push_back(expression());
      return finished(std::move(result));
    }
    result.kind = Form::range;
    result.operands.push_back(climb(either));
    while (result.operands.size() < 3 && tokens_.accept(":"))
      result.operands.push_back(climb(either));
    return result.operands.size() == 1 ? std::move(result.operands[0])
                                       : finished(std::move(result));
  }

  std::vector<Expression> subscripts() {
    std::vector<Expression> list;
    if (!tokens_.accept("[")) return list;
    for (bool more = true; more; more = tokens_.accept(","))
      list.push_back(tokens_.accept(":") ? Expression{Form::colon, tokens_.last().span}
                                         : expression());
    tokens_.expect("]");
    return list;
  }

 private:
  Expression finished(Expression result) const {
    result.span = tokens_.since(result.span);
    return result;
  }

  // Reads operators that bind at least as tightly as `weakest`.
  Expression climb(Precedence weakest) {
    Expression left = operand(weakest);
    while (infix_precedence(tokens_.peek()) >= weakest) {
      const Precedence level = infix_precedence(tokens_.peek());
      Expression chain{Form::chain, left.span};
      chain.operands.push_back(std::move(left));
      while (infix_precedence(tokens_.peek()) == level) {
        if (!chain.labels.empty() && (level == comparison || level == power)) {
          refuse(tokens_.peek().span, "this operator cannot be chained",
                 level == power ? "add brackets" : "write a < b and b < c");
        }
        chain.labels.push_back(tokens_.next().text);
        chain.operands.push_back(climb(static_cast<Precedence>(level + 1)));
      }
      left = finished(std::move(chain));
    }
    return left;
  }

  Expression operand(Precedence weakest) {
    const Token& token = tokens_.peek();
    if (!token.is("not") && infix_precedence(token) != sum) return primary();
    const Tokens::Level level(tokens_);
    Expression result{Form::prefix, token.span, tokens_.next().text};
    const Precedence own = token.is("not") ? comparison : power;
    result.operands.push_back(climb(weakest > own ? weakest : own));
    return finished(std::move(result));
  }

  Expression primary() {
    const Token& token = tokens_.peek();
    if (token.kind == Token::Kind::number)
      return {Form::number, token.span, tokens_.next().text, token.number};
    if (tokens_.accept("true") || tokens_.accept("false"))
      return {Form::boolean, token.span, token.text, token.is("true") ? 1.0 : 0.0};
    if (token.kind == Token::Kind::string) return {Form::string, token.span, tokens_.next().text};
    if (tokens_.accept("end")) return {Form::end, token.span};
    if (tokens_.accept("(")) return bracketed(token.span);
    if (tokens_.accept("{")) return array(token.span);
    if (tokens_.accept("[")) return matrix(token.span);
    const bool is_closure = tokens_.accept("function");
    const Token& first = tokens_.peek();
    if (first.kind != Token::Kind::name && !first.is(".") && !first.is("initial") &&
        !first.is("pure"))
      tokens_.unexpected("a number, a name or '('");
    Expression name = reference();
    if (!tokens_.accept("(")) return name;
    Expression result = call(std::move(name));
    if (is_closure) result.kind = Form::closure;
    return result;
  }

  Expression bracketed(Span first) {
    Expression result{Form::tuple, first};
    for (bool more = true; more; more = tokens_.accept(",")) {
      const bool is_gap = tokens_.peek().is(",") || tokens_.peek().is(")");
      result.operands.push_back(is_gap ? Expression{Form::omitted, tokens_.peek().span}
                                       : expression());
    }
    tokens_.expect(")");
    if (result.operands.size() > 1) return finished(std::move(result));
    if (tokens_.peek().is("[")) {
      result.kind = Form::subscripted;
      result.operands.push_back({Form::part, tokens_.peek().span, {}, 0, subscripts()});
      return finished(std::move(result));
    }
    result.operands[0].span = tokens_.since(first);
    return std::move(result.operands[0]);
  }

  Expression reference() {
    Expression result{Form::reference, tokens_.peek().span};
    if (tokens_.accept(".")) result.text = ".";
    for (bool more = true; more; more = tokens_.accept(".")) {
      const Token& name =
          tokens_.accept("initial") || tokens_.accept("pure") ? tokens_.last() : tokens_.name();
      result.operands.push_back({Form::part, name.span, name.text, 0, subscripts()});
    }
    return finished(std::move(result));
  }

  // With `for`, the first iterator is the innermost dimension.
  Expression element() {
    Expression result = expression();
    if (!tokens_.accept("for")) return result;
    return iterated(std::move(result));
  }

  Expression iterated(Expression inner) {
    const Tokens::Level level(tokens_);
    Expression result{Form::comprehension, inner.span, tokens_.name().text};
    result.operands.push_back(std::move(inner));
    result.operands.push_back(parse_range_of_iterator(tokens_));
    result = finished(std::move(result));
    return tokens_.accept(",") ? iterated(std::move(result)) : std::move(result);
  }

  Expression call(Expression name) {
    Expression result{Form::call, name.span};
    result.operands.push_back(std::move(name));
    result.labels.emplace_back();
    for (bool more = !tokens_.peek().is(")"); more; more = tokens_.accept(",")) {
      const bool named = tokens_.peek(1).is("=");
      result.labels.push_back(named ? tokens_.name().text : "");
      if (named) tokens_.next();
      result.operands.push_back(element());
    }
    tokens_.expect(")");
    return finished(std::move(result));
  }

  Expression array(Span first) {
    Expression result{Form::array, first};
    result.operands.push_back(element());
    while (tokens_.accept(",")) result.operands.push_back(expression());
    tokens_.expect("}");
    return finished(std::move(result));
  }

  Expression matrix(Span first) {
    Expression result{Form::matrix, first};
    for (bool rows = true; rows; rows = tokens_.accept(";")) {
      Expression row{Form::array, tokens_.peek().span};
      for (bool more = true; more; more = tokens_.accept(",")) row.operands.push_back(expression());
      result.operands.push_back(finished(std::move(row)));
    }
    tokens_.expect("]");
    return finished(std::move(result));
  }

  Tokens& tokens_;
};

}  // namespace

Expression parse_expression(Tokens& tokens) { return ExpressionParser(tokens).expression(); }

Expression parse_range_of_iterator(Tokens& tokens) {
  return tokens.accept("in") ? parse_expression(tokens)
                             : Expression{Form::omitted, tokens.last().span};
}

std::vector<Expression> parse_subscripts(Tokens& tokens) {
  return ExpressionParser(tokens).subscripts();
}

}  // namespace odesmith::modelica
