#pragma once

#include <random>
#include <vector>

#include "expr/graph.hpp"

namespace odesmith {

/// A smooth expression of the `leaves`, whose functions all stay inside their domains.
inline Expr random_expression(std::mt19937& random, const std::vector<Expr>& leaves, int depth) {
  if (depth == 0) return leaves[random() % leaves.size()];
  const Expr a = random_expression(random, leaves, depth - 1);
  const Expr b = random_expression(random, leaves, static_cast<int>(random() % depth));
  const Expr positive = 0.5 + a * a;
  const Expr small = 0.9 * call(Op::sin, a);
  const std::vector<Expr> choices{
      a + b,
      a - b,
      a * b,
      b / positive,
      -a,
      1.7 * a - b * b,
      call(Op::sqrt, positive),
      call(Op::log, positive),
      call(Op::log10, positive),
      call(Op::exp, small),
      call(Op::cos, a),
      call(Op::tan, small),
      call(Op::asin, small),
      call(Op::acos, small),
      call(Op::atan, a),
      call(Op::sinh, small),
      call(Op::cosh, small),
      call(Op::tanh, a),
      call(Op::asinh, a),
      call(Op::acosh, 1 + positive),
      call(Op::atanh, small),
      call(Op::log2, positive),
      call(Op::log1p, small),
      call(Op::expm1, small),
      call(Op::cbrt, -positive),
      call(Op::erf, a),
      call(Op::erfc, a),
      call(Op::gamma, 1.5 + small),
      call(Op::lgamma, positive),
      call(Op::hypot, b, positive),
      call(Op::atan2, b, positive),
      call(Op::pow, positive, call(Op::tanh, b)),
      call(Op::pow, positive, a.number(-1.5)),
      call(Op::abs, -positive),
      call(Op::min, small, 1 + positive),
      call(Op::max, small, 1 + positive),
      select(call(Op::less, positive, a.number(0)), call(Op::log, -positive), b)};
  return choices[random() % choices.size()];
}

}  // namespace odesmith
