// Degrees Celsius differ from kelvins by an offset, so only their differences convert freely.

#include <algorithm>
#include <cmath>

#include "formats/ode/converter.hpp"

namespace odesmith::ode {
namespace {

constexpr std::string_view add_the_offset =
    "add 273.15 to a temperature in degC, or give all temperatures in K; a difference of two in "
    "degC needs nothing";

bool is_offset(const Term& term) { return term.number && std::abs(*term.number - 273.15) < 0.2; }

}  // namespace

// Says in `total` where the sum of `terms` counts from.
void Converter::find_zero(std::span<const Term> terms, Term& total) const {
  int celsius = 0, absolute = 0;
  bool has_absolute = false;
  for (const Term& term : terms) {
    celsius += term.sign * term.celsius;
    absolute += is_offset(term) ? 0 : term.sign * term.absolute;
    has_absolute |= term.absolute != 0 && !is_offset(term);
  }
  for (const Term& term : terms) {
    if (is_offset(term) && term.celsius == 0 && celsius * term.sign > 0) {
      absolute += term.sign;
      celsius -= term.sign;
    } else if ((term.is_bare() && term.value != Graph::zero) || is_offset(term)) {
      // What is taken away from a temperature may be another one.
      if (celsius * term.sign < 0) celsius += term.sign;
      if (absolute * term.sign < 0) absolute += term.sign;
    }
  }
  if (has_absolute && celsius != 0)
    doubt("a temperature in degC meets one in K, which may as well be a difference",
          add_the_offset);
  total.celsius = std::clamp(celsius, -1, 1);
  total.absolute = std::clamp(absolute, -1, 1);
}

void Converter::require_same_zero(const Term& a, const Term& b) const {
  if ((a.celsius != 0 && b.absolute != 0) || (a.absolute != 0 && b.celsius != 0))
    doubt("a temperature in degC meets one in K, which may as well be a difference",
          add_the_offset);
}

void Converter::require_no_celsius(const Term& term) const {
  if (term.celsius != 0)
    doubt("a temperature in degC is a factor here, so the result depends on its zero",
          add_the_offset);
}

// Completes `common`, the one unit of `parts`, for what is made of them.
void Converter::describe_total(std::span<const Translation> parts, Term& common) const {
  Term zero;
  for (const Translation& part : parts) {
    Term own;
    find_zero(part.terms, own);
    require_same_zero(own, zero);
    for (const Term& term : part.terms) {
      if (own.celsius != 0 && term.per_kelvin > 0) require_no_celsius(term);
    }
    if (own.celsius != 0 || own.absolute != 0) zero = own;
  }
  common.celsius = zero.celsius;
  common.absolute = zero.absolute;
  if (common.celsius != 0) common.per_kelvin = 0;
  common.value = parts[0].value;
  common.sign = 1;
  common.dose_power = 0;
  common.number = graph_.constant_value(common.value);
  if (parts.size() > 1) common.number.reset();
  if (common.number && common.is_bare()) common.factors = Term::of_number(*common.number).factors;
}

}  // namespace odesmith::ode
