#include "formats/data/numbers.hpp"

#include <algorithm>
#include <string>

#include "base/text.hpp"
#include "base/typography.hpp"

namespace odesmith {
namespace {

constexpr std::string_view digits = "0123456789";

// `whole` is the number so far, and `rest` what follows the separator.
bool separates_thousands(std::string_view whole, std::string_view rest, bool is_first) {
  if (whole.starts_with('-') || whole.starts_with('+')) whole.remove_prefix(1);
  return !whole.empty() && whole[0] != '0' && (whole.size() <= 3 || !is_first) &&
         whole.find_first_not_of(digits) == std::string_view::npos &&
         std::min(rest.find_first_not_of(digits), rest.size()) == 3;
}

}  // namespace

std::optional<double> NumberStyle::read(std::string_view text) const {
  if (decimal_mark == '.') {
    if (const auto value = parse_number(text)) return value;
  }
  constexpr std::size_t max_number_length = 400;
  if (text.size() > max_number_length) return std::nullopt;
  std::string plain;
  for (bool is_first = true; !text.empty();) {
    const auto [code, bytes] = first_character(text);
    text.remove_prefix(bytes);
    const bool is_mark = code == '.' || code == ',';
    if (code == static_cast<char32_t>(decimal_mark)) {
      plain += '.';
    } else if (is_mark || is_blank(code) || code == '\'' || code == U'’') {
      if ((is_mark && !grouped) || !separates_thousands(plain, text, is_first)) return std::nullopt;
      is_first = false;
    } else if (code < 0x80) {
      plain += static_cast<char>(code);
    } else if (plain_symbol(code) == "-") {
      plain += '-';
    } else {
      return std::nullopt;
    }
  }
  return parse_number(plain);
}

bool reads_as_number(std::string_view text) {
  return NumberStyle{'.', true}.read(text) || NumberStyle{',', true}.read(text);
}

std::optional<std::string_view> percentage_in(std::string_view text) {
  if (!text.ends_with('%')) return std::nullopt;
  return trim_blanks(text.substr(0, text.size() - 1));
}

std::optional<bool> read_truth(std::string_view text) {
  const std::string word = lower_case(text.substr(0, 6));
  return word == "true" || word == "false" ? std::optional(word == "true") : std::nullopt;
}

bool is_dashes(std::string_view text) {
  return text.find_first_not_of("-:") == std::string_view::npos;
}

bool is_missing(std::string_view text) {
  if (text.size() > 4 || (!text.empty() && text[0] >= '0' && text[0] <= '9')) return false;
  const std::string word = lower_case(text);
  return word.empty() || word == "na" || word == "nan" || word == "n/a" || word == "#n/a" ||
         word == "<na>" || word == "null" || word == ".";
}

}  // namespace odesmith
