// The common functions as polynomials in vector arithmetic. Unusual arguments, and the rarer
// functions, go to the C library lane by lane.

#include "expr/elementary.hpp"

#include <array>
#include <cstring>
#include <numbers>
#include <utility>

#include "expr/op.hpp"
#include "expr/special.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#define ODESMITH_VECTOR_TARGET gnu::target("avx2,fma")
#else
#define ODESMITH_VECTOR_TARGET
#endif
#define ODESMITH_VECTOR_INLINE [[ODESMITH_VECTOR_TARGET, gnu::always_inline]] inline

namespace odesmith {
namespace {

constexpr std::size_t vector_lanes = 4;
using Reals = double __attribute__((vector_size(vector_lanes * sizeof(double))));
using Words = std::uint64_t __attribute__((vector_size(vector_lanes * sizeof(double))));
using Mask = decltype(Reals{} < Reals{});

ODESMITH_VECTOR_INLINE Reals splat(double x) { return Reals{x, x, x, x}; }
ODESMITH_VECTOR_INLINE Words words_of(Reals x) { return reinterpret_cast<Words>(x); }
ODESMITH_VECTOR_INLINE Reals reals_of(Words x) { return reinterpret_cast<Reals>(x); }

#ifdef __x86_64__
ODESMITH_VECTOR_INLINE Reals fused(Reals a, Reals b, Reals c) { return _mm256_fmadd_pd(a, b, c); }
ODESMITH_VECTOR_INLINE bool all_lanes(Mask mask) {
  return _mm256_movemask_pd(reinterpret_cast<Reals>(mask)) == 0b1111;
}
#else
ODESMITH_VECTOR_INLINE Reals fused(Reals a, Reals b, Reals c) {
  return Reals{std::fma(a[0], b[0], c[0]), std::fma(a[1], b[1], c[1]), std::fma(a[2], b[2], c[2]),
               std::fma(a[3], b[3], c[3])};
}
ODESMITH_VECTOR_INLINE bool all_lanes(Mask mask) {
  return (mask[0] & mask[1] & mask[2] & mask[3]) != 0;
}
#endif

constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63U;
constexpr unsigned fraction_bits = 52;
// Added to a number, it rounds that to a whole one, which then stands in the sum's lowest bits.
constexpr double rounder = 0x1.8p52;

// The first part of ln 2 is short, so that its product with an exponent is exact.
constexpr double ln2_head = 0x1.62e42feep-1, ln2_tail = 0x1.a39ef35793c76p-33;
constexpr std::array half_pi{0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};

// Within these bounds, nothing overflows or loses digits.
constexpr double max_exp_argument = 700, max_angle = 1e6, max_pow_exponent = 16;
constexpr double min_log_argument = 0x1p-1022, max_log_argument = 0x1p1023;
constexpr double tanh_is_one_from = 20;

ODESMITH_VECTOR_INLINE Reals absolute_value(Reals x) { return reals_of(words_of(x) & ~sign_bit); }

// 1 / first!, sign / (first + stride)!, 1 / (first + 2 stride)! and so on.
template <std::size_t count>
constexpr std::array<double, count> inverse_factorials(int first, int stride, double sign) {
  std::array<double, count> terms{};
  double factorial = 1;
  double numerator = 1;
  int k = 1;
  for (double& term : terms) {
    for (; k <= first; ++k) factorial *= k;
    term = numerator / factorial;
    numerator *= sign;
    first += stride;
  }
  return terms;
}

// Taylor series, cut off below a hundredth of a unit in the last place.
constexpr auto exp_series = inverse_factorials<13>(2, 1, 1);  // (exp r - 1 - r) / r^2
constexpr auto sin_series = inverse_factorials<8>(3, 2, -1);  // (r - sin r) / r^3, in r^2
constexpr auto cos_series = inverse_factorials<8>(4, 2, -1);  // (cos r - 1 + r^2 / 2) / r^4
constexpr auto atanh_series = [] {                            // 2 (atanh s - s) / s^3, in s^2
  std::array<double, 11> terms{};
  for (std::size_t k = 0; k < terms.size(); ++k) terms[k] = 2 / static_cast<double>(2 * k + 3);
  return terms;
}();

// Estrin's scheme, whose chain of operations is short.
template <std::size_t count, class Term>
ODESMITH_VECTOR_INLINE Reals estrin(const std::array<Term, count>& terms, Reals x) {
  std::array<Reals, (count + 1) / 2> pairs{};
#pragma GCC unroll 8
  for (std::size_t k = 0; k < count; k += 2) {
    const Reals even = terms[k] - Reals{};
    pairs[k / 2] = k + 1 < count ? fused(terms[k + 1] - Reals{}, x, even) : even;
  }
  if constexpr (count <= 2) {
    return pairs[0];
  } else {
    return estrin(pairs, x * x);
  }
}

struct TwoPart {
  Reals head, tail;
};

// The sum is exact if `large` is zero, or no smaller than `small` (Dekker, Numer. Math. 18, 1971).
ODESMITH_VECTOR_INLINE TwoPart exact_sum(Reals large, Reals small) {
  const Reals head = large + small;
  return {head, (large - head) + small};
}

// x = k ln 2 + r, with r between -0.35 and 0.35 (Cody and Waite, Software Manual for the Elementary
// Functions, 1980). Adding `exponent` to the bits of a number multiplies it by 2^k.
struct ExpReduction {
  Reals k, head;
  Words exponent;
};

ODESMITH_VECTOR_INLINE ExpReduction reduce_exp(Reals x) {
  const Reals shifted = fused(x, splat(std::numbers::log2e), splat(rounder));
  const Reals k = shifted - rounder;
  return {k, fused(k, splat(-ln2_head), x), words_of(shifted) << fraction_bits};
}

ODESMITH_VECTOR_INLINE Reals vector_exp(Reals x) {
  const auto [k, head, exponent] = reduce_exp(x);
  const Reals r = fused(k, splat(-ln2_tail), head);
  return reals_of(words_of(fused(r * r, estrin(exp_series, r), r) + 1) + exponent);
}

ODESMITH_VECTOR_INLINE Reals vector_tanh(Reals x) {
  const Reals size = absolute_value(x);
  const auto [k, head, exponent] =
      reduce_exp(2 * (size < tanh_is_one_from ? size : splat(tanh_is_one_from)));
  const Reals r = fused(k, splat(-ln2_tail), head);
  const Reals scale = reals_of(words_of(splat(1)) + exponent);
  const Reals rise = fused(r * r, estrin(exp_series, r), r);
  const Reals value = fused(scale, rise, scale - 1) / fused(scale, rise, scale + 1);
  return reals_of(words_of(value) | (words_of(x) & sign_bit));
}

// x = 2^k (1 + f) near 2^k, and ln(1 + f) = 2 atanh(s) with s = f / (2 + f).
ODESMITH_VECTOR_INLINE TwoPart two_part_log(Reals x) {
  constexpr std::uint64_t bias = 1023;
  const Words biased =
      (words_of(x) + (words_of(splat(1)) - words_of(splat(std::numbers::sqrt2 / 2)))) >>
      fraction_bits;
  const Reals k = reals_of(biased | words_of(splat(rounder))) - (rounder + bias);
  const Reals m = reals_of(words_of(x) - ((biased - bias) << fraction_bits));
  const Reals f = m - 1;
  const Reals s = f / (m + 1);
  const Reals z = s * s;
  // What the division left over, times the slope 2 / ((2 + f) (1 - s^2)) = 1 / (1 + s).
  const Reals remainder = fused(-s, f, fused(splat(-2), s, f)) * fused(-s, z, (1 - s) + z);
  const auto [head, tail] = exact_sum(k * ln2_head, s + s);
  return {head, fused(s * z, estrin(atanh_series, z), fused(k, splat(ln2_tail), tail + remainder))};
}

// The logarithm is carried in two parts, so that a power that a double can hold comes out exact.
ODESMITH_VECTOR_INLINE Reals vector_pow(TwoPart logarithm, Reals y) {
  const Reals product = y * logarithm.head;
  const auto [k, head, exponent] = reduce_exp(fused(y, logarithm.tail, product));
  const Reals near = fused(y, logarithm.head, k * -ln2_head);
  const Reals rest = fused(y, logarithm.tail, k * -ln2_tail);
  const auto [r, r_tail] = exact_sum(near, rest);
  const auto [sum, sum_tail] = exact_sum(splat(1), r);
  const Reals small = fused(r * r, estrin(exp_series, r), fused(r_tail, sum, sum_tail));
  return reals_of(words_of(sum + small) + exponent);
}

// sin(x + quarter_turns pi / 2)
ODESMITH_VECTOR_INLINE Reals vector_sin(Reals x, std::uint64_t quarter_turns) {
  const Reals shifted = fused(x, splat(2 * std::numbers::inv_pi), splat(rounder));
  const Reals k = shifted - rounder;
  const Reals middle = k * -half_pi[1];
  const auto [r, left] = exact_sum(fused(k, splat(-half_pi[0]), x), middle);
  const Reals tail = fused(k, splat(-half_pi[2]), left + fused(k, splat(-half_pi[1]), -middle));
  const Reals z = r * r;
  const auto [one_less, lost] = exact_sum(splat(1), -0.5 * z);
  const Reals sine = r + fused(-r * z, estrin(sin_series, z), tail * one_less);
  const Reals cosine = one_less + fused(z * z, estrin(cos_series, z), fused(-r, tail, lost));
  const Words quadrant = words_of(shifted) + quarter_turns;
  return reals_of(words_of((quadrant & 1U) != 0 ? cosine : sine) ^ ((quadrant & 2U) << 62U));
}

double from_library(Op op, double a, double b) {
  switch (op) {
    case Op::exp: return std::exp(a);
    case Op::log: return std::log(a);
    case Op::log10: return std::log10(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tan: return std::tan(a);
    case Op::asin: return std::asin(a);
    case Op::acos: return std::acos(a);
    case Op::atan: return std::atan(a);
    case Op::sinh: return std::sinh(a);
    case Op::cosh: return std::cosh(a);
    case Op::tanh: return std::tanh(a);
    case Op::asinh: return std::asinh(a);
    case Op::acosh: return std::acosh(a);
    case Op::atanh: return std::atanh(a);
    case Op::log2: return std::log2(a);
    case Op::log1p: return std::log1p(a);
    case Op::expm1: return std::expm1(a);
    case Op::cbrt: return std::cbrt(a);
    case Op::erf: return std::erf(a);
    case Op::erfc: return std::erfc(a);
    case Op::gamma: return std::tgamma(a);
    case Op::lgamma: return log_gamma(a);
    case Op::pow: return std::pow(a, b);
    case Op::hypot: return std::hypot(a, b);
    case Op::polygamma: return b >= 0 && b < 1e3 ? polygamma(a, static_cast<int>(b)) : std::nan("");
    default: return std::atan2(a, b);
  }
}

// Returns the lanes whose `value` holds.
template <Op op>
ODESMITH_VECTOR_INLINE Mask approximate(Reals a, Reals b, Reals& value) {
  if constexpr (op == Op::exp) {
    value = vector_exp(a);
    return absolute_value(a) < max_exp_argument;
  } else if constexpr (op == Op::tanh) {
    value = vector_tanh(a);
    return absolute_value(a) >= 0;
  } else if constexpr (op == Op::sin || op == Op::cos) {
    value = vector_sin(a, op == Op::cos ? 1 : 0);
    return absolute_value(a) < max_angle;
  } else {
    const TwoPart logarithm = two_part_log(a);
    const Mask is_ordinary = (a >= min_log_argument) & (a < max_log_argument);
    if constexpr (op == Op::log) {
      value = logarithm.head + logarithm.tail;
      return is_ordinary;
    }
    value = vector_pow(logarithm, b);
    return is_ordinary & (absolute_value(b) <= max_pow_exponent) &
           (absolute_value(b * logarithm.head) < max_exp_argument);
  }
}

template <bool singly>
ODESMITH_VECTOR_INLINE Reals load_lanes(const double* x) {
  const volatile double* each = x;
  if constexpr (singly) return Reals{each[0], each[1], each[2], each[3]};
  Reals whole;
  std::memcpy(&whole, x, sizeof whole);
  return whole;
}

template <Op op, bool singly>
[[ODESMITH_VECTOR_TARGET]] void vector_batch(const double* a, const double* b, double* values,
                                             std::size_t count) {
  Mask are_ordinary = Reals{} == 0;
  for (std::size_t i = 0; i < count; i += vector_lanes) {
    Reals value;
    const Mask holds = approximate<op>(load_lanes<singly>(a + i),
                                       op == Op::pow ? load_lanes<singly>(b + i) : Reals{}, value);
    are_ordinary &= holds;
    value =
        reals_of(words_of(value) | ~reinterpret_cast<Words>(holds));  // The other lanes get NaN.
    std::memcpy(values + i, &value, sizeof value);
  }
  if (all_lanes(are_ordinary)) [[likely]]
    return;
  for (std::size_t i = 0; i < count; ++i) {
    if (std::isnan(values[i])) values[i] = from_library(op, a[i], op == Op::pow ? b[i] : 0);
  }
}

template <Op op>
void library_batch(const double* a, const double* b, double* values, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i)
    values[i] = from_library(op, a[i], arity(op) > 1 ? b[i] : 0);
}

template <Op op>
ElementaryBatch batch_of(bool are_stored_singly) {
  if constexpr (is_vectorised(op)) {
    if (has_vector_fma())
      return are_stored_singly ? vector_batch<op, true> : vector_batch<op, false>;
  }
  if constexpr (is_elementary(op)) return library_batch<op>;
  return nullptr;
}

template <std::size_t... ops>
constexpr auto list_batches(std::index_sequence<ops...> /*all*/) {
  return std::array{&batch_of<static_cast<Op>(ops)>...};
}

}  // namespace

bool has_vector_fma() {
#if defined(__x86_64__)
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#elif defined(__aarch64__)
  return true;
#else
  return false;
#endif
}

ElementaryBatch elementary_batch(Op op, bool are_stored_singly) {
  static constexpr auto batches = list_batches(std::make_index_sequence<op_count>());
  return batches[static_cast<std::size_t>(op)](are_stored_singly);
}

double elementary(Op op, double a, double b) {
  const std::array first{a, a, a, a};
  const std::array second{b, b, b, b};
  std::array<double, vector_lanes> values{};
  elementary_batch(op, true)(first.data(), second.data(), values.data(), 1);
  return values[0];
}

}  // namespace odesmith
