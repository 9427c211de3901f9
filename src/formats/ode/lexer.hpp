#pragma once

#include <string_view>
#include <vector>

#include "formats/ode/syntax.hpp"

namespace odesmith::ode {

struct Token {
  enum class Kind : std::uint8_t { name, number, symbol, unit, line_end, file_end };
  Kind kind;
  std::string_view text;  // A symbol in its plain spelling; a unit without its brackets.
  Span span;
  double number = 0;

  /// Whether it is this symbol or word.
  bool is(std::string_view word) const { return kind != Kind::unit && text == word; }
};

/// The tokens of a model. A line end is left out where the statement goes on. `names` keeps
/// the names that Unicode normalisation has changed.
std::vector<Token> tokenize(const Source& source, Names& names);

}  // namespace odesmith::ode
