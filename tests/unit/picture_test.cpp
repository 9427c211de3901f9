#include <gtest/gtest.h>

#include <limits>

#include "base/text.hpp"
#include "odesmith/output.hpp"

namespace odesmith {
namespace {

std::vector<std::string> element_names(const std::string& before, const std::string& after,
                                       int step = 1) {
  std::vector<std::string> names;
  for (int i = 8; i >= 0; --i) (names.emplace_back(before) += std::to_string(i * step)) += after;
  return names;
}

TEST(Arrays, AreFoundByTheirNames) {
  for (const auto& [before, after, name] :
       std::initializer_list<std::array<std::string, 3>>{{"u[", "]", "u"},
                                                         {"u[", "]'", "u'"},
                                                         {"pipe[", "].T", "pipe[:].T"},
                                                         {"u[2,", "]", "u[2,:]"}}) {
    const auto arrays = find_arrays(element_names(before, after));
    ASSERT_EQ(arrays.size(), 1U);
    EXPECT_EQ(arrays[0].name, name);
    EXPECT_EQ(arrays[0].indices.at(0).first, 0);
    EXPECT_EQ(arrays[0].cells.at(1), 7U);
  }
  EXPECT_TRUE(find_arrays(element_names("u[", "]", 1000)).empty());
  EXPECT_TRUE(find_arrays(element_names("u", "")).empty());
}

TEST(Pictures, ARowAtInfinityIsALevel) {
  constexpr double never = std::numeric_limits<double>::infinity();
  const Curves curves{.variables = {{{"y"}, {{"y", {{0, 0}, {1, 1}, {never, 4}}}}}},
                      .arrays = {{{"u"}, {{1, 2}}, {{"", {0, 1, never}, {0, 0, 1, 2, 3, 4}}}}}};
  const Bands bands{
      .variables = {{"y"}}, .levels = {0.5}, .times = {0, 1, never}, .values = {0, 1, 4}};
  for (const std::string& svg : {plot_svg(curves), plot_svg(bands)}) {
    EXPECT_NE(svg.find(R"(class="level")"), std::string::npos);
    EXPECT_EQ(svg.find(" nan"), std::string::npos);
    EXPECT_EQ(svg.find(" inf"), std::string::npos);
  }
  EXPECT_NE(plot_svg(curves).find(">steady state<"), std::string::npos);
}

TEST(Text, RoundedNumbersHaveNoExponent) {
  EXPECT_EQ(rounded(99.7, 2), "100");
  EXPECT_EQ(rounded(123456, 2), "120000");
  EXPECT_EQ(rounded(0.0123, 2), "0.012");
  EXPECT_EQ(rounded(3.14e12, 2), "3.1e+12");
}

}  // namespace
}  // namespace odesmith
