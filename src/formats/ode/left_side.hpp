#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "formats/ode/syntax.hpp"

namespace odesmith::ode {

/// What an equation's left side makes of it, going by its shape alone.
struct LeftSide {
  enum class Shape : std::uint8_t {
    name,      // k
    rate,      // x', x'(t), dx/dt, d2x/dt2
    function,  // f(x, y)
    at_time,   // x(0), x'(0)
    history,   // x(t < 0)
    periodic,  // x(0) = x(tau); only `read_condition_times` can tell
    zero,      // 0
    implicit,  // anything else
    coupled,   // y'(1) = -y(1); only `read_condition_times` can tell
  };
  Shape shape;
  std::string_view name{};
  std::size_t primes = 0;
  std::vector<std::string_view>
      arguments{};  // A rate's or a history's is the independent variable.
  std::span<const Item> time{};
};

LeftSide classify(const Expression& left);

}  // namespace odesmith::ode
