#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace odesmith {

// A program that reads options as text can read and word them as the library does.

/// The whole of `text` as a finite number, whatever the locale.
std::optional<double> parse_number(std::string_view text);
/// Whether it spells positive infinity, as `inf` does.
bool is_infinity(std::string_view text);

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

/// `text` with control characters and stray bytes replaced, safe for a terminal, JSON or XML.
std::string printable(std::string_view text);

/// The `printable` start of a user's text in quotation marks, for a message.
std::string quote(std::string_view text);

/// "did you mean 'x'?" where a candidate is near, and else a list of the candidates.
std::string suggestion(std::string_view name, std::span<const std::string> candidates);

}  // namespace odesmith
