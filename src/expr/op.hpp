#pragma once

#include <cmath>
#include <cstdint>

#include "expr/elementary.hpp"

namespace odesmith {

/// Every operation of an expression, in order of the number of arguments. Truth is 0 or 1.
enum class Op : std::uint8_t {
  // clang-format off
  constant, symbol,
  before,  // The argument's value just before the events of this instant.
  neg, abs, floor, sqrt, exp, log, log10, sin, cos, tan, asin, acos, atan, sinh, cosh, tanh,
  asinh, acosh, atanh, log2, log1p, expm1, cbrt, erf, erfc, gamma, lgamma,
  add, sub, mul, div, min, max,
  past,  // The value of a at the earlier time b. Lowering replaces it; elsewhere it counts as a.
  less, less_equal, equal, pow, atan2, hypot,
  polygamma,       // The derivative of lgamma(a) of order b + 1, where b is a constant.
  select,          // a ? b : c
  fma, fms, fnma,  // a b + c, a b - c and c - a b with one rounding; only kernels hold these.
  // clang-format on
};

inline constexpr unsigned op_count = static_cast<unsigned>(Op::fnma) + 1;

constexpr unsigned arity(Op op) {
  if (op >= Op::select) return 3;
  if (op >= Op::add) return 2;
  return op >= Op::before ? 1 : 0;
}

constexpr bool is_comparison(Op op) { return op >= Op::less && op <= Op::equal; }

/// Whether the operation is a function that no single instruction computes.
constexpr bool is_elementary(Op op) {
  return (op >= Op::exp && op <= Op::lgamma) || (op >= Op::pow && op <= Op::polygamma);
}

/// Whether it is one of those that take four arguments in the time of one.
constexpr bool is_vectorised(Op op) {
  return op == Op::exp || op == Op::log || op == Op::pow || op == Op::sin || op == Op::cos ||
         op == Op::tanh;
}

/// The one definition of each operation's value: constant folding and every back end agree with it.
[[gnu::always_inline]] inline double apply(Op op, double a, double b, double c) {
  switch (op) {
    case Op::constant:
    case Op::symbol:
    case Op::before:
    case Op::past: return a;
    case Op::neg: return -a;
    case Op::abs: return std::abs(a);
    case Op::floor: return std::floor(a);
    case Op::sqrt: return std::sqrt(a);
    case Op::exp:
    case Op::log:
    case Op::log10:
    case Op::sin:
    case Op::cos:
    case Op::tan:
    case Op::asin:
    case Op::acos:
    case Op::atan:
    case Op::sinh:
    case Op::cosh:
    case Op::tanh:
    case Op::asinh:
    case Op::acosh:
    case Op::atanh:
    case Op::log2:
    case Op::log1p:
    case Op::expm1:
    case Op::cbrt:
    case Op::erf:
    case Op::erfc:
    case Op::gamma:
    case Op::lgamma:
    case Op::pow:
    case Op::atan2:
    case Op::hypot:
    case Op::polygamma: return elementary(op, a, b);
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::mul: return a * b;
    case Op::div: return a / b;
    case Op::min: return a < b ? a : b;
    case Op::max: return a > b ? a : b;
    case Op::less: return a < b ? 1 : 0;
    case Op::less_equal: return a <= b ? 1 : 0;
    case Op::equal: return a == b ? 1 : 0;
    case Op::select: return a != 0 ? b : c;
    case Op::fma: return std::fma(a, b, c);
    case Op::fms: return std::fma(a, b, -c);
    case Op::fnma: return std::fma(-a, b, c);
  }
  return a;
}

}  // namespace odesmith
