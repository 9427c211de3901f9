#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace odesmith {

/// A product of powers of units. A word that is no known unit, such as "cells", is a dimension of
/// its own.
class Unit {
 public:
  /// The unit that `text` spells, or nothing if it is not written like one.
  static std::optional<Unit> parse(std::string_view text);

  /// This unit times `other` to the `power`.
  Unit times(const Unit& other, double power = 1) const;

  bool has_dimension_of(const Unit& other) const;
  /// How many of `other` this is, where both have one dimension.
  double ratio_to(const Unit& other) const;
  bool is_same(const Unit& other) const;
  double size() const { return ratio_to({}); }
  bool is_dimensionless() const { return dimensions_.empty(); }
  /// Whether all its words are units of the table, and none a dimension of its own.
  bool is_known() const;
  bool is_celsius() const;
  /// This unit with kelvins in place of degrees Celsius.
  Unit as_difference() const;

  bool has_words() const { return !words_.empty(); }
  std::vector<std::string> words() const;
  double power_of(std::string_view word) const;

  /// Its factors, with the words of one dimension together: mg/g and 1/h for mg/(g.h).
  std::vector<Unit> groups() const;
  /// Whether it has only words without a dimension, as % and deg are.
  bool is_ratio() const;
  /// Whether a group divides one size by another, as g2/mg does.
  bool has_two_sizes() const;
  /// The largest part whose dimensions cancel: mg/g for mg/(g.h). It has no ratio.
  Unit cancelling() const;

  /// The unit in the words that it was written with: "mol/(m3.s)", or "1".
  std::string text() const;

 private:
  using Powers = std::vector<std::pair<std::string, double>>;
  class Parser;

  static Unit named(std::string_view word);
  static Unit of_word(const std::string& word) { return parse(word).value_or(Unit()); }

  Powers words_, dimensions_;
  double log_size_ = 0;  // The logarithm of its size in SI base units.
};

/// "h" for any spelling of an hour, and so on.
std::optional<std::string> name_of_time_unit(const Unit& unit);

}  // namespace odesmith
