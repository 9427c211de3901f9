#pragma once

#include <memory>

#include "formats/ode/syntax.hpp"

namespace odesmith::ode {

/// Adds `next` to the copies of `first`, if it differs in nothing but elements and indices.
bool add_copy(Equation& first, const Equation& next);

/// Stands for an equation, which may be a copy and so not be written out.
class EquationRef {
 public:
  EquationRef() = default;
  /// Copy 0 is `first` itself.
  explicit EquationRef(const Equation& first, std::size_t copy = 0) : first_(&first), copy_(copy) {}

  explicit operator bool() const { return first_ != nullptr; }
  const Equation* first() const { return first_; }
  const Annotations& annotations() const { return first_->annotations; }

  std::shared_ptr<const Equation> write_out() const;

 private:
  const Equation* first_ = nullptr;
  std::size_t copy_ = 0;
};

}  // namespace odesmith::ode
