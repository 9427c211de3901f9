#pragma once

#include <cstdint>

namespace odesmith {

/// How tightly an operator of the notation binds. `if` has none.
enum class Precedence : std::uint8_t {
  none,
  either,
  both,
  negation,
  comparison,
  sum,
  product,
  sign,
  power,
  atom
};

constexpr Precedence tighter(Precedence level) {
  return static_cast<Precedence>(static_cast<int>(level) + 1);
}

}  // namespace odesmith
