// How terms are brought to a unit.

#include "formats/ode/converter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/text.hpp"
#include "model/conversion.hpp"

namespace odesmith::ode {
namespace {

constexpr double nearly_a_factor = 0.02;  // As 30 is for the days of a month.
constexpr std::array time_factors{7.0, 24.0, 60.0, 365.25, 1440.0, 3600.0, 86400.0};
constexpr std::string_view name_it =
    "give each number and name in it a unit, or [1] if it has none; a number gets one as a "
    "parameter";

bool has_any(const Unit& unit, std::span<const std::string> words) {
  return std::ranges::any_of(words, [&](const auto& word) { return unit.power_of(word) != 0; });
}

bool is_power_of_ten(double ratio) { return std::abs(std::remainder(std::log10(ratio), 1)) < 1e-9; }

bool has_time_factor(std::span<const double> factors, double times = 1) {
  return std::ranges::any_of(time_factors, [&](double factor) {
    return converts_by_hand(factors, times * factor) || converts_by_hand(factors, times / factor);
  });
}

// Whether the numbers of `term` seem to do a part of the conversion `by`.
bool converts_in_part(const Term& term, const Unit& by) {
  std::vector<double> parts{by.size()};
  for (const Unit& group : by.groups()) {
    if (group.is_dimensionless()) parts.push_back(group.size());
  }
  if (by.power_of("rpm") != 0 || by.power_of("rev") != 0)
    parts.insert(parts.end(), {2 * std::numbers::pi, 1.0 / 60});
  return std::ranges::any_of(parts, [&](double ratio) {
    const auto converts = [&](const std::vector<double>& factors) {
      return is_power_of_ten(ratio) ? converts_by_hand(factors, ratio)
                                    : converts_by_hand(factors, ratio, nearly_a_factor);
    };
    return converts(term.factors) || std::ranges::any_of(term.inner, converts);
  });
}

bool has_plain_factor(const Term& term) { return term.has_variable || !term.factors.empty(); }

bool is_angle(const Unit& unit) {
  return std::ranges::any_of(std::array{"deg", "°", "rev", "rpm"},
                             [&](const char* word) { return unit.power_of(word) > 0; });
}

// The percentages of `own` that are left in `rest`.
Unit shares_in(const Unit& own, const Unit& rest) {
  Unit shares;
  for (const char* word : {"%", "ppm"}) {
    if (own.power_of(word) > 0 && rest.power_of(word) > 0)
      shares = shares.times(Unit::parse(word).value_or(Unit()), rest.power_of(word));
  }
  return shares;
}

// In `dose = 5 * weight [mg]`, the 5 is in mg/kg.
bool may_be_per_weight(const Term& term, const Unit& quotient) {
  const Unit across = quotient.times(term.unit.cancelling(), -1);
  const bool is_weight = across.power_of("kg") > 0 || across.power_of("lb") > 0 ||
                         (across.power_of("g") > 0 && across.size() > 1e5);
  return is_weight && across.size() > 100 && !term.factors.empty() &&
         !converts_by_hand(term.factors, quotient.size());
}

// Whether the numbers that carry the dimension `rest` are constants of nature in SI units, while
// `rest` has another size. The 8.314 beside an energy in kJ/mol is hardly in kJ/(mol.K).
bool has_si_constant(const Term& term, const Unit& rest) {
  // The gas constant, Boltzmann's and Faraday's (CODATA 2018), and standard gravity.
  constexpr auto constants = std::to_array<std::pair<double, std::string_view>>(
      {{8.314463, "J/(mol.K)"}, {1.380649e-23, "J/K"}, {96485.33, "A.s/mol"}, {9.80665, "m/s2"}});
  constexpr double rounded = 5e-3;
  Unit left = rest;
  std::vector<double> others = term.factors;
  for (const auto& [value, unit] : constants) {
    for (const double power : {1.0, -1.0}) {
      const double wanted = std::pow(value, power);
      const auto count =
          std::erase_if(others, [&](double one) { return std::abs(one / wanted - 1) < rounded; });
      if (count > 0)
        left = left.times(Unit::parse(unit).value_or(Unit()), power * static_cast<double>(count));
    }
  }
  return left.is_dimensionless() && !left.is_same({}) && !converts_by_hand(others, left.size());
}

// The words of `unit` that have a dimension.
Unit without_ratios(const Unit& unit) {
  Unit result;
  for (const Unit& group : unit.groups()) {
    if (!group.is_ratio()) result = result.times(group);
  }
  return result;
}

}  // namespace

void Converter::begin_statement() {
  bases_.clear();
  has_converted_ = false;
}

void Converter::doubt(const std::string& message, std::string_view hint) const {
  if (!is_trial_) refuse(span_, message, hint);
}

// A count such as n = 100 may equal the ratio of two units by chance.
bool Converter::has_converted_by_hand(const Term& term, double ratio) const {
  if (!converts_by_hand(term.factors, ratio)) return false;
  std::vector<double> others = term.factors;
  const auto unsure = std::ranges::find_if(
      others, [&](double one) { return std::abs(one / term.unsure_factor - 1) < 1e-12; });
  if (term.unsure.empty() || unsure == others.end()) return true;
  others.erase(unsure);
  if (!converts_by_hand(others, ratio)) {
    doubt(quote(term.unsure) + " has no unit, and its value may be meant to convert the units here",
          "give it the unit [1] if it is a plain number; if it converts, leave it out");
  }
  return true;
}

// Takes the pure number `by` out of the term's unit, and into its value.
void Converter::scale(Term& term, const Unit& by) {
  term.unit = term.unit.times(by, -1);
  const auto conversion = conversion_by(by.size());
  if (by.is_same({})) return;
  if (has_converted_by_hand(term, by.size())) return term.factors.clear();
  const std::string needs =
      fmt::format("its units need a factor of {:.6g} ({})", by.size(), printable(by.text()));
  if (!conversion || converts_in_part(term, by)) {
    doubt("this seems to convert by hand, but only in part or roughly: " + needs,
          "leave the conversion out, since odesmith makes it");
    return;
  }
  if (has_any(by, term.assumed))
    doubt("a product in brackets may be meant in either of two units: " + needs, name_it);
  const Expr value = conversion->times * Expr(graph_, term.value);
  term.value = (value / value.number(conversion->over)).id;
  if (term.number) *term.number *= by.size();
  has_converted_ = true;
}

void Converter::cancel(Term& term) {
  const Unit gone = term.unit.cancelling();
  // One number, such as 0.06, may stand for this factor and for one of time that comes later.
  if (!gone.is_same({}) && is_power_of_ten(gone.size()) &&
      has_time_factor(term.factors, gone.size())) {
    doubt("a number here seems to convert " + printable(gone.text()) + " together with a time",
          "leave the conversion out, since odesmith makes it");
  }
  scale(term, gone);
}

// The dimensions differ, so a number, a name without a unit or an unwritten 1 carries the rest.
void Converter::bring_open(Term& term, Term& target) {
  const Unit quotient = term.unit.times(target.unit, -1);
  const Unit gone = quotient.cancelling();
  const Unit rest = quotient.times(gone, -1);
  const Unit across = gone.times(term.unit.cancelling(), -1).times(target.unit.cancelling());
  const bool is_free = term.has_variable || target.has_variable;
  const bool is_doubtful = (!across.is_same({}) && !has_any(gone, term.chosen) &&
                            !converts_by_hand(term.factors, gone.size())) ||
                           std::ranges::any_of(rest.groups(), &Unit::has_two_sizes);
  if ((is_doubtful && !is_free) || has_any(rest, term.chosen)) {
    doubt(fmt::format("a term in {} meets {}, and the factor between them has no unit, so the "
                      "result depends on which is meant",
                      printable(term.unit.text()), printable(target.unit.text())),
          name_it);
  }
  if (!is_free && has_si_constant(term, rest)) {
    doubt("a number here looks like a constant in SI units, but would count in " +
              printable(Unit().times(rest, -1).text()),
          name_it);
  }
  if (term.dose_power != 0 && !dose_)
    dose_ = {Unit().times(rest, -1 / term.dose_power), term.factors};
  if (target.has_variable && !term.is_open) target.unit = target.unit.times(rest);
  // An unwritten 1 cannot be a factor for each percent, but a number may.
  const Unit share = shares_in(term.unit, rest);
  if (share.has_words() && !term.factors.empty() && !converts_by_hand(term.factors, share.size()))
    doubt("a factor here may take " + printable(share.text()) + " as a fraction, or as it stands",
          name_it);
  scale(term, gone);
  scale(term, share);
  if (term.is_compound && !target.has_variable) term.assumed = rest.words();
}

void Converter::bring(Term& term, Term& target) {
  if (term.reads_angle && has_plain_factor(term) && is_angle(target.unit) && !is_angle(term.unit) &&
      !converts_by_hand(term.factors, 180 / std::numbers::pi)) {
    doubt("this may give radians, or " + printable(target.unit.text()), name_it);
  }
  if (term.is_bare()) {
    if (term.dose_power != 0 && !dose_ && !target.is_open)
      dose_ = {Unit().times(target.unit, 1 / term.dose_power), term.factors};
    if (term.is_compound) term.assumed = target.unit.words();
    return;
  }
  const Unit quotient = term.unit.times(target.unit, -1);
  if (!quotient.is_dimensionless()) return bring_open(term, target);
  if (term.dose_power != 0 && !quotient.is_same({})) {
    if (!dose_) dose_ = {Unit().times(quotient, -1 / term.dose_power), term.factors};
    return;
  }
  if (may_be_per_weight(term, quotient)) {
    doubt(fmt::format("a factor here may be a pure number, or in {}",
                      printable(Unit().times(quotient, -1).text())),
          name_it);
  }
  // A number may be a percentage, but it does not cancel one beside it.
  const bool carries_ratio = has_plain_factor(term) &&
                             without_ratios(term.unit).words().size() == term.unit.words().size();
  scale(term, carries_ratio ? without_ratios(quotient) : quotient);
}

void Converter::add_up(Translation& expression) {
  Id sum = Graph::zero;
  for (const Term& term : expression.terms)
    sum = graph_.make(term.sign > 0 ? Op::add : Op::sub, sum, term.value);
  expression.value = sum;
}

void Converter::convert(Translation& expression, Term target, Span span) {
  span_ = span;
  Term total;
  find_zero(expression.terms, total);
  require_same_zero(total, target);
  bool has_changed = false;
  for (Term& term : expression.terms) {
    if (total.celsius != 0 && term.per_kelvin > 0) require_no_celsius(term);
    const Id before = term.value;
    bring(term, target);
    has_changed |= term.value != before;
  }
  if (has_changed) add_up(expression);
}

// That of the term which says most of its own.
Term Converter::common_unit(std::span<Term* const> terms) {
  const auto vagueness = [](const Term* term) {
    return std::tuple(term->is_bare(), term->has_variable, term->is_open);
  };
  Term& first = **std::ranges::min_element(terms, {}, vagueness);
  for (const Term* other : terms) {
    if (other->is_bare() || !first.unit.has_dimension_of(other->unit) ||
        !has_converted_by_hand(first, first.unit.ratio_to(other->unit)))
      continue;
    first.unit = other->unit;
    first.factors.clear();
  }
  return first;
}

Term Converter::unify(std::span<Translation> parts, Span span) {
  span_ = span;
  if (parts.size() == 1 && parts[0].terms.size() == 1) {
    Term only = parts[0].terms[0];
    if (only.number) *only.number *= only.sign;
    only.celsius *= only.sign;
    only.sign = 1;
    only.value = parts[0].value;
    return only;
  }
  std::vector<Term*> terms;
  std::vector<Id> before;
  for (Translation& part : parts) {
    for (Term& term : part.terms) {
      terms.push_back(&term);
      before.push_back(term.value);
    }
  }
  const auto is_bare = [](const Term* term) {
    return term->is_bare() && term->value != Graph::zero;
  };
  const bool has_bare = std::ranges::any_of(terms, is_bare);
  for (std::size_t k = 0; has_bare && k < terms.size(); ++k) cancel(*terms[k]);
  Term common = common_unit(terms);
  const std::vector<double> own_factors = common.factors;
  for (Term* term : terms) {
    const Id value = term->value;
    const Unit quotient = term->unit.times(common.unit, -1);
    Term target = common;
    bring(*term, target);
    if (term->value != value && !common.unit.is_dimensionless()) term->chosen = quotient.words();
    merge(common, *term);
  }
  if (common.factors != own_factors && !common.is_bare()) common.inner.push_back(own_factors);
  if (has_bare && has_any(common.unit, common.chosen)) {
    doubt("a number or a name without a unit stands beside terms in different units", name_it);
  }
  std::size_t place = 0;
  for (Translation& part : parts) {
    bool has_changed = false;
    for (const Term& term : part.terms) has_changed |= term.value != before[place++];
    if (has_changed) add_up(part);
  }
  describe_total(parts, common);
  return common;
}

Term Converter::settle(Translation& expression, Span span) {
  Term term = unify({&expression, 1}, span);
  if (term.per_kelvin > 0) require_no_celsius(term);
  cancel(term);
  expression.value = term.value;
  return term;
}

void Converter::note_time_units(const Translation& rate, const Term& state, std::size_t order) {
  for (const Term& term : rate.terms) {
    if (term.is_bare() || has_time_factor(term.factors) || converts_by_hand(term.factors, 1e3) ||
        converts_by_hand(term.factors, 1e-3))
      continue;
    const Unit quotient = state.unit.times(term.unit, -1);
    const Unit time = Unit().times(without_ratios(quotient.times(quotient.cancelling(), -1)),
                                   1 / static_cast<double>(order));
    if (const auto name = name_of_time_unit(time);
        name && std::ranges::count(time_units_, *name) == 0)
      time_units_.push_back(*name);
  }
}

}  // namespace odesmith::ode
