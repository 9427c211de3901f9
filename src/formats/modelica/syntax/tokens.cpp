#include "formats/modelica/syntax/tokens.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "base/typography.hpp"

namespace odesmith::modelica {
namespace {

using Lexeme = Token::Kind;

constexpr std::size_t max_nesting = 200;
constexpr std::size_t max_tokens = 5'000'000;

// The reserved words of the Modelica Language Specification 3.6, section 2.3.3, in order; `der` and
// `initial()` are read as functions.
constexpr auto keywords = std::to_array<std::string_view>(
    {"algorithm",    "and",      "annotation",  "block",     "break",
     "class",        "connect",  "connector",   "constant",  "constrainedby",
     "discrete",     "each",     "else",        "elseif",    "elsewhen",
     "encapsulated", "end",      "enumeration", "equation",  "expandable",
     "extends",      "external", "false",       "final",     "flow",
     "for",          "function", "if",          "import",    "impure",
     "in",           "initial",  "inner",       "input",     "loop",
     "model",        "not",      "operator",    "or",        "outer",
     "output",       "package",  "parameter",   "partial",   "protected",
     "public",       "pure",     "record",      "redeclare", "replaceable",
     "return",       "stream",   "then",        "true",      "type",
     "when",         "while",    "within"});

constexpr auto pairs =
    std::to_array<std::string_view>({":=", "==", "<>", "<=", ">=", ".+", ".-", ".*", "./", ".^"});

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

class Lexer {
 public:
  explicit Lexer(const Source& source) : source_(source), text_(source.text()) {}

  Token next() {
    skip_blanks();
    const std::size_t begin = place_;
    if (place_ == text_.size()) return made(Lexeme::file_end, begin);
    const char c = at(0);
    if (is_digit(c) || (c == '.' && is_digit(at(1)))) return number();
    if (c == '"' || c == '\'') return quoted(c);
    if (is_letter(c)) {
      while (is_letter(at(0)) || is_digit(at(0))) ++place_;
      const bool reserved = std::ranges::binary_search(keywords, since(begin).text());
      return made(reserved ? Lexeme::keyword : Lexeme::name, begin);
    }
    if (std::string_view("()[]{},;:.=<>+-*/^").find(c) == std::string_view::npos) {
      const auto [code, bytes] = first_character(text_.substr(begin));
      const Span span = source_.span(begin, begin + bytes);
      if (const std::string_view plain = plain_symbol(code); !plain.empty() && plain[0] != '\'') {
        place_ = span.end;
        return {Lexeme::symbol, plain == "!=" ? "<>" : plain, span};
      }
      refuse(span, quote(span.text()) + " cannot stand here in Modelica",
             c == '#'                       ? "a comment starts with //"
             : c == '!'                     ? "write 'not', or <> to compare"
             : plain_superscript(code) != 0 ? "write a power as x^2"
                                            : "outside strings and comments, write plain ASCII");
    }
    place_ += std::ranges::count(pairs, text_.substr(begin, 2)) > 0 ? 2 : 1;
    return made(Lexeme::symbol, begin);
  }

  /// Follows the '(' of an annotation. Pictures and documentation are most of a library's text, so
  /// an annotation is passed over, up to its ')', unless it holds something that is read.
  void skip_annotation() {
    std::size_t end = place_;
    for (std::size_t depth = 1; end < text_.size(); ++end) {
      const char c = text_[end];
      if (c == '(') ++depth;
      if (c == ')' && --depth == 0) break;
      if (c == '"') {
        for (++end; end < text_.size() && text_[end] != '"';) end += text_[end] == '\\' ? 2 : 1;
      } else if (c == '\'' || c == '/' || (depth == 1 && (c == 'e' || c == 'E'))) {
        const std::string_view rest = text_.substr(end);
        for (const char* word : {"experiment", "Evaluate", "//", "/*", "'"}) {
          if (rest.starts_with(word)) return;
        }
      }
    }
    if (end < text_.size()) place_ = end;
  }

 private:
  char at(std::size_t ahead) const {
    return place_ + ahead < text_.size() ? text_[place_ + ahead] : '\0';
  }
  Span since(std::size_t begin) const { return source_.span(begin, place_); }
  Token made(Lexeme kind, std::size_t begin) const {
    return {kind, since(begin).text(), since(begin)};
  }

  void skip_blanks() {
    while (true) {
      const std::string_view rest = text_.substr(place_);
      if (at(0) == ' ' || (at(0) >= '\t' && at(0) <= '\r')) {
        ++place_;
      } else if (at(0) > ' ' && at(0) != '/' && at(0) <= '~') {
        return;
      } else if (!rest.empty() && is_blank(first_character(rest).code)) {
        place_ += first_character(rest).bytes;
      } else if (rest.starts_with("//")) {
        place_ += std::min(rest.find('\n'), rest.size());
      } else if (rest.starts_with("/*")) {
        const std::size_t end = rest.find("*/", 2);
        if (end == std::string_view::npos)
          refuse(source_.span(place_, place_ + 2), "this comment is never closed",
                 "end it with */");
        place_ += end + 2;
      } else {
        return;
      }
    }
  }

  Token number() {
    const std::size_t begin = place_;
    const auto digits = [&] {
      while (is_digit(at(0))) ++place_;
    };
    digits();
    if (at(0) == '.') ++place_;
    digits();
    std::string plain(since(begin).text());
    if ((at(0) == 'e' || at(0) == 'E') && at(1) != '\0') {
      const auto [sign, bytes] = first_character(text_.substr(++place_));
      const bool minus = sign == '-' || plain_symbol(sign) == "-";
      const std::size_t exponent = place_ += minus || sign == '+' ? bytes : 0;
      digits();
      plain += fmt::format("e{}{}", minus ? "-" : "", since(exponent).text());
    }
    Token token = made(Lexeme::number, begin);
    const auto value = parse_number(plain);
    if (!value) refuse(token.span, quote(token.text) + " is not a finite number");
    token.number = *value;
    refuse_misread_number(token.span);
    return token;
  }

  Token quoted(char mark) {
    const std::size_t begin = place_++;
    while (place_ < text_.size() && at(0) != mark) place_ += at(0) == '\\' ? 2 : 1;
    if (place_ >= text_.size()) {
      refuse(source_.span(begin, begin + 1), "this quotation is never closed",
             mark == '"' ? "" : "a derivative is written der(x)");
    }
    ++place_;
    Token token = made(mark == '"' ? Lexeme::string : Lexeme::name, begin);
    if (mark == '"') token.text = token.text.substr(1, token.text.size() - 2);
    if (mark != '"') require_decoded(token.span, "name");
    return token;
  }

  const Source& source_;
  std::string_view text_;
  std::size_t place_ = 0;
};

// The fix for 2x, k A or 0,5, where the token at `place` was not expected.
std::string fix_for_habit(const std::vector<Token>& tokens, std::size_t place) {
  if (place == 0) return "";
  const Token& before = tokens[place - 1];
  const Token& token = tokens[place];
  const std::size_t comma = token.is(",") ? place : place - 1;
  if (comma > 0 && tokens[comma].is(",") && tokens[comma - 1].kind == Lexeme::number &&
      tokens[comma + 1].kind == Lexeme::number) {
    return fmt::format("write decimals with a point: {}.{}", printable(tokens[comma - 1].text),
                       printable(tokens[comma + 1].text));
  }
  const auto is_factor = [](const Token& one, std::string_view bracket) {
    return one.kind == Lexeme::number || one.kind == Lexeme::name || one.is(bracket);
  };
  if (!is_factor(before, ")") || !is_factor(token, "(")) return "";
  return fmt::format("for a product, write {} * {}", printable(before.text), printable(token.text));
}

}  // namespace

Tokens::Tokens(const Source& source) {
  Lexer lexer(source);
  while (list_.empty() || list_.back().kind != Lexeme::file_end) {
    list_.push_back(lexer.next());
    if (list_.size() > 1 && list_.back().is("(") && list_[list_.size() - 2].is("annotation"))
      lexer.skip_annotation();
    if (list_.size() > max_tokens)
      refuse(list_.back().span, "the model has more than 5 million names, numbers and signs");
  }
}

const Token& Tokens::peek(std::size_t ahead) const {
  return list_[std::min(place_ + ahead, list_.size() - 1)];
}

const Token& Tokens::next() {
  if (peek().kind == Lexeme::file_end) unexpected("more");
  return list_[place_++];
}

bool Tokens::at_any(std::span<const std::string_view> words) const {
  return peek().kind == Lexeme::keyword && std::ranges::count(words, peek().text) > 0;
}

bool Tokens::accept(std::string_view word) {
  if (!peek().is(word)) return false;
  ++place_;
  return true;
}

void Tokens::expect(std::string_view word) {
  if (!accept(word)) unexpected(quote(word));
}

const Token& Tokens::name() {
  if (peek().kind != Lexeme::name) unexpected("a name");
  return next();
}

void Tokens::unexpected(std::string_view expected) const {
  const Token& token = peek();
  std::string hint;
  if (place_ > 0 && expected == "';'" && last().span.line() < token.span.line()) {
    hint = fmt::format("line {} may lack its semicolon", last().span.line());
  } else if (token.kind == Lexeme::keyword && expected == "a name") {
    hint = quote(token.text) + " is a reserved word";
  } else if (token.is(":=")) {
    hint = "an equation is written with =";
  } else {
    hint = fix_for_habit(list_, std::min(place_, list_.size() - 1));
  }
  refuse(token.span,
         fmt::format(
             "expected {}, but found {}", expected,
             token.kind == Lexeme::file_end ? "the end of the file" : quote(token.span.text())),
         hint);
}

Tokens::Level::Level(Tokens& tokens) : tokens_(tokens) {
  if (++tokens.depth_ > max_nesting) {
    refuse(tokens.peek().span, fmt::format("this is nested more than {} levels deep", max_nesting),
           "give the inner parts names of their own");
  }
}

}  // namespace odesmith::modelica
