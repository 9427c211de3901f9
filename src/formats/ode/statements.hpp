#pragma once

#include <functional>
#include <vector>

#include "formats/ode/copies.hpp"
#include "formats/ode/left_side.hpp"

namespace odesmith::ode {

/// An equation that is written out for the time of a visit. Only `lasting` may be kept.
struct Statement {
  const Equation& equation;
  LeftSide side;
  EquationRef lasting;
  std::size_t place;
};

struct Primed {
  std::string_view name;
  std::size_t primes;  // The most primes that the name has anywhere.
  Span span;
};

/// A file's equations with their copies, in order, and what each left side makes of them.
class Statements {
 public:
  using Shape = LeftSide::Shape;
  using Visitor = std::function<void(const Statement&)>;

  explicit Statements(const Syntax& syntax);

  /// Visits those whose shapes lie from `first` to `last`.
  void for_each(Shape first, Shape last, const Visitor& visit) const;
  std::size_t count(Shape shape) const;
  void set_shape(std::size_t place, Shape shape) { shapes_[place] = shape; }

  /// The names whose derivatives only implicit equations can determine, in order of appearance.
  std::vector<Primed> implicit_states() const;

 private:
  const std::vector<Equation>& equations_;
  std::vector<Shape> shapes_;
};

}  // namespace odesmith::ode
