#include <array>

#include "formats/modelica/syntax/expression_parser.hpp"

namespace odesmith::modelica {
namespace {

using Kind = Statement::Kind;

constexpr auto section_ends =
    std::to_array<std::string_view>({"end", "else", "elseif", "elsewhen", "equation", "algorithm",
                                     "public", "protected", "external", "annotation"});

Statement parse_loop(Tokens& tokens, std::string_view sign) {
  const Tokens::Level level(tokens);
  const Token& iterator = tokens.name();
  Statement result{Kind::loop, iterator.span, iterator.text};
  result.expressions.push_back(parse_range_of_iterator(tokens));
  auto& body = result.bodies.emplace_back();
  if (tokens.accept(",")) {
    body.emplace_back(parse_loop(tokens, sign)).shares_loop = true;
  } else {
    tokens.expect("loop");
    parse_statements(tokens, sign, body);
  }
  return result;
}

void parse_branches(Tokens& tokens, std::string_view sign, Statement& result) {
  const bool is_when = tokens.last().is("when");
  result.kind = is_when ? Kind::when : Kind::choice;
  for (bool more = true; more; more = tokens.accept(is_when ? "elsewhen" : "elseif")) {
    result.expressions.push_back(parse_expression(tokens));
    tokens.expect("then");
    parse_statements(tokens, sign, result.bodies.emplace_back());
  }
  if (!is_when) result.bodies.emplace_back();
  if (!is_when && tokens.accept("else")) parse_statements(tokens, sign, result.bodies.back());
  tokens.expect("end");
  tokens.expect(is_when ? "when" : "if");
}

}  // namespace

Statement parse_statement(Tokens& tokens, std::string_view sign) {
  Statement result{.span = tokens.peek().span};
  const bool is_algorithm = sign == ":=";
  if (tokens.accept("for")) {
    result = parse_loop(tokens, sign);
    tokens.expect("end");
    tokens.expect("for");
  } else if (tokens.accept("if") || tokens.accept("when")) {
    parse_branches(tokens, sign, result);
  } else if (is_algorithm && tokens.accept("while")) {
    result.kind = Kind::repetition;
    result.expressions.push_back(parse_expression(tokens));
    tokens.expect("loop");
    parse_statements(tokens, sign, result.bodies.emplace_back());
    tokens.expect("end");
    tokens.expect("while");
  } else if (is_algorithm && (tokens.accept("break") || tokens.accept("return"))) {
    result.kind = tokens.last().is("break") ? Kind::leave_loop : Kind::leave_function;
  } else if (!is_algorithm && tokens.accept("connect")) {
    result.kind = Kind::connect;
    for (const auto* before : {"(", ","}) {
      tokens.expect(before);
      result.expressions.push_back(parse_expression(tokens));
    }
    tokens.expect(")");
    result.span = tokens.since(result.span);
  } else {
    result.expressions.push_back(parse_expression(tokens));
    if (result.expressions[0].kind == Expression::Kind::call && !tokens.peek().is(sign)) {
      result.kind = Kind::call;
    } else {
      tokens.expect(sign);
      result.expressions.push_back(parse_expression(tokens));
    }
    result.span = tokens.since(result.span);
  }
  return result;
}

void parse_statements(Tokens& tokens, std::string_view sign, Statements& list) {
  const Tokens::Level level(tokens);
  while (!tokens.at_any(section_ends) &&
         !(tokens.peek().is("initial") && !tokens.peek(1).is("("))) {
    list.push_back(parse_statement(tokens, sign));
    skip_comment(tokens);
    tokens.expect(";");
  }
}

void skip_description(Tokens& tokens) {
  if (tokens.peek().kind != Token::Kind::string) return;
  for (bool more = true; more; more = tokens.accept("+")) tokens.next();
}

void skip_comment(Tokens& tokens, const std::function<void(const Token&)>& visit) {
  skip_description(tokens);
  if (!tokens.accept("annotation")) return;
  tokens.expect("(");
  for (std::size_t depth = 1; depth > 0;) {
    if (tokens.peek().kind == Token::Kind::file_end) tokens.unexpected("')'");
    const Token& token = tokens.next();
    if (token.is("(")) ++depth;
    if (token.is(")")) --depth;
    if (visit && depth == 1 && token.kind == Token::Kind::name) visit(token);
  }
}

}  // namespace odesmith::modelica
