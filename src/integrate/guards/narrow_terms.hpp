#pragma once

// The terms of a right-hand side that can change within a small part of a step.
//
// Error control makes the states smooth across a step. So are their sums and products. A narrow
// feature can arise only in a function whose argument moves far, compared with its distance from
// the place where that function bends. That holds however the feature is spelled.

#include <algorithm>
#include <array>
#include <vector>

#include "expr/min_max.hpp"
#include "lower/system.hpp"
#include "numeric/vec4.hpp"

namespace odesmith {

struct NarrowTerm {
  enum class Kind : std::uint8_t {
    bell,  // The function bends where its argument is about 1 in size, as exp and tanh do.
    wave,  // It bends everywhere, as sin does.
    pole,  // It bends on every scale near zero, as 1/x and sqrt do.
    kink,  // It has a corner at zero, as abs has.
    edge,  // The argument of a root, which the system keeps from going below zero.
  };

  Kind kind;
  Id argument;                // It is 1 while the term lies in a branch that is not taken.
  std::vector<Id> functions;  // The nodes that have this argument.
  Id quotient = Graph::zero;  // For a divisor, the one quotient in which its zero may cancel.
  bool has_corners = false;   // The argument has kinks of its own.
};

std::vector<NarrowTerm> find_narrow_terms(System& system);

/// An argument is sampled at the ends and the thirds of a step.
template <class Number>
using StepSamples = std::array<Number, 4>;

inline Vec4 max(Vec4 a, Vec4 b) { return larger(a, b); }
inline Vec4 min(Vec4 a, Vec4 b) { return a < b ? a : b; }

// These rules serve numbers, and expressions for the kernel of an ensemble's lanes. An excess above
// zero means that the samples could have missed something.

/// For two neighbouring samples. `density` is above 1 for a method that looks at fewer points.
template <class Number>
[[gnu::always_inline]] inline Number excess_between(NarrowTerm::Kind kind, Number a, Number b,
                                                    double density) {
  using std::max, std::min, odesmith::max, odesmith::min;
  // Samples of a parabola that differ by at most a factor of 3 have no zero between them.
  constexpr double move_per_distance = 2;
  constexpr double bell_move = 2, wave_move = 1.2;
  const Number high = max(a, b);
  const Number low = min(a, b);
  const Number move = density * (high - low);
  if (kind == NarrowTerm::Kind::wave) return -wave_move + move;
  const Number beyond = min(move, move - move_per_distance * max(low, -high));
  return kind == NarrowTerm::Kind::bell ? -bell_move + beyond : beyond;
}

/// The larger of the second differences.
template <class Number>
Number bend_of(const StepSamples<Number>& a) {
  using std::max;
  const Number first = (a[2] - a[1]) - (a[1] - a[0]);
  const Number second = (a[3] - a[2]) - (a[2] - a[1]);
  return max(max(first, -first), max(second, -second));
}

/// Whether the samples run one way and bend so little that their extremes lie at the ends.
inline bool is_nearly_straight(const StepSamples<double>& a) {
  return 6 * bend_of(a) < std::abs(a[3] - a[0]);
}

/// Between two samples, a V leaves their chord by less than so many bends, even on a parabola.
constexpr double dip_per_bend = 3;

/// The distance of the samples from zero. It is negative if their signs differ.
template <class Number>
Number clearance_of(const StepSamples<Number>& a) {
  using std::max, std::min;
  return max(min(min(a[0], a[1]), min(a[2], a[3])), -max(max(a[0], a[1]), max(a[2], a[3])));
}

template <class Number>
inline Number excess_of(NarrowTerm::Kind kind, const StepSamples<Number>& a, double density = 1) {
  using std::max, std::min;
  if (kind == NarrowTerm::Kind::kink) return dip_per_bend * bend_of(a) - clearance_of(a);
  if (kind == NarrowTerm::Kind::edge) return -a[3];
  return max(
      max(excess_between(kind, a[0], a[1], density), excess_between(kind, a[1], a[2], density)),
      excess_between(kind, a[2], a[3], density));
}

}  // namespace odesmith
