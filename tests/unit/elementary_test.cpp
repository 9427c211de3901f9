#include <gtest/gtest.h>

#include <limits>
#include <numbers>
#include <random>

#include "expr/op.hpp"

namespace odesmith {
namespace {

using Wide = long double;

Wide reference(Op op, Wide a, Wide b) {
  switch (op) {
    case Op::exp: return std::exp(a);
    case Op::log: return std::log(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tanh: return std::tanh(a);
    default: return std::pow(a, b);
  }
}

double ulps_off(Op op, double a, double b = 0) {
  const Wide exact = reference(op, a, b);
  const Wide unit = std::ldexp(Wide{1}, std::max(std::ilogb(exact), -1022) - 52);
  return static_cast<double>(std::abs(elementary(op, a, b) - exact) / unit);
}

TEST(Elementary, FunctionsAreRightToTheLastPlace) {
  if (std::numeric_limits<Wide>::digits <= 53) GTEST_SKIP() << "no wider type to compare with";
  std::mt19937 random(1);
  const auto between = [&](double low, double high) {
    return std::uniform_real_distribution<double>(low, high)(random);
  };
  for (int trial = 0; trial < 20'000; ++trial) {
    const double small = between(-1, 1) * std::exp(between(-30, 2));
    const double near_zero_of_sine = std::floor(between(1, 3e5)) * std::numbers::pi;
    ASSERT_LT(ulps_off(Op::exp, between(-705, 705)), 1.1);
    ASSERT_LT(ulps_off(Op::exp, small), 1.1);
    ASSERT_LT(ulps_off(Op::log, std::exp(between(-705, 705))), 1);
    ASSERT_LT(ulps_off(Op::log, 1 + std::abs(small)), 1);
    ASSERT_LT(ulps_off(Op::pow, std::exp(between(-35, 35)), between(-20, 20)), 1);
    ASSERT_LT(ulps_off(Op::pow, between(0.5, 2), between(-20, 20)), 1);
    for (const double angle : {small, between(-10, 10), between(-2e6, 2e6), near_zero_of_sine}) {
      ASSERT_LT(ulps_off(Op::sin, angle), 1) << angle;
      ASSERT_LT(ulps_off(Op::cos, angle), 1) << angle;
    }
    ASSERT_LT(ulps_off(Op::tanh, small), 3.5);
    ASSERT_LT(ulps_off(Op::tanh, between(-25, 25)), 3.5);
  }
}

TEST(Elementary, PowersThatADoubleCanHoldAreExact) {
  for (int base = 2; base < 500; ++base) {
    double power = base;
    for (int exponent = 1; power < 0x1p53; ++exponent, power *= base)
      ASSERT_EQ(elementary(Op::pow, base, exponent), power);
    ASSERT_EQ(elementary(Op::pow, base * base, 0.5), base);
    ASSERT_EQ(elementary(Op::pow, base, 0), 1);
  }
}

TEST(Elementary, SpecialValuesAreThoseOfTheCLibrary) {
  constexpr double endless = std::numeric_limits<double>::infinity();
  const std::array special{0.0,   -0.0,   1.0,   -1.0,    -3.0,     1e-310,
                           710.0, -746.0, 1e308, endless, -endless, std::nan("")};
  for (const Op op : {Op::exp, Op::log, Op::sin, Op::cos, Op::tanh, Op::pow}) {
    for (const double a : special) {
      for (const double b : special) {
        const auto expected = static_cast<double>(reference(op, a, b));
        const double actual = elementary(op, a, b);
        if (std::isnan(expected)) {
          ASSERT_TRUE(std::isnan(actual)) << a << " " << b;
        } else {
          ASSERT_DOUBLE_EQ(actual, expected) << a << " " << b;
        }
      }
    }
  }
}

}  // namespace
}  // namespace odesmith
