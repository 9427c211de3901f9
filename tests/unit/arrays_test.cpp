#include <gtest/gtest.h>

#include "base/elements.hpp"
#include "formats/ode/reader.hpp"
#include "lower/sort.hpp"
#include "odesmith/odesmith.hpp"

namespace odesmith {
namespace {

TEST(Arrays, ANameSplitsIntoItsArrayAndItsIndices) {
  const ArrayMember member = array_member("rod[2].T[3,-1]'(0)");
  EXPECT_EQ(member.array, "rod.T'(0)");
  EXPECT_EQ(member.indices, (std::vector<long>{2, 3, -1}));
  EXPECT_EQ(with_close_indices("u[ 3, 4 ] [m s]"), "u[3,4] [m s]");
  EXPECT_FALSE(is_element_of("u2[1]", "u"));
}

TEST(Arrays, TheModelKeepsItsLoops) {
  const Equations model = sort_equations(ode::read({"m.ode", R"(
      y' = 1
      y(0) = 0
      u[i, j]' = v[i] for i in 1..3, j in i..3
      u[i, j](0) = 0 for i in 1..3, j in i..3
      v[i] = y * i for i in 1..3)"}));
  ASSERT_EQ(model.loops.size(), 3U);
  EXPECT_EQ(model.loops[0].count, 6U);
  EXPECT_EQ(model.loops[0].indices[1].name, "j");
  EXPECT_EQ(model.loops[0].indices[1].last, 3);
  EXPECT_EQ(members_of(model, model.loops[0]).first, (std::vector<std::size_t>{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(model.states[4].name, "u[2,2]");
  EXPECT_EQ(members_of(model, model.loops[2]).second, (std::vector<std::size_t>{0, 1, 2}));
}

TEST(Arrays, ReactionsAreKeptUntilLowering) {
  const ParsedModel parsed = ode::read({"m.ode", "2 A <-> B at 1, 2\nA(0) = 1\nB(0) = 0"});
  ASSERT_EQ(parsed.reactions.size(), 2U);
  ASSERT_EQ(parsed.balances.size(), 2U);
  EXPECT_EQ(parsed.model.graph.constant_value(parsed.balances[0].terms[0].stoichiometry), -2);
}

TEST(Arrays, TheLibraryResizesAndSetsWholeArrays) {
  const Model model =
      Model::parse("n = 2\nk[i] = 1 for i in 1..n\ny = t * sum(k[i] for i in 1..n)");
  const Solution solution = simulate(model, {.set = {{"n", 5}, {"k", 2}, {"k[5]", 10}}, .at = {1}});
  EXPECT_EQ(solution.values, std::vector{18.0});
}

}  // namespace
}  // namespace odesmith
