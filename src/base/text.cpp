#include "base/text.hpp"

#include <fast_float/fast_float.h>
#include <fmt/compile.h>
#include <fmt/core.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <cmath>

#include "base/typography.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_listed = 12;
constexpr std::size_t max_quoted_length = 400;
constexpr std::size_t max_compared_length = 64;

// The optimal string alignment distance, in which a swap of neighbours is one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector d(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        d[i][j] = i + j;
        continue;
      }
      const std::size_t replace = d[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      d[i][j] = std::min({d[i - 1][j] + 1, d[i][j - 1] + 1, replace});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        d[i][j] = std::min(d[i][j], d[i - 2][j - 2] + 1);
      }
    }
  }
  return d[a.size()][b.size()];
}

}  // namespace

std::string excerpt(std::string_view text) {
  const std::string_view shown = text.substr(0, max_quoted_length);
  return printable(shown) + (shown.size() < text.size() ? "..." : "");
}

std::string quote(std::string_view text) {
  const char mark = text.find('\'') == std::string_view::npos ? '\'' : '"';
  return mark + excerpt(text) + mark;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return text.substr(0, 0);
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::string in_words(std::span<const std::string> items) {
  std::string result;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i == max_listed) return result + fmt::format(" and {} more", items.size() - i);
    if (i > 0) result += i + 1 == items.size() ? " and " : ", ";
    result += items[i];
  }
  return result;
}

char* write_exact_digits(double value, char* text) {
  if (std::isnan(value)) return std::copy_n("nan", 3, text);
  return fmt::format_to(text, FMT_COMPILE("{}"), value == 0 ? 0.0 : value);
}

std::string exact_digits(double value) {
  std::array<char, max_digits_length> text{};
  return {text.data(), write_exact_digits(value, text.data())};
}

std::string rounded(double value, int digits) {
  constexpr int most_plain_digits = 9;
  const std::string text = fmt::format("{:.{}g}", value + 0.0, digits);
  const double near = parse_number(text).value_or(value);
  return fmt::format("{:.{}g}", near, std::max(digits, most_plain_digits));
}

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const char* end = std::to_address(text.end());
  const auto parsed = fast_float::from_chars(std::to_address(text.begin()), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

bool is_infinity(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (text == "∞") return true;
  double value = 0;
  const char* end = std::to_address(text.end());
  const auto parsed = fast_float::from_chars(std::to_address(text.begin()), end, value);
  return parsed.ec == std::errc() && parsed.ptr == end && std::isinf(value) && value > 0;
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
}

Character first_character(std::string_view text) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  std::size_t length = 0;
  UChar32 code = 0;
  U8_NEXT_OR_FFFD(bytes, length, text.size(), code);  // NOLINT: the macro is ICU's.
  return {static_cast<char32_t>(code), length};
}

std::size_t character_count(std::string_view text) {
  std::size_t count = 0;
  for (; !text.empty(); ++count) text.remove_prefix(first_character(text).bytes);
  return count;
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto [code, bytes] = first_character(text);
    if (code == '\t') {
      result += ' ';
    } else if (code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0xFFFD && code <= 0xFFFF)) {
      result += "\uFFFD";
    } else {
      result += text.substr(0, bytes);
    }
    text.remove_prefix(bytes);
  }
  return result;
}

std::optional<std::size_t> closest_spelling(std::string_view name,
                                            std::span<const std::string> candidates) {
  if (name.size() > max_compared_length) return std::nullopt;
  const std::string wanted = folded(name);
  std::optional<std::size_t> best;
  std::size_t too_far = 1 + (character_count(name) + 1) / 3;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const std::string candidate = folded(candidates[i]);
    if (candidate.size() > wanted.size() + too_far) continue;
    const std::size_t distance = edit_distance(wanted, candidate);
    if (distance < too_far) {
      too_far = distance;
      best = i;
    }
  }
  return best;
}

std::string suggestion(std::string_view name, std::span<const std::string> candidates) {
  if (const auto near = closest_spelling(name, candidates)) {
    return "did you mean " + quote(candidates[*near]) + "?";
  }
  return candidates.empty() ? "there is none" : "choose from " + printable(in_words(candidates));
}

}  // namespace odesmith
