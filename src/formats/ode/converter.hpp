#pragma once

#include <span>
#include <string_view>
#include <utility>

#include "formats/ode/term.hpp"

namespace odesmith::ode {

/// Converts where units of one dimension meet, as expressions are translated. Where the result
/// would depend on a choice, it refuses. Dimensions that differ are left to `check_units`.
class Converter {
 public:
  /// The unit that the column of an `on` event must have.
  struct Dose {
    Unit unit;
    std::vector<double> factors;
  };

  /// A `trial` only looks for the unit of time, and refuses nothing.
  Converter(Graph& graph, bool is_trial) : graph_(graph), is_trial_(is_trial) {}

  void begin_statement();
  bool is_trial() const { return is_trial_; }
  bool has_converted() const { return has_converted_; }

  /// Converts the arguments of an operator or a built-in function, and gives the result's terms.
  /// A single term does not have its value yet.
  std::vector<Term> prepare(std::string_view name, std::span<Translation> arguments, Span span);

  /// Brings each term to the unit of `target`.
  void convert(Translation& expression, Term target, Span span);
  /// Brings all terms to one unit, and describes what they then have in common.
  Term unify(std::span<Translation> parts, Span span);
  /// For the definition of a name that has no unit. Units such as h/min are cancelled.
  Term settle(Translation& expression, Span span);

  /// Notes the units of time that `rate`, a derivative of this `order` of `state`, points to.
  void note_time_units(const Translation& rate, const Term& state, std::size_t order);
  const std::vector<std::string>& time_units() const { return time_units_; }

  std::optional<Dose> take_dose() { return std::exchange(dose_, std::nullopt); }

 private:
  struct Base {
    Id exponent;
    Term term;
  };

  void bring(Term& term, Term& target);
  void bring_open(Term& term, Term& target);
  void scale(Term& term, const Unit& by);
  void cancel(Term& term);
  Term common_unit(std::span<Term* const> terms);
  void add_up(Translation& expression);
  void find_zero(std::span<const Term> terms, Term& total) const;
  void describe_total(std::span<const Translation> parts, Term& common) const;
  void require_same_zero(const Term& a, const Term& b) const;
  void require_no_celsius(const Term& term) const;
  bool has_converted_by_hand(const Term& term, double ratio) const;
  void doubt(const std::string& message, std::string_view hint) const;

  std::vector<Term> sum(std::span<Translation> arguments, int sign);
  Term power(Translation& base, Translation& exponent);
  Term opaque(Translation& argument, Id exponent);
  Term single(Translation& expression) { return unify({&expression, 1}, span_); }

  Graph& graph_;
  bool is_trial_, has_converted_ = false;
  Span span_;
  std::vector<Base> bases_;  // Those of the logarithms and variable powers of this statement.
  std::vector<std::string> time_units_;
  std::optional<Dose> dose_;
};

}  // namespace odesmith::ode
