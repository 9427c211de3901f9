#include "formats/ode/lexer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "base/typography.hpp"

namespace odesmith::ode {
namespace {

using Kind = Token::Kind;

constexpr std::size_t max_tokens = 5'000'000;  // Reading them takes about 1 GB.

// A longer spelling stands before one that begins it.
constexpr auto symbols = std::to_array<std::string_view>(
    {"**", "<=", ">=", "==", "!=", "+", "-", "*", "/", "^",  "<", ">",
     "=",  "(",  ")",  "{",  "}",  ",", "'", "[", "]", "..", "∅", "~"});

struct Arrow {
  std::string_view spelling, plain;
};

constexpr auto arrows = std::to_array<Arrow>({{"->", "->"},
                                              {"-->", "->"},
                                              {"→", "->"},
                                              {"⟶", "->"},
                                              {"<->", "<->"},
                                              {"<-->", "<->"},
                                              {"<=>", "<->"},
                                              {"↔", "<->"},
                                              {"⇌", "<->"},
                                              {"⇄", "<->"}});

struct Habit {
  std::u32string_view characters;
  std::string_view fix;
};

constexpr auto habits = std::to_array<Habit>(
    {{U"&", "write 'and'"},
     {U"|", "write 'or', or abs(x)"},
     {U"!", "write 'not', or != to compare"},
     {U";", "put each statement on its own line"},
     {U"%", "write mod(a, b); a comment starts with #"},
     {U"√", "write sqrt(x)"},
     {U":", "a definition is written name = value, and a range 1..n"},
     {U"\\$", "write plain text, not LaTeX: a / b, x^2"},
     {U"\"", "a comment starts with #; the name of a Modelica file ends in .mo"},
     {U"`", "leave out the marks around the model"},
     {U"∂", "write dx/dt, or x'"},
     {U"°", "a unit goes in square brackets: 20 [degC]"},
     {U"…", "a range is written 1..n"},
     {U"˙¨", "write x' and x'' for derivatives"},
     {U"ﬀﬁﬂﬃﬄ", "type the letters one by one"}});

bool is_digit(char32_t c) { return c >= '0' && c <= '9'; }

bool is_minus(char32_t c) { return c == '-' || plain_symbol(c) == "-"; }

// Outside ASCII, all characters are letters but punctuation, mathematical symbols and pictures.
bool is_letter(char32_t c) {
  if (c < 0x80) return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  if (c < 0xC0) return c == 0xB5;
  if (c < 0x2000) return plain_symbol(c).empty() && c != U'˙';
  const bool subscript = c >= 0x2080 && c <= 0x209C;
  const bool letterlike = c >= 0x2100 && c <= 0x214F;
  return subscript || letterlike || (c >= 0x3040 && c <= 0xD7FF) || (c >= 0x1D400 && c <= 0x1D7CB);
}

class Lexer {
 public:
  Lexer(const Source& source, Names& names)
      : source_(source), text_(source.text()), names_(names) {}

  std::vector<Token> run() {
    while (place_ < text_.size()) read_token();
    if (!open_.empty()) refuse(open_.back().span, "this bracket is never closed");
    tokens_.push_back({Kind::line_end, "", up_to(place_)});
    tokens_.push_back({Kind::file_end, "", up_to(place_)});
    return std::move(tokens_);
  }

 private:
  struct Bracket {
    Span span;
    bool has_list;  // Commas part its contents.
  };

  Span up_to(std::size_t end) const { return source_.span(place_, end); }

  Character character(std::size_t place) const {
    return place < text_.size() ? first_character(text_.substr(place)) : Character{0, 1};
  }

  std::size_t end_of_digits(std::size_t place) const {
    while (is_digit(character(place).code)) ++place;
    return place;
  }

  void add(Kind kind, std::string_view text, std::size_t end) {
    if (tokens_.size() >= max_tokens)
      refuse(up_to(end), "the model has more than 5 million names, numbers and signs");
    tokens_.push_back({kind, text, up_to(end)});
    place_ = end;
  }

  void read_token() {
    const auto [code, bytes] = character(place_);
    if (is_blank(code)) {
      place_ += bytes;
    } else if (code == '#') {
      place_ = std::min(text_.find('\n', place_), text_.size());
    } else if (code == '\n') {
      if (!statement_goes_on()) {
        add(Kind::line_end, "", place_);
        statement_ = tokens_.size();
        is_reversible_ = false;
      }
      ++place_;
    } else if (is_digit(code) || (code == '.' && is_digit(character(place_ + 1).code))) {
      read_number();
    } else if (is_letter(code)) {
      read_name();
    } else if (code == '[' && !opens_index_or_list()) {
      read_unit();
    } else if (plain_superscript(code) != 0) {
      read_superscript();
    } else {
      read_symbol();
    }
  }

  // Any other square bracket holds a unit.
  bool opens_index_or_list() const {
    if (tokens_.empty()) return false;
    const Token& last = tokens_.back();
    if (last.kind == Kind::name) return last.span.end == place_;
    const bool in_list = !open_.empty() && open_.back().span.text() == "[";
    return last.is("=") || (in_list && (last.is("[") || last.is(",")));
  }

  bool statement_goes_on() const {
    if (!open_.empty() || tokens_.size() == statement_) return true;
    const Token& last = tokens_.back();
    if (last.kind == Kind::symbol)
      return !(last.is(")") || last.is("]") || last.is("}") || last.is("'") || last.is("''"));
    return last.is("and") || last.is("or") || last.is("not") || last.is("then") || last.is("else");
  }

  void read_name() {
    std::size_t end = place_;
    while (is_letter(character(end).code) || is_digit(character(end).code))
      end += character(end).bytes;
    std::string_view name = text_.substr(place_, end - place_);
    if (!is_ascii(name)) name = *names_.insert(composed(name)).first;
    add(Kind::name, name, end);
  }

  void read_number() {
    std::size_t end = place_;
    std::string digits;
    const auto take = [&](std::string_view allowed) {
      while (end < text_.size() && allowed.find(text_[end]) != std::string_view::npos &&
             !text_.substr(end).starts_with(".."))
        digits += text_[end++];
    };
    take("0123456789.");
    if (character(end).code == 'e' || character(end).code == 'E') {
      const Character sign = character(end + 1);
      const bool minus = is_minus(sign.code);
      const std::size_t exponent = end + 1 + (minus || sign.code == '+' ? sign.bytes : 0);
      if (is_digit(character(exponent).code)) {
        digits += minus ? "e-" : "e";
        end = exponent;
        take("0123456789.");
      }
    }
    const auto value = parse_number(digits);
    if (!value) refuse(up_to(end), quote(digits) + " is not a number, or is too large");
    add(Kind::number, text_.substr(place_, end - place_), end);
    tokens_.back().number = *value;
    refuse_separators();
    refuse_misread_number(tokens_.back().span);
  }

  // A comma between digits is right only in a list: of arguments, entries, widths or rates.
  void refuse_separators() const {
    const Token& number = tokens_.back();
    const auto [mark, bytes] = character(place_);
    const Span rest = source_.span(place_ + bytes, end_of_digits(place_ + bytes));
    if (rest.begin == rest.end || (mark != ',' && !is_blank(mark))) return;
    const bool in_list =
        open_.empty() ? is_reversible_ || tokens_[statement_].is("network") : open_.back().has_list;
    const bool like_thousands = rest.end - rest.begin == 3 && number.text != "0";
    if (in_list || (mark != ',' && !like_thousands)) return;
    const std::string pointed = fmt::format("{}.{}", number.text, rest.text());
    const std::string joined = fmt::format("{}{}", number.text, rest.text());
    const Span span = number.span.through(rest);
    refuse(span, quote(span.text()) + " is not a number",
           mark != ','      ? "write it without a space: " + joined
           : like_thousands ? "write " + pointed + " for decimals, or " + joined
                            : "write decimals with a point: " + pointed);
  }

  void read_superscript() {
    std::size_t end = place_;
    std::string digits;
    for (; plain_superscript(character(end).code) != 0; end += character(end).bytes)
      digits += plain_superscript(character(end).code);
    const auto value = parse_number(digits);
    if (!value) refuse(up_to(end), "this exponent is not a number", "write x^n");
    if (!tokens_.empty() && tokens_.back().is("d") && is_letter(character(end).code))
      refuse(up_to(end), "a superscript is a power", "write d2x/dt2, or x''");
    add(Kind::symbol, "^", place_);
    add(Kind::number, text_.substr(place_, end - place_), end);
    tokens_.back().number = *value;
    tokens_[tokens_.size() - 2].span.end = end;
  }

  void read_unit() {
    const Span bracket = up_to(place_ + 1);
    const std::size_t close = text_.find_first_of("]\n", place_);
    if (close == std::string_view::npos || text_[close] != ']') {
      refuse(bracket, "this unit has no closing ']'");
    }
    require_decoded(up_to(close + 1), "unit");
    add(Kind::unit, trim(text_.substr(place_ + 1, close - place_ - 1)), close + 1);
  }

  [[noreturn]] void refuse_character() const {
    const Character found = character(place_);
    const Span span = up_to(place_ + found.bytes);
    const auto* habit = std::ranges::find_if(habits, [&](const Habit& known) {
      return known.characters.find(found.code) != std::u32string_view::npos;
    });
    refuse(span,
           fmt::format("unexpected character {} (U+{:04X})", quote(span.text()),
                       static_cast<std::uint32_t>(found.code)),
           habit == habits.end() ? "" : habit->fix);
  }

  bool read_arrow() {
    const auto* arrow = std::ranges::find_if(
        arrows, [&](const Arrow& one) { return text_.substr(place_).starts_with(one.spelling); });
    if (arrow == arrows.end()) return false;
    add(Kind::symbol, arrow->plain, place_ + arrow->spelling.size());
    is_reversible_ = arrow->plain == "<->";
    return true;
  }

  void read_symbol() {
    if (const char c = text_[place_]; (c == '-' || c == '<' || c == '\xE2') && read_arrow()) return;
    const bool after_name = !tokens_.empty() && tokens_.back().kind == Kind::name;
    const auto* symbol = std::ranges::find_if(
        symbols, [&](std::string_view text) { return text_.substr(place_).starts_with(text); });
    if (symbol != symbols.end()) {
      add(Kind::symbol, *symbol == "**" ? "^" : *symbol, place_ + symbol->size());
    } else if (const auto [code, bytes] = character(place_); !plain_symbol(code).empty()) {
      add(Kind::symbol, plain_symbol(code), place_ + bytes);
    } else {
      refuse_character();
    }
    const Token& token = tokens_.back();
    if (token.is("(") || token.is("{")) open_.push_back({token.span, token.is("(") && after_name});
    if (token.is("[")) open_.push_back({token.span, true});
    if (token.is(")") || token.is("]") || token.is("}")) {
      if (open_.empty()) refuse(token.span, "this bracket closes nothing");
      open_.pop_back();
    }
  }

  const Source& source_;
  std::string_view text_;
  Names& names_;
  bool is_reversible_ = false;  // The statement is such a reaction.
  std::size_t place_ = 0;
  std::vector<Token> tokens_;
  std::size_t statement_ = 0;  // The first token of the current statement.
  std::vector<Bracket> open_;
};

}  // namespace

std::vector<Token> tokenize(const Source& source, Names& names) {
  return Lexer(source, names).run();
}

}  // namespace odesmith::ode
