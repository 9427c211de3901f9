#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/equations.hpp"
#include "model/unit.hpp"

namespace odesmith::ode {

/// One term of a sum, and what is known of its unit. A term is converted only where it meets
/// another, so that a factor written by hand is seen together with the units that it joins.
struct Term {
  static Term of_number(double value);
  /// A parameter gives its default `number`, since one without a unit may convert by hand.
  static Term of_name(const Quantity& quantity, std::optional<double> number = {});

  /// Whether it takes whichever unit fits.
  bool is_bare() const { return is_open && !unit.has_words(); }

  Id value = Graph::zero;
  int sign = 1;
  Unit unit{};                // That of the factors which have one.
  bool is_open = false;       // It has a number or a name that may carry a missing dimension.
  bool has_variable = false;  // Such a name is a variable's, whose unit is anyone's guess.
  bool is_compound = false;
  bool reads_angle = false;  // It has the sine or the like of an angle that is not in radians.
  std::optional<double> number{};
  std::vector<double> factors{};             // The open ones, inverted where they divide.
  std::vector<std::vector<double>> inner{};  // Those of the single terms of a bracket.
  std::vector<std::string> chosen{};   // Units that a bracket got, where another would have done.
  std::vector<std::string> assumed{};  // Units that an open product in a bracket was taken to have.
  int celsius = 0, absolute = 0;       // The sign of a temperature in degC, or in K, as a factor.
  double per_kelvin = 0;               // How often its coefficients divide by K.
  double dose_power = 0;
  std::string_view unsure{};  // A parameter among the factors whose name speaks of no conversion.
  double unsure_factor = 1;
};

/// The unit of a name. The elements of an array share one, and a name without a unit needs none.
class SharedTerm {
 public:
  SharedTerm() = default;
  explicit SharedTerm(Term term) : term_(std::make_shared<Term>(std::move(term))) {}

  const Term& operator*() const;
  const Term* operator->() const { return &**this; }

 private:
  std::shared_ptr<const Term> term_;
};

/// An expression in the graph. It has terms only in a model with units.
struct Translation {
  Id value;
  bool varies;
  std::vector<Term> terms{};
};

/// `a` times `b` to the `power`.
Term product(Term a, const Term& b, double power);

/// Lets `sum` remember what may matter later of one of its terms.
void merge(Term& sum, const Term& term);

}  // namespace odesmith::ode
