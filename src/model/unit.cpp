#include "model/unit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/text.hpp"

namespace odesmith {
namespace {

constexpr double slack = 1e-9;
constexpr int max_nesting = 20;
constexpr std::size_t max_joined_groups = 10;  // Every subset of them is tried.

struct Known {
  std::string_view words;  // Each word stands between spaces.
  double size;
  std::array<int, 7> powers;  // The powers of the `bases`.
  bool takes_prefix = true;
};

constexpr std::array bases{"m", "kg", "s", "A", "K", "mol", "cd"};
constexpr double day = 86400;

// The SI Brochure, 9th edition (BIPM, 2019), tables 2, 4, 7 and 8; NIST SP 811, appendix B.
// clang-format off
constexpr auto known_units = std::to_array<Known>({
    {" m meter metre ", 1, {1}}, {" g gram ", 1e-3, {0, 1}}, {" s sec second ", 1, {0, 0, 1}},
    {" A ", 1, {0, 0, 0, 1}}, {" K ", 1, {0, 0, 0, 0, 1}}, {" mol mole ", 1, {0, 0, 0, 0, 0, 1}},
    {" cd lm ", 1, {0, 0, 0, 0, 0, 0, 1}}, {" degC °C ℃ ", 1, {0, 0, 0, 0, 1}, false},
    {" rad sr ", 1, {}}, {" Hz Bq ", 1, {0, 0, -1}}, {" N ", 1, {1, 1, -2}}, {" Pa ", 1, {-1, 1, -2}},
    {" J ", 1, {2, 1, -2}}, {" W VA var ", 1, {2, 1, -3}}, {" C ", 1, {0, 0, 1, 1}},
    {" V ", 1, {2, 1, -3, -1}}, {" F ", 1, {-2, -1, 4, 2}}, {" Ohm ohm \u03A9 \u2126 ", 1, {2, 1, -3, -2}},
    {" S ", 1, {-2, -1, 3, 2}}, {" Wb ", 1, {2, 1, -2, -1}}, {" T ", 1, {0, 1, -2, -1}},
    {" H ", 1, {2, 1, -2, -2}}, {" Gy Sv ", 1, {2, 0, -2}}, {" kat ", 1, {0, 0, -1, 0, 0, 1}},
    {" lx ", 1, {-2, 0, 0, 0, 0, 0, 1}}, {" L l liter litre ", 1e-3, {3}},
    {" M ", 1e3, {-3, 0, 0, 0, 0, 1}}, {" bar ", 1e5, {-1, 1, -2}}, {" Wh ", 3600, {2, 1, -2}},
    {" Ah ", 3600, {0, 0, 1, 1}}, {" cal ", 4.184, {2, 1, -2}}, {" eV ", 1.602176634e-19, {2, 1, -2}},
    {" t tonne ", 1e3, {0, 1}, false}, {" Nm ", 1, {2, 1, -2}},
    {" min minute ", 60, {0, 0, 1}, false}, {" h hr hour ", 3600, {0, 0, 1}, false},
    {" d day ", day, {0, 0, 1}, false}, {" wk week ", 7 * day, {0, 0, 1}, false},
    {" month ", 365.25 / 12 * day, {0, 0, 1}, false}, {" a y yr year ", 365.25 * day, {0, 0, 1}},
    {" ha ", 1e4, {2}, false}, {" atm ", 101325, {-1, 1, -2}, false},
    {" mmHg ", 133.322387415, {-1, 1, -2}, false}, {" ft ", 0.3048, {1}, false},
    {" in ", 0.0254, {1}, false}, {" lb ", 0.45359237, {0, 1}, false},
    {" mcg ", 1e-9, {0, 1}, false}, {" deg ° ", std::numbers::pi / 180, {}, false},
    {" rev ", 2 * std::numbers::pi, {}, false}, {" rpm ", std::numbers::pi / 30, {0, 0, -1}, false},
    {" % ", 0.01, {}, false}, {" ppm ", 1e-6, {}, false}});

constexpr auto prefixes = std::to_array<std::pair<std::string_view, int>>({
    {"", 0}, {"da", 1}, {"h", 2}, {"k", 3}, {"M", 6}, {"G", 9}, {"T", 12}, {"P", 15}, {"E", 18},
    {"Z", 21}, {"Y", 24}, {"d", -1}, {"c", -2}, {"m", -3}, {"u", -6}, {"\u00B5", -6}, {"\u03BC", -6},
    {"n", -9}, {"p", -12}, {"f", -15}, {"a", -18}, {"z", -21}, {"y", -24}});

constexpr auto typography = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"**", "^"}, {"·", "."}, {"⋅", "."}, {"×", "*"}, {"−", "-"}, {"⁻", "-"}, {"⁺", "+"}, {"⁰", "0"},
    {"¹", "1"}, {"²", "2"}, {"³", "3"}, {"⁴", "4"}, {"⁵", "5"}, {"⁶", "6"}, {"⁷", "7"}, {"⁸", "8"},
    {"⁹", "9"}});
// clang-format on

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '%' || c == '$' || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

void add_powers(std::vector<std::pair<std::string, double>>& sum,
                const std::vector<std::pair<std::string, double>>& more, double times) {
  for (const auto& [word, power] : more) {
    auto place = std::ranges::find(sum, word, &std::pair<std::string, double>::first);
    if (place == sum.end()) place = sum.insert(place, {word, 0});
    place->second += times * power;
    if (std::abs(place->second) < slack) sum.erase(place);
  }
}

}  // namespace

// After a slash all is in the denominator until a star, as people read "J/kg.K".
class Unit::Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  std::optional<Unit> whole() {
    const Unit unit = product(0);
    return failed_ || !rest_.empty() ? std::nullopt : std::optional(unit);
  }

 private:
  char at(std::size_t k) const { return k < rest_.size() ? rest_[k] : '\0'; }
  std::string_view take(std::size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  bool accept(char c) { return at(0) == c && !take(1).empty(); }

  std::string_view digits() {
    std::size_t length = at(0) == '-' || at(0) == '+' ? 1 : 0;
    while (is_digit(at(length)) || ((at(length) == '.' || at(length) == 'e' ||
                                     (at(length) == '-' && at(length - 1) == 'e')) &&
                                    (is_digit(at(length + 1)) || at(length + 1) == '-'))) {
      ++length;
    }
    return take(length);
  }

  double number(std::string_view text) {
    const auto value = parse_number(text.starts_with('+') ? text.substr(1) : text);
    failed_ |= !value;
    return value.value_or(1);
  }

  double exponent() {
    if (!accept('^') && !is_digit(at(0)) && at(0) != '-' && at(0) != '+') return 1;
    if (!accept('(')) return number(digits());
    double value = number(digits());
    if (accept('/')) value /= number(digits());
    failed_ |= !accept(')') || !std::isfinite(value);
    return value;
  }

  Unit factor(int depth) {
    if (depth < max_nesting && accept('(')) {
      Unit inner = product(depth + 1);
      failed_ |= !accept(')');
      return inner;
    }
    std::size_t length = 0;
    while (is_letter(at(length))) ++length;
    if (length > 0) return named(take(length));
    const std::string_view text = digits();
    Unit multiple;
    multiple.log_size_ = std::log(number(text));
    failed_ |= !std::isfinite(multiple.log_size_);
    if (multiple.log_size_ != 0) multiple.words_ = {{std::string(text), 1}};
    return multiple;
  }

  Unit product(int depth) {
    Unit result;
    double sign = 1;
    for (rest_ = trim(rest_); !failed_ && !rest_.empty() && at(0) != ')'; rest_ = trim(rest_)) {
      if (accept('/')) {
        sign = -1;
      } else if (accept('*')) {
        sign = 1;
      } else {
        accept('.');
      }
      rest_ = trim(rest_);
      const Unit one = factor(depth);
      result = result.times(one, sign * exponent());
    }
    return result;
  }

  std::string_view rest_;
  bool failed_ = false;
};

std::optional<Unit> Unit::parse(std::string_view text) {
  std::string plain(trim(text));
  for (const auto& [fancy, simple] : typography) {
    for (std::size_t at = 0; (at = plain.find(fancy, at)) != std::string::npos;)
      plain.replace(at, fancy.size(), simple);
  }
  return plain == "-" ? Unit() : Parser(plain).whole();
}

Unit Unit::named(std::string_view word) {
  Unit result;
  result.words_ = {{std::string(word), 1}};
  const bool is_plural = word.size() > 2 && word.ends_with('s');
  const std::string_view singular = word.substr(0, word.size() - (is_plural ? 1 : 0));
  for (const std::string_view form : {word, singular}) {
    for (const auto& [prefix, decades] : prefixes) {
      if (!form.starts_with(prefix)) continue;
      const std::string stem = fmt::format(" {} ", form.substr(prefix.size()));
      for (const auto& [words, size, powers, takes_prefix] : known_units) {
        if ((decades != 0 && !takes_prefix) || words.find(stem) == std::string_view::npos) continue;
        result.log_size_ = std::log(size) + decades * std::numbers::ln10;
        for (std::size_t k = 0; k < bases.size(); ++k) {
          if (powers[k] != 0) result.dimensions_.emplace_back(bases[k], powers[k]);
        }
        return result;
      }
    }
  }
  result.dimensions_ = {{std::string(singular), 1}};
  return result;
}

Unit Unit::times(const Unit& other, double power) const {
  Unit result = *this;
  add_powers(result.words_, other.words_, power);
  add_powers(result.dimensions_, other.dimensions_, power);
  result.log_size_ += power * other.log_size_;
  return result;
}

bool Unit::has_dimension_of(const Unit& other) const {
  return times(other, -1).dimensions_.empty();
}

double Unit::ratio_to(const Unit& other) const { return std::exp(log_size_ - other.log_size_); }

bool Unit::is_same(const Unit& other) const {
  return has_dimension_of(other) && std::abs(log_size_ - other.log_size_) < slack;
}

bool Unit::is_known() const {
  return std::ranges::all_of(
      dimensions_, [](const auto& one) { return std::ranges::count(bases, one.first) > 0; });
}

bool Unit::is_celsius() const {
  return words_.size() == 1 && words_[0].second == 1 && as_difference().words_ != words_;
}

Unit Unit::as_difference() const {
  Unit result = *this;
  result.words_.clear();
  for (const auto& [word, power] : words_) {
    const bool celsius = word == "degC" || word == "°C" || word == "℃";
    add_powers(result.words_, {{celsius ? "K" : word, power}}, 1);
  }
  return result;
}

std::vector<std::string> Unit::words() const {
  std::vector<std::string> list;
  list.reserve(words_.size());
  for (const auto& [word, power] : words_) list.push_back(word);
  return list;
}

double Unit::power_of(std::string_view word) const {
  const auto place = std::ranges::find(words_, word, &Powers::value_type::first);
  return place == words_.end() ? 0 : place->second;
}

std::vector<Unit> Unit::groups() const {
  std::vector<Unit> firsts;
  std::vector<Unit> list;
  for (const auto& [word, power] : words_) {
    const Unit one = of_word(word);
    const auto first = std::ranges::find_if(
        firsts, [&](const Unit& other) { return other.has_dimension_of(one); });
    const auto place = static_cast<std::size_t>(first - firsts.begin());
    if (first == firsts.end()) firsts.push_back(one);
    list.resize(firsts.size());
    list[place] = list[place].times(one, power);
  }
  return list;
}

bool Unit::is_ratio() const {
  return std::ranges::all_of(words_,
                             [](const auto& one) { return of_word(one.first).is_dimensionless(); });
}

bool Unit::has_two_sizes() const {
  return std::ranges::any_of(words_, [&](const auto& a) {
    return std::ranges::any_of(words_, [&](const auto& b) {
      return a.second * b.second < 0 && !of_word(a.first).is_same(of_word(b.first));
    });
  });
}

Unit Unit::cancelling() const {
  if (words_.size() < 2) return {};
  Unit whole;
  std::vector<Unit> others;
  for (const Unit& group : groups()) {
    if (group.is_ratio()) continue;
    if (group.is_dimensionless()) whole = whole.times(group);
    if (!group.is_dimensionless() && others.size() < max_joined_groups) others.push_back(group);
  }
  // Different words may cancel too, as in mM.L/mol.
  Unit best;
  for (std::size_t subset = 1; subset < std::size_t{1} << others.size(); ++subset) {
    Unit part;
    for (std::size_t k = 0; k < others.size(); ++k) {
      if ((subset >> k & 1U) != 0) part = part.times(others[k]);
    }
    if (part.is_dimensionless() && part.words_.size() > best.words_.size()) best = part;
  }
  return whole.times(best);
}

std::string Unit::text() const {
  std::array<std::string, 2> sides;
  for (const auto& [word, power] : words_) {
    std::string& side = sides[power < 0 ? 1 : 0];
    side += side.empty() ? word : "." + word;
    const bool is_plain = power == std::round(power) && !is_digit(word[0]);
    if (std::abs(power) != 1) side += fmt::format("{}{:.4g}", is_plain ? "" : "^", std::abs(power));
  }
  auto& [above, below] = sides;
  if (above.empty()) above = "1";
  if (below.empty()) return above;
  return above + "/" + (below.find('.') == std::string::npos ? below : "(" + below + ")");
}

std::optional<std::string> name_of_time_unit(const Unit& unit) {
  for (const char* name : {"ns", "us", "ms", "s", "min", "h", "d", "wk", "month", "yr"}) {
    if (unit.is_same(Unit::parse(name).value_or(Unit()))) return name;
  }
  return std::nullopt;
}

}  // namespace odesmith
