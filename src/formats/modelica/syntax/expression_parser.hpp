#pragma once

#include <functional>

#include "formats/modelica/syntax/syntax.hpp"
#include "formats/modelica/syntax/tokens.hpp"

namespace odesmith::modelica {

Expression parse_expression(Tokens& tokens);
/// The list is empty unless a '[' comes next.
std::vector<Expression> parse_subscripts(Tokens& tokens);
/// What follows an iterator's name: `in` and a range, or nothing.
Expression parse_range_of_iterator(Tokens& tokens);

// `sign` is "=" for equations and ":=" for an algorithm.
Statement parse_statement(Tokens& tokens, std::string_view sign);
void parse_statements(Tokens& tokens, std::string_view sign, Statements& list);

void skip_description(Tokens& tokens);
/// Skips a description and an annotation, and shows `visit` the tokens at the annotation's top.
void skip_comment(Tokens& tokens, const std::function<void(const Token&)>& visit = {});

}  // namespace odesmith::modelica
