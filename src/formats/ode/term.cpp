#include "formats/ode/term.hpp"

#include <algorithm>
#include <cmath>

namespace odesmith::ode {
namespace {

constexpr double largest_difference = 150;  // In K. A parameter above it is a temperature.
constexpr std::size_t max_remembered = 12;  // Factors and units, for each term.

template <class Item>
void remember(std::vector<Item>& list, const Item& item) {
  if (list.size() < max_remembered) list.push_back(item);
}

}  // namespace

Term Term::of_number(double value) {
  Term term{.is_open = true, .number = value};
  if (value != 0 && std::abs(value) != 1) term.factors = {std::abs(value)};
  return term;
}

Term Term::of_name(const Quantity& quantity, std::optional<double> number) {
  const auto unit = quantity.unit.empty() ? std::nullopt : Unit::parse(quantity.unit);
  if (!unit) return number ? of_number(*number) : Term{.is_open = true, .has_variable = true};
  Term term{.unit = unit->as_difference(), .number = number};
  term.celsius = unit->is_celsius() ? 1 : 0;
  term.absolute = quantity.unit == "K" && !(number && *number < largest_difference) ? 1 : 0;
  term.per_kelvin = std::max(0.0, -unit->power_of("K"));
  return term;
}

const Term& SharedTerm::operator*() const {
  static const Term unknown{.is_open = true, .has_variable = true};
  return term_ ? *term_ : unknown;
}

Term product(Term a, const Term& b, double power) {
  a.unit = a.unit.times(b.unit, power);
  a.is_open |= b.is_open;
  a.has_variable |= b.has_variable;
  a.reads_angle |= b.reads_angle;
  a.number =
      a.number && b.number ? std::optional(*a.number * std::pow(*b.number, power)) : std::nullopt;
  a.is_compound = !a.number;
  for (const double factor : b.factors) remember(a.factors, std::pow(factor, power));
  for (std::vector<double> factors : b.inner) {
    for (double& factor : factors) factor = std::pow(factor, power);
    remember(a.inner, factors);
  }
  for (const std::string& word : b.chosen) remember(a.chosen, word);
  for (const std::string& word : b.assumed) remember(a.assumed, word);
  if (!b.unsure.empty()) {
    a.unsure = b.unsure;
    a.unsure_factor = std::pow(b.unsure_factor, power);
  }
  if (a.celsius == 0) a.celsius = b.celsius;
  a.absolute = 0;
  a.per_kelvin += power * b.per_kelvin;
  a.dose_power += power * b.dose_power;
  return a;
}

void merge(Term& sum, const Term& term) {
  for (const std::string& word : term.chosen) remember(sum.chosen, word);
  for (const std::string& word : term.assumed) remember(sum.assumed, word);
  if (term.is_bare() && !sum.is_bare()) return;
  sum.has_variable |= sum.is_bare() && term.has_variable;
  sum.is_compound |= sum.is_bare() && term.is_compound;
  for (const std::vector<double>& factors : term.inner) remember(sum.inner, factors);
  std::erase_if(sum.factors,
                [&](double one) { return std::ranges::count(term.factors, one) == 0; });
  if (term.factors != sum.factors && !sum.is_bare()) remember(sum.inner, term.factors);
}

}  // namespace odesmith::ode
