#include "model/conversion.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "model/unit.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_unit_length = 200;

struct TemperatureScale {
  std::string_view spellings;  // Each is in lower case, between bars.
  double degree;               // The size of a degree in kelvins.
  double freezing_point;
};

// The bare letters are coulombs and farads, unless the other unit is a temperature too.
constexpr auto temperature_scales =
    std::to_array<TemperatureScale>({{"|degc|°c|℃|ºc|oc|° c|deg c|celsius|c|", 1, 0},
                                     {"|degf|°f|℉|ºf|° f|deg f|fahrenheit|f|", 5.0 / 9, 32},
                                     {"|k|kelvin|", 1, 273.15}});

const TemperatureScale* temperature_scale(std::string_view unit) {
  const std::string key = fmt::format("|{}|", lower_case(unit));
  for (const TemperatureScale& scale : temperature_scales) {
    if (scale.spellings.find(key) != std::string_view::npos) return &scale;
  }
  return nullptr;
}

// In "NG/ML" and "Hours", the capitals are those of a heading and not of the unit.
bool is_capitalised(std::string_view unit) {
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  const auto is_small = [](char c) { return c >= 'a' && c <= 'z'; };
  if (std::ranges::none_of(unit, is_small)) return std::ranges::any_of(unit, is_capital);
  return unit.size() > 2 && is_capital(unit[0]) && std::ranges::all_of(unit.substr(1), is_small);
}

// A unit keeps the logarithm of its size, which costs the last digits of a ratio such as 60.
std::optional<double> short_decimal(double ratio) {
  const auto rounded = parse_number(fmt::format("{:.10g}", ratio));
  return rounded && std::abs(*rounded / ratio - 1) < 1e-13 ? rounded : std::nullopt;
}

}  // namespace

std::optional<Conversion> conversion_by(double ratio) {
  if (!std::isnormal(ratio) || !std::isnormal(1 / ratio)) return std::nullopt;
  const auto times = short_decimal(ratio);
  const auto over = short_decimal(1 / ratio);
  if (over && (ratio < 1 || !times)) return Conversion{1, *over};
  return Conversion{times.value_or(ratio), 1};
}

bool converts_by_hand(std::span<const double> factors, double ratio, double slack) {
  if (std::abs(ratio - 1) <= slack) return false;
  std::vector<double> products{1};
  for (const double factor : factors) {
    for (std::size_t k = products.size(); k-- > 0;) products.push_back(products[k] * factor);
  }
  return std::ranges::any_of(products,
                             [&](double one) { return std::abs(one / ratio - 1) <= slack; });
}

std::optional<Conversion> find_conversion(std::string_view from, std::string_view to) {
  if (from == to) return Conversion{};
  if (from.size() > max_unit_length || to.size() > max_unit_length) return std::nullopt;
  const TemperatureScale* from_scale = temperature_scale(from);
  const TemperatureScale* to_scale = temperature_scale(to);
  if (from_scale != nullptr && to_scale != nullptr && to != "C" && to != "F") {
    const double ratio = from_scale->degree / to_scale->degree;
    return Conversion{ratio, 1, to_scale->freezing_point - ratio * from_scale->freezing_point};
  }
  const auto source = Unit::parse(from);
  const auto target = Unit::parse(to);
  const bool convertible = source && target && source->has_dimension_of(*target);
  // "MG/L" can only mean mg/L, but "Mg/L" is a slip or a billion times as much.
  if (lower_case(from) == lower_case(to))
    return !convertible || source->is_same(*target) ? std::optional(Conversion{}) : std::nullopt;
  if (!convertible && is_capitalised(from)) return find_conversion(lower_case(from), to);
  if (!convertible || source->is_celsius() != target->is_celsius()) return std::nullopt;
  return conversion_by(source->ratio_to(*target));
}

}  // namespace odesmith
