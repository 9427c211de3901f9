#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/source.hpp"

namespace odesmith::modelica {

struct Token {
  enum class Kind : std::uint8_t { name, keyword, number, string, symbol, file_end };
  Kind kind;
  std::string_view text;  // A string without its quotes.
  Span span;
  double number = 0;

  /// Whether it is this symbol or keyword.
  bool is(std::string_view word) const {
    return (kind == Kind::keyword || kind == Kind::symbol) && text[0] == word[0] && text == word;
  }
};

/// The tokens of a file, and a place among them.
class Tokens {
 public:
  explicit Tokens(const Source& source);

  const Token& peek(std::size_t ahead = 0) const;
  const Token& last() const { return list_[place_ - 1]; }
  const Token& next();
  bool at_any(std::span<const std::string_view> words) const;
  bool accept(std::string_view word);
  void expect(std::string_view word);
  const Token& name();
  /// The span from the start of `first` to the end of the last token read.
  Span since(Span first) const { return first.through(last().span); }

  [[noreturn]] void unexpected(std::string_view expected) const;

  /// Counts one level of nesting for as long as it lives.
  class Level {
   public:
    explicit Level(Tokens& tokens);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --tokens_.depth_; }

   private:
    Tokens& tokens_;
  };

 private:
  std::vector<Token> list_;
  std::size_t place_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace odesmith::modelica
