#include <gtest/gtest.h>

#include <numeric>

#include "codegen/kernel.hpp"
#include "expr/traverse.hpp"
#include "random_expression.hpp"

namespace odesmith {
namespace {

// Random formulas on a ring of cells, which share values with their neighbours and with all others.
std::vector<Id> ring_of_formulas(Graph& graph, std::size_t cells, unsigned seed) {
  const auto symbol = [&](Argument argument, std::size_t i) {
    return Expr(graph, graph.symbol(argument, i));
  };
  Expr total = symbol(Argument::time, 0);
  for (std::size_t i = 0; i < cells; ++i) total = total + 0.001 * symbol(Argument::state, i);
  const auto flux = [&](std::size_t i) {
    return call(Op::tanh,
                symbol(Argument::state, i % cells) - symbol(Argument::state, (i + 1) % cells));
  };
  std::vector<Id> roots;
  for (std::size_t i = 0; i < cells; ++i) {
    std::mt19937 random(seed + (i % 97 == 0 ? i : i % 2 * (seed % 2)));
    const std::vector leaves{flux(i),
                             flux(i + 1),
                             total,
                             symbol(Argument::parameter, 0),
                             symbol(Argument::work, i * 7 % cells),
                             total.number(0.3 + static_cast<double>(i) / 1000)};
    roots.push_back((random_expression(random, leaves, 3) * symbol(Argument::state, i)).id);
  }
  return roots;
}

TEST(VectorLoops, GiveTheFormulasValuesWithTheSameBitsOnEachBackend) {
  int looped = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    const std::size_t cells = seed < 4 ? 30'001 : 700 + seed;
    Graph graph;
    const std::vector<Id> roots = ring_of_formulas(graph, cells, seed);
    std::vector<double> inputs(cells), found(cells), on_tape(cells);
    for (std::size_t i = 0; i < cells; ++i) inputs[i] = std::sin(static_cast<double>(i * i));
    const std::vector<double> expected = evaluate(graph, roots, [&](Slot slot) {
      return slot.argument == Argument::time ? 0.5 : inputs[slot.index];
    });
    std::vector<Assignment> outputs;
    assign_all(outputs, {Argument::result}, roots);
    Kernel kernel(graph, outputs, Graph::zero);
    looped += kernel.has_loops() ? 1 : 0;
    Kernel copy = kernel;
    copy(inputs.data(), inputs.data(), found.data(), 0.5, inputs.data());
    Kernel(graph, outputs, Graph::zero, {}, Backend::tape)(inputs.data(), inputs.data(),
                                                           on_tape.data(), 0.5, inputs.data());
    EXPECT_EQ(found, on_tape);
    for (std::size_t i = 0; i < cells; ++i)
      ASSERT_NEAR(found[i], expected[i], 1e-10 * (1 + std::abs(expected[i]))) << seed << ' ' << i;
  }
  EXPECT_GE(looped, 5);
}

TEST(VectorLoops, AreNotMadeWhereAnOutputOverwritesAnInput) {
  constexpr std::size_t cells = 1000;
  Graph graph;
  std::vector<Assignment> outputs;
  for (std::size_t i = 0; i < cells; ++i) {
    const Expr earlier(graph, graph.symbol(Argument::state, (i + cells - 1) % cells));
    outputs.push_back({{Argument::state, i}, (1 + earlier * earlier * earlier - earlier).id});
  }
  std::vector<double> states(cells);
  std::iota(states.begin(), states.end(), 0);
  Kernel(graph, outputs, Graph::zero)(nullptr, states.data(), nullptr, 0);
  EXPECT_EQ(states[501], 1 + 500.0 * 500 * 500 - 500);
}

}  // namespace
}  // namespace odesmith
