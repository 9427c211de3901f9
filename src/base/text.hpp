#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "odesmith/text.hpp"

namespace odesmith {

/// The `printable` start of a user's text, for a message.
std::string excerpt(std::string_view text);

/// The items as "a", "a and b" or "a, b and c". A long list ends in "and 12 more".
std::string in_words(std::span<const std::string> items);

/// The shortest digits that read back as `value`.
std::string exact_digits(double value);
/// The same, written to `text`. Returns its end.
char* write_exact_digits(double value, char* text);
inline constexpr std::size_t max_digits_length = 32;

/// `value` to so many significant digits, as people write a count or a percentage: "100" and not
/// "1e+02". Only very large and very small numbers have an exponent.
std::string rounded(double value, int digits);
bool is_ascii(std::string_view text);

/// Unicode's normal forms: NFC, in which names are compared, and NFD.
std::string composed(std::string_view text);
std::string decomposed(std::string_view text);

struct Character {
  char32_t code;
  std::size_t bytes;
};

/// The UTF-8 character that starts the non-empty `text`; stray bytes give U+FFFD.
Character first_character(std::string_view text);
std::size_t character_count(std::string_view text);

/// The index of the candidate that `name` is most likely a misspelling of.
std::optional<std::size_t> closest_spelling(std::string_view name,
                                            std::span<const std::string> candidates);

}  // namespace odesmith
